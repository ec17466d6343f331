"""Timed runs on the scratch site. Import it once Django is set up."""

from __future__ import annotations

import time
from statistics import quantiles
from typing import Any

from django.db import connection

import tagger
from benchmarks.speed.scratch import seconds_of, wait_for
from questions.models import Question
from tagger.models import Job, OutboxEntry, Run


def sql(statement: str) -> None:
    with connection.cursor() as cursor:
        cursor.execute(statement)


def forget_machine_tags(*, and_vectors: bool) -> None:
    """So that the next run has everything to write."""
    sql(
        """DELETE FROM questions_question_tags link
        USING tagger_assignment entry, tagger_questionrecord item, tagger_tagprofile tag
        WHERE entry.state = 'applied' AND item.id = entry.question_id AND tag.id = entry.tag_id
            AND link.question_id::text = item.key AND link.tag_id::text = tag.key;
        DELETE FROM tagger_assignment WHERE state IN ('applied', 'suggested');
        UPDATE tagger_questionrecord SET scored_digest = NULL, priority = 0;
        TRUNCATE tagger_outboxentry"""
    )
    if and_vectors:
        sql("TRUNCATE tagger_questionvector")
    sql("VACUUM ANALYZE")


def inline_rate(**options: Any) -> float:
    """Questions a second, in a process that has already loaded its encoder and model."""
    tagger.suggest("A warm start")
    started = time.perf_counter()
    run = tagger.retag(inline=True, **options)
    return run.total / (time.perf_counter() - started)


def celery_rate(**options: Any) -> float:
    started = time.perf_counter()
    run = tagger.retag(**options)
    wait_for(lambda: Run.objects.filter(pk=run.pk, status=Run.Status.FINISHED).exists(), 0.05)
    return run.total / (time.perf_counter() - started)


def wait_until_idle() -> None:
    wait_for(lambda: Job.objects.filter(kind="tidy", finished_at__isnull=False).exists())
    wait_for(lambda: not OutboxEntry.objects.exists() and not Job.objects.exclude(requested_at=None).exists())


def save_to_tag(rows: list[dict[str, Any]], pause: float) -> tuple[float, float]:
    """Milliseconds, at the median and at p95, from a save until the worker's tags are committed."""

    def save(row: dict[str, Any]) -> None:
        question = Question.objects.create(title=row["title"], body=f"{row['body']} {time.time_ns()}")
        wait_for(lambda: not tagger.is_pending(question), 0.002)

    times = []
    for row in rows:
        times.append(1000 * seconds_of(lambda row=row: save(row)))  # type: ignore[misc]
        time.sleep(pause)
    cuts = quantiles(times, n=20)
    return cuts[9], cuts[18]
