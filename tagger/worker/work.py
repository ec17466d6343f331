"""What a worker does when it is woken, whatever the queue. Every kind of work lets saves go first."""

from __future__ import annotations

import logging
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial

from django.utils.module_loading import import_string

from tagger.advisor import saves
from tagger.batching import isolate
from tagger.embeddings import remote
from tagger.embeddings.loading import limit_threads
from tagger.ledger import edits
from tagger.ml.encoders import EncoderError
from tagger.models import OutboxEntry
from tagger.queue import jobs, leases, outbox
from tagger.queue.wake import JOBS, RUN, SAVES, SWEEP, wake_worker
from tagger.runs import batches
from tagger.sources import Source, all_sources
from tagger.sql import is_lock_error
from tagger.tagging.predictor import Predictor, get_predictor
from tagger.tagging.tag_questions import Outcome, tag_questions
from tagger.worker.sweep import sweep_if_due

logger = logging.getLogger(__name__)

TASK_SECONDS = 1
BATCH_SIZE = 100
#: Imported when first needed, so that a worker which never does a job never loads its libraries.
JOB_FUNCTIONS = {
    jobs.TRAIN: "tagger.worker.maintenance.train_if_due",
    jobs.CLEANUP: "tagger.worker.maintenance.clean_up",
    jobs.INDEX: "tagger.embeddings.index.update_indexes",
    jobs.TOPICS: "tagger.topics.discovery.find_topics",
    jobs.NAMES: "tagger.topics.discovery.find_names",
    jobs.SETUP: "tagger.topics.setup.propose",
    jobs.MAP: "tagger.topics.discovery.draw_map",
    jobs.KEYWORDS: "tagger.topics.keywords.answer_requests",
    jobs.AUDIT: "tagger.topics.label_audit.run_audit",
    jobs.ASK: "tagger.advisor.saves.answer_saves",
    jobs.TEACH: "tagger.review.lessons.give",
    jobs.DRAFT: "tagger.advisor.drafting.draft_tags",
    jobs.NAME_TOPICS: "tagger.topics.naming.name_topics",
}


def work(name: str) -> None:
    """Do about a second of the named work. Calling it twice, late, or for nothing is harmless."""
    kinds: dict[str, Callable[[], object]] = {
        SAVES: partial(drain, TASK_SECONDS),
        RUN: _work_on_runs,
        JOBS: _work_on_jobs,
        SWEEP: sweep_if_due,
    }
    if name not in kinds:
        raise ValueError(f"There is no work called {name!r}. There is: {', '.join(kinds)}.")
    limit_threads()
    kinds[name]()


def drain(seconds: float | None = None, *, background: bool = True) -> int:
    """Tag the queued questions, live saves first, and return how many were handled.

    After `seconds`, the rest is left to another task.
    """
    deadline = None if seconds is None else time.monotonic() + seconds
    total = 0
    while True:
        handled = sum(_drain_batch(source, background=False) for source in outbox.with_work(background=False))
        if background and not handled:
            handled = sum(
                _drain_batch(source, background=True) for source in outbox.with_work(background=True)
            )
        total += handled
        if not handled:
            return total
        if deadline is not None and time.monotonic() > deadline:
            wake_worker(SAVES, all_sources()[0].db)
            return total


def _drain_batch(source: Source, *, background: bool) -> int:
    queued = OutboxEntry.objects.of(source).filter(background=background).order_by("due_at")
    is_asked = not background and remote.has_requests(source)
    try:
        # Loading can take a download, so it comes before the lease starts.
        predictor: Predictor | Exception = get_predictor(source)
        if is_asked and isinstance(predictor, Predictor):
            remote.answer_requests(source, predictor.embedder.encoder)
    except Exception as error:
        logger.exception("Could not prepare to tag %s.", source.name)
        predictor = error
    entries = sorted(leases.claim(queued, BATCH_SIZE), key=lambda entry: entry.pk)
    if len(entries) == BATCH_SIZE and not background:
        wake_worker(SAVES, source.db)  # there may be enough for another worker
    suspects = [[entry] for entry in entries if leases.is_suspect(entry)]
    for group in [[entry for entry in entries if not leases.is_suspect(entry)], *suspects]:
        _handle(source, predictor, group)
    if isinstance(predictor, Exception):
        return 0
    if not predictor.version:
        jobs.request(source, jobs.TRAIN, if_idle=True)
    if not background:
        saves.request_if_due(source)
    return len(entries)


def _handle(source: Source, predictor: Predictor | Exception, entries: list[OutboxEntry]) -> None:
    """Complete each entry, or postpone it with its question's error."""
    by_key = defaultdict(list)
    for entry in entries:
        by_key[entry.key].append(entry)
    failed: dict[str, Exception] = {}

    def handle(keys: Sequence[str]) -> None:
        # People's edits need no encoder, so they are entered even while it can't be loaded.
        edits.enter_queued(source, [entry for key in keys for entry in by_key[key] if entry.edit])
        if isinstance(predictor, Exception):
            failed.update(dict.fromkeys(keys, predictor))
            return
        rescore = {key for key in keys if any(entry.rescore for entry in by_key[key])}
        live = {key for key in keys if not all(entry.background for entry in by_key[key])}

        def record(outcome: Outcome) -> None:
            saves.note_saved(source, live, {k: d for k, d in outcome.new_texts.items() if k in live})

        outcome = tag_questions(predictor, keys, cause="save", rescore=rescore, record=record)
        _log(source, outcome.failed)
        # An edit has a row of its own, which clears this one. Text that differs at each read has none.
        changed = dict.fromkeys(outcome.edited, RuntimeError("The text changed while it was tagged."))
        failed.update(outcome.failed | changed)

    try:
        errors = isolate(list(by_key), handle, shared=(EncoderError,))
    except EncoderError as error:
        errors = dict.fromkeys(by_key, error)
    _log(source, errors)
    for key, cause in (failed := failed | errors).items():
        outbox.postpone(source, by_key[key], cause)
    if done := [entry for entry in entries if entry.key not in failed]:
        outbox.complete(source, done)


def _log(source: Source, errors: dict[str, Exception]) -> None:
    for key, error in errors.items():
        if not is_lock_error(error):
            logger.error("Could not tag %s %s.", source.name, key, exc_info=error)


def _serve_saves() -> None:
    drain(TASK_SECONDS, background=False)


def _work_on_runs() -> None:
    _serve_saves()
    for source in all_sources():
        batches.work_on_next(source, _serve_saves)


def _work_on_jobs() -> None:
    for source in all_sources():
        if job := jobs.claim(source):
            jobs.perform(source, job, partial(_call, JOB_FUNCTIONS[job.kind]), _serve_saves)
            wake_worker(JOBS, source.db)
            return


def _call(path: str, source: Source, **options: object) -> None:
    import_string(path)(source, **options)
