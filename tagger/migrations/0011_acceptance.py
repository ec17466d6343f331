"""A confidence becomes the chance that a moderator accepts a tag, and not that an author picks it."""

from typing import Any

import numpy as np
from django.db import migrations, models
from django.db.models import Exists, OuterRef, Q

# Thresholds that about as many tags reach, before and after.
OLD = (0.0, 0.1, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0)
NEW = (0.0, 0.1, 0.26, 0.35, 0.43, 0.58, 0.67, 0.77, 0.84, 0.89, 0.94, 1.0)


def convert_thresholds(apps: Any, editor: Any, old: Any = OLD, new: Any = NEW) -> None:
    profiles = apps.get_model("tagger", "TagProfile").objects.using(editor.connection.alias)
    for name in ("apply_threshold", "suggest_threshold"):
        for pk, value in list(profiles.filter(**{f"{name}__isnull": False}).values_list("pk", name)):
            profiles.filter(pk=pk).update(**{name: round(float(np.interp(value, old, new)), 2)})


def restore_thresholds(apps: Any, editor: Any) -> None:
    convert_thresholds(apps, editor, NEW, OLD)


def note_reviews(apps: Any, editor: Any) -> None:
    assignments = apps.get_model("tagger", "Assignment").objects.using(editor.connection.alias)
    decisions = apps.get_model("tagger", "Decision").objects.filter(
        ~Q(via="bulk"), question=OuterRef("question"), tag=OuterRef("tag"), by_moderator=True, undone_at=None
    )
    for state, before, review in [
        ("accepted", ["applied"], "confirmed"),
        ("accepted", ["none", "suggested"], "corrected"),
        ("rejected", ["applied"], "corrected"),
        ("rejected", ["none", "suggested"], "confirmed"),
    ]:
        made = decisions.filter(state=state, previous_state__in=before)
        assignments.filter(Exists(made), state=state).update(review=review)
    # The history of an old spot check may have expired.
    for state, review in [("accepted", "confirmed"), ("rejected", "corrected")]:
        assignments.filter(spot_check=True, state=state).update(review=review)


class Migration(migrations.Migration):
    dependencies = [
        ("tagger", "0010_advisor_and_latency"),
    ]

    operations = [
        migrations.RemoveField(
            model_name="modelversion",
            name="thresholds",
        ),
        migrations.AddField(
            model_name="assignment",
            name="review",
            field=models.CharField(
                choices=[("confirmed", "Confirmed"), ("corrected", "Corrected")], db_default="", max_length=10
            ),
        ),
        migrations.AddField(
            model_name="modelversion",
            name="forecast",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="modelversion",
            name="gives_one_tag",
            field=models.BooleanField(db_default=False),
        ),
        migrations.AddField(
            model_name="modelversion",
            name="precisions",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="questionrecord",
            name="awaits_version_after",
            field=models.IntegerField(null=True),
        ),
        migrations.AddField(
            model_name="questionrecord",
            name="words_digest",
            field=models.BigIntegerField(null=True),
        ),
        migrations.AddIndex(
            model_name="questionrecord",
            index=models.Index(
                condition=models.Q(("awaits_version_after__isnull", False)),
                fields=["source"],
                name="tagger_item_awaiting",
            ),
        ),
        migrations.RunPython(convert_thresholds, restore_thresholds),
        migrations.RunPython(note_reviews, migrations.RunPython.noop),
    ]
