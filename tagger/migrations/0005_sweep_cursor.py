from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("tagger", "0004_discovery"),
    ]

    operations = [
        migrations.AddField(
            model_name="sourcestate",
            name="modified_key",
            field=models.TextField(null=True),
        ),
    ]
