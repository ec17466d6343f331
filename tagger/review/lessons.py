"""A lesson: ask the advisor for a number of answers as a job, and train once on them."""

from __future__ import annotations

from datetime import timedelta
from itertools import takewhile
from typing import NamedTuple

from django.db import transaction
from django.db.models import Count, Q, QuerySet, Sum
from django.db.models.functions import Now
from django.utils import timezone

from tagger.advisor import teaching
from tagger.advisor.consultation import Consultation
from tagger.advisor.protocol import USUAL_ANSWER_TOKENS
from tagger.conf import get_settings
from tagger.ledger.visibility import Viewer
from tagger.models import Advice, Lesson
from tagger.queue import jobs
from tagger.review import guided_start
from tagger.sources import Source
from tagger.tagging.predictor import get_predictor
from tagger.training.trainer import train

ANSWERS = 200


class Progress(NamedTuple):
    answered: int
    failed: int
    tokens: int
    time_left: timedelta | None


def start(source: Source, by: str) -> None:
    """One that is under way goes on."""
    with transaction.atomic(using=source.db):
        Lesson.objects.of(source).exclude(status__in=Lesson.ACTIVE).delete()
        new = {"status": Lesson.Status.ASKING, "wanted": ANSWERS, "started_by": by}
        Lesson.objects.of(source).get_or_create(new, source=source.name)
        jobs.request(source, jobs.TEACH)


def cancel(source: Source) -> None:
    """The answers that have come are kept."""
    Lesson.objects.of(source).filter(status=Lesson.Status.ASKING).update(status=Lesson.Status.CANCELLED)


def resume(source: Source, status: str = Lesson.Status.ASKING) -> None:
    """With the status of training, it ends on the answers that it has."""
    ended = Lesson.objects.of(source).filter(status__in=[Lesson.Status.STOPPED, Lesson.Status.CANCELLED])
    if ended.update(status=status, note="", resumed_at=None):
        jobs.request(source, jobs.TEACH)


def tokens_a_call(source: Source) -> int:
    """As the last calls had, or else the most that one takes."""
    recent = list(
        Advice.objects.answered(source)
        .filter(tokens__gt=0)
        .order_by("-pk")
        .values_list("tokens", flat=True)[:100]
    )
    return (
        sum(recent) // len(recent) if recent else get_settings().ADVISOR_PROMPT_TOKENS + USUAL_ANSWER_TOKENS
    )


def progress_of(source: Source, lesson: Lesson) -> Progress:
    counts = _asked(source, lesson).aggregate(
        answered=Count("pk", filter=Q(state=Advice.State.ANSWERED)),
        failed=Count("pk", filter=Q(state=Advice.State.FAILED)),
        tokens=Sum("tokens", default=0),
    )
    time_left, new = None, counts["answered"] - lesson.resumed_from
    if lesson.status == Lesson.Status.ASKING and lesson.resumed_at and new > 0:
        seconds = (timezone.now() - lesson.resumed_at).total_seconds()
        time_left = timedelta(seconds=round(max(lesson.wanted - counts["answered"], 0) * seconds / new))
    return Progress(**counts, time_left=time_left)


def give(source: Source) -> None:
    """The job. A second try pays only for the answers that are missing."""
    lessons = Lesson.objects.of(source)
    asking = lessons.filter(status=Lesson.Status.ASKING)
    if lesson := asking.first():
        _ask(source, lesson, asking.filter(created_at=lesson.created_at))
    if lessons.filter(status=Lesson.Status.TRAINING).exists():
        train(source)
        lessons.filter(status=Lesson.Status.TRAINING).update(status=Lesson.Status.FINISHED)


def _ask(source: Source, lesson: Lesson, asking: QuerySet[Lesson]) -> None:
    if not get_settings().ADVISOR:
        asking.update(status=Lesson.Status.STOPPED, note="No advisor is configured.")
        return
    if not get_predictor(source).version:  # the prompts need guesses, and the choice needs vectors
        train(source)
    consultation, answered = Consultation(source), progress_of(source, lesson).answered
    asking.update(
        resumed_at=Now(), resumed_from=answered, before=lesson.before or guided_start.forecast(Viewer(source))
    )
    missing = max(lesson.wanted - answered, 0)
    tally = consultation.ask(
        takewhile(lambda _: asking.exists(), teaching.questions_to_ask(consultation, missing)), missing
    )
    if tally.is_stopped or (tally.error and not answered + tally.answered):
        asking.update(status=Lesson.Status.STOPPED, note=tally.error)
    else:
        asking.update(status=Lesson.Status.TRAINING)


def _asked(source: Source, lesson: Lesson) -> QuerySet[Advice]:
    return Advice.objects.current(source).filter(on_save=False, asked_at__gte=lesson.created_at)
