from datetime import date

from django import forms
from django.utils import timezone

from questions.models import Forecast, Question
from tagger.forms import TagDecisionsMixin
from tagger.widgets import SuggestionsField


class QuestionForm(TagDecisionsMixin, forms.ModelForm):  # type: ignore[type-arg]
    suggestions = SuggestionsField()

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

    def clean_closes(self) -> date | None:
        closes: date | None = self.cleaned_data["closes"]
        if closes and self.instance.pk is None and closes < timezone.localdate():
            raise forms.ValidationError("A new question can't close in the past.")
        return closes


class ForecastForm(forms.ModelForm):  # type: ignore[type-arg]
    percent = forms.IntegerField(label="Your probability", min_value=1, max_value=99)

    class Meta:
        model = Forecast
        fields = ["percent"]
