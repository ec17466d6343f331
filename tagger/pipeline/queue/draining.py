"""Tag what the outbox holds."""

from __future__ import annotations

import logging
import time
from collections import defaultdict
from collections.abc import Sequence

from tagger.encoders import EncoderError
from tagger.models.sql import is_lock_error
from tagger.pipeline import edits
from tagger.pipeline.encoding import remote
from tagger.pipeline.engine import Engine, get_engine
from tagger.pipeline.queue import jobs, outbox
from tagger.pipeline.queue.nudge import DRAIN, nudge
from tagger.pipeline.queue.outbox import Claim
from tagger.pipeline.tagging import Outcome, tag_questions
from tagger.sources import Source, all_sources

logger = logging.getLogger(__name__)

BATCH_SIZE = 100
# A row that was claimed this often may be what kills its worker, so it goes alone.
SUSPECT_ATTEMPTS = 3


def drain(seconds: float | None = None, *, background: bool = True) -> int:
    """Tag the queued questions, live saves first, and return how many were handled.

    After `seconds`, the rest is left to another task.
    """
    deadline = None if seconds is None else time.monotonic() + seconds
    total = 0
    while True:
        handled = sum(_drain_batch(source, background=False) for source in all_sources())
        if background and not handled:
            handled = sum(_drain_batch(source, background=True) for source in all_sources())
        total += handled
        if not handled:
            return total
        if deadline is not None and time.monotonic() > deadline:
            nudge(DRAIN, all_sources()[0].db)
            return total


def _drain_batch(source: Source, *, background: bool) -> int:
    asked = not background and remote.has_requests(source)
    if not asked and not outbox.has_due(source, background=background):
        return 0
    try:
        # Loading can take a download, so it comes before the claim's lease starts.
        engine: Engine | Exception = get_engine(source)
        if asked and isinstance(engine, Engine):
            remote.answer_requests(source, engine.embedder.encoder)
    except Exception as error:
        logger.exception("Could not prepare to tag %s.", source.name)
        engine = error
    claims = _enter_edits(source, outbox.claim(source, BATCH_SIZE, background=background))
    if isinstance(engine, Exception):
        _postpone(source, claims, engine)
        return 0
    if len(claims) == BATCH_SIZE and not background:
        nudge(DRAIN, source.db)  # there may be enough for another worker
    _tag(engine, [claim for claim in claims if claim.attempts < SUSPECT_ATTEMPTS])
    for claim in claims:
        if claim.attempts >= SUSPECT_ATTEMPTS:
            _tag(engine, [claim])
    if not engine.version:
        jobs.request(source, jobs.TRAIN, if_idle=True)
    return len(claims)


def _enter_edits(source: Source, claims: Sequence[Claim]) -> list[Claim]:
    """People's edits need no encoder, so they go first. Returns the claims that can go on to be tagged."""
    ready = []
    for claim in sorted(claims):
        try:
            if claim.edit:
                edits.enter_queued(source, claim.id, claim.key, claim.edit)
            ready.append(claim)
        except Exception as error:
            _log_failure(source, claim.key, error)
            outbox.postpone(source, [claim], error)
    return ready


def _log_failure(source: Source, key: str, error: Exception) -> None:
    if is_lock_error(error):
        logger.info("%s %s is locked, and will be tried again.", source.name, key)
    else:
        logger.error("Could not tag %s %s.", source.name, key, exc_info=error)


def _tag(engine: Engine, claims: Sequence[Claim]) -> None:
    source = engine.source
    keys = list(dict.fromkeys(claim.key for claim in claims))
    if not keys:
        return
    try:
        outcome = tag_questions(engine, keys, cause="save", rescore={c.key for c in claims if c.rescore})
    except Exception as error:
        if len(keys) > 1 and not isinstance(error, EncoderError):
            # Halving finds the question at fault, and holds up no other.
            first = set(keys[: len(keys) // 2])
            _tag(engine, [claim for claim in claims if claim.key in first])
            _tag(engine, [claim for claim in claims if claim.key not in first])
            return
        outcome = Outcome(failed=dict.fromkeys(keys, error))
    for key, cause in outcome.failed.items():
        _log_failure(source, key, cause)
    # An edit has a row of its own, which clears this one. Text that differs at each reading has none.
    failed = outcome.failed | dict.fromkeys(
        outcome.edited, RuntimeError("The text changed while it was tagged.")
    )
    for key, cause in failed.items():
        _postpone(source, [claim for claim in claims if claim.key == key], cause)
    outbox.complete(source, [claim for claim in claims if claim.key not in failed])


def _postpone(source: Source, claims: Sequence[Claim], error: Exception) -> None:
    by_key = defaultdict(list)
    for claim in claims:
        by_key[claim.key].append(claim)
    for same_question in by_key.values():
        outbox.postpone(source, same_question, error)
