"""Prometheus metrics. They are read from the database, so any one process reports for all workers."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from itertools import accumulate

from django.db import transaction
from django.db.models import Sum
from prometheus_client import registry
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric

from tagger.advisor import usage
from tagger.conf import get_settings
from tagger.models import LatencyBucket
from tagger.queue.outbox import LATENCY_BOUNDS
from tagger.sources import all_sources
from tagger.worker.status import Status, seconds_since, status_of

logger = logging.getLogger(__name__)

#: For each source. None is left out, as not measured.
GAUGES: dict[str, tuple[str, Callable[[Status], float | None]]] = {
    "healthy": ("1 where the status has no problem", lambda s: not s.problems),
    "backlog_questions": ("Saves that wait for a worker", lambda s: s.backlog),
    "backlog_age_seconds": ("The wait of the oldest", lambda s: seconds_since(s.oldest_queued) or 0),
    "failed_questions": ("Questions that could not be tagged", lambda s: s.failure_count),
    "failed_jobs": ("Jobs whose last try failed", lambda s: len(s.failed_jobs)),
    "sweep_age_seconds": ("The time since the last sweep", lambda s: seconds_since(s.swept_at)),
    "suggestions": ("Suggestions that wait for review", lambda s: s.states.get("suggested", 0)),
    "spot_checks": ("Applied tags that moderators have checked", lambda s: s.checks.checked),
    "precision_ratio": ("The share of those that were right", lambda s: s.precision),
    "advisor_waiting_questions": (
        "Saves that wait for the advisor",
        lambda s: s.advisor.waiting if s.advisor else None,
    ),
    "advisor_agreement_ratio": (
        "The advisor's F1 against people",
        lambda s: s.advisor.agreement if s.advisor else None,
    ),
}
SPEND = {
    "finished_calls": "Calls to the advisor",
    "failures": "Calls that gave no answer",
    "prompt_tokens": "Tokens sent",
    "answer_tokens": "Tokens received",
}


class Collector(registry.Collector):
    def describe(self) -> list[Metric]:
        """Without it, registering would query the database."""
        return []

    def collect(self) -> list[Metric]:
        """A fault here must not take the host's other metrics with it."""
        try:
            with ExitStack() as stack:
                for db in {source.db for source in all_sources()}:
                    stack.enter_context(transaction.atomic(using=db))
                found = list(self._read())
        except Exception:
            logger.exception("Could not read the tagger's metrics.")
            found = []
        return [
            GaugeMetricFamily("tagger_up", "1 where the tagger's tables could be read", bool(found)),
            *found,
        ]

    def _read(self) -> Iterator[Metric]:
        statuses = [status_of(source) for source in all_sources()]
        for name, (meaning, read) in GAUGES.items():
            gauge = GaugeMetricFamily(f"tagger_{name}", meaning, labels=["source"])
            for status in statuses:
                if (value := read(status)) is not None:
                    gauge.add_metric([status.source.name], float(value))
            yield gauge
        yield _latency()
        if statuses and get_settings().ADVISOR:
            for name, total in usage.days().aggregate(**{n: Sum(n, default=0) for n in SPEND}).items():
                yield CounterMetricFamily(
                    f"tagger_advisor_{name.removeprefix('finished_')}", SPEND[name], total
                )
            yield GaugeMetricFamily("tagger_advisor_calls_left", "Of today's cap", usage.calls_left())


def _latency() -> Metric:
    histogram = HistogramMetricFamily("tagger_latency_seconds", "From a save to its tags", labels=["source"])
    bounds = [*map(str, LATENCY_BOUNDS), "+Inf"]
    for source in all_sources():
        rows = list(LatencyBucket.objects.of(source))
        counts = {row.bucket: row.count for row in rows}
        below = accumulate(counts.get(bucket, 0) for bucket in range(len(bounds)))
        histogram.add_metric(
            [source.name], list(zip(bounds, below, strict=True)), sum(r.seconds for r in rows)
        )
    return histogram
