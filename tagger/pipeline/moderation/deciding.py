"""Decisions that arrive from a browser, and so need checking against what their author may see."""

from __future__ import annotations

from typing import NamedTuple

from django.db import transaction
from django.utils.translation import gettext as _

from tagger.models import Decision, Run
from tagger.pipeline import decisions
from tagger.pipeline.catalog import Tag
from tagger.pipeline.ledger import open_ledger
from tagger.pipeline.moderation import doubts
from tagger.pipeline.moderation.filters import Filter
from tagger.pipeline.rules import ACCEPTED
from tagger.pipeline.visibility import NotFound, Viewer

#: A bulk decision over this many questions finishes within the request, with no worker.
INLINE_QUESTIONS = 500


class Outcome(NamedTuple):
    #: None if it was already so.
    decision: Decision | None
    #: The id of the audit's finding that keeping a person's tag has dismissed.
    finding: int | None = None


def decide(viewer: Viewer, key: str, tag: Tag, state: str, seen: str | None) -> Outcome:
    viewer.require(key)
    decision = decisions.decide(viewer.source, key, tag.id, state, viewer.user, seen=seen)
    if decision is None and state == ACCEPTED:
        return Outcome(None, doubts.dismiss(viewer, key, tag))
    return Outcome(decision)


def undo(viewer: Viewer, decision_id: int) -> Decision:
    decision = viewer.decisions().select_related("item").filter(pk=decision_id).first()
    if decision is None:
        raise NotFound(_("There is no such decision."))
    decisions.undo(decision, viewer.user)
    return decision


def confirm(viewer: Viewer, key: str) -> bool:
    """Say that the question needs no other tag. Returns whether nobody had said so before."""
    viewer.require(key)
    decisions.ensure_writable(viewer.source)
    with transaction.atomic(using=viewer.source.db):
        with open_ledger(viewer.source, [key], "decision") as ledger:
            is_news = ledger.sheets[key].complete_through is None
        decisions.confirm(viewer.source, key)
    return is_news


def retract_confirmation(viewer: Viewer, key: str) -> None:
    viewer.require(key)
    with open_ledger(viewer.source, [key], "decision") as ledger:
        ledger.sheets[key].complete_through = None


def decide_all(viewer: Viewer, wanted: Filter, kind: str, scope: str) -> Run:
    """Accept or reject all that the filter matches, as a run that can be undone."""
    from tagger.pipeline.bulk import batches, runs

    if not wanted.is_undecided:
        raise decisions.Refused(_("A bulk decision can't overrule people's own decisions."))
    run = runs.start_deciding(viewer.source, wanted.entries(viewer), kind, viewer.user, scope)
    if run.total <= INLINE_QUESTIONS:
        batches.run_inline(run)
    return run


def undo_run(viewer: Viewer, run: Run) -> Run:
    from tagger.pipeline.bulk import batches, runs

    reverse = runs.start_undo(run, viewer.user)
    if reverse.total <= INLINE_QUESTIONS:
        batches.run_inline(reverse)
    return reverse
