"""A form mixin that turns a person's edit of the tags into decisions."""

from __future__ import annotations

import json
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.db import router, transaction

from tagger.pipeline.edits import apply_edit
from tagger.sources import Source, sources_of


class TagDecisionsMixin(forms.ModelForm):  # type: ignore[type-arg]
    """Remembers the tags that the form showed, and on saving applies only what the person changed.

    A tag that a worker added while the form was open stays, and one that the person unticked is a rejection.
    """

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

    def _shown(self, name: str) -> list[str]:
        """A tag that the view prefilled is not on the question yet, so submitting it adds it."""
        ticked = {str(getattr(tag, "pk", tag)) for tag in self.initial.get(name) or ()}
        return sorted(ticked & self._linked(name)) if ticked else []

    def _linked(self, name: str) -> set[str]:
        source = self._tag_fields[name][0]
        links = [] if self._is_new else source.relation.read(source.db, [self.instance.pk])
        return {str(tag) for _, tag in links}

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

    def _save_tags(self, name: str, value: Any) -> None:
        sources = self._tag_fields[name]
        relation, db = sources[0].relation, sources[0].db
        if self.fields[name].disabled and not self._is_new:
            return
        chosen = {str(tag.pk): tag for tag in relation.tags_from_form(db, value)}
        remembered = None if self._is_new else self._remembered(name)
        shown = self._linked(name) if remembered is None else remembered
        # Links to rows that the field does not offer were never on the screen.
        offered = getattr(self.fields[name], "queryset", relation.tag_model._default_manager.all())
        removed = list(offered.using(db).filter(pk__in=shown - chosen.keys()))
        added = [tag for key, tag in chosen.items() if key not in shown]
        apply_edit(
            sources,
            self.instance,
            added,
            removed,
            self.tagger_user,
            is_new=self._is_new,
            seen=remembered is not None,
        )

    def _remembered(self, name: str) -> set[str] | None:
        """None if the page did not send the hidden field back."""
        try:
            keys = json.loads(self.cleaned_data["tagger_shown"])[name]
            return set(map(str, self._tag_fields[name][0].tag_pks(keys)))
        except (KeyError, TypeError, ValueError, RecursionError, ValidationError):
            return None
