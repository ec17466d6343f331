"""Who vouches for a question's tags, whose share an advisor's call takes, and lessons."""

from typing import Any

import django.db.models.functions.datetime
from django.db import migrations, models
from django.db.models import Exists, OuterRef


def note_moderators(apps: Any, editor: Any) -> None:
    def rows(model: str) -> Any:
        return apps.get_model("tagger", model).objects.using(editor.connection.alias)

    standing = rows("Decision").filter(by_moderator=True, undone_at=None)
    completed = standing.filter(question=OuterRef("pk"), state="complete")
    rows("QuestionRecord").filter(Exists(completed)).update(confirmed=True)
    accepted = standing.filter(question=OuterRef("question"), tag=OuterRef("tag"), state="accepted")
    rows("Assignment").filter(Exists(accepted), state__in=["given", "accepted"]).update(by_moderator=True)
    # A lesson that was under way has no record to go on from.
    rows("Job").filter(kind="teaching").delete()


class Migration(migrations.Migration):
    dependencies = [
        ("tagger", "0011_acceptance"),
    ]

    operations = [
        migrations.CreateModel(
            name="Lesson",
            fields=[
                ("source", models.CharField(max_length=200, primary_key=True, serialize=False)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("asking", "Asking"),
                            ("training", "Training"),
                            ("stopped", "Stopped"),
                            ("cancelled", "Cancelled"),
                            ("finished", "Finished"),
                        ],
                        max_length=10,
                    ),
                ),
                ("wanted", models.IntegerField()),
                ("started_by", models.TextField()),
                ("created_at", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ("resumed_at", models.DateTimeField(null=True)),
                ("resumed_from", models.IntegerField(default=0)),
                ("note", models.TextField(default="")),
                ("before", models.JSONField(null=True)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.AddField(
            model_name="advice",
            name="author",
            field=models.TextField(db_default=""),
        ),
        migrations.AddField(
            model_name="advice",
            name="follows",
            field=models.BooleanField(null=True),
        ),
        migrations.AddField(
            model_name="questionrecord",
            name="confirmed",
            field=models.BooleanField(db_default=False),
        ),
        migrations.RunPython(note_moderators, migrations.RunPython.noop),
    ]
