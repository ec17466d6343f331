from django.db import migrations, models

RENAME_KEY = (
    "UPDATE tagger_decision SET previous = previous - '{0}' || jsonb_build_object('{1}', previous -> '{0}')"
    " WHERE previous -> '{0}' IS NOT NULL"
)


class Migration(migrations.Migration):
    dependencies = [("tagger", "0006_repair_ownership")]

    operations = [
        migrations.RenameModel("Item", "QuestionRecord"),
        migrations.RenameField("Assignment", "lost", "state_before_unlink"),
        migrations.RunSQL(
            RENAME_KEY.format("lost", "state_before_unlink"), RENAME_KEY.format("state_before_unlink", "lost")
        ),
        *(migrations.RenameField(model, "busy_until", "due_at") for model in ("Job", "SourceState")),
        *(
            migrations.RenameField(model, "item", "question")
            for model in ("Assignment", "Decision", "Finding", "MapPoint", "Reservation", "TopicMember")
        ),
        # Renaming a field leaves its old name in these, though PostgreSQL has followed the column.
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.AlterField(
                    "TopicMember",
                    "pk",
                    models.CompositePrimaryKey(
                        "topic_id",
                        "question_id",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                *(
                    operation
                    for model, name in (
                        ("assignment", "tagger_assignment_pair"),
                        ("finding", "tagger_finding_pair"),
                    )
                    for operation in (
                        migrations.RemoveConstraint(model, name),
                        migrations.AddConstraint(
                            model, models.UniqueConstraint(fields=("question", "tag"), name=name)
                        ),
                    )
                ),
            ]
        ),
        migrations.AlterModelOptions(
            "assignment",
            {
                "default_permissions": ("view", "change"),
                "verbose_name": "assignment",
                "verbose_name_plural": "assignments",
            },
        ),
        migrations.AddField("SourceState", "attempts", models.IntegerField(db_default=0)),
        migrations.AddField("SourceState", "error", models.TextField(db_default="")),
        migrations.AlterField("Job", "error", models.TextField(db_default="")),
    ]
