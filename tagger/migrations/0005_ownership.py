import django.db.models.deletion
import django.db.models.functions.datetime
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("tagger", "0004_discovery"),
    ]

    operations = [
        migrations.CreateModel(
            name="Reservation",
            fields=[
                (
                    "item",
                    models.OneToOneField(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        primary_key=True,
                        related_name="reservation",
                        serialize=False,
                        to="tagger.item",
                    ),
                ),
                ("user", models.TextField()),
                ("until", models.DateTimeField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Submission",
            fields=[
                ("user", models.TextField(primary_key=True, serialize=False)),
                ("digest", models.BigIntegerField()),
                ("sent_at", models.DateTimeField()),
                ("location", models.TextField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.AddField(
            model_name="assignment",
            name="by_moderator",
            field=models.BooleanField(db_default=False),
        ),
        migrations.AddField(
            model_name="assignment",
            name="merged",
            field=models.BooleanField(db_default=False),
        ),
        migrations.AddField(
            model_name="assignment",
            name="withdrawn",
            field=models.BooleanField(db_default=False),
        ),
        migrations.AddField(
            model_name="decision",
            name="by_moderator",
            field=models.BooleanField(db_default=True),
        ),
        migrations.AddField(
            model_name="decision",
            name="part_of",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="tagger.decision",
            ),
        ),
        migrations.AddField(
            model_name="decision",
            name="run",
            field=models.ForeignKey(
                db_constraint=False,
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="tagger.run",
            ),
        ),
        migrations.AddField(
            model_name="item",
            name="left_to_tagger",
            field=models.BooleanField(db_default=False),
        ),
        migrations.AddField(
            model_name="job",
            name="attempts",
            field=models.IntegerField(db_default=0),
        ),
        migrations.AddField(
            model_name="modelversion",
            name="pinned",
            field=models.BooleanField(db_default=False),
        ),
        migrations.AddField(
            model_name="modelversion",
            name="pinned_by",
            field=models.TextField(db_default=""),
        ),
        migrations.AddField(
            model_name="outboxentry",
            name="edit",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="run",
            name="merge",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="run",
            name="repeats",
            field=models.OneToOneField(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="repeated_by",
                to="tagger.run",
            ),
        ),
        migrations.AddField(
            model_name="runbatch",
            name="source",
            field=models.CharField(db_default="", max_length=200),
        ),
        migrations.AddField(
            model_name="sourcestate",
            name="busy_until",
            field=models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
        ),
        migrations.AddField(
            model_name="tagprofile",
            name="merged_into",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="tagger.tagprofile",
            ),
        ),
        migrations.AlterField(
            model_name="assignment",
            name="lost",
            field=models.CharField(
                blank=True,
                choices=[
                    ("none", "Not on the question"),
                    ("suggested", "Suggested"),
                    ("applied", "Applied, not reviewed"),
                    ("given", "Given by a person"),
                    ("accepted", "Accepted"),
                    ("rejected", "Rejected"),
                    ("conflict", "Rejected, but on the question"),
                ],
                max_length=10,
            ),
        ),
        migrations.AlterField(
            model_name="assignment",
            name="state",
            field=models.CharField(
                choices=[
                    ("none", "Not on the question"),
                    ("suggested", "Suggested"),
                    ("applied", "Applied, not reviewed"),
                    ("given", "Given by a person"),
                    ("accepted", "Accepted"),
                    ("rejected", "Rejected"),
                    ("conflict", "Rejected, but on the question"),
                ],
                max_length=10,
                verbose_name="state",
            ),
        ),
        migrations.AlterField(
            model_name="decision",
            name="previous_state",
            field=models.CharField(
                choices=[
                    ("none", "Not on the question"),
                    ("suggested", "Suggested"),
                    ("applied", "Applied, not reviewed"),
                    ("given", "Given by a person"),
                    ("accepted", "Accepted"),
                    ("rejected", "Rejected"),
                    ("conflict", "Rejected, but on the question"),
                    ("complete", "Needs no other tag"),
                ],
                max_length=10,
            ),
        ),
        migrations.AlterField(
            model_name="decision",
            name="state",
            field=models.CharField(
                choices=[
                    ("none", "Not on the question"),
                    ("suggested", "Suggested"),
                    ("applied", "Applied, not reviewed"),
                    ("given", "Given by a person"),
                    ("accepted", "Accepted"),
                    ("rejected", "Rejected"),
                    ("conflict", "Rejected, but on the question"),
                    ("complete", "Needs no other tag"),
                ],
                max_length=10,
                verbose_name="state",
            ),
        ),
        migrations.AlterField(
            model_name="decision",
            name="tag",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="decisions",
                to="tagger.tagprofile",
            ),
        ),
        migrations.AlterField(
            model_name="run",
            name="kind",
            field=models.CharField(
                choices=[
                    ("retag", "Retag"),
                    ("dry_run", "Dry run"),
                    ("accept", "Bulk accept"),
                    ("reject", "Bulk reject"),
                    ("merge", "Merge"),
                    ("undo", "Undo"),
                ],
                max_length=10,
                verbose_name="kind",
            ),
        ),
        migrations.AlterField(
            model_name="run",
            name="status",
            field=models.CharField(
                choices=[
                    ("preparing", "Training first"),
                    ("running", "Running"),
                    ("cancelled", "Cancelled"),
                    ("finished", "Finished"),
                    ("undoing", "Undo not finished"),
                    ("partly", "Partly undone"),
                    ("undone", "Undone"),
                ],
                max_length=10,
                verbose_name="status",
            ),
        ),
        migrations.AlterField(
            model_name="run",
            name="undoes",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="undone_by",
                to="tagger.run",
            ),
        ),
        migrations.AddIndex(
            model_name="assignment",
            index=models.Index(
                condition=models.Q(("state", "conflict")),
                fields=["source"],
                name="tagger_assignment_conflict",
            ),
        ),
        migrations.AddIndex(
            model_name="decision",
            index=models.Index(
                condition=models.Q(("run", None)), fields=["-id"], name="tagger_decision_single"
            ),
        ),
        migrations.AddIndex(
            model_name="decision",
            index=models.Index(
                condition=models.Q(("undone_at__isnull", False)),
                fields=["undone_at"],
                name="tagger_decision_undone",
            ),
        ),
    ]
