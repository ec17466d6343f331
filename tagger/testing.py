"""For a host's own tests: tagging with no model to download and no broker.

from tagger.testing import SETTINGS as TAGGER    # in the test settings
...
tagger.drain()                                   # in a test, after saving a question
"""

from __future__ import annotations

SETTINGS = {"ENCODER": "python:tagger.encoders.hashing.HashingEncoder", "DISPATCH": "tagger.testing.ignore"}


def ignore(work: str) -> None:
    """Wakes no worker. The work waits in the database until the test asks for it."""


def settle() -> None:
    """Do everything that workers would: queued questions, training, and bulk runs."""
    from tagger.pipeline.bulk import batches
    from tagger.pipeline.queue import jobs
    from tagger.pipeline.queue.draining import drain
    from tagger.pipeline.queue.nudge import JOBS
    from tagger.pipeline.queue.worker import work
    from tagger.sources import all_sources

    drain()
    for source in all_sources():
        while jobs.ready(source).exists():
            work(JOBS)
        while batches.work_on_next(source, lambda: None):
            pass
    drain()
