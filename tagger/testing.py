"""For a host's own tests: tagging with no model to download and no broker.

from tagger.testing import SETTINGS as TAGGER    # in the test settings
...
tagger.drain()                                   # in a test, after saving a question
"""

from __future__ import annotations

SETTINGS = {
    "ENCODER": "python:tagger.ml.encoders.hashing.HashingEncoder",
    "DISPATCH": "tagger.testing.ignore",
}


def ignore(work: str) -> None:
    """Wakes no worker. The work waits in the database until the test asks for it."""


def settle() -> None:
    """Do everything that workers would: queued questions, training, and bulk runs."""
    from tagger.queue import jobs, leases
    from tagger.queue.wake import JOBS
    from tagger.runs import batches
    from tagger.sources import all_sources
    from tagger.worker.work import drain, work

    drain()
    for source in all_sources():
        while leases.due(jobs.requested(source)).exists():
            work(JOBS)
        while batches.work_on_next(source, lambda: None):
            pass
    drain()
