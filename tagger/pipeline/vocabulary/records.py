"""The stored results of one source, and the jobs that make them. Light enough for a web process."""

from __future__ import annotations

from collections.abc import Callable
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import QuerySet
from django.utils.module_loading import import_string

from tagger.models import Job, KeywordProposal, MapPoint, TagFinding, Topic
from tagger.models.sql import lock_name
from tagger.pipeline.queue import jobs
from tagger.sources import Source

TOPICS, MAP, KEYWORDS, AUDIT = "topics", "map", "keywords", "audit"
# A job that is never asked for. Its row says when the last audit ended, in a worker or a command.
_AUDITED = "audited"
METHODS = ("clusters", "keynmf")
MAX_TOPICS = 200


def _on_demand(path: str) -> Callable[..., Any]:
    """A worker that never does these jobs never loads scikit-learn's models or gensim."""
    return lambda source, **options: import_string(f"{__package__}.{path}")(source, **options)


JOBS = {
    TOPICS: _on_demand("discovering.find_topics"),
    MAP: _on_demand("discovering.draw_map"),
    KEYWORDS: _on_demand("expanding.answer_requests"),
    AUDIT: _on_demand("auditing.run_audit"),
}


def topics_of(source: Source) -> QuerySet[Topic]:
    return Topic.objects.using(source.db).filter(source=source.name)


def points_of(source: Source) -> QuerySet[MapPoint]:
    return MapPoint.objects.using(source.db).filter(source=source.name)


def keyword_proposals_of(source: Source) -> QuerySet[KeywordProposal]:
    return KeywordProposal.objects.using(source.db).filter(source=source.name)


def tag_findings_of(source: Source) -> QuerySet[TagFinding]:
    return TagFinding.objects.using(source.db).filter(source=source.name)


def pending(source: Source, kind: str) -> Job | None:
    """The job, while it waits or runs."""
    return jobs.jobs_of(source).filter(kind=kind, requested_at__isnull=False).first()


class Audited(NamedTuple):
    at: datetime
    #: The labelled questions that it read, and how many it needs to judge labels.
    labelled: int
    needed: int
    #: The tags that it had, those with too few uses to judge, and how many uses it needs.
    tags: int = 0
    skipped_tags: int = 0
    uses_needed: int = 0


def note_audit(source: Source, audited: Audited) -> None:
    counts = {name: value for name, value in audited._asdict().items() if name != "at"}
    outcome = {"finished_at": audited.at, "options": counts}
    jobs.jobs_of(source).update_or_create(outcome, source=source.name, kind=_AUDITED)


def last_audit(source: Source) -> Audited | None:
    row = jobs.jobs_of(source).filter(kind=_AUDITED).first()
    return Audited(row.finished_at, **row.options) if row and row.finished_at else None


def ask_for_keywords(source: Source, tag_id: int, seeds: list[str]) -> None:
    asked = {"seeds": seeds, "keywords": None}
    keyword_proposals_of(source).update_or_create(asked, source=source.name, tag_id=tag_id)


def replacing(source: Source, kind: str) -> None:
    """Until the transaction ends, keep a command and a worker from both replacing the same results."""
    lock_name(source.db, f"{kind} {source.name}")
