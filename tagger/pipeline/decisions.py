"""People's decisions: accept, reject, undo."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

from django.db.models import Max, Model, QuerySet
from django.utils.translation import gettext as _

from tagger.conf import SHADOW
from tagger.models import Decision, Item
from tagger.pipeline import rules
from tagger.pipeline.catalog import Tag, get_catalog
from tagger.pipeline.learning.trust import review_pauses
from tagger.pipeline.ledger import Ledger, open_ledger
from tagger.pipeline.rules import ACCEPTED, LINKED, PEOPLES, REJECTED, Entry
from tagger.sources import Source, SourceRef, sources_of


class Refused(Exception):
    """The decision was not made. The message says why, in words for a moderator."""


class Conflict(Refused):
    """Someone else decided first."""

    def __init__(self, entry: Entry) -> None:
        self.entry = entry
        who = entry.decided_by or _("Someone")
        if entry.state == REJECTED:
            super().__init__(_("%(who)s has already rejected this tag.") % {"who": who})
        else:
            super().__init__(_("%(who)s has already accepted this tag.") % {"who": who})


def name_of(user: Any) -> str:
    """Users may live in another database, or be deleted, so the ledger keeps their names."""
    return user if isinstance(user, str) else user.get_username() if user else ""


def decisions_of(source: Source) -> QuerySet[Decision]:
    return Decision.objects.using(source.db).filter(item__source=source.name)


def accept(question: Model, tag: object, user: Any = None, *, source: SourceRef = None) -> Decision | None:
    """Put a tag on a question as a person's decision."""
    owner, found = _locate(question, tag, source)
    return decide(owner, owner.key(question.pk), found.id, ACCEPTED, user)


def reject(question: Model, tag: object, user: Any = None, *, source: SourceRef = None) -> Decision | None:
    """Keep a tag off a question as a person's decision."""
    owner, found = _locate(question, tag, source)
    return decide(owner, owner.key(question.pk), found.id, REJECTED, user)


def decide(
    source: Source, key: str, tag: int, state: str, user: Any, *, seen: str | None = None
) -> Decision | None:
    """Return None if it was already so. `seen` is the state that the person was looking at."""
    ensure_writable(source)
    key = source.key(key)
    with open_ledger(source, [key], "decision") as ledger:
        if tag not in ledger.catalog.by_id or not source.questions().filter(pk=key).exists():
            raise Refused(_("The question or the tag no longer exists."))
        entry = ledger.sheets[key].entry(tag)
        disagrees = (entry.state in LINKED) != (state in LINKED)
        if seen not in (None, entry.state) and entry.state in PEOPLES and disagrees:
            raise Conflict(entry)
        if state == ACCEPTED and not has_room(ledger, key, tag):
            raise Refused(_("A question takes at most %(count)d tags.") % {"count": source.max_tags})
        made = record(ledger, [(key, tag, state)], name_of(user), Decision.Via.REVIEW)
    return made[0] if made else None


def confirm(source: Source, key: str) -> None:
    """A person says that the question needs no other tag, so those it lacks count as weak negatives."""
    with open_ledger(source, [key], "decision") as ledger:
        ledger.sheets[key].complete_through = ledger.catalog.newest_id


def undo(decision: Decision, user: Any = None) -> None:
    """Put the tag back as it was before the decision."""
    item = Item.objects.using(decision._state.db).get(pk=decision.item_id)
    (source,) = sources_of(item.source)
    ensure_writable(source)
    with open_ledger(source, [item.key], "decision") as ledger:
        if not revert(ledger, [decision.pk], name_of(user)):
            raise Refused(_("That decision has been undone or replaced since."))


def ensure_writable(source: Source) -> None:
    if source.effective_mode == SHADOW:
        raise Refused(_("The tagger is in shadow mode, where it changes no tags."))


def has_room(ledger: Ledger, key: str, tag: int) -> bool:
    """The machine's tags give way to a person's, so only people's count."""
    limit, sheet = ledger.source.max_tags, ledger.sheets[key]
    theirs = {other for other in sheet.linked() if sheet.entry(other).state in PEOPLES}
    return limit is None or tag in theirs or len(theirs) < limit


def record(ledger: Ledger, choices: Iterable[tuple[str, int, str]], by: str, via: str) -> list[Decision]:
    """Enter (key, tag, state) choices in an open ledger and in the history."""
    made = []
    for key, tag, state in choices:
        sheet = ledger.sheets[key]
        old = sheet.entry(tag)
        if old.state in PEOPLES and (old.state in LINKED) == (state in LINKED):
            continue
        sheet.put(tag, rules.decided(old, state, by, ledger.now, in_review=via == Decision.Via.REVIEW))
        previous = {**old._asdict(), "decided_at": old.decided_at and old.decided_at.isoformat()}
        made.append(
            Decision(
                item_id=sheet.id,
                tag_id=tag,
                state=state,
                via=via,
                previous_state=old.state,
                confidence=old.confidence,
                previous=previous,
                decided_by=by,
                decided_at=ledger.now,
            )
        )
    Decision.objects.using(ledger.source.db).bulk_create(made)
    review_pauses(ledger.source, {decision.tag_id for decision in made})
    return made


def revert(ledger: Ledger, ids: Sequence[int], by: str) -> list[Decision]:
    """Undo those of the decisions that are still the last word on their tag."""
    sheets = {sheet.id: sheet for sheet in ledger.sheets.values()}
    standing = Decision.objects.using(ledger.source.db).filter(item__in=sheets, undone_at=None)
    last = set(standing.values("item", "tag").annotate(last=Max("pk")).values_list("last", flat=True))
    undone = []
    for decision in standing.filter(pk__in=last.intersection(ids)):
        sheet, previous = sheets[decision.item_id], Entry(**decision.previous)
        if sheet.entry(decision.tag_id).state != decision.state:
            continue
        when = decision.previous["decided_at"]
        sheet.put(decision.tag_id, previous._replace(decided_at=when and datetime.fromisoformat(when)))
        undone.append(decision)
    standing.filter(pk__in=[decision.pk for decision in undone]).update(undone_at=ledger.now, undone_by=by)
    review_pauses(ledger.source, {decision.tag_id for decision in undone})
    return undone


def _locate(question: Model, tag: object, ref: SourceRef) -> tuple[Source, Tag]:
    """The source whose vocabulary holds the tag."""
    found = []
    for source in sources_of(ref or question):
        if isinstance(tag, Model) and not isinstance(tag, source.relation.tag_model):
            continue
        try:
            found.append((source, get_catalog(source).find(tag)))
        except LookupError:
            continue
    if len(found) != 1:
        raise LookupError(f"{len(found)} of the question's vocabularies hold {str(tag)!r}. One must.")
    return found[0]
