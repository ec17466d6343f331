"""Counts for the overview and the tag pages."""

from __future__ import annotations

from collections import Counter, defaultdict
from datetime import date, time, timedelta
from functools import partial
from typing import NamedTuple

from django.db.models import Count, Exists, OuterRef, Q
from django.db.models.functions import TruncDate
from django.utils import timezone

from tagger.conf import AUTOMATIC
from tagger.ledger.auto_pause import final_verdicts
from tagger.ledger.questions import has_tags
from tagger.ledger.rules import ACCEPTED, APPLIED, CONFLICT, REJECTED, SUGGESTED
from tagger.ledger.visibility import Viewer
from tagger.ledger.vocabulary import VocabularyTag
from tagger.models import Assignment, Decision, ModelVersion, Run
from tagger.review.filters import moment
from tagger.runs import merging

DAYS = 30
#: A share of fewer spot checks is mostly chance.
FEWEST_CHECKS = 10
#: A run is offered where it would give a first tag to this many questions, and to this share of all.
FEWEST_TO_TAG, SHARE_TO_TAG = 10, 0.05


class Day(NamedTuple):
    date: date
    accepted: int = 0
    rejected: int = 0

    @property
    def total(self) -> int:
        return self.accepted + self.rejected


class MergeCounts(NamedTuple):
    """Of one source's questions that the viewer may see."""

    viewer: Viewer
    #: Those with the old tag: they gain the new one, have it already, or keep a rejection of it.
    gain: int
    have: int
    rejected: int
    suggestions: int


def merge_counts(viewer: Viewer, old: VocabularyTag, new: VocabularyTag) -> list[MergeCounts]:
    found = []
    for source, theirs, ours in merging.sharing(viewer.source, old, new):
        visible, linked_to = Viewer(source, viewer.user), partial(source.relation.linked_to, source.db)
        holders = visible.questions().filter(pk__in=linked_to(theirs.pk))
        assignments = visible.assignments().filter(tag=theirs.id)
        rejection = Assignment.objects.filter(question=OuterRef("question"), tag=ours.id, state=REJECTED)
        have = holders.filter(pk__in=linked_to(ours.pk)).count()
        rejected = assignments.filter(Exists(rejection), state__in=[APPLIED, CONFLICT]).count()
        suggestions = assignments.filter(state=SUGGESTED).count()
        found.append(MergeCounts(visible, holders.count() - have - rejected, have, rejected, suggestions))
    return found


def precision(right: int, checked: int) -> float | None:
    return right / checked if checked >= FEWEST_CHECKS else None


def worth_a_run(viewer: Viewer, version: ModelVersion | None, questions: int) -> int:
    """About how many questions without a tag the live model would tag. 0 unless that is clearly many."""
    source = viewer.source
    if not (version and version.forecast and version.forecast["keys"] and source.effective_mode == AUTOMATIC):
        return 0
    untagged = viewer.questions().filter(~has_tags(source), pk__in=source.pks(version.forecast["keys"]))
    count = round(untagged.count() * version.forecast["unlabelled"] / version.forecast["size"])
    if count < max(FEWEST_TO_TAG, SHARE_TO_TAG * questions):
        return 0
    # After a run over all questions, what is left was held back by a setting that is newer than the model.
    done = Run.objects.of(source).filter(kind=Run.Kind.RETAG, status=Run.Status.FINISHED, tags__isnull=True)
    return 0 if done.filter(finished_at__gt=version.created_at, total__gte=questions).exists() else count


def acceptance(viewer: Viewer) -> list[Day]:
    """People's final verdicts on the machine's tags, one at a time, on each of the last days."""
    now = timezone.now()
    today = timezone.localdate(now) if now.tzinfo else now.date()
    days = [today - timedelta(days=back) for back in reversed(range(DAYS))]
    verdicts = final_verdicts(viewer.decisions().filter(decided_at__gte=moment(days[0], time.min)))
    counts = (
        verdicts.exclude(via=Decision.Via.BULK)
        .values_list(TruncDate("decided_at"))
        .annotate(yes=Count("pk", filter=Q(state=ACCEPTED)), no=Count("pk", filter=~Q(state=ACCEPTED)))
    )
    found = {row[0]: Day(*row) for row in counts}
    return [found.get(day, Day(day)) for day in days]


def states_by_tag(viewer: Viewer, tag: int | None = None) -> dict[int, Counter[str]]:
    assignments = viewer.assignments() if tag is None else viewer.assignments().filter(tag=tag)
    counts: dict[int, Counter[str]] = defaultdict(Counter)
    for tag_id, state, count in assignments.values_list("tag", "state").annotate(count=Count("*")):
        counts[tag_id][state] = count
    return counts
