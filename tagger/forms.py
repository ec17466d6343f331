"""A form mixin that turns a person's edit of the tags into decisions."""

from __future__ import annotations

import json
from functools import cached_property
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.db import router, transaction
from django.forms.models import ModelChoiceIterator

from tagger.ledger import edits
from tagger.ledger.host_edits import Choice, barred_among, linked_keys
from tagger.ledger.rules import APPLIED, AssignmentState
from tagger.ledger.vocabulary import VocabularyTag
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

    def full_clean(self) -> None:
        super().full_clean()
        for name in self._tag_fields if self.is_bound else ():
            for refusal in self._choice(name).refusals(self._barred(name)):
                self.add_error(name, refusal)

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
            for name in chosen:
                if self._is_new or not self.fields[name].disabled:
                    self._choice(name).save(self.instance, is_new=self._is_new)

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
        return (
            barred_among(
                self._assignments.get(name, ()), self._tag_fields[name][0], self.instance, self.tagger_user
            )
            if name in self._tag_fields
            else []
        )

    def _shown(self, name: str) -> list[str]:
        """A tag that the view prefilled is not on the question yet, so submitting it adds it."""
        ticked = set(edits.keys_of(self.initial.get(name) or ()))
        if self._is_new or not ticked:
            return []
        return sorted(ticked & linked_keys(self._tag_fields[name][0], self.instance))

    def _choice(self, name: str) -> Choice:
        sources = self._tag_fields[name]
        return Choice(
            sources,
            list(self.cleaned_data.get(name) or ()),
            self._remembered(name),
            self.tagger_user,
            getattr(self.fields[name], "queryset", sources[0].relation.tag_model._default_manager.all()),
            *(self._remembered(name, kind) or set() for kind in (":confirmed", ":declined")),
        )

    def _remembered(self, name: str, kind: str = "") -> set[str] | None:
        """None if the page did not send the hidden field back."""
        try:
            keys = json.loads(self.cleaned_data["tagger_shown"])[name + kind]
            return set(map(str, self._tag_fields[name][0].tag_pks(keys)))
        except (KeyError, TypeError, ValueError, RecursionError, ValidationError):
            return None
