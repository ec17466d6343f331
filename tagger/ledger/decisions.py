"""People's decisions: accept, reject, undo."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from django.db import router, transaction
from django.db.models import Model
from django.utils.translation import gettext as _

from tagger.conf import SHADOW
from tagger.ledger import rules
from tagger.ledger.auto_pause import review_pauses
from tagger.ledger.ledger import Ledger, open_ledger
from tagger.ledger.people import name_of, person_of
from tagger.ledger.rules import (
    ACCEPTED,
    APPLIED,
    CONFLICT,
    HUMAN_STATES,
    LINKED,
    NONE,
    REJECTED,
    VERDICTS,
    AssignmentState,
    Person,
    QuestionState,
)
from tagger.ledger.vocabulary import VocabularyTag, get_vocabulary
from tagger.models import Decision, Finding, QuestionRecord
from tagger.sources import Source, SourceRef, sources_of


class Refused(Exception):
    """The decision was not made. The message says why, in words for a moderator."""


class Conflict(Refused):
    """Someone else decided first."""

    def __init__(self, assignment: AssignmentState) -> None:
        self.assignment = assignment
        who = assignment.decided_by or _("Someone")
        if VERDICTS[assignment.state] == REJECTED:
            super().__init__(_("%(who)s has already rejected this tag.") % {"who": who})
        else:
            super().__init__(_("%(who)s has already accepted this tag.") % {"who": who})


def accept(question: Model, tag: object, user: Any = None, *, source: SourceRef = None) -> Decision | None:
    """Put a tag on a question as a person's decision."""
    owner, found = _locate(question, tag, source)
    return decide(owner, owner.key(question.pk), found.id, ACCEPTED, user)


def reject(question: Model, tag: object, user: Any = None, *, source: SourceRef = None) -> Decision | None:
    """Keep a tag off a question as a person's decision."""
    owner, found = _locate(question, tag, source)
    return decide(owner, owner.key(question.pk), found.id, REJECTED, user)


def decide(
    source: Source,
    key: str,
    tag: int,
    state: str,
    user: Any,
    *,
    seen: str | None = None,
    latest: int | None = None,
) -> Decision | None:
    """Return None if this person has said so before.

    `seen` is the state that they were looking at, and `latest` the id of the newest decision behind it.
    """
    ensure_writable(source)
    person = _decider(source, key := source.key(key), user)
    with open_ledger(source, [key], "decision") as ledger:
        _check(ledger, key, tag, state, seen)
        assignment = ledger.questions[key].assignment(tag)
        for unseen in undoable_decisions(ledger)[key, tag] if latest is not None else ():
            if unseen.pk > (latest or 0) and unseen.state != state and unseen.decided_by != person.name:
                raise Conflict(assignment._replace(decided_by=unseen.decided_by))
        if state == ACCEPTED and rules.is_barred(assignment, person):
            raise Refused(_("A moderator has rejected this tag for this question."))
        made = next(iter(record(ledger, [(key, tag, state)], person, Decision.Via.REVIEW)), None)
        _close_findings(ledger, key, [tag] * (state == ACCEPTED and person.is_moderator), made)
    return made


def _decider(source: Source, key: str, user: Any) -> Person:
    """With no user, it is the site's own code that decides."""
    return person_of(source, key, user) if user else Person("", True)


def confirm(question: Model, user: Any = None, *, source: SourceRef = None) -> list[Decision]:
    """A moderator says that the question's tags are right, and that it needs no other."""
    owners = [owner for owner in sources_of(source or question) if owner.effective_mode != SHADOW]
    with transaction.atomic(using=router.db_for_write(type(question), instance=question)):
        return [made for owner in owners if (made := complete(owner, owner.key(question.pk), None, user))]


