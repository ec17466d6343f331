"""A person's edit of a question's tags, in one of the host's forms or in the code that created it."""

from __future__ import annotations

import json
import logging
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import Model

from tagger.models import Decision
from tagger.models.sql import is_lock_error, short_timeouts, unless_locked
from tagger.pipeline import decisions, rules
from tagger.pipeline.ledger import Ledger, open_ledger
from tagger.pipeline.queue import outbox
from tagger.pipeline.rules import ACCEPTED, APPLIED, GIVEN, REJECTED, VERDICTS, Person, Sheet
from tagger.pipeline.visibility import may
from tagger.sources import Source

logger = logging.getLogger(__name__)


class Edit(NamedTuple):
    #: Tags' keys. Only those that the person saw and took off, or declined, are `rejected`.
    added: list[str]
    rejected: list[str]
    name: str = ""
    is_moderator: bool = False
    #: These are the question's first tags.
    is_first: bool = False


def person_of(user: Any) -> Person:
    return Person(decisions.name_of(user), hasattr(user, "has_perm") and may(user, "change_assignment"))


def read_sheets(sources: Sequence[Source], question: Model) -> list[tuple[Ledger, Sheet]]:
    """Nothing if the tagger's tables can't be read, since the host's form must work without them."""
    key = sources[0].key(question.pk)
    try:
        with short_timeouts(sources[0].db):
            return [(ledger := Ledger(source, [key], lock=False), ledger.sheets[key]) for source in sources]
    except Exception:
        logger.exception("Could not read whose tags %s has.", question.pk)
        return []


def apply_edit(
    sources: Sequence[Source],
    question: Model,
    added: Sequence[Model],
    removed: Sequence[Model],
    by: Person,
    *,
    is_new: bool,
    seen: bool,
) -> None:
    """Change the links of the relation that `sources` share. `seen`: the person saw the tags they removed."""
    if not added and not removed:
        return
    relation, db, key = sources[0].relation, sources[0].db, sources[0].key(question.pk)
    edit = Edit(keys_of(added), keys_of(removed) if seen else [], *by, is_new)
    try:
        with short_timeouts(db), ExitStack() as stack:
            ledgers = [stack.enter_context(open_ledger(source, [key], "decision")) for source in sources]
            relation.change(question, added, removed)
            for ledger in ledgers:
                ledger.read_links()
                _enter(ledger, key, edit)
                for tag in _ids(ledger, keys_of(removed)):
                    ledger.sheets[key].put(tag, rules.vanished(ledger.sheets[key].entry(tag)))
        return
    except Exception as error:
        if not is_lock_error(error):
            logger.exception("Could not record a decision on %s. A worker will.", question.pk)
    if not queue_edit(sources, question, edit):
        relation.change(question, added, removed)
        return
    # Whoever holds the question may hold these links too. The worker writes any that are left.
    with unless_locked(db):
        relation.change(question, added, [])
    with unless_locked(db):
        relation.change(question, [], removed)


def queue_edit(sources: Sequence[Source], question: Model, edit: Edit) -> bool:
    """Leave the edit to a worker. Returns whether that could be done."""
    try:
        with transaction.atomic(using=sources[0].db):
            outbox.enqueue(sources, [question.pk], rescore=edit.is_first, edit=edit._asdict())
    except Exception:
        logger.exception("Could not queue a decision on %s. The tags are saved without it.", question.pk)
        return False
    return True


def enter_queued(source: Source, outbox_id: int, key: str, stored: str) -> None:
    """Enter a queued edit once, except on tags that a person has decided since."""
    row, edit = outbox.entries_of(source).filter(pk=outbox_id, edit__isnull=False), Edit(**json.loads(stored))
    with short_timeouts(source.db), open_ledger(source, [key], "decision") as ledger:
        for queued_at in row.values_list("created_at", flat=True):
            since = Decision.objects.using(source.db).filter(
                item=ledger.sheets[key].id, decided_at__gt=queued_at, undone_at=None
            )
            # An earlier edit that was queued too has been entered just now, but was made before this one.
            since = since.exclude(via=Decision.Via.FORM, decided_by=edit.name)
            settled = set(since.values_list("tag__key", flat=True))
            added, rejected = ([tag for tag in tags if tag not in settled] for tags in edit[:2])
            _enter(ledger, key, edit._replace(added=added, rejected=rejected))
            row.update(edit=None)


def keys_of(tags: Iterable[Any]) -> list[str]:
    return [str(getattr(tag, "pk", tag)) for tag in tags]


def _ids(ledger: Ledger, keys: Iterable[str]) -> list[int]:
    return [found.id for key in keys if (found := ledger.catalog.by_key.get(key))]


def _enter(ledger: Ledger, key: str, edit: Edit) -> None:
    sheet, by = ledger.sheets[key], Person(edit.name, edit.is_moderator)
    added = [tag for tag in _ids(ledger, edit.added) if not rules.is_barred(sheet.entry(tag), by)]
    choices = [(key, tag, REJECTED) for tag in _ids(ledger, edit.rejected)]
    if edit.is_first:
        _give(ledger, sheet, added, by)
    else:
        choices += [(key, tag, ACCEPTED) for tag in added]
    decisions.record(ledger, choices, by, Decision.Via.FORM)


def _give(ledger: Ledger, sheet: Sheet, tags: list[int], by: Person) -> None:
    """The first tags are the author's, as if no worker had been there before them."""
    for tag in tags:
        entry = sheet.entry(tag)
        is_unnamed = entry.state == ACCEPTED and not entry.decided_by
        if is_unnamed or not (entry.state in VERDICTS or entry.withdrawn or entry.lost):
            sheet.put(tag, rules.decided(entry, GIVEN, by, ledger.now))
            sheet.complete_through, sheet.left_to_tagger = ledger.catalog.newest_id, ledger.is_applying
    for tag, entry in list(sheet.entries.items()):
        if tags and entry.lost == APPLIED:  # `set()` took off what the worker had just applied
            sheet.put(tag, entry._replace(lost="", withdrawn=True))
