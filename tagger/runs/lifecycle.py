"""Start, cancel, resume and undo bulk runs."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Exists, Min, OuterRef, Q, QuerySet
from django.db.models.functions import Now
from django.utils import timezone
from django.utils.translation import gettext as _

from tagger import sql
from tagger.advisor.backends import get_backend
from tagger.ledger import tag_options
from tagger.ledger.decisions import Refused, ensure_writable
from tagger.ledger.people import name_of
from tagger.ledger.questions import has_tags
from tagger.ledger.tag_options import Change
from tagger.ledger.vocabulary import get_vocabulary
from tagger.models import Assignment, ModelVersion, Run, RunBatch, Topic
from tagger.queue import jobs
from tagger.queue.wake import RUN, wake_worker
from tagger.runs import merging
from tagger.sources import Source, SourceRef, get_source, sources_of
from tagger.sql import lock_name, unless_locked
from tagger.training.schedule import has_model, training_due

logger = logging.getLogger(__name__)

# Large batches spread their fixed cost, and a small run needs small ones to keep every worker busy.
BATCH_SIZE, SMALL_BATCH_SIZE, BATCHES_IN_A_SMALL_RUN = 1_000, 200, 32
# Each task that finds a batch sends the next, so this many stay in the queue however many workers there are.
WAITING_TASKS = 4


def start_retag(
    source: SourceRef = None,
    *,
    questions: QuerySet[Any] | None = None,
    untagged: bool = False,
    tags: Iterable[object] | None = None,
    dry_run: bool = False,
    ask: int = 0,
    user: Any = None,
    scope: str = "",
    edits: Sequence[Change] = (),
    topic: int | None = None,
    wake: bool = True,
) -> Run:
    """Queue a run over `questions`, or over all. With `tags`, it touches no other tag.

    The `edits` of tags' options come first, and a dry run only assumes them. With the id of a `topic` that
    is being approved, the questions get those tags whatever their scores. The advisor is asked about the
    `ask` most doubtful questions first.
    """
    if ask:
        get_backend()  # refuses where there is none
    source = get_source(source)
    chosen = source.questions()
    if questions is not None:
        chosen = chosen.filter(pk__in=questions.values("pk"))
    if untagged:
        chosen = chosen.filter(~has_tags(source))
    words = [scope or (_("all questions") if questions is None else _("chosen questions"))]
    vocabulary = get_vocabulary(source)
    with transaction.atomic(using=source.db):
        run = _create(
            source,
            Run.Kind.DRY_RUN if dry_run else Run.Kind.RETAG,
            user,
            ask=ask,
            edits=(edits if dry_run else _edit(source, edits)) or None,
            topic=topic,
            scope=", ".join(words + [_("untagged only")] * untagged),
            tags=None if tags is None else [vocabulary.find(tag).id for tag in tags],
        )
        _add_questions(run, source, chosen.order_by().values("pk").distinct())
        for batch in run.all_batches if topic else ():
            batch.pairs = dict.fromkeys(batch.keys, run.tags)
            batch.save(using=source.db, update_fields=["pairs"])
        return _launch(source, run, wake)


def repeat(run: Run, user: Any = None) -> Run:
    """The real run for a dry run: the same questions, tags and model. There is only one.

    If another model has gone live since, it is a new dry run.
    """
    source = get_source(run.source)
    with transaction.atomic(using=source.db):
        lock_name(source.db, f"repeat {run.pk}")
        if real := Run.objects.of(source).filter(repeats=run.pk).first():
            return real
        if run.status != Run.Status.FINISHED:
            raise Refused(_("This dry run has not finished, so it doesn't show what a real run would do."))
        same = {"scope": run.scope, "tags": run.tags, "ask": run.ask}
        began = run.all_batches.aggregate(at=Min("finished_at"))["at"]
        if began and ModelVersion.objects.of(source).filter(live=True, live_since__gt=began).exists():
            real = _create(source, Run.Kind.DRY_RUN, user, edits=run.edits, **same)
        else:
            edits = _edit(source, changes_of(run)) or None
            real = _create(source, Run.Kind.RETAG, user, edits=edits, repeats_id=run.pk, **same)
        _add_batches(real, "batches_repeated", [run.pk])
        return _launch(source, real, wake=True)


def changes_of(run: Run) -> list[Change]:
    return [Change(*row) for row in run.edits or ()]


def _edit(source: Source, edits: Sequence[Change]) -> list[Change]:
    try:
        return tag_options.make(source, edits) if edits else []
    except ValidationError as error:
        raise Refused(" ".join(error.messages)) from error


def _unedit(source: Source, run: Run) -> None:
    try:
        tag_options.revert(source, changes_of(run))
    except ValidationError as error:
        raise Refused(" ".join(error.messages)) from error
    Topic.objects.of(source).filter(pk=run.topic or 0).update(status=Topic.Status.PROPOSED, decided_by="")


def start_merge(source: Source, old: object, into: object, user: Any = None, *, wake: bool = True) -> Run:
    """Merge two tags in every source that has both. An unfinished merge of the same two goes on instead."""
    with transaction.atomic(using=source.db):
        lock_name(source.db, "merge")
        vocabulary = get_vocabulary(source)
        # Once a merge has begun, the old tag's name is an alias of the new one.
        begun = (
            tag for tag in vocabulary.tags if tag.is_merged and tag.name.casefold() == str(old).casefold()
        )
        loser, winner = (
            (isinstance(old, str) and next(begun, None)) or vocabulary.find(old),
            vocabulary.find(into),
        )
        if loser.id == winner.id:
            raise Refused(_("A tag can't be merged into itself."))
        if winner.is_merged:
            raise Refused(_("“%(name)s” has been merged into another tag.") % {"name": winner.name})
        unfinished = Run.objects.using(source.db).filter(
            kind=Run.Kind.MERGE, status__in=[Run.Status.CANCELLED, Run.Status.UNDOING, *Run.ACTIVE]
        )
        for run in unfinished:
            pair = (run.merge or {})["sources"].get(source.name, ())
            if pair == [loser.id, winner.id] and run.status != Run.Status.UNDOING:
                resume(run, wake=wake)
                return run
            if {loser.id, winner.id} & set(pair):
                raise Refused(
                    _("%(run)s, or its undo, has not finished. Let it finish first.") % {"run": run}
                )
        scope = _("“%(old)s” into “%(new)s”") % {"old": loser.name, "new": winner.name}
        run = _create(source, Run.Kind.MERGE, user, scope=scope, merge=merging.begin(source, loser, winner))
        _add_merge_batches(run)
        return _launch(source, run, wake)


def start_deciding(
    source: Source, assignments: QuerySet[Assignment], kind: str, user: Any, scope: str = ""
) -> Run:
    """Accept or reject each of `assignments` that no person has decided by the time its turn comes."""
    ensure_writable(source)
    pairs, params = sql.subquery(
        assignments.filter(source=source.name).order_by().values("question__key", "tag"), source.db
    )
    with transaction.atomic(using=source.db):
        run = _create(source, kind, user, scope=scope)
        _add_batches(run, "batches_of_assignments", [BATCH_SIZE, *params], assignments=pairs)
        return _launch(source, run, wake=True)


def start_undo(run: Run, user: Any = None, *, wake: bool = True) -> Run:
    """Revert what a run changed, except where a person has decided or the text has changed since."""
    source = get_source(run.source)
    ensure_writable(source)
    if run.kind in (Run.Kind.DRY_RUN, Run.Kind.UNDO):
        raise Refused(_("Only a retag, a merge or a bulk decision can be undone."))
    with transaction.atomic(using=source.db):
        run.refresh_from_db(from_queryset=Run.objects.of(source).select_for_update())
        if run.status == Run.Status.UNDONE:
            raise Refused(_("This run has already been undone."))
        if run.status == Run.Status.UNDOING:
            undo = Run.objects.of(source).filter(undoes=run.pk).latest("pk")
            resume(undo, wake=wake)
            return undo
        # Each merge keeps the state from before it, so they are undone in reverse order.
        later = Run.objects.using(source.db).filter(kind=Run.Kind.MERGE, pk__gt=run.pk).order_by("-pk")
        for merge in later.exclude(status=Run.Status.UNDONE):
            if merging.tag_ids(merge.merge) & merging.tag_ids(run.merge):
                raise Refused(
                    _("One of these tags has been merged since. Undo %(run)s first.") % {"run": merge}
                )
        if run.status != Run.Status.PARTLY_UNDONE:
            _unedit(source, run)
        run.status = Run.Status.UNDOING
        run.save(using=source.db, update_fields=["status"])
        if run.merge:
            merging.begin_undo(source, run.merge)
        undo = _create(source, Run.Kind.UNDO, user, scope=str(run), undoes_id=run.pk, merge=run.merge)
        _add_batches(undo, "batches_reverted", [run.pk])
        return _launch(source, undo, wake)


def cancel(run: Run) -> None:
    """Once this returns, the run writes nothing more."""
    active = Run.objects.of(get_source(run.source)).filter(pk=run.pk, status__in=Run.ACTIVE)
    was_active = active.update(status=Run.Status.CANCELLED)
    run.reload()
    if was_active:
        _log_end(run)


def resume(run: Run, *, wake: bool = True) -> None:
    source = get_source(run.source)
    with transaction.atomic(using=source.db):
        run.refresh_from_db(from_queryset=Run.objects.of(source).select_for_update())
        if run.status not in (Run.Status.CANCELLED, *Run.ACTIVE):
            raise Refused(_("This run has ended."))
        run.all_batches.filter(finished_at=None).update(due_at=Now(), attempts=0, error="")
        _launch(source, run, wake)


def release_prepared(source: Source, *, wake: bool = True) -> None:
    """Start the runs that were waiting for a model, unless they wait for the advisor too."""
    ready = Run.objects.of(source).filter(Q(ask=0) | Q(asked__isnull=False), status=Run.Status.PREPARING)
    if ready.update(status=Run.Status.RUNNING):
        finish_done(source)
        if wake:
            wake_workers(source)


def finish_done(source: Source) -> None:
    open_batches = RunBatch.objects.filter(run=OuterRef("pk"), finished_at=None)
    done = Run.objects.of(source).filter(~Exists(open_batches), status=Run.Status.RUNNING)
    for pk in list(done.values_list("pk", flat=True)):
        with unless_locked(source.db):
            if run := done.filter(pk=pk).select_for_update().first():
                _finish(source, run)


def _finish(source: Source, run: Run) -> None:
    if run.kind == Run.Kind.MERGE and run.merge:
        # Someone may have added the old tag since its questions were listed.
        is_first_pass, run.merge["rechecked"] = "rechecked" not in run.merge, True
        if is_first_pass and _add_merge_batches(run):
            run.save(using=source.db, update_fields=["merge", "total"])
            wake_workers(source)
            return
        merging.finish(source, run.merge)
    for name in (run.merge or {}).get("sources", ()):
        for other in sources_of(name):
            jobs.request(other, jobs.TRAIN, force=True)
    if run.undoes_id:
        left = run.all_batches.filter(Q(tally__skipped__has_any_keys=["later", "merged", "failed"])).exists()
        status = Run.Status.PARTLY_UNDONE if left else Run.Status.UNDONE
        Run.objects.of(source).filter(pk=run.undoes_id).update(status=status)
    run.status, run.finished_at = Run.Status.FINISHED, Now()
    run.save(using=source.db, update_fields=["status", "finished_at", "merge"])
    transaction.on_commit(partial(_log_end, run), using=source.db)


def _log_end(run: Run) -> None:
    seconds = (timezone.now() - run.created_at).total_seconds()
    details = run.pk, run.source, run.kind, run.status, run.total, seconds
    logger.info("Run %d ended: source=%s kind=%s status=%s questions=%d seconds=%.1f", *details)


def wake_workers(source: Source) -> None:
    for _task in range(WAITING_TASKS):
        wake_worker(RUN, source.db)


def _create(source: Source, kind: str, user: Any, **details: Any) -> Run:
    return Run.objects.of(source).create(source=source.name, kind=kind, started_by=name_of(user), **details)


def _add_merge_batches(run: Run) -> bool:
    total = run.total
    for name, (old, _new) in (run.merge or {})["sources"].items():
        source = get_source(name)
        if tag := get_vocabulary(source).by_id.get(old):
            _add_questions(run, source, merging.holders(source, tag))
    return run.total > total


def _add_questions(run: Run, source: Source, keys: QuerySet[Any]) -> None:
    questions, params = sql.subquery(keys, source.db)
    sizes = [BATCH_SIZE, SMALL_BATCH_SIZE, BATCHES_IN_A_SMALL_RUN]
    _add_batches(run, "batches_of_questions", [source.name, *sizes, *params], questions=questions)


def _add_batches(run: Run, name: str, params: list[Any], **parts: str) -> None:
    batches = sql.statement(name, **parts)
    [(added,)] = sql.run(get_source(run.source).db, "add_batches", [run.pk, *params], batches=batches)
    run.total += added


def _launch(source: Source, run: Run, wake: bool) -> Run:
    begun = run.all_batches.filter(finished_at__isnull=False).exists()
    is_to_score = run.kind in (Run.Kind.RETAG, Run.Kind.DRY_RUN) and run.total and not begun
    # A backfill does what the tag's preview showed, and a real run what its dry run did, so neither trains.
    is_bound = (run.tags is not None or run.repeats_id) and has_model(source)
    must_prepare = is_to_score and (
        (run.ask and run.asked is None) or (not is_bound and training_due(source))
    )
    run.status = Run.Status.PREPARING if must_prepare else Run.Status.RUNNING
    run.save(using=source.db, update_fields=["status", "total"])
    finish_done(source)
    if wake and must_prepare:
        jobs.request(source, jobs.TRAIN, if_idle=True)
    elif wake:
        wake_workers(source)
    run.reload()
    return run
