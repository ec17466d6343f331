from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("forum", "0002_announcement")]

    operations = [
        migrations.AddField(
            "subject", "broader", models.ForeignKey("forum.subject", models.SET_NULL, null=True, blank=True)
        )
    ]
