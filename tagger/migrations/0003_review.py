from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("tagger", "0002_tables")]

    operations = [
        migrations.CreateModel(
            name="RequestCount",
            fields=[
                ("user", models.TextField(primary_key=True, serialize=False)),
                ("minute", models.IntegerField()),
                ("count", models.IntegerField()),
            ],
            options={"default_permissions": ()},
        ),
        migrations.CreateModel(
            name="Overview",
            fields=[],
            options={
                "verbose_name": "overview",
                "verbose_name_plural": "overview",
                "proxy": True,
                "default_permissions": (),
                "indexes": [],
                "constraints": [],
            },
            bases=("tagger.sourcestate",),
        ),
    ]
