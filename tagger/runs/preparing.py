"""What comes before a run's first batch: one run scores with one model, and one set of answers."""

from __future__ import annotations

from django.db.models import QuerySet

from tagger.batching import Progress
from tagger.models import Run
from tagger.runs import advising, lifecycle
from tagger.sources import Source
from tagger.training.schedule import training_due
from tagger.training.trainer import train


def prepare(
    source: Source,
    runs: QuerySet[Run],
    *,
    wake: bool = True,
    embedding: Progress | None = None,
    asking: Progress | None = None,
) -> None:
    for run in runs.filter(status=Run.Status.PREPARING).order_by("pk"):
        if training_due(source):
            train(source, progress=embedding)
        advising.consult(source, run, asking)
        if run.ask and training_due(source):
            train(source)
    lifecycle.release_prepared(source, wake=wake)
