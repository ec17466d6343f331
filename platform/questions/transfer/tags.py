from collections.abc import Iterable

from django.core.exceptions import ValidationError
from django.db import transaction

import tagger
from questions.models import Tag
from questions.transfer.common import Tally, check_length, wait_for_other_imports
from questions.transfer.tag_names import TagNames
from tagger.files import FileError, TagRow


@transaction.atomic
def import_tags(rows: Iterable[TagRow]) -> Tally:
    """Add the tags that are new. For the others, change only what the file has a column for."""
    wait_for_other_imports()
    names = TagNames((tag.name, tag) for tag in Tag.objects.all())
    tally = Tally()
    for row in rows:
        check_length(row.name, Tag, "name", row.place)
        tag = names.same(row.name)
        if tag is None:
            tag = Tag.objects.create(name=row.name, description=row.description or "")
            names.add(tag.name, tag)
            tally.added += 1
        elif row.description not in (None, tag.description):
            tag.description = row.description or ""
            tag.save(update_fields=["description"])
            tally.changed += 1
        else:
            tally.known += 1
        _configure(tag, row)
    return tally


def _configure(tag: Tag, row: TagRow) -> None:
    options = {"keywords": row.keywords, "negative_keywords": row.negative_keywords, "mode": row.mode}
    if given := {name: value for name, value in options.items() if value is not None}:
        try:
            tagger.configure_tag(tag, None, **given)
        except ValidationError as error:
            raise FileError(f"{row.place}: {' '.join(error.messages)}") from None