def complete(source: Source, key: str, seen: Mapping[int, str] | None, user: Any) -> Decision | None:
    """Say that the question needs no other tag, so that those it lacks count as weak negatives.

    Of the tags in `seen`, those that the person saw on the question are accepted, and the rest rejected.
    By default they saw the tagger's tags on it. Returns None if they have said all that before.
    """
    ensure_writable(source)
    if not (person := _decider(source, key, user)).is_moderator:
        raise Refused(_("Only a moderator of the question may confirm its tags."))
    with open_ledger(source, [key], "decision") as ledger:
        seen = dict.fromkeys(ledger.questions[key].applied(), APPLIED) if seen is None else seen
        choices = [(key, tag, ACCEPTED if state in LINKED else REJECTED) for tag, state in seen.items()]
        for _key, tag, state in choices:
            _check(ledger, key, tag, state, seen[tag])
        question, earlier = ledger.questions[key], undoable_decisions(ledger)[key, None]
        is_settled = all(
            VERDICTS.get(question.assignment(tag).state) == state for _key, tag, state in choices
        )
        is_current = question.confirmed and question.newest_tag_when_completed == ledger.vocabulary.newest_id
        if is_settled and is_current and any(each.decided_by == person.name for each in earlier):
            return None
        whole = Decision.objects.using(source.db).create(
            question_id=question.id,
            state=Decision.COMPLETE,
            via=Decision.Via.REVIEW,
            previous_state=Decision.COMPLETE if earlier else NONE,
            previous={
                "newest_tag_when_completed": question.newest_tag_when_completed,
                "left_to_tagger": question.left_to_tagger,
                "confirmed": question.confirmed,
            },
            decided_by=person.name,
            decided_at=ledger.now,
        )
        question.newest_tag_when_completed, question.left_to_tagger = ledger.vocabulary.newest_id, False
        question.confirmed = True
        record(ledger, choices, person, Decision.Via.REVIEW, part_of_id=whole.pk)
        _close_findings(ledger, key, seen, whole)
    return whole


def _close_findings(ledger: Ledger, key: str, tags: Iterable[int], by: Decision | None) -> None:
    """Keeping a person's tag changes no state, so the audit's doubt about it has to be closed outright."""
    Finding.objects.open(ledger.source).filter(question=ledger.questions[key].id, tag__in=tags).update(
        dismissed=True, closed_by=by and by.pk
    )


def _check(ledger: Ledger, key: str, tag: int, state: str, seen: str | None) -> None:
    source = ledger.source
    if tag not in ledger.vocabulary.by_id or not source.questions().filter(pk=key).exists():
        raise Refused(_("The question or the tag no longer exists."))
    assignment = ledger.questions[key].assignment(tag)
    if seen not in (None, assignment.state) and VERDICTS.get(assignment.state, state) != state:
        raise Conflict(assignment)
    if state == ACCEPTED and not has_room(ledger, key, tag):
        raise Refused(_("A question takes at most %(count)d tags.") % {"count": source.max_tags})


def undo(decision: Decision, user: Any = None) -> None:
    """Put the tag back as it was before the decision, unless someone else has agreed with it."""
    question = QuestionRecord.objects.using(decision._state.db).get(pk=decision.question_id)
    (source,) = sources_of(question.source)
    ensure_writable(source)
    with open_ledger(source, [question.key], "decision") as ledger:
        if not revert(ledger, [decision.pk], name_of(user)):
            raise Refused(_("That decision has been undone or replaced since."))


def ensure_writable(source: Source) -> None:
    if source.effective_mode == SHADOW:
        raise Refused(_("The tagger is in shadow mode, where it changes no tags."))


def has_room(ledger: Ledger, key: str, tag: int) -> bool:
    """The machine's tags give way to a person's."""
    question = ledger.questions[key]
    is_theirs = tag in question.linked() - question.applied()
    return is_theirs or rules.room(question, ledger.source.max_tags, question.applied()) > 0


def record(
    ledger: Ledger, choices: Iterable[tuple[str, int, str]], by: Person, via: str, **details: Any
) -> list[Decision]:
    """Enter (key, tag, state) choices in an open ledger and in the history, unless `by` made them before."""
    made = []
    for key, tag, state in choices:
        question = ledger.questions[key]
        assignment = question.assignment(tag)
        if assignment.state in HUMAN_STATES and VERDICTS[assignment.state] == state:
            # A bulk decision can be undone as a whole, so a person's own word on the tag is kept beside it.
            own = [each.via for each in undoable_decisions(ledger)[key, tag] if each.decided_by == by.name]
            if set(own) - {Decision.Via.BULK} or (not own and assignment.decided_by == by.name):
                continue
        decision = Decision(
            question_id=question.id,
            state=state,
            via=via,
            decided_by=by.name,
            by_moderator=by.is_moderator,
            **{"decided_at": ledger.now, **details},
        )
        replay(question, tag, assignment, [decision])
        question.confirmed &= by.is_moderator
        made.append(decision)
    Decision.objects.using(ledger.source.db).bulk_create(made)
    review_pauses(ledger.source, made)
    return made


