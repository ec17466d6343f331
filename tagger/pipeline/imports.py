"""Move tags in and out together with their origin."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from tagger.models import Assignment
from tagger.pipeline import rules
from tagger.pipeline.catalog import Catalog
from tagger.pipeline.ledger import open_ledger
from tagger.pipeline.queue import outbox
from tagger.pipeline.rules import APPLIED, GIVEN, NONE, PEOPLES, SUGGESTED
from tagger.pipeline.slices import slices
from tagger.sources import SourceRef, get_source

QUESTIONS_PER_STEP = 2_000


def import_tags(
    source: SourceRef,
    people: Mapping[Any, Iterable[Any]],
    machine: Mapping[Any, Iterable[Any]] | None = None,
) -> None:
    """Link tags to questions, both by primary key, and queue the questions. No earlier decision changes."""
    owner, machine = get_source(source), machine or {}
    for pks in slices(list({**people, **machine}), QUESTIONS_PER_STEP):
        with open_ledger(owner, map(owner.key, pks), "import") as ledger:
            for pk in pks:
                sheet = ledger.sheets[owner.key(pk)]
                for tag in _ids(ledger.catalog, people.get(pk, ())):
                    if sheet.entry(tag).state not in PEOPLES:
                        sheet.put(tag, rules.decided(sheet.entry(tag), GIVEN, "", ledger.now))
                        sheet.complete_through = ledger.catalog.newest_id
                for tag in _ids(ledger.catalog, machine.get(pk, ())):
                    entry = sheet.entry(tag)
                    if entry.state in (NONE, SUGGESTED) and not entry.lost:
                        sheet.put(tag, entry._replace(state=APPLIED))
            outbox.enqueue([owner], pks, background=True)


def machine_tags(source: SourceRef, pks: Iterable[Any]) -> dict[Any, set[Any]]:
    """For each question, the primary keys of the tags that the machine applied and nobody reviewed."""
    owner = get_source(source)
    by_key = {owner.key(pk): pk for pk in pks}
    rows = Assignment.objects.using(owner.db).filter(
        item__source=owner.name, item__key__in=by_key, state=APPLIED
    )
    found = defaultdict(list)
    for key, tag in rows.values_list("item__key", "tag__key"):
        found[key].append(tag)
    return {pk: set(owner.tag_pks(found[key])) for key, pk in by_key.items()}


def _ids(catalog: Catalog, pks: Iterable[Any]) -> list[int]:
    try:
        return [catalog.by_key[str(pk)].id for pk in pks]
    except KeyError as error:
        raise LookupError(f"The vocabulary has no tag with the primary key {error}.") from None
