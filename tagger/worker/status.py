"""A source's health, for the command and the overview."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Count, Min, Q
from django.utils import timezone
from django.utils.translation import gettext as _

from tagger.advisor.status import AdvisorStatus, advisor_status
from tagger.conf import get_settings
from tagger.embeddings.loading import EncoderConfig, configured_encoder
from tagger.ledger.questions import has_tags
from tagger.ledger.visibility import Viewer
from tagger.models import Job, ModelVersion, OutboxEntry, Run, SourceState
from tagger.sources import Source

STALLED_AFTER = timedelta(minutes=2)
FAILURES_SHOWN = 20


@dataclass(frozen=True)
class Status:
    source: Source
    encoder: str
    #: The configured encoder, while another still serves.
    next_encoder: str
    version: ModelVersion | None
    tags: int
    paused_tags: list[str]
    questions: int
    #: Questions with at least one tag of the vocabulary.
    tagged: int
    #: Assignments by state.
    states: dict[str, int]
    backlog: int
    oldest_queued: datetime | None
    failure_count: int
    failures: list[OutboxEntry]
    failed_jobs: list[Job]
    active_runs: list[Run]
    swept_at: datetime | None
    advisor: AdvisorStatus | None

    @property
    def problems(self) -> list[str]:
        now, found = timezone.now(), []
        if self.oldest_queued and now - self.oldest_queued > STALLED_AFTER:
            found.append(_("Questions have been waiting for over two minutes. Is a worker running?"))
        patience = STALLED_AFTER + 2 * timedelta(seconds=get_settings().SWEEP_SECONDS)
        if self.swept_at is None or now - self.swept_at > patience:
            found.append(_("The sweep is not running. Start the scheduler (celery beat)."))
        if self.failure_count:
            found.append(_("Questions that could not be tagged: %(count)d.") % {"count": self.failure_count})
        found += [_("The %(kind)s job failed. %(error)s") % vars(job) for job in self.failed_jobs]
        return found + ([self.advisor.halt] if self.advisor and self.advisor.halt else [])


def status_of(source: Source, user: Any = None) -> Status:
    """With `user`, of the questions that they may see."""
    viewer = Viewer(source, user)
    version, config = ModelVersion.objects.live(source), configured_encoder(source)
    serving = EncoderConfig.of(version.encoder) if version else config
    vocabulary, queue = viewer.vocabulary, OutboxEntry.objects.of(source) if user is None else viewer.queued()
    waiting = queue.aggregate(
        backlog=Count("pk", filter=Q(error="")),
        oldest=Min("created_at", filter=Q(error="")),
        failed=Count("pk", filter=~Q(error="")),
    )
    return Status(
        source=source,
        encoder=serving.model,
        next_encoder="" if serving == config else config.model,
        version=version,
        tags=len(vocabulary.tags),
        paused_tags=[tag.name for tag in vocabulary.tags if tag.paused],
        questions=viewer.questions().count(),
        tagged=viewer.questions().filter(has_tags(source)).count(),
        states=dict(viewer.assignments().values_list("state").annotate(count=Count("*"))),
        backlog=waiting["backlog"],
        oldest_queued=waiting["oldest"],
        failure_count=waiting["failed"],
        failures=list(queue.exclude(error="").order_by("-pk")[:FAILURES_SHOWN]),
        failed_jobs=list(Job.objects.of(source).exclude(error="")),
        active_runs=list(viewer.runs().filter(status__in=Run.ACTIVE)),
        swept_at=SourceState.objects.using(source.db)
        .filter(source=source.name)
        .values_list("swept_at", flat=True)
        .first(),
        advisor=advisor_status(viewer, version),
    )
