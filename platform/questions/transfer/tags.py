from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Model

import tagger
from questions.models import Question, Tag
from questions.transfer.common import Tally, check_length, wait_for_other_imports
from questions.transfer.tag_names import TagNames
from tagger.files import FileError, TagRow

OPTIONS = ("parent", "aliases", "phrases", "keywords", "negative_keywords", "mode")


@transaction.atomic
def import_tags(rows: Iterable[TagRow]) -> Tally:
    """Add the tags that are new. For the others, change only what the file has a column for."""
    wait_for_other_imports()
    tags = Tag.objects.in_bulk()
    names = TagNames((tag.name, tag) for tag in tags.values())
    aliases = TagNames((alias, tags[pk]) for alias, pk in tagger.tag_aliases(Question).items())
    tally, found = Tally(), []
    for row in rows:
        check_length(row.name, Tag, "name", row.place)
        tag = names.same(row.name)
        if tag is None and aliases.same(row.name):  # it has been merged into another
            tally.known += 1
            continue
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
        found.append((tag, row))
    options: dict[Model, dict[str, Any]] = defaultdict(dict)
    for tag, row in found:
        options[tag] |= {name: value for name in OPTIONS if (value := getattr(row, name)) is not None}
        if row.parent:
            options[tag]["parent"] = names.same(row.parent) or aliases.same(row.parent)
            if options[tag]["parent"] is None:
                raise FileError(f"{row.place}: the parent {row.parent!r} is no tag, here or in the file.")
    try:
        tagger.configure_tags({tag: own for tag, own in options.items() if own}, Question)
    except ValidationError as error:
        raise FileError(" ".join(error.messages)) from None
    return tally
