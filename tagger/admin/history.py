"""Who decided what, and when."""

from __future__ import annotations

from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Q, QuerySet, TextField
from django.db.models.functions import Cast
from django.http import HttpResponse
from django.utils.translation import gettext_lazy as _

from tagger.admin.forms import PageForm
from tagger.admin.pages import Page, route
from tagger.ledger import decisions
from tagger.ledger.ledger import Ledger
from tagger.models import Assignment, Decision, Run
from tagger.views.protocol import id_field

DECISIONS_PER_PAGE = 100
MOST_QUESTIONS_MATCHED = 1_000


class HistoryForm(PageForm):
    tag_fields = ("tag",)
    tag = forms.CharField(label=_("Tag"), required=False, strip=False)
    question = forms.CharField(
        label=_("Question"), required=False, widget=forms.TextInput({"placeholder": _("Id or title words")})
    )
    by = forms.CharField(label=_("Who"), required=False)
    run = id_field(required=False, widget=forms.HiddenInput)
    before = id_field(required=False, widget=forms.HiddenInput)

    def clean_tag(self) -> int | None:
        return self.find(self.cleaned_data["tag"]).id if self.cleaned_data["tag"].strip() else None

    @property
    def folds_runs(self) -> bool:
        """A run's decisions are one line, unless the filter asks for particular ones."""
        return not any(self.cleaned_data[name] for name in ("tag", "question", "run"))

    def decisions(self) -> QuerySet[Decision]:
        data, found = self.cleaned_data, self.page.viewer.decisions()
        lookups = {
            "tag": data["tag"],
            "decided_by__icontains": data["by"],
            "run": data["run"],
            "pk__lt": data["before"],
        }
        found = found.filter(**{lookup: value for lookup, value in lookups.items() if value})
        if data["question"]:
            found = found.filter(question__key__in=self._keys(data["question"]))
        return found.filter(run=None) if self.folds_runs else found

    def _keys(self, typed: str) -> list[str]:
        """By the id that the site shows, the primary key, or else words of the title in any order."""
        viewer, source = self.page.viewer, self.page.source
        shown = viewer.questions().alias(tagger_id=Cast(source.id_field, TextField())).filter(tagger_id=typed)
        if keys := [
            *map(str, shown.values_list("pk", flat=True)),
            *viewer.visible([typed.removeprefix("#")]),
        ]:
            return keys
        if source.text_fields:
            words = Q(*((f"{source.text_fields[0]}__icontains", word) for word in typed.split()))
            matches = viewer.questions().filter(words).order_by("-pk").values_list("pk", flat=True)
            return list(map(str, matches[:MOST_QUESTIONS_MATCHED]))
        recent = viewer.decisions().order_by("-pk").values_list("question__key", flat=True)
        titles = viewer.titles(recent[:MOST_QUESTIONS_MATCHED])
        return [
            key for key in titles if all(word in titles[key].casefold() for word in typed.casefold().split())
        ]


@route(Assignment, "history/", "view_assignment", tab=_("History"), order=25)
def history(page: Page) -> HttpResponse:
    form = HistoryForm(page, page.request.GET)
    if not form.is_valid():
        return page.render("history.html", _("History"), form=form)
    shown = list(
        form.decisions().select_related("question").defer("previous").order_by("-pk")[:DECISIONS_PER_PAGE]
    )
    older = shown[-1] if len(shown) == DECISIONS_PER_PAGE else None
    titles, tags = page.viewer.titles(decision.question.key for decision in shown), page.vocabulary.by_id
    chains = decisions.undoable_decisions(Ledger(page.source, titles, lock=False)).values()
    standing = {decision.pk for chain in chains for decision in chain}
    rows: list[dict[str, Any]] = [
        {
            "at": decision.decided_at,
            "decision": decision,
            "text": titles[decision.question.key],
            "tag": tags.get(decision.tag_id or 0),
            "stands": decision.pk in standing,
        }
        for decision in shown
        if decision.question.key in titles
    ]
    if form.folds_runs:
        rows += [{"at": run.created_at, "run": run} for run in _runs(page, form.cleaned_data, older)]
    rows.sort(key=lambda row: row["at"], reverse=True)
    return page.render("history.html", _("History"), form=form, rows=rows, older=older)


def _runs(page: Page, wanted: dict[str, Any], older: Decision | None) -> QuerySet[Run]:
    """Those that decided something, in the time that the page covers."""
    runs = page.viewer.runs().filter(kind__in=[Run.Kind.ACCEPT, Run.Kind.REJECT, Run.Kind.MERGE])
    newer = page.viewer.decisions().filter(pk=wanted["before"]).first()
    lookups = {
        "started_by__icontains": wanted["by"],
        "created_at__gte": older and older.decided_at,
        "created_at__lt": newer and newer.decided_at,
    }
    return runs.filter(**{lookup: value for lookup, value in lookups.items() if value})


@route(Assignment, "history/<int:decision_id>/undo/", "change_assignment", methods=("POST",))
def history_undo(page: Page, decision_id: int) -> HttpResponse:
    try:
        decisions.undo(page.viewer.decision(decision_id), page.request.user)
        messages.success(page.request, _("The decision is undone."))
    except decisions.Refused as refusal:
        messages.error(page.request, str(refusal))
    query = page.request.GET
    return page.redirect(
        "history", **{name: query[name] for name in HistoryForm.base_fields if name in query}
    )
