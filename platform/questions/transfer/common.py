from dataclasses import dataclass

from django.db import connection
from django.db.models import CharField, Model

from tagger.files import FileError

BATCH_SIZE = 2_000


@dataclass
class Tally:
    added: int = 0
    changed: int = 0
    known: int = 0

    def __str__(self) -> str:
        return f"{self.added:,} added, {self.changed:,} changed, {self.known:,} already here"


def wait_for_other_imports() -> None:
    """Until this transaction ends. Two imports at once would both add what neither can see yet."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_xact_lock(hashtext('questions.import'))")


def check_length(value: str, model: type[Model], field_name: str, place: str) -> None:
    field = model._meta.get_field(field_name)
    if isinstance(field, CharField) and field.max_length and len(value) > field.max_length:
        raise FileError(
            f"{place}: the {model._meta.verbose_name}'s {field.verbose_name} has {len(value):,} characters, "
            f"and the limit is {field.max_length:,}: {value[:40]!r}..."
        )
