import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("tagger", "0003_review"),
    ]

    operations = [
        migrations.CreateModel(
            name="MapPoint",
            fields=[
                (
                    "item",
                    models.OneToOneField(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="tagger.item",
                    ),
                ),
                ("source", models.CharField(max_length=200)),
                ("x", models.FloatField()),
                ("y", models.FloatField()),
                ("keywords", models.JSONField(default=list)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="TagFinding",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("source", models.CharField(max_length=200)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("duplicate", "Near-duplicate"),
                            ("nested", "Nested"),
                            ("unused", "Unused"),
                            ("rising", "Given more readily than before"),
                            ("falling", "Given less readily than before"),
                            ("shifted", "Given to other subjects than before"),
                        ],
                        max_length=10,
                    ),
                ),
                ("strength", models.FloatField()),
                ("dismissed", models.BooleanField(default=False)),
                (
                    "other",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="tagger.tagprofile",
                    ),
                ),
                (
                    "tag",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="tagger.tagprofile"
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Topic",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("source", models.CharField(max_length=200)),
                ("name", models.TextField(verbose_name="name")),
                ("keywords", models.JSONField(default=list, verbose_name="keywords")),
                ("witnesses", models.JSONField(default=dict)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("proposed", "Proposed"),
                            ("covered", "Needs no new tag"),
                            ("created", "Created"),
                            ("merged", "Merged"),
                            ("dismissed", "Dismissed"),
                        ],
                        max_length=10,
                        verbose_name="status",
                    ),
                ),
                ("coverage", models.FloatField()),
                ("rank", models.IntegerField(null=True)),
                ("decided_by", models.TextField(blank=True, verbose_name="decided by")),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "tag",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="topics",
                        to="tagger.tagprofile",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="TopicMember",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "topic_id", "item_id", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("closeness", models.FloatField()),
                ("asked", models.DateField(null=True)),
                (
                    "item",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="tagger.item",
                    ),
                ),
                (
                    "topic",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="members",
                        to="tagger.topic",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Finding",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("source", models.CharField(max_length=200)),
                (
                    "kind",
                    models.CharField(
                        choices=[("wrong", "Likely wrong"), ("missing", "Likely missing")], max_length=10
                    ),
                ),
                ("confidence", models.FloatField(verbose_name="confidence")),
                ("doubt", models.FloatField()),
                ("dismissed", models.BooleanField(default=False)),
                (
                    "item",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="findings",
                        to="tagger.item",
                    ),
                ),
                (
                    "tag",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="findings",
                        to="tagger.tagprofile",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
                "constraints": [models.UniqueConstraint(fields=("item", "tag"), name="tagger_finding_pair")],
            },
        ),
        migrations.CreateModel(
            name="KeywordProposal",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("source", models.CharField(max_length=200)),
                ("seeds", models.JSONField(default=list)),
                ("keywords", models.JSONField(null=True)),
                ("witnesses", models.JSONField(default=dict)),
                (
                    "tag",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="keyword_proposals",
                        to="tagger.tagprofile",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
                "constraints": [
                    models.UniqueConstraint(fields=("source", "tag"), name="tagger_keywords_tag")
                ],
            },
        ),
    ]
