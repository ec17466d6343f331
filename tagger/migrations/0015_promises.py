from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("tagger", "0014_merged_names"),
    ]

    operations = [
        migrations.AddField(
            model_name="advisorusage",
            name="finished_calls",
            field=models.IntegerField(db_default=0),
        ),
        migrations.AddField(
            model_name="finding",
            name="closed_by",
            field=models.BigIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="modelversion",
            name="live_since",
            field=models.DateTimeField(null=True),
        ),
        migrations.RunSQL("UPDATE tagger_advisorusage SET finished_calls = calls", migrations.RunSQL.noop),
    ]