def undoable_decisions(
    ledger: Ledger, *, even_merged: bool = False
) -> dict[tuple[str, int | None], list[Decision]]:
    """By key and tag, the decisions that can be undone: the last word, and those that agreed with it."""
    keys = {question.id: key for key, question in ledger.questions.items()}
    chains: dict[tuple[str, int | None], list[Decision]] = defaultdict(list)
    made = Decision.objects.using(ledger.source.db).filter(question__in=keys, undone_at=None)
    for decision in made.order_by("pk"):
        chain = chains[keys[decision.question_id], decision.tag_id]
        agrees = VERDICTS.get(decision.previous_state, decision.previous_state) == decision.state
        chain[:] = [*(earlier for earlier in chain if agrees and earlier.state == decision.state), decision]
    for (key, tag), chain in chains.items():
        if tag is not None:
            known, state = ledger.vocabulary.by_id.get(tag), ledger.questions[key].assignment(tag).state
            is_gone = known is None or (known.is_merged and not even_merged)
            if is_gone or VERDICTS.get(state) != chain[0].state:
                chain.clear()
    return chains


def replay(
    question: QuestionState, tag: int, assignment: AssignmentState, decisions: Iterable[Decision]
) -> None:
    """Make these decisions on the tag in turn, from `assignment` on. Each notes what its undo restores."""
    for decision in decisions:
        decision.tag_id = tag
        set_previous(decision, assignment)
        by = Person(decision.decided_by, decision.by_moderator)
        assignment = rules.decided(assignment, decision.state, by, decision.decided_at, via=decision.via)
    question.put(tag, assignment)


def set_previous(decision: Decision, assignment: AssignmentState) -> None:
    decision.previous, decision.previous_state = assignment.to_json(), assignment.state
    decision.confidence = assignment.confidence


def save_changes(ledger: Ledger, decisions: Collection[Decision]) -> None:
    fields = ["tag", "previous", "previous_state", "confidence"]
    Decision.objects.using(ledger.source.db).bulk_update(decisions, fields, batch_size=200)


def revert(ledger: Ledger, ids: Collection[int], by: str) -> list[Decision]:
    """Undo those of the decisions that still stand, each with its parts."""
    wanted, undone, rewritten = set(ids), list[Decision](), list[Decision]()
    for (key, tag), chain in undoable_decisions(ledger).items():
        if going := [decision for decision in chain if wanted & {decision.pk, decision.part_of_id}]:
            staying = [decision for decision in chain[chain.index(going[0]) :] if decision not in going]
            _take_back(ledger, ledger.questions[key], tag, going[0], staying)
            undone += going
            rewritten += staying
    save_changes(ledger, rewritten)
    rows = Decision.objects.using(ledger.source.db).filter(pk__in=[decision.pk for decision in undone])
    rows.update(undone_at=ledger.now, undone_by=by)
    closed = Finding.objects.of(ledger.source).filter(closed_by__in=[decision.pk for decision in undone])
    closed.update(dismissed=False, closed_by=None)
    review_pauses(ledger.source, undone)
    return undone


def _take_back(
    ledger: Ledger, question: QuestionState, tag: int | None, decision: Decision, later: Sequence[Decision]
) -> None:
    if tag is not None:
        host_linked = question.assignment(tag).state == CONFLICT
        replay(question, tag, AssignmentState.from_json(decision.previous), later)
        if host_linked:
            question.put(tag, rules.appeared(question.assignment(tag), ledger.now))
    elif later:
        later[0].previous, later[0].previous_state = decision.previous, decision.previous_state
    else:
        for name, value in {"confirmed": False, **decision.previous}.items():
            setattr(question, name, value)


def _locate(question: Model, tag: object, ref: SourceRef) -> tuple[Source, VocabularyTag]:
    """The source whose vocabulary holds the tag."""
    found = []
    for source in sources_of(ref or question):
        if isinstance(tag, Model) and not isinstance(tag, source.relation.tag_model):
            continue
        try:
            found.append((source, get_vocabulary(source).find(tag)))
        except LookupError:
            continue
    if len(found) != 1:
        raise LookupError(f"{len(found)} of the question's vocabularies hold {str(tag)!r}. One must.")
    return found[0]
