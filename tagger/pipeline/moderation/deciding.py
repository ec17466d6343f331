"""Decisions that arrive from a browser, and so need checking against what their author may see."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from django.db.models import Exists, OuterRef
from django.utils.translation import gettext as _

from tagger.models import Assignment, Decision, Run
from tagger.pipeline import decisions
from tagger.pipeline.bulk import merging
from tagger.pipeline.catalog import Tag
from tagger.pipeline.ledger import Ledger
from tagger.pipeline.moderation import doubts
from tagger.pipeline.moderation.filters import Filter
from tagger.pipeline.rules import ACCEPTED, APPLIED, CONFLICT, REJECTED, SUGGESTED
from tagger.pipeline.visibility import NotFound, Viewer

#: A run over this many questions that needs no scoring finishes within the request, with no worker.
INLINE_QUESTIONS = 500


def decide(viewer: Viewer, key: str, tag: Tag, state: str, seen: str | None) -> Decision | None:
    """None if the person had said so already."""
    viewer.require(key)
    decision = decisions.decide(viewer.source, key, tag.id, state, viewer.user, seen=seen)
    if state == ACCEPTED:
        doubts.dismiss(viewer, key, tag)
    return decision


def own_decision(viewer: Viewer, key: str, tag: Tag) -> Decision | None:
    chain = decisions.standing(Ledger(viewer.source, [key], lock=False))[key, tag.id]
    return next(
        (decision for decision in chain if decision.decided_by == decisions.name_of(viewer.user)), None
    )


def undo(viewer: Viewer, decision_id: int, *, again: bool = False) -> Decision:
    """With `again`, it is no error that the same person has undone it already."""
    decision = viewer.decisions().select_related("item").filter(pk=decision_id).first()
    if decision is None:
        raise NotFound(_("There is no such decision."))
    if not (again and decision.undone_at and decision.undone_by == decisions.name_of(viewer.user)):
        decisions.undo(decision, viewer.user)
        doubts.reopen(viewer, decision)
    return decision


def complete(viewer: Viewer, key: str, seen: Mapping[int, str]) -> Decision:
    viewer.require(key)
    decision = decisions.complete(viewer.source, key, seen, viewer.user)
    for tag in seen:
        doubts.dismiss(viewer, key, viewer.catalog.by_id[tag])
    return decision


def decide_all(viewer: Viewer, wanted: Filter, kind: str, scope: str) -> Run:
    """Accept or reject all that the filter matches, as a run that can be undone."""
    from tagger.pipeline.bulk import runs

    if not wanted.is_undecided:
        raise decisions.Refused(_("A bulk decision can't overrule people's own decisions."))
    return _finish_if_small(
        runs.start_deciding(viewer.source, wanted.entries(viewer), kind, viewer.user, scope)
    )


def undo_run(viewer: Viewer, run: Run) -> Run:
    from tagger.pipeline.bulk import runs

    return _finish_if_small(runs.start_undo(run, viewer.user))


def merge(viewer: Viewer, old: Tag, new: Tag) -> Run:
    from tagger.pipeline.bulk import runs

    return _finish_if_small(runs.start_merge(viewer.source, old, new, viewer.user))


def _finish_if_small(run: Run) -> Run:
    from tagger.pipeline.bulk import batches

    if run.total <= INLINE_QUESTIONS:
        batches.run_inline(run)
    return run


class MergeCounts(NamedTuple):
    """Of one source's questions that the viewer may see."""

    viewer: Viewer
    #: Those with the old tag: they gain the new one, have it already, or keep a rejection of it.
    gain: int
    have: int
    rejected: int
    suggestions: int


def preview_merge(viewer: Viewer, old: Tag, new: Tag) -> list[MergeCounts]:
    found = []
    for source, theirs, ours in merging.sharing(viewer.source, old, new):
        seer, relation = Viewer(source, viewer.user), source.relation
        links = relation.links(source.db).filter(**{relation.question_column: OuterRef("pk")})
        has_old, has_new = (Exists(links.filter(**{relation.tag_column: tag.pk})) for tag in (theirs, ours))
        holders, entries = seer.questions().filter(has_old), seer.entries().filter(tag=theirs.id)
        is_rejected = Exists(Assignment.objects.filter(item=OuterRef("item"), tag=ours.id, state=REJECTED))
        have = holders.filter(has_new).count()
        rejected = entries.filter(is_rejected, state__in=[APPLIED, CONFLICT]).count()
        suggestions = entries.filter(state=SUGGESTED).count()
        found.append(MergeCounts(seer, holders.count() - have - rejected, have, rejected, suggestions))
    return found
