"""Ask about new and edited questions, once their local tags are written."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Collection, Mapping
from datetime import UTC, datetime, timedelta

from django.db.models import Exists, OuterRef, QuerySet
from django.db.models.functions import Now

from tagger.advisor import usage
from tagger.advisor.consultation import Consultation
from tagger.conf import get_settings
from tagger.ledger.people import authors_of, moderators_among
from tagger.models import Advice, QuestionRecord, SystemPrompt
from tagger.queue import jobs, leases
from tagger.sources import Source

#: Then the job goes to the back of the queue, so that it keeps no other waiting.
JOB_SECONDS = 20
LONGEST_WAIT, UNUSED_AGE = timedelta(days=7), timedelta(days=1)
#: Of one day.
CALLS_A_QUESTION, SHARE_OF_AN_AUTHOR = 3, 0.05


def note_saved(source: Source, keys: Collection[str], new_texts: Mapping[str, int]) -> None:
    """`new_texts` has the digests of those `keys` whose text is new. Any of `keys` may have become public."""
    name = get_settings().advisor_name
    if not name or not keys:
        return
    authors = authors_of(source, new_texts)
    rows = [
        Advice(
            source=source.name,
            advisor=name,
            key=key,
            digest=digest,
            on_save=True,
            author=authors.get(key, ""),
        )
        for key, digest in sorted(new_texts.items())
    ]
    Advice.objects.using(source.db).bulk_create(
        rows,
        update_conflicts=True,
        unique_fields=["source", "advisor", "digest", "key"],
        update_fields=["on_save"],
    )
    private = Advice.objects.current(source).filter(key__in=keys, state=Advice.State.PRIVATE)
    private.update(state=Advice.State.WAITING, created_at=Now())


def waiting(source: Source) -> QuerySet[Advice]:
    return Advice.objects.unanswered(source).filter(on_save=True)


def request_if_due(source: Source, *, if_idle: bool = False) -> None:
    if leases.due(waiting(source)).exists() and usage.is_available():
        jobs.request(source, jobs.ASK, if_idle=if_idle)


def answer_saves(source: Source) -> None:
    """The newest first, since past the cap those matter most."""
    if not waiting(source).exists():
        return
    consultation, deadline = Consultation(source), time.monotonic() + JOB_SECONDS
    while usage.is_available() and time.monotonic() < deadline:
        due = leases.due(waiting(source)).order_by("-pk").only("key", "digest", "author")
        if not (rows := list(due[: consultation.backend.batch_size])):
            return
        rows = _within_shares(source, rows)
        questions = list(consultation.read(dict.fromkeys(row.key for row in rows)))
        digests = {question.key: question.text.digest for question in questions}
        batch = Advice.objects.of(source).filter(pk__in=[row.pk for row in rows], state=Advice.State.WAITING)
        batch.exclude(key__in=digests).update(state=Advice.State.PRIVATE)
        batch.filter(
            pk__in=[row.pk for row in rows if digests.get(row.key, row.digest) != row.digest]
        ).delete()
        try:
            consultation.ask_rows(batch, questions)
        except usage.CapReached:
            return
    request_if_due(source)


def _within_shares(source: Source, rows: list[Advice]) -> list[Advice]:
    """The others wait for tomorrow, so that no question and no author takes all of today's calls."""
    midnight = datetime.combine(usage.today(), datetime.min.time(), UTC)
    made = (
        Advice.objects.of(source)
        .filter(on_save=True, asked_at__gte=midnight)
        .exclude(pk__in=[r.pk for r in rows])
    )
    authors = {row.author for row in rows if row.author}
    authors -= moderators_among(source, authors)
    by_key = Counter(made.filter(key__in=[row.key for row in rows]).values_list("key", flat=True))
    by_author = Counter(made.filter(author__in=authors).values_list("author", flat=True))
    share, allowed = max(CALLS_A_QUESTION, SHARE_OF_AN_AUTHOR * get_settings().ADVISOR_CALLS_PER_DAY), []
    for row in rows:
        if by_key[row.key] < CALLS_A_QUESTION and (
            row.author not in authors or by_author[row.author] < share
        ):
            allowed.append(row)
            by_author[row.author] += 1
        else:
            Advice.objects.of(source).filter(pk=row.pk).update(due_at=midnight + timedelta(days=1))
    return allowed


def retry(source: Source, failed: QuerySet[Advice] | None = None) -> int:
    """Ask again about the saved questions that failed, and end any pause."""
    failed = Advice.objects.current(source) if failed is None else failed
    count = (
        failed.filter(on_save=True, state__in=[Advice.State.FAILED, Advice.State.WAITING])
        .exclude(error="")
        .update(state=Advice.State.WAITING, attempts=0, error="", due_at=Now(), created_at=Now())
    )
    usage.resume()
    request_if_due(source)
    return count


def clean_up(source: Source) -> None:
    """Answers last as long as their text, and what was sent until the retention ends."""
    rows = Advice.objects.of(source)
    in_use = QuestionRecord.objects.filter(source=source.name, digest=OuterRef("digest"))
    rows.filter(~Exists(in_use), created_at__lt=Now() - UNUSED_AGE).delete()
    unfinished = [Advice.State.WAITING, Advice.State.FAILED]
    rows.filter(state__in=unfinished, created_at__lt=Now() - LONGEST_WAIT).delete()
    expired = rows.filter(asked_at__lt=Now() - timedelta(days=get_settings().RETENTION_DAYS))
    expired.exclude(user_prompt="").update(system_prompt=None, user_prompt="", examples=[])
    used = Advice.objects.filter(system_prompt=OuterRef("pk"))
    SystemPrompt.objects.using(source.db).filter(~Exists(used)).delete()
