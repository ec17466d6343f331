"""The daily cap on calls, and the pause after a fault. Both hold for all sources and workers."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta

from django.db import transaction
from django.db.models import F, QuerySet
from django.db.models.functions import Now
from django.utils.translation import gettext as _

from tagger.advisor.protocol import Fault, Reply
from tagger.conf import get_settings
from tagger.ledger.decisions import Refused
from tagger.models import AdvisorUsage
from tagger.sources import all_sources


class CapReached(Refused):
    def __init__(self) -> None:
        message = _("The advisor's %(cap)d calls for today are used up. ADVISOR_CALLS_PER_DAY sets the cap.")
        super().__init__(message % {"cap": get_settings().ADVISOR_CALLS_PER_DAY})


@dataclass
class Allowance:
    calls: int
    #: What came of the calls that were made. The caller adds to it.
    outcomes: list[Reply | Fault] = field(default_factory=list)


def days() -> QuerySet[AdvisorUsage]:
    return AdvisorUsage.objects.using(all_sources()[0].db)


def today() -> date:
    return datetime.now(UTC).date()


def calls_left() -> int:
    made = days().filter(day=today()).values_list("calls", flat=True).first() or 0
    return max(get_settings().ADVISOR_CALLS_PER_DAY - made, 0)


def pause() -> AdvisorUsage | None:
    """The row with the fault that the advisor is paused for."""
    return days().filter(paused_until__gt=Now()).order_by("-paused_until").first()


def is_available() -> bool:
    return calls_left() > 0 and pause() is None


@contextmanager
def reserve(wanted: int) -> Iterator[Allowance]:
    """Calls count before they are made, so a worker that dies never hides any. Unused ones come back."""
    row = days().filter(day=(day := today()))
    with transaction.atomic(using=row.db):
        days().select_for_update().get_or_create(day=day)
        allowance = Allowance(min(wanted, calls_left()))
        row.update(calls=F("calls") + allowance.calls)
    if not allowance.calls:
        raise CapReached
    try:
        yield allowance
    finally:
        _record(row, allowance)


def _record(row: QuerySet[AdvisorUsage], allowance: Allowance) -> None:
    faults = [each for each in allowance.outcomes if isinstance(each, Fault)]
    replies = [each for each in allowance.outcomes if isinstance(each, Reply) and each.content is not None]
    spent = replies + [fault.spent for fault in faults]
    # A server that takes no call must not use up the day's.
    counted = len(replies) + sum(not fault.pause for fault in faults)
    row.update(
        calls=F("calls") - allowance.calls + counted,
        finished_calls=F("finished_calls") + counted,
        failures=F("failures") + len(faults),
        prompt_tokens=F("prompt_tokens") + sum(reply.prompt_tokens for reply in spent),
        answer_tokens=F("answer_tokens") + sum(reply.answer_tokens for reply in spent),
    )
    worst = max(faults, key=lambda fault: fault.pause, default=None)
    if worst and worst.pause:
        row.update(paused_until=Now() + timedelta(seconds=worst.pause), error=str(worst))


def resume() -> None:
    days().filter(paused_until__gt=Now()).update(paused_until=None, error="")
