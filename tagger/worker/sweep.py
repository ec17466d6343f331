"""Find the changes that sent no signal, and the work whose message was lost."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from datetime import timedelta
from typing import Any, NamedTuple

from django.db.models import Q
from django.db.models.functions import Now
from django.utils import timezone
from more_itertools import chunked

from tagger.advisor import saves
from tagger.batching import QUESTIONS_PER_STEP
from tagger.conf import get_settings
from tagger.ledger.ledger import Ledger, open_ledger
from tagger.ledger.questions import mark_archive
from tagger.models import Job, OutboxEntry, Run, SourceState
from tagger.queue import jobs, leases, outbox
from tagger.queue.wake import JOBS, SAVES, wake_worker
from tagger.runs import batches, lifecycle
from tagger.sources import Source, all_sources, read_texts
from tagger.sources.texts import digest_of
from tagger.sql import unless_locked
from tagger.training import versions
from tagger.training.schedule import training_due
from tagger.worker.stamps import stamp_of

logger = logging.getLogger(__name__)

# A modified time is set before its transaction commits, and by another machine's clock.
MODIFIED_OVERLAP = timedelta(seconds=60)
MOST_MODIFIED = 2_000
REREAD_EVERY_PASSES = 30
CLEANUP_EVERY = timedelta(hours=1)
_PROGRESS = ("scanned_to", "pages", "page", "passes", "modified_since", "modified_key")


def sweep() -> int:
    """Queue and count the questions that changed unannounced, and wake workers for stalled work."""
    found = 0
    for source in all_sources():
        for step in (_scan, _wake):
            try:
                found += step(source)
            except Exception:
                logger.exception("The sweep of %s failed.", source.name)
    return found


def sweep_if_due() -> None:
    """Messages pile up behind a busy queue, and the first of them does the work of all."""
    recent = Now() - timedelta(seconds=get_settings().SWEEP_SECONDS / 2)
    if not all(SourceState.objects.of(s).filter(swept_at__gt=recent).exists() for s in all_sources()):
        sweep()


def _scan(source: Source) -> int:
    """One at a time, since two would read the same questions and wait for each other's locks."""
    for state in leases.claim(SourceState.objects.of(source)) or _first_claim(source):
        progress: dict[str, Any] = {}
        try:
            found = _check(source, _recently_modified(source, state)).queued + _check_next_page(source, state)
            progress = {name: getattr(state, name) for name in _PROGRESS} | {"swept_at": timezone.now()}
        finally:
            leases.release(state, **progress)
        return found
    return 0


def _first_claim(source: Source) -> list[SourceState]:
    mark_archive(source)
    return leases.claim(SourceState.objects.of(source))


def _recently_modified(source: Source, state: SourceState) -> list[str]:
    field = source.modified_field
    if not field:
        return []
    now = timezone.now()
    after = Q(**{f"{field}__gt": state.modified_since})
    if state.modified_key is not None:  # one update() gives many rows the same time
        after |= Q(**{field: state.modified_since, "pk__gt": state.modified_key})
    recent = source.questions().filter(after, **{f"{field}__gte": state.modified_since, f"{field}__lte": now})
    rows = list(recent.order_by(field, "pk").values_list("pk", field)[:MOST_MODIFIED])
    if len(rows) == MOST_MODIFIED:
        state.modified_key, state.modified_since = str(rows[-1][0]), rows[-1][1]
    elif state.modified_since < now - MODIFIED_OVERLAP:
        state.modified_key, state.modified_since = None, now - MODIFIED_OVERLAP
    return [str(pk) for pk, _ in rows]


def _check_next_page(source: Source, state: SourceState) -> int:
    """A page whose stamp is the same as when it was last found in order is not read."""
    size, number, after = get_settings().SCAN_PER_SWEEP, state.page, state.scanned_to
    if not size:
        return 0
    questions = source.questions() if after is None else source.questions().filter(pk__gt=after)
    # A `get_text` may read rows that it doesn't declare, so its stamps expire.
    age = (state.passes + number) // REREAD_EVERY_PASSES * source.overrides("get_text")

    def stamp(last: str | None) -> str:
        page = questions if last is None else questions.filter(pk__lte=last)
        return str(digest_of(repr((after, size, age, stamp_of(source, page)))))

    last, known = state.pages[number] if number < len(state.pages) else (None, "")
    result = Checked(0, True)
    if not known or stamp(last) != known:
        pks = questions.order_by("pk").values_list("pk", flat=True)
        last = next(map(str, pks[size - 1 : size]), None)
        known = stamp(last)  # before the reading, so that it can't cover a change that the reading missed
        result = _check(source, [str(pk) for pk in (pks if last is None else pks.filter(pk__lte=last))])
        state.pages[number : number + 1] = [(last, known if result.is_in_order else "")]
    state.scanned_to, state.page = last, number + 1
    if last is None:
        state.pages, state.page, state.passes = state.pages[: number + 1], 0, state.passes + 1
    return result.queued


class Checked(NamedTuple):
    queued: int
    #: The ledger agrees with all of them, and none waits for a worker.
    is_in_order: bool


def _check(source: Source, keys: Sequence[str]) -> Checked:
    parts = [_check_some(source, part) for part in chunked(keys, QUESTIONS_PER_STEP)]
    return Checked(sum(part.queued for part in parts), all(part.is_in_order for part in parts))


def _check_some(source: Source, keys: Sequence[str]) -> Checked:
    errors = dict(OutboxEntry.objects.of(source).filter(key__in=keys).values_list("key", "error"))
    texts = read_texts(source, [key for key in keys if key not in errors])
    ledger = Ledger(source, [*texts.found, *texts.failed], lock=False)
    for key, text in texts.found.items():
        ledger.questions[key].note_text(text.digest)
    stale = {key for key, question in ledger.questions.items() if question.needs_tagging}
    stale |= {key for key in texts.failed if not ledger.questions[key].archived}
    outbox.enqueue([source], stale, background=True)
    if changed := set(ledger.changed_keys()) - stale:
        with unless_locked(source.db), open_ledger(source, changed) as locked:
            for key, question in locked.questions.items():
                if question.digest is None:
                    question.digest = ledger.questions[key].digest
    # A question that failed is read again when it is retried.
    return Checked(len(stale), not stale and not changed and all(errors.values()))


def _wake(source: Source) -> int:
    versions.retag_awaiting(source)
    if leases.due(OutboxEntry.objects.of(source)).exists():
        wake_worker(SAVES, source.db)
    lifecycle.finish_done(source)
    unfinished = batches.open_batches(source)
    if unfinished.exists() and not unfinished.filter(due_at__gt=Now()).exists():
        lifecycle.wake_workers(source)
    if (
        training_due(source, patient=True)
        or Run.objects.of(source).filter(status=Run.Status.PREPARING).exists()
    ):
        jobs.request(source, jobs.TRAIN, if_idle=True)
    if not Job.objects.of(source).filter(kind=jobs.CLEANUP, finished_at__gt=Now() - CLEANUP_EVERY).exists():
        jobs.request(source, jobs.CLEANUP, if_idle=True)
    saves.request_if_due(source, if_idle=True)
    if leases.due(jobs.requested(source)).exists():
        wake_worker(JOBS, source.db)
    return 0
