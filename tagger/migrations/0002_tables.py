import django.core.validators
import django.db.models.deletion
import django.db.models.functions.datetime
import django.utils.timezone
import pgvector.django.halfvec
from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

import tagger.models.tags


def keep_vectors_in_their_rows(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """By default PostgreSQL moves the vector of a row above 2 kB to another table, which slows every scan."""
    if schema_editor.connection.vendor == "postgresql":
        schema_editor.execute("ALTER TABLE tagger_questionvector SET (toast_tuple_target = 8160)")


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("tagger", "0001_pgvector"),
    ]

    operations = [
        migrations.CreateModel(
            name="EncoderRecord",
            fields=[
                ("id", models.AutoField(primary_key=True, serialize=False)),
                ("identity", models.TextField(unique=True)),
                ("model", models.TextField()),
                ("revision", models.TextField(blank=True)),
                ("max_tokens", models.IntegerField()),
                ("language", models.CharField(max_length=20)),
                ("arrays", models.BinaryField(null=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="EncodingRequest",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("source", models.CharField(max_length=200)),
                ("texts", models.JSONField()),
                ("as_tags", models.BooleanField()),
                ("created_at", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ("vectors", models.BinaryField(null=True)),
                ("readable", models.JSONField(null=True)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="SourceState",
            fields=[
                ("source", models.CharField(max_length=200, primary_key=True, serialize=False)),
                ("scanned_to", models.TextField(null=True)),
                (
                    "modified_since",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
                ),
                ("modified_key", models.TextField(null=True)),
                ("swept_at", models.DateTimeField(null=True)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Item",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("source", models.CharField(max_length=200)),
                ("key", models.TextField()),
                ("digest", models.BigIntegerField(null=True)),
                ("scored_digest", models.BigIntegerField(null=True)),
                ("archived", models.BooleanField(db_default=False)),
                ("seen", models.BooleanField(db_default=False)),
                ("complete_through", models.IntegerField(null=True)),
                (
                    "problem",
                    models.CharField(
                        choices=[
                            ("empty", "The question has no text"),
                            ("unreadable", "The encoder can't read the text"),
                        ],
                        db_default="",
                        max_length=10,
                    ),
                ),
                ("priority", models.FloatField(db_default=0)),
            ],
            options={
                "default_permissions": (),
                "indexes": [
                    models.Index(fields=["digest"], name="tagger_item_digest"),
                    models.Index(
                        condition=models.Q(("priority__gt", 0)),
                        fields=["source", "-priority"],
                        name="tagger_item_priority",
                    ),
                ],
                "constraints": [models.UniqueConstraint(fields=("source", "key"), name="tagger_item_key")],
            },
        ),
        migrations.CreateModel(
            name="Job",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("source", models.CharField(max_length=200)),
                ("kind", models.CharField(max_length=20)),
                ("options", models.JSONField(default=dict)),
                ("requested_at", models.DateTimeField(null=True)),
                ("busy_until", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ("finished_at", models.DateTimeField(null=True)),
                ("error", models.TextField(blank=True)),
            ],
            options={
                "default_permissions": (),
                "constraints": [models.UniqueConstraint(fields=("source", "kind"), name="tagger_job_kind")],
            },
        ),
        migrations.CreateModel(
            name="OutboxEntry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("source", models.CharField(max_length=200)),
                ("key", models.TextField()),
                ("background", models.BooleanField(db_default=False)),
                ("rescore", models.BooleanField(db_default=False)),
                ("created_at", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ("due_at", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ("attempts", models.IntegerField(db_default=0)),
                ("error", models.TextField(db_default="")),
            ],
            options={
                "default_permissions": (),
                "indexes": [
                    models.Index(fields=["background", "due_at"], name="tagger_outbox_due"),
                    models.Index(fields=["source", "key"], name="tagger_outbox_key"),
                ],
            },
        ),
        migrations.CreateModel(
            name="QuestionVector",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "encoder_id", "digest", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("digest", models.BigIntegerField()),
                ("vector", pgvector.django.halfvec.HalfVectorField()),
                ("terms", models.BinaryField()),
                ("readable", models.BooleanField()),
                ("created_at", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                (
                    "encoder",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="tagger.encoderrecord",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("source", models.CharField(max_length=200, verbose_name="source")),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("retag", "Retag"),
                            ("dry_run", "Dry run"),
                            ("accept", "Bulk accept"),
                            ("reject", "Bulk reject"),
                            ("undo", "Undo"),
                        ],
                        max_length=10,
                        verbose_name="kind",
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("preparing", "Training first"),
                            ("running", "Running"),
                            ("cancelled", "Cancelled"),
                            ("finished", "Finished"),
                            ("undone", "Undone"),
                        ],
                        max_length=10,
                        verbose_name="status",
                    ),
                ),
                ("scope", models.TextField(blank=True, verbose_name="scope")),
                ("tags", models.JSONField(null=True)),
                ("total", models.IntegerField(default=0, verbose_name="questions")),
                ("started_by", models.TextField(blank=True, verbose_name="started by")),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, verbose_name="started at"),
                ),
                ("finished_at", models.DateTimeField(null=True, verbose_name="finished at")),
                (
                    "undoes",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="undone_by",
                        to="tagger.run",
                    ),
                ),
            ],
            options={
                "verbose_name": "bulk run",
                "verbose_name_plural": "bulk runs",
                "default_permissions": ("add", "view", "change"),
            },
        ),
        migrations.CreateModel(
            name="TagProfile",
            fields=[
                ("id", models.AutoField(primary_key=True, serialize=False)),
                ("vocabulary", models.CharField(max_length=200, verbose_name="vocabulary")),
                ("key", models.TextField()),
                ("name", models.TextField(verbose_name="name")),
                (
                    "description",
                    models.TextField(
                        blank=True,
                        help_text="What the tag is for. Replaces the site's own description.",
                        verbose_name="description",
                    ),
                ),
                (
                    "keywords",
                    models.JSONField(
                        blank=True,
                        default=list,
                        validators=[tagger.models.tags.validate_keywords],
                        verbose_name="keywords",
                    ),
                ),
                (
                    "negative_keywords",
                    models.JSONField(
                        blank=True,
                        default=list,
                        validators=[tagger.models.tags.validate_keywords],
                        verbose_name="negative keywords",
                    ),
                ),
                (
                    "mode",
                    models.CharField(
                        choices=[("off", "Off"), ("suggest", "Suggest only"), ("automatic", "Automatic")],
                        default="automatic",
                        max_length=10,
                        verbose_name="mode",
                    ),
                ),
                (
                    "apply_threshold",
                    models.FloatField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0.01),
                            django.core.validators.MaxValueValidator(1),
                        ],
                        verbose_name="apply threshold",
                    ),
                ),
                (
                    "suggest_threshold",
                    models.FloatField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0.01),
                            django.core.validators.MaxValueValidator(1),
                        ],
                        verbose_name="suggest threshold",
                    ),
                ),
                ("paused", models.BooleanField(default=False, verbose_name="paused")),
                ("resumed_at", models.DateTimeField(blank=True, null=True)),
            ],
            options={
                "verbose_name": "tag",
                "verbose_name_plural": "tags",
                "constraints": [models.UniqueConstraint(fields=("vocabulary", "key"), name="tagger_tag_key")],
            },
        ),
        migrations.CreateModel(
            name="TagVector",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "encoder_id", "digest", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("digest", models.BigIntegerField()),
                ("vector", pgvector.django.halfvec.HalfVectorField()),
                (
                    "encoder",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="tagger.encoderrecord",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="ModelVersion",
            fields=[
                ("id", models.AutoField(primary_key=True, serialize=False, verbose_name="version")),
                ("source", models.CharField(max_length=200, verbose_name="source")),
                ("arrays", models.BinaryField()),
                ("format", models.IntegerField()),
                ("live", models.BooleanField(default=False, verbose_name="live")),
                ("went_live", models.BooleanField(default=False)),
                ("verdict", models.TextField(verbose_name="verdict")),
                ("questions", models.IntegerField(verbose_name="questions")),
                ("labelled", models.IntegerField(verbose_name="labelled questions")),
                ("newest_tag", models.IntegerField()),
                ("created_at", models.DateTimeField(verbose_name="trained at")),
                (
                    "encoder",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="versions",
                        to="tagger.encoderrecord",
                        verbose_name="encoder",
                    ),
                ),
            ],
            options={
                "verbose_name": "model version",
                "verbose_name_plural": "model versions",
                "default_permissions": ("view", "change"),
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("live", True)), fields=("source",), name="tagger_one_live"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="RunBatch",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("keys", models.JSONField()),
                ("size", models.IntegerField()),
                ("pairs", models.JSONField(null=True)),
                ("reverts", models.BigIntegerField(null=True)),
                ("due_at", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ("attempts", models.IntegerField(db_default=0)),
                ("error", models.TextField(db_default="")),
                ("finished_at", models.DateTimeField(null=True)),
                ("changes", models.JSONField(null=True)),
                ("tally", models.JSONField(null=True)),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="batches", to="tagger.run"
                    ),
                ),
            ],
            options={
                "default_permissions": (),
                "indexes": [
                    models.Index(
                        condition=models.Q(("finished_at", None)),
                        fields=["run", "id"],
                        name="tagger_batch_open",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Decision",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("none", "Not on the question"),
                            ("suggested", "Suggested"),
                            ("applied", "Applied, not reviewed"),
                            ("given", "Given by a person"),
                            ("accepted", "Accepted"),
                            ("rejected", "Rejected"),
                        ],
                        max_length=10,
                        verbose_name="state",
                    ),
                ),
                (
                    "via",
                    models.CharField(
                        choices=[("review", "Review"), ("form", "Question form"), ("bulk", "Bulk action")],
                        max_length=10,
                    ),
                ),
                (
                    "previous_state",
                    models.CharField(
                        choices=[
                            ("none", "Not on the question"),
                            ("suggested", "Suggested"),
                            ("applied", "Applied, not reviewed"),
                            ("given", "Given by a person"),
                            ("accepted", "Accepted"),
                            ("rejected", "Rejected"),
                        ],
                        max_length=10,
                    ),
                ),
                ("confidence", models.FloatField(null=True, verbose_name="confidence")),
                ("previous", models.JSONField()),
                ("decided_by", models.TextField(blank=True, verbose_name="decided by")),
                (
                    "decided_at",
                    models.DateTimeField(
                        db_index=True, default=django.utils.timezone.now, verbose_name="decided at"
                    ),
                ),
                ("undone_by", models.TextField(blank=True)),
                ("undone_at", models.DateTimeField(null=True)),
                (
                    "item",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="decisions",
                        to="tagger.item",
                    ),
                ),
                (
                    "tag",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="decisions",
                        to="tagger.tagprofile",
                    ),
                ),
            ],
            options={
                "verbose_name": "decision",
                "verbose_name_plural": "decisions",
                "default_permissions": (),
                "indexes": [models.Index(fields=["tag", "-id"], name="tagger_decision_tag")],
            },
        ),
        migrations.CreateModel(
            name="Assignment",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("source", models.CharField(max_length=200)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("none", "Not on the question"),
                            ("suggested", "Suggested"),
                            ("applied", "Applied, not reviewed"),
                            ("given", "Given by a person"),
                            ("accepted", "Accepted"),
                            ("rejected", "Rejected"),
                        ],
                        max_length=10,
                        verbose_name="state",
                    ),
                ),
                (
                    "lost",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("none", "Not on the question"),
                            ("suggested", "Suggested"),
                            ("applied", "Applied, not reviewed"),
                            ("given", "Given by a person"),
                            ("accepted", "Accepted"),
                            ("rejected", "Rejected"),
                        ],
                        max_length=10,
                    ),
                ),
                ("confidence", models.FloatField(null=True, verbose_name="confidence")),
                ("similarity_confidence", models.FloatField(null=True)),
                ("cosine", models.FloatField(null=True)),
                ("word_share", models.FloatField(null=True)),
                ("neighbour_vote", models.FloatField(null=True)),
                ("model_version", models.IntegerField(null=True)),
                ("spot_check", models.BooleanField(default=False)),
                ("decided_by", models.TextField(blank=True, verbose_name="decided by")),
                ("decided_at", models.DateTimeField(null=True, verbose_name="decided at")),
                (
                    "created_at",
                    models.DateTimeField(
                        db_default=django.db.models.functions.datetime.Now(), verbose_name="created at"
                    ),
                ),
                (
                    "item",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="assignments",
                        to="tagger.item",
                    ),
                ),
                (
                    "tag",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="assignments",
                        to="tagger.tagprofile",
                    ),
                ),
            ],
            options={
                "verbose_name": "suggestion",
                "verbose_name_plural": "suggestions",
                "default_permissions": ("view", "change"),
                "indexes": [
                    models.Index(fields=["tag", "state"], name="tagger_assignment_tag"),
                    models.Index(
                        condition=models.Q(("decided_at__isnull", False)),
                        fields=["source", "decided_at"],
                        name="tagger_assignment_decided",
                    ),
                ],
                "constraints": [
                    models.UniqueConstraint(fields=("item", "tag"), name="tagger_assignment_pair")
                ],
            },
        ),
        migrations.RunPython(keep_vectors_in_their_rows, migrations.RunPython.noop),
    ]
