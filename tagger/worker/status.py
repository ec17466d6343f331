"""A source's health, for the command, the overview and monitoring."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Count, Min, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from tagger.advisor.status import AdvisorStatus, advisor_halt, advisor_status
from tagger.conf import get_settings
from tagger.embeddings.loading import EncoderConfig, configured_encoder
from tagger.ledger.auto_pause import Precision, measured_precision
from tagger.ledger.questions import has_tags
from tagger.ledger.visibility import Viewer
from tagger.models import Job, ModelVersion, OutboxEntry, Run, SourceState
from tagger.queue import jobs
from tagger.review import statistics
from tagger.sources import Source
from tagger.training.schedule import has_lost

STALLED_AFTER = timedelta(minutes=2)
FAILURES_SHOWN = 20


@dataclass(frozen=True)
class Health:
    """Cheap to read, however large the site."""

    source: Source
    backlog: int
    oldest_queued: datetime | None
    failure_count: int
    failed_jobs: list[Job]
    swept_at: datetime | None
    advisor_halt: str

    @property
    def problems(self) -> list[str]:
        now, found, options = timezone.now(), [], get_settings()
        if self.oldest_queued and now - self.oldest_queued > STALLED_AFTER:
            found.append(_("Questions have been waiting for over two minutes. Is a worker running?"))
        patience = STALLED_AFTER + 2 * timedelta(seconds=options.SWEEP_SECONDS)
        if self.swept_at is None or now - self.swept_at > patience:
            found.append(
                _('The sweep is not running. Have your scheduler call %(path)s("sweep").')
                % {"path": options.DISPATCH}
                if options.DISPATCH
                else _("The sweep is not running. Start the scheduler (celery beat).")
            )
        if self.failure_count:
            found.append(_("Questions that could not be tagged: %(count)d.") % {"count": self.failure_count})
        needed = [job for job in self.failed_jobs if job.kind not in jobs.ON_REQUEST]
        found += [_("The %(kind)s job failed. %(error)s") % vars(job) for job in needed]
        return [*found, self.advisor_halt] if self.advisor_halt else found


@dataclass(frozen=True)
class Status(Health):
    encoder: str
    #: The configured encoder, while another still serves.
    next_encoder: str
    #: The configured one, where its model did worse than the live one.
    worse_encoder: str
    version: ModelVersion | None
    tags: int
    paused_tags: list[str]
    questions: int
    #: Questions with at least one tag of the vocabulary.
    tagged: int
    #: Assignments by state.
    states: dict[str, int]
    #: The spot checks of all tags.
    checks: Precision
    failures: list[OutboxEntry]
    active_runs: list[Run]
    advisor: AdvisorStatus | None

    @property
    def precision(self) -> float | None:
        return statistics.precision(*self.checks)

    def as_json(self) -> dict[str, Any]:
        version, advisor = self.version, self.advisor
        return {
            "source": self.source.name,
            "healthy": not self.problems,
            "problems": self.problems,
            "mode": self.source.effective_mode,
            "encoder": self.encoder,
            "next_encoder": self.next_encoder or None,
            "model": version
            and {
                "version": version.pk,
                "trained_at": version.created_at.isoformat(),
                "labelled": version.labelled,
                "pinned": version.pinned,
            },
            **{
                name: getattr(self, name) for name in ("tags", "paused_tags", "questions", "tagged", "states")
            },
            "backlog": self.backlog,
            "backlog_age_seconds": seconds_since(self.oldest_queued),
            "sweep_age_seconds": seconds_since(self.swept_at),
            "precision": self.precision,
            "spot_checks": self.checks.checked,
            "failure_count": self.failure_count,
            "failures": _errors(self.failures),
            "failed_jobs": [{"kind": job.kind, "error": job.error} for job in self.failed_jobs],
            "runs": [{"id": run.pk, "kind": run.kind, "status": run.status} for run in self.active_runs],
            "advisor": advisor and asdict(advisor) | {"failed": _errors(advisor.failed)},
        }


def _errors(rows: list[Any]) -> list[dict[str, str]]:
    return [{"question": row.key, "error": row.error} for row in rows]


def seconds_since(moment: datetime | None) -> float | None:
    return round((timezone.now() - moment).total_seconds(), 1) if moment else None


def health_of(source: Source, queue: QuerySet[OutboxEntry] | None = None) -> Health:
    waiting = (OutboxEntry.objects.of(source) if queue is None else queue).aggregate(
        backlog=Count("pk", filter=Q(error="")),
        oldest_queued=Min("created_at", filter=Q(error="")),
        failure_count=Count("pk", filter=~Q(error="")),
    )
    return Health(
        source,
        failed_jobs=list(Job.objects.of(source).exclude(error="")),
        swept_at=SourceState.objects.of(source).values_list("swept_at", flat=True).first(),
        advisor_halt=advisor_halt(),
        **waiting,
    )


def status_of(source: Source, user: Any = None) -> Status:
    """With `user`, of the questions that they may see."""
    viewer = Viewer(source, user)
    version, config = ModelVersion.objects.live(source), configured_encoder(source)
    serving = EncoderConfig.of(version.encoder) if version else config
    vocabulary, queue = viewer.vocabulary, OutboxEntry.objects.of(source) if user is None else viewer.queued()
    checks = measured_precision(source, viewer.assignments()).values()
    return Status(
        **vars(health_of(source, queue)),
        encoder=serving.model,
        next_encoder="" if serving == config or has_lost(source) else config.model,
        worse_encoder=config.model if serving != config and has_lost(source) else "",
        version=version,
        tags=len(vocabulary.tags),
        paused_tags=[tag.name for tag in vocabulary.tags if tag.paused],
        questions=viewer.questions().count(),
        tagged=viewer.questions().filter(has_tags(source)).count(),
        states=dict(viewer.assignments().values_list("state").annotate(count=Count("*"))),
        checks=Precision(sum(check.right for check in checks), sum(check.checked for check in checks)),
        failures=list(queue.exclude(error="").order_by("-pk")[:FAILURES_SHOWN]),
        active_runs=list(viewer.runs().filter(status__in=Run.ACTIVE)),
        advisor=advisor_status(viewer, version),
    )
