"""Set a question's tags as a person chose them: for a form, a serializer, or the host's own code."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce
from operator import or_
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Model, QuerySet
from django.utils.translation import gettext as _

from tagger.files.cells import name_key
from tagger.ledger import edits, first_tags, rules
from tagger.ledger.decisions import Refused
from tagger.ledger.people import person_of
from tagger.ledger.rules import REJECTED
from tagger.ledger.vocabulary import VocabularyTag, get_vocabulary
from tagger.sources import Source, SourceRef, sources_of
from tagger.sources.links import TaggitRelation


def set_tags(
    question: Model,
    chosen: Iterable[Any],
    *,
    shown: Iterable[Any] | None = None,
    confirmed: Iterable[Any] = (),
    declined: Iterable[Any] = (),
    user: Any = None,
    source: SourceRef = None,
) -> None:
    """In place of `question.tags.set(chosen)`. Only what the person changed from `shown` is applied.

    Of the tagger's tags, they said yes to the `confirmed` ones, and no to the `declined`.
    """
    sources = sources_of(source or question)
    if len({each.tags_field for each in sources}) != 1:
        raise LookupError(f"Name the source whose tags to set on this {type(question).__name__}.")
    seen, yes, no = (set(edits.keys_of(_found(sources, tags or ()))) for tags in (shown, confirmed, declined))
    if not isinstance(sources[0].relation, TaggitRelation):  # there, a new name makes a new tag
        chosen = _found(sources, chosen)
    choice = Choice(sources, list(chosen), None if shown is None else seen, user, None, yes, no)
    if unknown := choice.unknown_tags():
        raise LookupError(unknown[0].messages[0])
    if refusals := choice.refusals(barred_tags(sources, question, user)):
        raise Refused(" ".join(refusals[0].messages))
    with transaction.atomic(using=sources[0].db):
        choice.save(question)


@dataclass
class Choice:
    """What a person submitted for one relation, which the `sources` share."""

    sources: Sequence[Source]
    #: Tags, their primary keys, or for django-taggit their names.
    chosen: Sequence[Any]
    #: The keys of the tags that the person saw on the question. Without them, no removal is a rejection.
    shown: set[str] | None
    user: Any
    #: The rows that the person could choose from. Links to others were never on the screen.
    offered: QuerySet[Any] | None = None
    #: The keys of the tagger's tags that the person said yes and no to.
    confirmed: set[str] = field(default_factory=set)
    declined: set[str] = field(default_factory=set)

    def refusals(self, barred: Iterable[VocabularyTag]) -> list[ValidationError]:
        # A stale page sends back what it showed, which adds nothing.
        shown = (self.shown or set()) - self.confirmed
        names = {value.casefold() for value in self._resolved if isinstance(value, str)}
        keys = edits.keys_of(value for value in self._resolved if not isinstance(value, str))
        message = _("A moderator has rejected “%(name)s” for this question, so it can't be added.")
        return [
            ValidationError(message, "rejected", {"name": tag.label})
            for tag in barred
            if tag.key not in shown and (tag.key in keys or tag.name.casefold() in names)
        ]

    def unknown_tags(self) -> list[ValidationError]:
        """For the primary keys that name nothing on offer, unless a stale page only sent them back."""
        source = self.sources[0]
        keys = set(edits.keys_of(tag for tag in self.chosen if not isinstance(tag, Model | str)))
        rows = source.relation.tag_model._default_manager.all() if self.offered is None else self.offered
        found = edits.keys_of(rows.using(source.db).filter(pk__in=keys).values_list("pk", flat=True))
        message = _("There is no tag with the primary key %(key)s.")
        return [
            ValidationError(message, "unknown", {"key": key})
            for key in keys.difference(found, self.shown or ())
        ]

    def save(self, question: Model, *, is_new: bool | None = None) -> None:
        """`is_new`: these are the question's first tags. By default, if this instance was just created."""
        source = self.sources[0]
        was_just_created = first_tags.stop_expecting(question, source.tags_field)
        if is_new is None:
            assignments = edits.read_assignments(self.sources, question) if was_just_created else ()
            # What a page showed of a new question's tags may be the person's own picks, not yet saved.
            has_tags = any(
                each.state in rules.HUMAN_STATES
                or (each.state in rules.LINKED and tag.key in (self.shown or ()))
                for tag, each in assignments
            )
            is_new = was_just_created and not has_tags
        seen = set() if is_new else self.shown
        shown = self._linked(question) if seen is None else seen
        chosen = self._rows()
        offered = source.relation.tag_model._default_manager.all() if self.offered is None else self.offered
        removed = list(offered.using(source.db).filter(pk__in=(shown | self.declined) - chosen.keys()))
        added = [tag for key, tag in chosen.items() if key not in shown - self.confirmed]
        person = person_of(source, question, self.user)
        edits.apply_edit(self.sources, question, added, removed, person, is_new=is_new, seen=seen is not None)

    def _linked(self, question: Model) -> set[str]:
        """Among the tags on offer: by default, every tag of the vocabulary."""
        keys = linked_keys(self.sources[0], question)
        if self.offered is not None:
            return keys
        return set(
            edits.keys_of(vocabulary_rows(self.sources).filter(pk__in=keys).values_list("pk", flat=True))
        )

    def _rows(self) -> dict[str, Model]:
        source = self.sources[0]
        tags = source.relation.tags_from(source.db, self._resolved)
        pks = source.tag_pks(edits.keys_of(tag for tag in tags if not isinstance(tag, Model)))
        found = source.relation.tag_model._default_manager.using(source.db).in_bulk(pks)
        return {str(tag.pk): tag for tag in (*tags, *found.values()) if isinstance(tag, Model)}

    @cached_property
    def _resolved(self) -> list[Any]:
        """With each alias replaced by its tag. In a box of names, it would otherwise make a new tag."""
        if not any(isinstance(each, str) for each in self.chosen):
            return list(self.chosen)
        aliases = edits.read_aliases(self.sources)
        rows = self.sources[0].relation.tag_model._default_manager.using(self.sources[0].db)
        return [
            rows.get(pk=aliases[name_key(each)])
            if isinstance(each, str) and name_key(each) in aliases
            else each
            for each in self.chosen
        ]


def vocabulary_rows(sources: Sequence[Source]) -> QuerySet[Any]:
    return reduce(or_, (source.tags() for source in sources))


def linked_keys(source: Source, question: Model) -> set[str]:
    return {str(tag) for _question, tag in source.relation.read(source.db, [question.pk])}


def barred_tags(sources: Sequence[Source], question: Model, user: Any) -> list[VocabularyTag]:
    return barred_among(edits.read_assignments(sources, question), sources[0], question, user)


def barred_among(
    assignments: Collection[tuple[VocabularyTag, rules.AssignmentState]],
    source: Source,
    question: Model,
    user: Any,
) -> list[VocabularyTag]:
    """The tags that a moderator has rejected, unless `user` may overrule that."""
    rejected = [(tag, assignment) for tag, assignment in assignments if assignment.state == REJECTED]
    return [
        tag for tag, assignment in rejected if rules.is_barred(assignment, person_of(source, question, user))
    ]


def _found(sources: Sequence[Source], tags: Iterable[Any]) -> list[Any]:
    """With each name replaced by its tag."""

    def named(name: str) -> Model:
        for source in sources:
            if tag := get_vocabulary(source).named(name):
                row: Model = source.tags().get(pk=tag.pk)
                return row
        raise LookupError(f"The vocabulary has no tag {name!r}. Text is always a name, never a primary key.")

    return [named(tag) if isinstance(tag, str) else tag for tag in tags]
