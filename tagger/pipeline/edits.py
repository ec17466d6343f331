"""A person's edit of a question's tags in one of the host's forms."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

from django.db import transaction
from django.db.models import Model

from tagger.models import Decision
from tagger.pipeline import decisions, rules
from tagger.pipeline.ledger import Ledger, open_ledger
from tagger.pipeline.rules import ACCEPTED, GIVEN, REJECTED
from tagger.sources import Source

logger = logging.getLogger(__name__)


def apply_edit(
    sources: Sequence[Source],
    question: Model,
    added: Sequence[Model],
    removed: Sequence[Model],
    user: Any,
    *,
    is_new: bool,
    seen: bool,
) -> None:
    """Change the links of the relation that `sources` share. `seen`: the person saw the tags they removed."""
    if not added and not removed:
        return
    relation, key, by = sources[0].relation, sources[0].key(question.pk), decisions.name_of(user)
    try:
        with transaction.atomic(using=sources[0].db), ExitStack() as stack:
            ledgers = [stack.enter_context(open_ledger(source, [key], "decision")) for source in sources]
            relation.change(question, added, removed)
            for ledger in ledgers:
                ledger.read_links()
                _enter(ledger, key, _ids(ledger, added), _ids(ledger, removed), by, is_new, seen)
    except Exception:
        logger.exception("Could not record a decision on %s. The tags are saved without it.", question.pk)
        relation.change(question, added, removed)


def _ids(ledger: Ledger, tags: Sequence[Model]) -> list[int]:
    return [found.id for tag in tags if (found := ledger.catalog.by_key.get(str(tag.pk)))]


def _enter(
    ledger: Ledger, key: str, added: list[int], removed: list[int], by: str, is_new: bool, seen: bool
) -> None:
    sheet = ledger.sheets[key]
    if is_new:
        for tag in added:
            sheet.put(tag, rules.decided(sheet.entry(tag), GIVEN, by, ledger.now))
            sheet.complete_through = ledger.catalog.newest_id
        return
    choices = [(key, tag, ACCEPTED) for tag in added] + [(key, tag, REJECTED) for tag in removed if seen]
    decisions.record(ledger, choices, by, Decision.Via.FORM)
    rules.reconcile(sheet, sheet.linked() - set(removed), ledger.catalog.newest_id, ledger.now)
