"""How far each of the moderators' decisions shows what the site accepts."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np
from django.db.models import Count

from tagger.ledger.rules import ACCEPTED, APPLIED, REJECTED, SUGGESTED, QuestionState
from tagger.models import Assignment
from tagger.sources import Source

#: The shares of confirmations between which a moderator goes from mending mistakes to checking tags.
CHECKING = (0.05, 0.25)
LEAST_WEIGHT = 1e-3


class VerdictWeights:
    """Someone who only removes wrong tags, or only adds missing ones, says nothing about the rest.

    So a moderator's verdicts count where they also confirm the machine's choices, and otherwise by the share
    of such tags that has been judged. A spot check was drawn at random, and always counts.
    """

    def __init__(self, source: Source) -> None:
        assignments = Assignment.objects.of(source)
        reviews = assignments.exclude(review="").values_list("decided_by", "review", "state")
        by_person: dict[str, Counter[str]] = defaultdict(Counter)
        corrections: Counter[str] = Counter()
        for name, review, state, count in reviews.annotate(count=Count("*")):
            by_person[name][review] += count
            corrections[state] += count * (review == Assignment.Review.CORRECTED)
        self._by_person = {
            name: float(np.interp(own[Assignment.Review.CONFIRMED] / own.total(), CHECKING, (0, 1)))
            for name, own in by_person.items()
        }
        self._by_state = {
            state: count / (count + assignments.filter(state=unjudged).count()) if count else 0
            for state, unjudged in ((REJECTED, APPLIED), (ACCEPTED, SUGGESTED))
            for count in [corrections[state]]
        }

    def of(self, question: QuestionState) -> Iterator[tuple[int, float]]:
        for tag, each in question.assignments.items():
            if each.review and each.state in self._by_state:
                own = self._by_person.get(each.decided_by, 0)
                yield tag, max(each.spot_check, own, self._by_state[each.state], LEAST_WEIGHT)
