import django.contrib.postgres.indexes
import django.contrib.postgres.search
import django.db.models.functions.text
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("questions", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.RemoveIndex(
            model_name="question",
            name="question_search",
        ),
        migrations.AddIndex(
            model_name="question",
            index=django.contrib.postgres.indexes.GinIndex(
                django.contrib.postgres.search.SearchVector(
                    models.Func(
                        "title",
                        models.Value("“”„«»‘’–—―…¿¡·•\xa0"),
                        models.Value('"""""\'\'         '),
                        function="translate",
                        output_field=models.TextField(),
                    ),
                    models.Func(
                        django.db.models.functions.text.Left("body", 20000),
                        models.Value("“”„«»‘’–—―…¿¡·•\xa0"),
                        models.Value('"""""\'\'         '),
                        function="translate",
                        output_field=models.TextField(),
                    ),
                    config="english",
                ),
                name="question_search",
            ),
        ),
    ]
