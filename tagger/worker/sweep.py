"""Find the changes that sent no signal, and the work whose message was lost."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from datetime import timedelta

from django.db.models import Q
from django.db.models.functions import Now
from django.utils import timezone
from more_itertools import chunked

from tagger.batching import QUESTIONS_PER_STEP
from tagger.conf import get_settings
from tagger.ledger.ledger import Ledger, open_ledger
from tagger.ledger.questions import mark_archive
from tagger.models import Job, OutboxEntry, Run, SourceState
from tagger.queue import jobs, leases, outbox
from tagger.queue.wake import JOBS, SAVES, wake_worker
from tagger.runs import batches, lifecycle
from tagger.sources import Source, all_sources, read_texts
from tagger.sql import unless_locked
from tagger.training.trainer import training_due

logger = logging.getLogger(__name__)

# A modified time is set before its transaction commits, and by another machine's clock.
MODIFIED_OVERLAP = timedelta(seconds=60)
MOST_MODIFIED = 2_000
CLEANUP_EVERY = timedelta(hours=1)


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


def _scan(source: Source) -> int:
    """One at a time, since two would read the same questions and wait for each other's locks."""
    mark_archive(source)
    for state in leases.claim(SourceState.objects.of(source)):
        try:
            keys = dict.fromkeys([*_recently_modified(source, state), *_next_in_turn(source, state)])
            found = sum(_check(source, part) for part in chunked(keys, QUESTIONS_PER_STEP))
            state.swept_at = timezone.now()
            state.save(using=source.db)
        finally:
            leases.release(state)
        return found
    return 0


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


def _next_in_turn(source: Source, state: SourceState) -> list[str]:
    budget = get_settings().SCAN_PER_SWEEP
    pks = source.questions().order_by("pk").values_list("pk", flat=True)
    keys = [
        str(pk) for pk in (pks if state.scanned_to is None else pks.filter(pk__gt=state.scanned_to))[:budget]
    ]
    state.scanned_to = keys[-1] if keys and len(keys) == budget else None
    return keys


def _check(source: Source, keys: Sequence[str]) -> int:
    queued = set(OutboxEntry.objects.of(source).filter(key__in=keys).values_list("key", flat=True))
    texts = read_texts(source, [key for key in keys if key not in queued])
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
    return len(stale)


def _wake(source: Source) -> int:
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
    if leases.due(jobs.requested(source)).exists():
        wake_worker(JOBS, source.db)
    return 0
