"""The public functions that start a run, or undo one."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from django.db.models import QuerySet

from tagger.ledger import decisions
from tagger.models import Decision, Run
from tagger.runs import batches, lifecycle
from tagger.sources import SourceRef, get_source


def retag(
    source: SourceRef = None,
    *,
    questions: QuerySet[Any] | None = None,
    untagged: bool = False,
    tags: Iterable[object] | None = None,
    dry_run: bool = False,
    ask: int = 0,
    inline: bool = False,
    user: Any = None,
) -> Run:
    """Start a bulk run on the workers, or with `inline` finish it in this process."""
    if source is None and questions is not None:
        source = questions.model
    run = lifecycle.start_retag(
        source,
        questions=questions,
        untagged=untagged,
        tags=tags,
        dry_run=dry_run,
        ask=ask,
        user=user,
        wake=not inline,
    )
    if inline:
        batches.run_inline(run)
    return run


def merge_tags(old: object, into: object, *, source: SourceRef = None, user: Any = None) -> bool:
    """Returns whether the old tag was deleted. It is only turned off if other data refers to it.

    Every source that has both tags takes part. If it is interrupted, calling it again finishes it.
    """
    run = lifecycle.start_merge(get_source(source), old, into, user, wake=False)
    batches.run_inline(run)
    return "deleted" in (run.merge or {})


def undo(what: Decision | Run, user: Any = None, *, inline: bool = False) -> Run | None:
    """Undo a decision at once, or a run by starting another."""
    if isinstance(what, Decision):
        decisions.undo(what, user)
        return None
    run = lifecycle.start_undo(what, user, wake=not inline)
    if inline:
        batches.run_inline(run)
    return run
