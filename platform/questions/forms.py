import hashlib
from collections.abc import Mapping
from copy import copy
from datetime import date
from typing import Any

from django import forms
from django.db import transaction
from django.utils import timezone

from questions.models import Forecast, Question
from tagger.forms import TagDecisionsMixin
from tagger.widgets import SuggestionsField

EDITED = ("title", "body", "closes")


def _digest(values: Mapping[str, Any]) -> str:
    return hashlib.sha256(repr([values.get(name) for name in EDITED]).encode()).hexdigest()


class QuestionForm(TagDecisionsMixin, forms.ModelForm):  # type: ignore[type-arg]
    suggestions = SuggestionsField()
    #: A digest of the text that the form showed.
    version = forms.CharField(widget=forms.HiddenInput, required=False)

    class Meta:
        model = Question
        fields = ["title", "body", "closes", "tags"]
        labels = {"title": "Question", "body": "Background and resolution criteria"}
        widgets = {
            "title": forms.TextInput({"placeholder": "Will … happen before …?", "autofocus": True}),
            "body": forms.Textarea({"rows": 7}),
            "closes": forms.DateInput({"type": "date"}, format="%Y-%m-%d"),
            "tags": forms.CheckboxSelectMultiple,
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["version"] = _digest(self.initial)

    def clean(self) -> None:
        """Refuse once to overwrite an edit that was saved while this form was open."""
        super().clean()
        shown, rows = self.cleaned_data.get("version"), Question.objects.filter(pk=self.instance.pk)
        with transaction.atomic():
            stored = rows.select_for_update(no_key=True).values(*EDITED).first() if shown else None
        if stored and _digest(stored) not in (shown, _digest(self.cleaned_data)):
            self.data = copy(self.data)
            self.data[self.add_prefix("version")] = _digest(stored)  # type: ignore[index]
            message = "It was edited meanwhile, and is now “%(title)s”. Save again to replace that edit."
            raise forms.ValidationError(message, params=stored)

    def clean_closes(self) -> date | None:
        closes: date | None = self.cleaned_data["closes"]
        if closes and self.instance.pk is None and closes < timezone.localdate():
            raise forms.ValidationError("A new question can't close in the past.")
        return closes


class ForecastForm(forms.ModelForm):  # type: ignore[type-arg]
    percent = forms.IntegerField(
        label="Your probability", min_value=1, max_value=99, widget=forms.NumberInput({"placeholder": "–"})
    )

    class Meta:
        model = Forecast
        fields = ["percent"]
