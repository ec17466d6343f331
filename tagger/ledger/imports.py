"""Move tags in and out together with their origin."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from django.db.models import Q, TextField
from django.db.models.functions import Cast
from more_itertools import chunked

from tagger.ledger import rules
from tagger.ledger.ledger import Ledger, open_ledger
from tagger.ledger.rules import (
    APPLIED,
    CONFLICT,
    GIVEN,
    NONE,
    REJECTED,
    SUGGESTED,
    VERDICTS,
    Person,
    QuestionState,
)
from tagger.ledger.vocabulary import Vocabulary
from tagger.models import Assignment
from tagger.models.tags import DELETED_KEY
from tagger.queue import outbox
from tagger.sources import Source, SourceRef, get_source

QUESTIONS_PER_IMPORT = 2_000


def import_tags(
    source: SourceRef,
    people: Mapping[Any, Iterable[Any]],
    machine: Mapping[Any, Iterable[Any]] | None = None,
    rejected: Mapping[Any, Iterable[Any]] | None = None,
    removed: Mapping[Any, Iterable[Any]] | None = None,
) -> None:
    """Link tags to questions, both by primary key, and queue the questions. No earlier decision changes."""
    owner, origins = get_source(source), (people, machine or {}, rejected or {}, removed or {})
    for pks in chunked(dict.fromkeys(pk for origin in origins for pk in origin), QUESTIONS_PER_IMPORT):
        with open_ledger(owner, map(owner.key, pks), "import") as ledger:
            for pk in pks:
                tags = (_ids(ledger.vocabulary, origin.get(pk, ())) for origin in origins)
                _enter(ledger, ledger.questions[owner.key(pk)], *tags)
            outbox.enqueue([owner], pks, background=True)


def _enter(
    ledger: Ledger,
    question: QuestionState,
    people: list[int],
    machine: list[int],
    rejected: list[int],
    removed: list[int],
) -> None:
    for tag in (*rejected, *removed):
        if question.assignment(tag).state not in VERDICTS:
            state, by = CONFLICT if tag in people else REJECTED, Person("", is_moderator=tag in rejected)
            question.put(tag, rules.decided(question.assignment(tag), state, by, ledger.now))
    for tag in people:
        if question.assignment(tag).state not in VERDICTS:
            question.put(tag, rules.decided(question.assignment(tag), GIVEN, Person(), ledger.now))
            question.newest_tag_when_completed, question.left_to_tagger = (
                ledger.vocabulary.newest_id,
                bool(machine),
            )
    for tag in machine:
        assignment = question.assignment(tag)
        if assignment.state in (NONE, SUGGESTED) and not assignment.state_before_unlink:
            question.put(tag, assignment._replace(state=APPLIED))


def machine_tags(source: SourceRef, pks: Iterable[Any]) -> dict[Any, set[Any]]:
    """For each question, the primary keys of the tags that the machine applied and nobody reviewed."""
    owner = get_source(source)
    # One that it had taken off, or that had vanished, may be back before a worker has noted that.
    absent = Q(
        Q(state_before_unlink=APPLIED) | Q(state_before_unlink="", withdrawn=True),
        state__in=[NONE, SUGGESTED],
    )
    found = _assignments(owner, pks, Q(state=APPLIED) | absent)
    unsure = [pk for pk, states in found.items() if set(states.values()) - {APPLIED}]
    links = {(str(pk), tag) for pk, tag in owner.relation.read(owner.db, unsure)}
    return {
        pk: {tag for tag, state in states.items() if state == APPLIED or (owner.key(pk), tag) in links}
        for pk, states in found.items()
    }


def rejected_tags(source: SourceRef, pks: Iterable[Any]) -> dict[Any, set[Any]]:
    """For each question, the primary keys of the tags that a moderator rejected."""
    return _kept_off(get_source(source), pks, by_moderator=True)


def removed_tags(source: SourceRef, pks: Iterable[Any]) -> dict[Any, set[Any]]:
    """The same for those that anyone else took off or declined."""
    return _kept_off(get_source(source), pks, by_moderator=False)


def _kept_off(source: Source, pks: Iterable[Any], *, by_moderator: bool) -> dict[Any, set[Any]]:
    keys = source.tags().values_list(Cast("pk", TextField()))
    wanted = Q(state__in=[REJECTED, CONFLICT], by_moderator=by_moderator, tag__key__in=keys)
    return {pk: set(states) for pk, states in _assignments(source, pks, wanted).items()}


def _assignments(source: Source, pks: Iterable[Any], wanted: Q) -> dict[Any, dict[Any, str]]:
    """States by the primary keys of the question and the tag."""
    by_key = {source.key(pk): pk for pk in pks}
    rows = Assignment.objects.using(source.db).filter(
        wanted, question__source=source.name, question__key__in=by_key
    )
    found: dict[Any, dict[Any, str]] = {pk: {} for pk in by_key.values()}
    for key, tag, state in rows.exclude(tag__key__startswith=DELETED_KEY).values_list(
        "question__key", "tag__key", "state"
    ):
        found[by_key[key]][source.tag_pks([tag])[0]] = state
    return found


def _ids(vocabulary: Vocabulary, pks: Iterable[Any]) -> list[int]:
    try:
        return [vocabulary.by_key[str(pk)].id for pk in pks]
    except KeyError as error:
        raise LookupError(f"The vocabulary has no tag with the primary key {error}.") from None
