"""What the topic jobs are asked, and what they leave. Light enough for a web process."""

from __future__ import annotations

from datetime import datetime
from typing import NamedTuple

from django.utils import timezone

from tagger.models import Job, KeywordProposal
from tagger.sources import Source
from tagger.sql import lock_name

# Jobs that are never asked for. Their rows say how the last audit and the last proposals ended.
_AUDITED, _SET_UP = "audited", "proposed"
METHODS = ("clusters", "keynmf")
MAX_TOPICS = 200


class AuditSummary(NamedTuple):
    at: datetime
    #: The labelled questions that it read, and how many it needs to judge labels.
    labelled: int
    needed: int
    #: The tags that it had, those with too few uses to judge, and how many uses it needs.
    tags: int = 0
    skipped_tags: int = 0
    uses_needed: int = 0


def note_audit(source: Source, audited: AuditSummary) -> None:
    counts = {name: value for name, value in audited._asdict().items() if name != "at"}
    outcome = {"finished_at": audited.at, "options": counts}
    Job.objects.of(source).update_or_create(outcome, source=source.name, kind=_AUDITED)


def last_audit(source: Source) -> AuditSummary | None:
    row = Job.objects.of(source).filter(kind=_AUDITED).first()
    return AuditSummary(row.finished_at, **row.options) if row and row.finished_at else None


def note_setup(source: Source, error: str) -> None:
    outcome = {"finished_at": timezone.now(), "options": {"error": error}}
    Job.objects.of(source).update_or_create(outcome, source=source.name, kind=_SET_UP)


def last_setup(source: Source) -> dict[str, str] | None:
    """With the advisor's `error`. None if nothing has been proposed yet."""
    return Job.objects.of(source).filter(kind=_SET_UP).values_list("options", flat=True).first()


def ask_for_keywords(source: Source, tag_id: int, seeds: list[str]) -> None:
    asked = {"seeds": seeds, "keywords": None}
    KeywordProposal.objects.of(source).update_or_create(asked, source=source.name, tag_id=tag_id)


def replacing(source: Source, kind: str) -> None:
    """Until the transaction ends, keep a command and a worker from both replacing the same results."""
    lock_name(source.db, f"{kind} {source.name}")
