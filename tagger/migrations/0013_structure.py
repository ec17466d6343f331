import django.db.models.deletion
from django.db import migrations, models

import tagger.models.tags


class Migration(migrations.Migration):
    dependencies = [
        ("tagger", "0012_whose_word"),
    ]

    operations = [
        migrations.CreateModel(
            name="TagProposal",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("source", models.CharField(max_length=200)),
                ("option", models.CharField(max_length=20)),
                ("value", models.JSONField()),
                (
                    "origin",
                    models.CharField(
                        choices=[
                            ("labels", "from people's tags"),
                            ("name", "from its name"),
                            ("titles", "from titles"),
                            ("advisor", "from the advisor"),
                        ],
                        max_length=10,
                    ),
                ),
                ("uses", models.IntegerField(default=0)),
                ("together", models.IntegerField(default=0)),
                ("is_ticked", models.BooleanField(default=True)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.AddField(
            model_name="assignment",
            name="own_confidence",
            field=models.FloatField(null=True),
        ),
        migrations.AddField(
            model_name="assignment",
            name="reason",
            field=models.CharField(db_default="", max_length=10),
        ),
        migrations.AddField(
            model_name="run",
            name="edits",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="run",
            name="topic",
            field=models.IntegerField(null=True),
        ),
        migrations.AddField(
            model_name="tagprofile",
            name="aliases",
            field=models.JSONField(
                blank=True,
                db_default=[],
                default=list,
                validators=[tagger.models.tags.validate_keywords],
                verbose_name="aliases",
            ),
        ),
        migrations.AddField(
            model_name="tagprofile",
            name="parent",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="tagger.tagprofile",
                verbose_name="parent",
            ),
        ),
        migrations.AddField(
            model_name="tagprofile",
            name="phrases",
            field=models.JSONField(
                blank=True,
                db_default=[],
                default=list,
                validators=[tagger.models.tags.validate_keywords],
                verbose_name="phrases",
            ),
        ),
        migrations.AddField(
            model_name="topic",
            name="kind",
            field=models.CharField(
                choices=[("cluster", "Cluster"), ("name", "Name")],
                db_default="cluster",
                default="cluster",
                max_length=10,
            ),
        ),
        migrations.AddIndex(
            model_name="assignment",
            index=models.Index(
                condition=models.Q(("reason", "guess")), fields=["source"], name="tagger_assignment_guess"
            ),
        ),
        migrations.AddField(
            model_name="tagproposal",
            name="tag",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="+", to="tagger.tagprofile"
            ),
        ),
    ]
