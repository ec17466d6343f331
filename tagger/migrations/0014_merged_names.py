from typing import Any

from django.db import migrations


def keep_merged_names(apps: Any, schema_editor: Any) -> None:
    """An earlier merge's old name becomes an alias, as a new merge's does."""
    profiles = apps.get_model("tagger", "TagProfile").objects.using(schema_editor.connection.alias)
    merged = profiles.filter(merged_into__isnull=False, mode="off")
    into = dict(merged.values_list("pk", "merged_into"))
    for tag, name in merged.values_list("pk", "name"):
        for _step in into:
            tag = into.get(tag, tag)
        target = profiles.get(pk=tag)
        target.aliases = list(dict.fromkeys([*target.aliases, name[:100]]))[:200]
        target.save(using=profiles.db, update_fields=["aliases"])


class Migration(migrations.Migration):
    dependencies = [("tagger", "0013_structure")]

    operations = [migrations.RunPython(keep_merged_names, migrations.RunPython.noop)]
