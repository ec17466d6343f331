"""Whose labels and questions a model learns from, so that no one person can steer it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import compress

from django.db.models import Exists, OuterRef, Q
from more_itertools import chunked

from tagger.batching import QUESTIONS_PER_STEP
from tagger.ledger.people import authors_of, moderators_among
from tagger.ledger.rules import GIVEN, HUMAN_STATES, NONE, REJECTED, AssignmentState, QuestionState
from tagger.ledger.visibility import TeachingViewer
from tagger.models import Assignment, QuestionRecord
from tagger.sources import Source

#: A person teaches with as many questions as the third most active one, and at least with the fewest.
SEVERAL, FEWEST_LABELLED, FEWEST_UNLABELLED = 3, 2, 10
#: In place of a person: the site itself or a moderator, and someone whom the host did not name.
SITE, ANONYMOUS = "", "anonymous"


def within_share(people: Sequence[str], fewest: int) -> list[bool]:
    """For each place, whether it is among that person's last few."""
    left = Counter(people)
    counts = sorted((count for person, count in left.items() if person != SITE), reverse=True)
    share, kept = max([fewest, *counts[SEVERAL - 1 : SEVERAL]]), []
    for person in people:
        kept.append(person == SITE or left[person] <= share)
        left[person] -= 1
    return kept


def teaching_keys(source: Source, keys: Iterable[str]) -> list[str]:
    viewer = TeachingViewer(source)
    return [key for part in chunked(keys, QUESTIONS_PER_STEP) for key in viewer.visible(part)]


def bounded_authors(source: Source, keys: Sequence[str]) -> dict[str, str]:
    """By key, without moderators, and without the archive, which nobody wrote to steer the tagger."""
    authors = authors_of(source, keys)
    for part in chunked(list(authors), QUESTIONS_PER_STEP):
        for key in (
            QuestionRecord.objects.of(source)
            .filter(key__in=part, archived=True)
            .values_list("key", flat=True)
        ):
            del authors[key]
    moderators = moderators_among(source, set(authors.values()))
    return {key: f"author {author}" for key, author in authors.items() if author not in moderators}


def fair_keys(source: Source, keys: Iterable[str], fewest: int) -> list[str]:
    """Those that teach, and of each author only their share."""
    authors = bounded_authors(source, keys := teaching_keys(source, keys))
    return list(compress(keys, within_share([authors.get(key, SITE) for key in keys], fewest)))


def vouched_for(source: Source, keys: Sequence[str]) -> list[str]:
    """The labelled questions that a moderator has judged, or that are the site's own."""
    decided = Assignment.objects.filter(question=OuterRef("pk"), state__in=HUMAN_STATES)
    records = QuestionRecord.objects.of(source).filter(key__in=keys).values_list("key", flat=True)
    judged = set(records.filter(Q(confirmed=True) | Exists(decided.filter(by_moderator=True))))
    others = {*bounded_authors(source, keys), *records.filter(Exists(decided.exclude(decided_by="")))}
    return [key for key in keys if key in judged or key not in others]


def fair_labels(source: Source, questions: Sequence[QuestionState]) -> list[QuestionState]:
    """The same questions, oldest first, without the decisions that don't teach."""
    teaching = set(teaching_keys(source, (question.key for question in questions)))
    authors = bounded_authors(source, [question.key for question in questions])

    def person(question: QuestionState, assignment: AssignmentState) -> str | None:
        if assignment.by_moderator or question.confirmed:
            return SITE
        if question.key not in teaching:
            return None
        if assignment.decided_by:
            return f"user {assignment.decided_by}"
        return authors.get(question.key) or (ANONYMOUS if assignment.state == REJECTED else SITE)

    deciders = [
        {
            tag: person(question, each)
            for tag, each in question.assignments.items()
            if each.state in HUMAN_STATES
        }
        for question in questions
    ]
    turns = [
        (row, name) for row, own in enumerate(deciders) for name in set(own.values()) if name is not None
    ]
    kept = set(compress(turns, within_share([name for _, name in turns], FEWEST_LABELLED)))
    return [
        _without(question, {tag for tag, name in own.items() if (row, name) not in kept})
        for row, (question, own) in enumerate(zip(questions, deciders, strict=True))
    ]


def _without(question: QuestionState, tags: set[int]) -> QuestionState:
    """Those tags count neither way, and a set that one of them was a part of is no longer complete."""
    if not tags:
        return question
    is_given = any(question.assignments[tag].state == GIVEN for tag in tags)
    unknown = {
        tag: AssignmentState(NONE, state_before_unlink=question.assignments[tag].state) for tag in tags
    }
    newest_tag_when_completed = None if is_given else question.newest_tag_when_completed
    return replace(
        question,
        assignments=question.assignments | unknown,
        newest_tag_when_completed=newest_tag_when_completed,
    )
