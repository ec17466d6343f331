"""A person's edit of a question's tags, in one of the host's forms or in the code that created it."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from datetime import datetime
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import Model

from tagger.files.cells import name_key
from tagger.ledger import decisions, rules
from tagger.ledger.ledger import Ledger, open_ledger
from tagger.ledger.rules import (
    ACCEPTED,
    APPLIED,
    GIVEN,
    REJECTED,
    VERDICTS,
    AssignmentState,
    Person,
    QuestionState,
)
from tagger.ledger.tag_options import tag_aliases
from tagger.ledger.vocabulary import VocabularyTag
from tagger.models import Decision, OutboxEntry
from tagger.queue import outbox
from tagger.sources import Source
from tagger.sql import is_lock_error, short_timeouts, unless_locked

logger = logging.getLogger(__name__)


class Edit(NamedTuple):
    #: Tags' keys. Only those that the person saw and took off, or declined, are `rejected`.
    added: list[str]
    rejected: list[str]
    name: str = ""
    is_moderator: bool = False
    #: These are the question's first tags.
    is_first: bool = False
    #: They replaced all its links, as `set()` does, and so any that a worker had just added.
    is_replacing: bool = False
    #: The added tags' links were written. One that is gone by the time a worker looks stays gone.
    is_linked: bool = True


def read_assignments(
    sources: Sequence[Source], instance: Model
) -> list[tuple[VocabularyTag, AssignmentState]]:
    """Nothing if the tagger's tables can't be read, since the host's form must work without them."""
    key = sources[0].key(instance.pk)
    try:
        with transaction.atomic(using=sources[0].db):
            ledgers = [Ledger(source, [key], lock=False) for source in sources]
    except Exception:
        logger.exception("Could not read whose tags %s has.", instance.pk)
        return []
    return [
        (ledger.vocabulary.by_id[tag], assignment)
        for ledger in ledgers
        for tag, assignment in ledger.questions[key].assignments.items()
    ]


def read_aliases(sources: Sequence[Source]) -> dict[str, Any]:
    """Tags' primary keys by the `name_key` of their aliases. Likewise nothing if they can't be read."""
    try:
        with transaction.atomic(using=sources[0].db):
            return {name_key(alias): pk for source in sources for alias, pk in tag_aliases(source).items()}
    except Exception:
        logger.exception("Could not read the tags' aliases.")
        return {}


def apply_edit(
    sources: Sequence[Source],
    instance: Model,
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
    relation, db, key = sources[0].relation, sources[0].db, sources[0].key(instance.pk)
    edit = Edit(keys_of(added), keys_of(removed) if seen else [], *by, is_first=is_new)
    try:
        with short_timeouts(db, may_idle=True), ExitStack() as stack:  # the host's receivers run in here
            ledgers = [stack.enter_context(open_ledger(source, [key], "decision")) for source in sources]
            relation.change(instance, added, removed)
            for ledger in ledgers:
                ledger.read_links()
                _enter(ledger, key, edit, ledger.now)
                for tag in _ids(ledger, keys_of(removed)):
                    ledger.questions[key].put(tag, rules.vanished(ledger.questions[key].assignment(tag)))
        return
    except Exception as error:
        if not is_lock_error(error):
            logger.exception("Could not record a decision on %s. A worker will.", instance.pk)
    # Whoever holds the question may hold its links too. The worker writes any that are left.
    is_linked = False
    with unless_locked(db, may_idle=True):
        relation.change(instance, added, [])
        is_linked = True
    with unless_locked(db, may_idle=True):
        relation.change(instance, [], removed)
    if not queue_edit(sources, instance, edit._replace(is_linked=is_linked)):
        relation.change(instance, [] if is_linked else added, removed)


def queue_edit(sources: Sequence[Source], instance: Model, edit: Edit) -> bool:
    """Leave the edit to a worker. Returns whether that could be done."""
    try:
        with transaction.atomic(using=sources[0].db):
            outbox.enqueue(sources, [instance.pk], rescore=edit.is_replacing, edit=edit._asdict())
    except Exception:
        logger.exception("Could not queue a decision on %s. The tags are saved without it.", instance.pk)
        return False
    return True


def enter_queued(source: Source, entries: Sequence[OutboxEntry]) -> None:
    """Enter each entry's edit once, except on tags that someone has decided or unlinked since."""
    if not entries:
        return
    rows = OutboxEntry.objects.of(source).filter(pk__in=[entry.pk for entry in entries], edit__isnull=False)
    keys = [entry.key for entry in entries]
    with short_timeouts(source.db), open_ledger(source, keys, "decision") as ledger:
        standing = Decision.objects.of(source).filter(question__key__in=keys, undone_at=None)
        decided = list(standing.values_list("question__key", "tag__key", "decided_at"))
        for entry in rows.order_by("pk"):
            edit = Edit(**entry.edit or {})
            passed = {tag for key, tag, at in decided if key == entry.key and at > entry.created_at}
            if edit.is_linked:
                linked = {ledger.vocabulary.by_id[tag].key for tag in ledger.questions[entry.key].linked()}
                passed |= set(edit.added) - linked
            added, rejected = ([tag for tag in tags if tag not in passed] for tags in edit[:2])
            _enter(ledger, entry.key, edit._replace(added=added, rejected=rejected), entry.created_at)
        rows.update(edit=None)


def keys_of(tags: Iterable[Any]) -> list[str]:
    return [str(getattr(tag, "pk", tag)) for tag in tags]


def _ids(ledger: Ledger, keys: Iterable[str]) -> list[int]:
    return [found.id for key in keys if (found := ledger.vocabulary.by_key.get(key))]


def _enter(ledger: Ledger, key: str, edit: Edit, made_at: datetime) -> None:
    question, by = ledger.questions[key], Person(edit.name, edit.is_moderator)
    added = [tag for tag in _ids(ledger, edit.added) if not rules.is_barred(question.assignment(tag), by)]
    choices = [(key, tag, REJECTED) for tag in _ids(ledger, edit.rejected)]
    if edit.is_first:
        _give(ledger, question, added, by)
    else:
        choices += [(key, tag, ACCEPTED) for tag in added]
    if edit.is_replacing:  # nobody saw those, so they may be applied again
        for tag, assignment in list(question.assignments.items()):
            if assignment.state_before_unlink == APPLIED:
                question.put(tag, assignment._replace(state_before_unlink="", withdrawn=True))
    decisions.record(ledger, choices, by, Decision.Via.FORM, decided_at=made_at)


def _give(ledger: Ledger, question: QuestionState, tags: list[int], by: Person) -> None:
    """The first tags are the author's, as if no worker had been there before them."""
    for tag in tags:
        assignment = question.assignment(tag)
        is_unnamed = assignment.state == ACCEPTED and not assignment.decided_by
        if is_unnamed or not (assignment.state in VERDICTS or assignment.withdrawn):
            question.put(tag, rules.decided(assignment, GIVEN, by, ledger.now))
            question.newest_tag_when_completed = ledger.vocabulary.newest_id
            question.left_to_tagger = ledger.is_applying
