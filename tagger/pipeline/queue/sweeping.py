"""Find what signals and nudges miss."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from datetime import timedelta

from django.db.models import Q
from django.db.models.functions import Now
from django.utils import timezone

from tagger.conf import get_settings
from tagger.models import Run, SourceState
from tagger.models.sql import unless_locked
from tagger.pipeline.bulk import batches, runs
from tagger.pipeline.items import get_state
from tagger.pipeline.learning.training import why_due
from tagger.pipeline.ledger import Ledger, open_ledger
from tagger.pipeline.queue import jobs, outbox
from tagger.pipeline.queue.nudge import DRAIN, JOBS, nudge
from tagger.pipeline.slices import slices
from tagger.sources import Source, all_sources, read_texts

logger = logging.getLogger(__name__)

# A modified time is set before its transaction commits, and by another machine's clock.
MODIFIED_OVERLAP = timedelta(seconds=60)
MOST_MODIFIED = 2_000
QUESTIONS_PER_STEP = 500
LEASE = timedelta(seconds=15)
TIDY_EVERY = timedelta(hours=1)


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
    state = get_state(source)
    row = SourceState.objects.using(source.db).filter(pk=state.pk)
    if not row.filter(busy_until__lte=Now()).update(busy_until=Now() + LEASE):
        return 0
    try:
        state.refresh_from_db(from_queryset=row)
        keys = dict.fromkeys([*_recently_modified(source, state), *_next_in_turn(source, state)])
        found = sum(_check(source, part) for part in slices(keys, QUESTIONS_PER_STEP))
        state.swept_at = timezone.now()
        state.save(using=source.db)
    finally:
        row.update(busy_until=Now())
    return found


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
    queued = set(outbox.entries_of(source).filter(key__in=keys).values_list("key", flat=True))
    texts = read_texts(source, [key for key in keys if key not in queued])
    ledger = Ledger(source, [*texts.found, *texts.failed], lock=False)
    for key, text in texts.found.items():
        ledger.sheets[key].note_text(text.digest)
    stale = {key for key, sheet in ledger.sheets.items() if sheet.needs_tagging}
    stale |= {key for key in texts.failed if not ledger.sheets[key].archived}
    outbox.enqueue([source], stale, background=True)
    if changed := set(ledger.changed_keys()) - stale:
        with unless_locked(source.db), open_ledger(source, changed) as locked:
            for key, sheet in locked.sheets.items():
                if sheet.digest is None:
                    sheet.digest = ledger.sheets[key].digest
    return len(stale)


def _wake(source: Source) -> int:
    if outbox.entries_of(source).filter(due_at__lte=Now()).exists():
        nudge(DRAIN, source.db)
    runs.finish_done(source)
    unfinished = batches.open_batches(source)
    if unfinished.exists() and not unfinished.filter(due_at__gt=Now()).exists():
        runs.wake_workers(source)
    if why_due(source, patient=True) or runs.runs_of(source).filter(status=Run.Status.PREPARING).exists():
        jobs.request(source, jobs.TRAIN, if_idle=True)
    if not jobs.jobs_of(source).filter(kind=jobs.TIDY, finished_at__gt=Now() - TIDY_EVERY).exists():
        jobs.request(source, jobs.TIDY, if_idle=True)
    if jobs.ready(source).exists():
        nudge(JOBS, source.db)
    return 0
