from django.apps.registry import Apps
from django.core.management.base import CommandError
from django.db import DatabaseError, migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

OLDEST_VERSION = (0, 8)


def install(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    connection = schema_editor.connection
    if connection.vendor != "postgresql":  # it holds no tagged model, which a system check ensures
        return
    database = connection.settings_dict["NAME"]
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT installed_version, default_version FROM pg_available_extensions WHERE name = 'vector'"
        )
        installed, available = cursor.fetchone() or (None, None)
        version = installed or available
        if not version:
            raise CommandError(
                f"The server of the database {database!r} lacks pgvector, which the tagger needs. Install it "
                "(https://github.com/pgvector/pgvector#installation) and migrate again."
            )
        if tuple(map(int, version.split(".")[:2])) < OLDEST_VERSION:
            raise CommandError(
                f"The tagger needs pgvector 0.8 or later, and the database {database!r} has {version}. "
                "Upgrade it, run `ALTER EXTENSION vector UPDATE;` and migrate again."
            )
        try:
            if not installed:
                cursor.execute("CREATE EXTENSION vector")
        except DatabaseError as error:
            raise CommandError(
                f"Could not create the pgvector extension ({str(error).splitlines()[0]}). Have a "
                f"superuser run `CREATE EXTENSION vector;` in the database {database!r}, and migrate again."
            ) from error


class Migration(migrations.Migration):
    initial = True

    # The extension stays when the tagger goes, since the host may use it too.
    operations = [migrations.RunPython(install, migrations.RunPython.noop)]
