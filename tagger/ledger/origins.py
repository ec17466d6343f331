"""A question's tags with their origin: read them, or copy them to another question."""

from __future__ import annotations

from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import Model

from tagger.conf import SHADOW
from tagger.ledger import first_tags, rules
from tagger.ledger.ledger import Ledger, open_ledger
from tagger.ledger.rules import ACCEPTED, APPLIED, CONFLICT, GIVEN, LINKED, REJECTED, VERDICTS, QuestionState
from tagger.sources import Source, SourceRef, sources_of

ORIGINS = {GIVEN: "person", ACCEPTED: "person", APPLIED: "tagger", CONFLICT: "conflict"}


class QuestionTag(NamedTuple):
    tag_pk: Any
    name: str
    #: A value of `ORIGINS`.
    origin: str
    #: The tagger's, while nobody has reviewed the tag.
    confidence: float | None


def tags_of(question: Model, *, source: SourceRef = None) -> list[QuestionTag]:
    return [
        tag for owner in sources_of(source or question) for tag in read_tags(owner, owner.key(question.pk))
    ]


def read_tags(source: Source, key: str) -> list[QuestionTag]:
    ledger = Ledger(source, [key], lock=False)
    tags = ledger.vocabulary.by_id
    return [
        QuestionTag(
            tags[tag].pk,
            tags[tag].label,
            ORIGINS[own.state],
            own.confidence if own.state == APPLIED else None,
        )
        for tag, own in sorted(ledger.questions[key].assignments.items())
        if own.state in LINKED
    ]


def copy_tags(original: Model, copy: Model, *, source: SourceRef = None) -> None:
    """People's tags and rejections stay theirs, and the tagger's its own. No earlier decision changes."""
    pairs = [
        (ours, theirs)
        for ours in sources_of(source or copy)
        for theirs in sources_of(original)
        if ours is theirs
        or (ours.model is not theirs.model and ours.vocabulary_name == theirs.vocabulary_name)
    ]
    if not pairs:
        raise LookupError(f"{type(original).__name__} and {type(copy).__name__} share no vocabulary.")
    with transaction.atomic(using=pairs[0][0].db):
        for ours, theirs in pairs:
            first_tags.stop_expecting(copy, ours.tags_field)
            (old,) = Ledger(theirs, [theirs.key(original.pk)], lock=False).questions.values()
            with open_ledger(ours, [key := ours.key(copy.pk)], "import") as ledger:
                _copy(old, ledger, ledger.questions[key])


def _copy(old: QuestionState, ledger: Ledger, new: QuestionState) -> None:
    is_shadow = ledger.source.effective_mode == SHADOW  # where no link is written
    for tag, assignment in old.assignments.items():
        own = new.assignment(tag)
        if tag not in ledger.vocabulary.by_id or own.state in VERDICTS:
            continue
        if is_shadow and (assignment.state in LINKED) != (own.state in LINKED):
            continue
        if assignment.state in VERDICTS:  # dated now, so that training counts it as new
            # A moderator's rejection still binds. Their yes was for the original, and teaches only there.
            person = rules.Person(
                assignment.decided_by, assignment.by_moderator and VERDICTS[assignment.state] == REJECTED
            )
            new.put(tag, rules.decided(own, assignment.state, person, ledger.now))
        elif assignment.state == APPLIED and own.state != APPLIED and not own.state_before_unlink:
            new.put(tag, assignment._replace(spot_check=False))
    if new.newest_tag_when_completed is None and not is_shadow:
        new.newest_tag_when_completed, new.left_to_tagger = old.newest_tag_when_completed, old.left_to_tagger
