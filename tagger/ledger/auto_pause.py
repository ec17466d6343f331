"""How right each tag has proved, and pausing those that people keep rejecting."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

from django.db.models import Count, Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from tagger.ledger.rules import ACCEPTED, APPLIED, REJECTED, SUGGESTED
from tagger.ledger.visibility import TeachingViewer
from tagger.models import Assignment, Decision, TagProfile
from tagger.sources import Source

RECENT_DECISIONS = 20
FEWEST_REJECTIONS = 5
# Standard deviations by which acceptance must fall short of what the confidences promised.
SHORTFALL = 2.5
# Authors remove wrong tags and never confirm right ones, so their removals count only in bulk.
REMOVED_SHARE = 0.25


class Precision(NamedTuple):
    right: int
    checked: int


def measured_precision(
    source: Source, assignments: QuerySet[Assignment] | None = None
) -> dict[int, Precision]:
    """By tag id, from the random sample of applied tags that moderators have reviewed."""
    checked = (Assignment.objects.using(source.db) if assignments is None else assignments).filter(
        source=source.name, spot_check=True, state__in=[ACCEPTED, REJECTED], decided_at__isnull=False
    )
    counts = checked.values_list("tag").annotate(
        right=Count("pk", filter=Q(state=ACCEPTED)), total=Count("pk")
    )
    return {tag: Precision(right, total) for tag, right, total in counts}


def keeps_being_rejected(outcomes: Sequence[tuple[float, bool]]) -> bool:
    """`outcomes` pairs the machine's confidence with whether people agreed."""
    right = sum(agreed for _, agreed in outcomes)
    promised = sum(confidence for confidence, _ in outcomes)
    spread = math.sqrt(sum(confidence * (1 - confidence) for confidence, _ in outcomes))
    wrong = len(outcomes) - right
    return wrong >= FEWEST_REJECTIONS and wrong > right and promised - right > SHORTFALL * spread


def final_verdicts(decisions: QuerySet[Decision]) -> QuerySet[Decision]:
    """People's last word on each tag that the machine proposed."""
    later = Decision.objects.filter(
        question=OuterRef("question"), tag=OuterRef("tag"), pk__gt=OuterRef("pk"), undone_at=None
    )
    proposed = Q(previous_state__in=[APPLIED, SUGGESTED]) | Q(confidence__isnull=False)
    return decisions.filter(proposed, ~Exists(later), undone_at=None)


def review_pauses(source: Source, changed: Collection[Decision]) -> None:
    """A paused tag is still suggested, so it resumes by itself once people accept it again."""
    profiles, tags = TagProfile.objects.using(source.db), {decision.tag_id or 0 for decision in changed}
    for tag, paused, resumed_at in profiles.filter(pk__in=tags).values_list("pk", "paused", "resumed_at"):
        decisions = final_verdicts(Decision.objects.using(source.db)).filter(
            Q(decided_at__gt=resumed_at) if resumed_at else Q(), tag=tag, confidence__isnull=False
        )
        if (pause := keeps_being_rejected(_recent_outcomes(source, tag, decisions))) != paused:
            profiles.filter(pk=tag).update(paused=pause)


def _recent_outcomes(source: Source, tag: int, decisions: QuerySet[Decision]) -> list[tuple[float, bool]]:
    """Each of the moderators' decisions counts, and only the last one of any other person."""
    others = TeachingViewer(source).narrow(decisions.filter(by_moderator=False))
    last_of_each = others.order_by("decided_by", "-pk").distinct("decided_by").values("pk")
    counted = decisions.filter(Q(by_moderator=True) | Q(pk__in=last_of_each))
    newest = counted.order_by("-pk").values_list("confidence", "state", "via", "by_moderator")
    recent = list(newest[:RECENT_DECISIONS])
    if any(state == REJECTED and (via == Decision.Via.FORM or not mod) for _, state, via, mod in recent):
        in_passing = Q(via=Decision.Via.FORM) | Q(by_moderator=False)
        unreviewed = Assignment.objects.using(source.db).filter(tag=tag, state=APPLIED).count()
        if counted.filter(in_passing, state=REJECTED).count() < REMOVED_SHARE * unreviewed:
            recent = list(newest.exclude(in_passing)[:RECENT_DECISIONS])
    return [(confidence or 0, state == ACCEPTED) for confidence, state, *_ in recent]


def resume(source: Source, tag: int) -> None:
    TagProfile.objects.using(source.db).filter(pk=tag).update(paused=False, resumed_at=timezone.now())
