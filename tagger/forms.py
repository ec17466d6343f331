"""A form mixin that turns a person's edit of the tags into decisions."""

from __future__ import annotations

import json
from collections.abc import Callable
from functools import cached_property
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.db import router, transaction
from django.forms.models import ModelChoiceIterator
from django.utils.translation import gettext as _

from tagger.ledger import edits, first_tags, rules
from tagger.ledger.rules import APPLIED, REJECTED, AssignmentState
from tagger.ledger.vocabulary import VocabularyTag
from tagger.models import TagProfile
from tagger.models.tags import DELETED_KEY
from tagger.sources import Source, sources_of


class TagDecisionsMixin(forms.ModelForm):  # type: ignore[type-arg]
    """Remembers the tags that the form showed, and on saving applies only what the person changed.

    A tag that a worker added while the form was open stays, and one that the person unticked is a rejection.
    """

    #: For each tag field, the keys of the tags that it showed. The suggestions' script adds those that the
    #: person confirmed or declined, under "<field>:confirmed" and "<field>:declined".
    tagger_shown = forms.CharField(widget=forms.HiddenInput, required=False, label="")
    #: Set it to the request's user, for the record of who decided.
    tagger_user: Any = None

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._is_new = self.instance._state.adding
        self._tag_fields: dict[str, list[Source]] = {}
        for source in sources_of(self.instance):
            if source.tags_field in self.fields:
                self._tag_fields.setdefault(source.tags_field, []).append(source)
        if not self.is_bound:
            self.initial["tagger_shown"] = json.dumps({name: self._shown(name) for name in self._tag_fields})

    def __getitem__(self, name: str) -> forms.BoundField:
        """Offer no tag that would be refused. That depends on `tagger_user`, which is set late."""
        field = self.fields.get(name)
        is_listed = isinstance(getattr(field and field.widget, "choices", None), ModelChoiceIterator)
        if isinstance(field, forms.ModelChoiceField) and is_listed and (barred := self._barred(name)):
            choices = field.iterator(field)
            choices.queryset = choices.queryset.exclude(pk__in=[tag.pk for tag in barred])
            field.widget.choices = choices
        return super().__getitem__(name)

    @cached_property
    def tagger_machine_tags(self) -> set[Any]:
        """The primary keys of the question's tags that the tagger applied and nobody has reviewed."""
        return {
            tag.pk
            for pairs in self._assignments.values()
            for tag, assignment in pairs
            if assignment.state == APPLIED
        }

    def tags_where(self, name: str, test: Callable[[AssignmentState], bool]) -> list[VocabularyTag]:
        return [tag for tag, assignment in self._assignments.get(name, ()) if test(assignment)]

    def full_clean(self) -> None:
        super().full_clean()
        for name in self._tag_fields if self.is_bound else ():
            chosen = self.cleaned_data.get(name) or ()
            # A stale page sends back what it showed, which adds nothing.
            shown = (self._remembered(name) or set()) - (self._remembered(name, ":confirmed") or set())
            names = {value.casefold() for value in chosen if isinstance(value, str)}
            keys = {str(value.pk) for value in chosen if not isinstance(value, str)}
            for tag in self._barred(name):
                if tag.key not in shown and (tag.key in keys or tag.name.casefold() in names):
                    message = _(
                        "A moderator has rejected “%(name)s” for this question, so it can't be added."
                    )
                    self.add_error(name, ValidationError(message, "rejected", {"name": tag.label}))

    def save(self, commit: bool = True) -> Any:
        instance = super().save(commit=False)
        save_relations = self.save_m2m

        def save_m2m() -> None:
            names = [name for name in self._tag_fields if name in self.cleaned_data]
            chosen = {name: self.cleaned_data.pop(name) for name in names}
            try:
                save_relations()  # would call set() on the tags
            finally:
                self.cleaned_data.update(chosen)
            for name, value in chosen.items():
                self._save_tags(name, value)

        self.save_m2m = save_m2m  # type: ignore[method-assign]
        if commit:
            with transaction.atomic(using=router.db_for_write(type(instance), instance=instance)):
                instance.save()
                save_m2m()
        return instance

    @cached_property
    def _assignments(self) -> dict[str, list[tuple[VocabularyTag, AssignmentState]]]:
        return {
            name: edits.read_assignments(sources, self.instance)
            for name, sources in self._tag_fields.items()
            if not self._is_new
        }

    def _barred(self, name: str) -> list[VocabularyTag]:
        def is_barred(assignment: AssignmentState) -> bool:
            return assignment.state == REJECTED and rules.is_barred(
                assignment, edits.person_of(self.tagger_user)
            )

        return self.tags_where(name, is_barred) if name in self._tag_fields else []

    def _shown(self, name: str) -> list[str]:
        """A tag that the view prefilled is not on the question yet, so submitting it adds it."""
        ticked = set(edits.keys_of(self.initial.get(name) or ()))
        return sorted(ticked & self._linked(name)) if ticked else []

    def _linked(self, name: str) -> set[str]:
        source = self._tag_fields[name][0]
        links = [] if self._is_new else source.relation.read(source.db, [self.instance.pk])
        return {str(tag) for _question, tag in links}

    def _save_tags(self, name: str, value: Any) -> None:
        sources = self._tag_fields[name]
        relation, db = sources[0].relation, sources[0].db
        if self.fields[name].disabled and not self._is_new:
            return
        chosen = {str(tag.pk): tag for tag in relation.tags_from(db, self._without_merged(name, value))}
        remembered = set() if self._is_new else self._remembered(name)
        shown = self._linked(name) if remembered is None else remembered
        confirmed, declined = (self._remembered(name, kind) or set() for kind in (":confirmed", ":declined"))
        # Links to rows that the field does not offer were never on the screen.
        offered = getattr(self.fields[name], "queryset", relation.tag_model._default_manager.all())
        removed = list(offered.using(db).filter(pk__in=(shown | declined) - chosen.keys()))
        added = [tag for key, tag in chosen.items() if key not in shown - confirmed]
        first_tags.stop_expecting(self.instance, name)
        edits.apply_edit(
            sources,
            self.instance,
            added,
            removed,
            edits.person_of(self.tagger_user),
            is_new=self._is_new,
            seen=remembered is not None,
        )

    def _without_merged(self, name: str, value: Any) -> list[Any]:
        """A box of names may still show a tag that was merged away since, which saving would create again."""
        source, shown = self._tag_fields[name][0], self._remembered(name)
        if not shown or not any(isinstance(each, str) for each in value) or shown <= self._linked(name):
            return list(value)
        merged = TagProfile.objects.of(source).filter(key__startswith=DELETED_KEY, name__in=value)
        gone = set(
            merged.exclude(name__in=source.tags().values(source.tag_name_field)).values_list(
                "name", flat=True
            )
        )
        return [each for each in value if each not in gone]

    def _remembered(self, name: str, kind: str = "") -> set[str] | None:
        """None if the page did not send the hidden field back."""
        try:
            keys = json.loads(self.cleaned_data["tagger_shown"])[name + kind]
            return set(map(str, self._tag_fields[name][0].tag_pks(keys)))
        except (KeyError, TypeError, ValueError, RecursionError, ValidationError):
            return None
