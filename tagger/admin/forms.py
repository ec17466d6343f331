"""The admin's forms."""

from __future__ import annotations

import re
from datetime import time
from typing import Any

from django import forms
from django.db.models import QuerySet
from django.utils.translation import gettext_lazy as _

from tagger.admin.pages import Page
from tagger.conf import get_settings
from tagger.ledger import tag_options
from tagger.ledger.rules import SUGGESTED
from tagger.ledger.tag_options import OPTIONS
from tagger.ledger.vocabulary import Vocabulary, VocabularyTag
from tagger.models import TagProfile
from tagger.review.filters import DOUBTED, STATES, Filter, moment


def _date(label: Any) -> forms.DateField:
    return forms.DateField(label=label, required=False, widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"))


def _find(vocabulary: Vocabulary, name: str) -> VocabularyTag:
    try:
        return vocabulary.find(name)
    except LookupError:
        raise forms.ValidationError(_("There is no tag “%(name)s”."), params={"name": name}) from None


class PercentField(forms.FloatField):
    """Shown from 0 to 100, and cleaned to a share."""

    def __init__(self, *, least: float = 0, **kwargs: Any) -> None:
        super().__init__(min_value=least, max_value=100, required=False, **kwargs)

    def clean(self, value: Any) -> float | None:
        percent = super().clean(value)
        return None if percent is None else percent / 100


class PhrasesField(forms.CharField):
    """A list, typed one a line or with commas. Quotes let a phrase hold a comma."""

    widget = forms.Textarea({"rows": 2})
    _PLAIN = r"[^,，、\r\n]+"

    def prepare_value(self, value: Any) -> Any:
        if not isinstance(value, list):
            return value
        return ", ".join(word if re.fullmatch(self._PLAIN, word) else f'"{word}"' for word in value)

    def clean(self, value: Any) -> list[str]:
        parts = re.findall(rf' ?"([^"]*)"|({self._PLAIN})', super().clean(value))
        return list(dict.fromkeys(filter(None, ((quoted or plain).strip() for quoted, plain in parts))))


class PageForm(forms.Form):
    """Its `tag_fields` take a tag's name, with completion, since a vocabulary can be too long to list."""

    tag_fields: tuple[str, ...] = ()
    #: Pairs of fields, of which the second must not be less than the first.
    ranges = (("since", "until"), ("least", "most"))

    def __init__(self, page: Page, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.label_suffix = ""
        self.page = page
        for name in self.tag_fields:
            self.fields[name].widget.attrs |= {
                "data-tagger-names": page.url("tag_names"),
                "autocomplete": "off",
            }

    def clean(self) -> None:
        for first, last in self.ranges:
            start, end = self.cleaned_data.get(first), self.cleaned_data.get(last)
            if start is not None and end is not None and start > end:
                message = _("This must not come before “%(first)s”.")
                self.add_error(last, message % {"first": self.fields[first].label})

    def find(self, name: str) -> VocabularyTag:
        return _find(self.page.vocabulary, name)


class FilterForm(PageForm):
    tag_fields = ("tag",)
    state = forms.ChoiceField(label=_("State"), choices=STATES.items(), required=False)
    tag = forms.CharField(label=_("Tag"), required=False, strip=False)
    least = PercentField(label=_("From %"))
    most = PercentField(label=_("To %"))
    since = _date(_("Since"))
    until = _date(_("Until"))

    def clean_tag(self) -> int | None:
        return self.find(self.cleaned_data["tag"]).id if self.cleaned_data["tag"].strip() else None

    def wanted(self) -> Filter | None:
        if not self.is_valid():
            return None
        return Filter(**{**self.cleaned_data, "state": self.cleaned_data["state"] or SUGGESTED})

    def query(self) -> dict[str, str]:
        return {name: self.data[name] for name in self.fields if self.data.get(name, "").strip()}

    def in_words(self) -> str:
        given = {**self.query(), "state": STATES[self.cleaned_data["state"] or SUGGESTED]}
        return ", ".join(f"{self.fields[name].label}: {value}" for name, value in given.items())


class QueueFilterForm(FilterForm):
    state = forms.ChoiceField(
        label=_("State"), choices=[*STATES.items(), (DOUBTED, _("Doubted by the audit"))], required=False
    )


class TagForm(forms.Form):
    """No ModelForm, whose checks would ask the host's router for a database."""

    #: The options as the page showed them. Only the person's changes to these are saved.
    shown = forms.JSONField(required=False, widget=forms.HiddenInput)
    description = forms.CharField(
        label=_("Description"),
        required=False,
        widget=forms.Textarea({"rows": 2}),
        help_text=TagProfile._meta.get_field("description").help_text,
    )
    parent = forms.CharField(
        label=_("Parent"), required=False, help_text=_("A question with this tag gets the parent too.")
    )
    aliases = PhrasesField(
        label=_("Aliases"), required=False, help_text=_("Its other names: with commas, or one a line.")
    )
    phrases = PhrasesField(
        label=_("Always apply for"),
        required=False,
        help_text=_("A title that holds one of these phrases always gets the tag."),
    )
    keywords = PhrasesField(label=_("Keywords"), required=False, help_text=_("Words that speak for it."))
    negative_keywords = PhrasesField(
        label=_("Negative keywords"),
        required=False,
        help_text=_("Words that show that another sense is meant."),
    )
    suggest_threshold = PercentField(label=_("Suggest from (%)"), least=1)
    apply_threshold = PercentField(label=_("Apply from (%)"), least=1)
    mode = forms.ChoiceField(label=_("Mode"), choices=TagProfile.Mode.choices)

    def __init__(
        self, data: Any, instance: TagProfile, vocabulary: Vocabulary, site_applies_at: float
    ) -> None:
        self.stored = {name: getattr(instance, name) for name in OPTIONS if name != "parent"}
        parent = vocabulary.by_key.get(vocabulary.by_id[instance.pk].parent) if instance.parent_id else None
        self.stored["parent"] = parent and parent.id
        initial = self.stored | {"shown": self.stored, "parent": parent and parent.name}
        super().__init__(data, initial=initial, label_suffix="")
        self.instance, self.vocabulary, self.site_applies_at = instance, vocabulary, site_applies_at
        #: The options that differ from the stored ones.
        self.changes: dict[str, Any] = {}
        for name in ("suggest_threshold", "apply_threshold"):
            self.initial[name] = self.initial[name] and f"{100 * self.initial[name]:g}"

    def clean_parent(self) -> int | None:
        return _find(self.vocabulary, name).id if (name := self.cleaned_data["parent"]) else None

    def clean_keywords(self) -> list[str]:
        """With those that a section of the page proposed, and the person ticked."""
        ticked = [forms.CharField(required=False).clean(word) for word in self.data.getlist("add_keywords")]  # type: ignore[attr-defined]
        return list(dict.fromkeys(filter(None, [*self.cleaned_data["keywords"], *ticked])))

    def clean(self) -> None:
        if not self.errors:
            changes = {name: value for name in OPTIONS if (value := self._merged(name)) != self.stored[name]}
            self.changes, tag = changes, self.instance.pk
            new_aliases = tag_options.assign(self.instance, changes)
            edited = tag_options.edited(self.vocabulary, {tag: changes})
            tag_options.check(edited, [tag] * bool(changes.get("parent")), {tag: new_aliases})
            self._check_against_the_site()

    def _merged(self, name: str) -> Any:
        """The stored value, which may be newer than the page, with this person's change."""
        stored, typed, page = (
            self.stored[name],
            self.cleaned_data[name],
            self.cleaned_data["shown"],
        )
        shown = page.get(name, stored) if isinstance(page, dict) else stored
        if isinstance(shown, list) and isinstance(typed, list):
            kept = [word for word in typed if word in stored or word not in shown]
            return list(dict.fromkeys([*kept, *(word for word in stored if word not in shown)]))
        if isinstance(typed, str):  # a browser sends a line break as CRLF
            typed, shown = typed.replace("\r\n", "\n"), str(shown).replace("\r\n", "\n").strip()
        elif isinstance(typed, float) and isinstance(shown, float):
            typed, shown = round(typed, 6), round(shown, 6)
        return stored if typed == shown else typed

    def _check_against_the_site(self) -> None:
        """An empty "apply from" is the site's, which a higher "suggest from" would silently raise."""
        tag = self.instance
        is_the_sites = tag.mode == TagProfile.Mode.AUTOMATIC and tag.apply_threshold is None
        if is_the_sites and (tag.suggest_threshold or 0) > self.site_applies_at:
            message = _("This must not exceed the apply threshold, which is the site's %(percent)g%%.")
            self.add_error("suggest_threshold", message % {"percent": 100 * self.site_applies_at})


class MergeForm(PageForm):
    tag_fields = ("into",)
    into = forms.CharField(label=_("Merge into"), strip=False)

    def __init__(self, page: Page, data: Any, old: VocabularyTag) -> None:
        super().__init__(page, data)
        self.old = old

    def clean_into(self) -> VocabularyTag:
        into = self.find(self.cleaned_data["into"])
        if into.id == self.old.id:
            raise forms.ValidationError(_("A tag can't be merged into itself."))
        return into


class RunForm(PageForm):
    tag_fields = ("having",)
    untagged = forms.BooleanField(label=_("Only questions without tags"), required=False)
    having = forms.CharField(label=_("Only questions with the tag"), required=False, strip=False)
    since = _date(_("Asked since"))
    until = _date(_("Asked until"))
    tags = PhrasesField(
        label=_("Only these tags"),
        required=False,
        help_text=_("With commas, or one a line. The run then touches no other tag."),
    )
    ask = forms.IntegerField(
        label=_("Questions for the advisor"),
        required=False,
        min_value=0,
        max_value=1_000_000,
        help_text=_("It is asked about this many of the most doubtful. A dry run states the cost."),
    )

    def __init__(self, page: Page, *args: Any, **kwargs: Any) -> None:
        super().__init__(page, *args, **kwargs)
        if not page.source.time_field:
            del self.fields["since"], self.fields["until"]
        if not get_settings().ADVISOR:
            del self.fields["ask"]

    def clean_having(self) -> VocabularyTag | None:
        return self.find(self.cleaned_data["having"]) if self.cleaned_data["having"].strip() else None

    def clean_tags(self) -> list[VocabularyTag]:
        return [self.find(name) for name in self.cleaned_data["tags"]]

    def questions(self) -> QuerySet[Any]:
        source, data, questions = self.page.source, self.cleaned_data, self.page.viewer.questions()
        if data["having"]:
            questions = questions.filter(pk__in=source.relation.linked_to(source.db, data["having"].pk))
        for name, lookup, at in (("since", "gte", time.min), ("until", "lte", time.max)):
            if data.get(name):
                questions = questions.filter(**{f"{source.time_field}__{lookup}": moment(data[name], at)})
        return questions

    def in_words(self) -> str:
        given = [name for name in ("having", "since", "until") if self.cleaned_data.get(name)]
        return ", ".join(f"{self.fields[name].label} {self.data[name]}" for name in given)
