from django.db import migrations

OLD, NEW = "complete_through", "newest_tag_when_completed"
# A decision keeps the field's earlier value under its name, for its undo.
RENAME_KEY = """UPDATE tagger_decision
    SET previous = (previous - '{0}') || jsonb_build_object('{1}', previous -> '{0}')
    WHERE previous ? '{0}'"""


class Migration(migrations.Migration):
    dependencies = [("tagger", "0015_promises")]

    operations = [
        migrations.RenameField("questionrecord", OLD, NEW),
        migrations.RunSQL(RENAME_KEY.format(OLD, NEW), RENAME_KEY.format(NEW, OLD)),
    ]
