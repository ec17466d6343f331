"""Suggested tags and similar questions, shown in any form while its author types."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from django import forms

from tagger.forms import TagDecisionsMixin
from tagger.sources import SourceRef, get_source


class Suggestions(forms.Widget):
    template_name = "tagger/suggestions.html"

    class Media:
        css = {"all": ["tagger/suggestions.css"]}
        js = ["tagger/tag-field.js", "tagger/suggestions.js"]


class SuggestionsField(forms.Field):
    """Holds no value. A click on a suggestion picks the tag in the form's own tag field, whatever its widget.

    `text_fields` (the title first) and `tags_field` name the form's fields, where the source's names don't.
    """

    widget = Suggestions

    def __init__(
        self,
        source: SourceRef = None,
        *,
        text_fields: Sequence[str] = (),
        tags_field: str = "",
        **kwargs: Any,
    ) -> None:
        super().__init__(**{"label": "", **kwargs, "required": False})
        self._source, self._text_fields, self._tags_field = source, text_fields, tags_field

    def get_bound_field(self, form: forms.BaseForm, field_name: str) -> forms.BoundField:
        instance = getattr(form, "instance", None)
        source = get_source(self._source or instance)
        names = [name for name in self._text_fields or source.text_fields if name in form.fields]
        if not names:
            raise ValueError(f"Give {field_name} the `text_fields` of {type(form).__name__} to read.")
        self.widget.attrs |= {
            "data-source": source.name,
            "data-text-fields": " ".join(map(form.add_prefix, names)),
            "data-tags-field": form.add_prefix(self._tags_field or source.tags_field),
            "data-question": "" if instance is None or instance._state.adding else str(instance.pk),
        }
        name = self._tags_field or source.tags_field
        if isinstance(form, TagDecisionsMixin):
            self.widget.attrs |= {
                "data-memory-field": form.add_prefix("tagger_shown"),
                "data-memory-key": name,
            }
        return super().get_bound_field(form, field_name)

    def has_changed(self, initial: Any, data: Any) -> bool:
        return False
