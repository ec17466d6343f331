"""What the review pages' script asks for, so that no page loads between decisions."""

from __future__ import annotations

import heapq
from typing import Any

from django import forms
from django.http import JsonResponse

from tagger.admin.forms import QueueFilterForm
from tagger.admin.pages import Page, route
from tagger.models import Assignment, State
from tagger.pipeline.catalog import Tag
from tagger.pipeline.decisions import Conflict
from tagger.pipeline.moderation import deciding, doubts, queue
from tagger.pipeline.moderation.cards import row_of
from tagger.views.protocol import Invalid, answers_json, id_field, parse_json, valid

NAMES_SHOWN = 12


class PairForm(forms.Form):
    key = forms.CharField(strip=False)
    tag = id_field()


class DecisionForm(PairForm):
    state = forms.ChoiceField(choices=[(state, state) for state in (State.ACCEPTED, State.REJECTED)])
    seen = forms.ChoiceField(choices=State.choices)


class UndoForm(PairForm):
    decision = id_field(required=False)
    finding = id_field(required=False)


class ConfirmForm(forms.Form):
    key = forms.CharField(strip=False)
    retract = forms.BooleanField(required=False)


@route(Assignment, "cards/", "view_assignment", methods=("POST",))
@answers_json
def cards(page: Page) -> dict[str, Any]:
    form = QueueFilterForm(page, page.request.GET)
    skip = parse_json(page.request).get("skip", [])
    if not isinstance(skip, list) or not all(isinstance(key, str) and key.isprintable() for key in skip):
        raise Invalid("skip: Expected a list of keys.")
    if (wanted := form.wanted()) is None:
        raise Invalid.of(form)
    return {"html": page.fragment("review/cards.html", cards=queue.next_cards(page.viewer, wanted, skip))}


@route(Assignment, "decide/", "change_assignment", methods=("POST",))
@answers_json
def decide(page: Page) -> dict[str, Any] | JsonResponse:
    data = valid(DecisionForm(parse_json(page.request)))
    key, tag = data["key"], page.tag(data["tag"])
    try:
        decision, finding = deciding.decide(page.viewer, key, tag, data["state"], data["seen"])
    except Conflict as conflict:
        return JsonResponse({"error": str(conflict), **_row(page, key, tag)}, status=409)
    return {"decision": decision and decision.pk, "finding": finding, **_row(page, key, tag)}


@route(Assignment, "undo/", "change_assignment", methods=("POST",))
@answers_json
def undo(page: Page) -> dict[str, Any]:
    data = valid(UndoForm(parse_json(page.request)))
    page.viewer.require(data["key"])
    if data["decision"]:
        deciding.undo(page.viewer, data["decision"])
    if data["finding"]:
        doubts.reopen(page.viewer, data["finding"])
    return _row(page, data["key"], page.tag(data["tag"]))


@route(Assignment, "confirm/", "change_assignment", methods=("POST",))
@answers_json
def confirm(page: Page) -> dict[str, Any]:
    data = valid(ConfirmForm(parse_json(page.request)))
    if data["retract"]:
        deciding.retract_confirmation(page.viewer, data["key"])
        return {}
    return {"changed": deciding.confirm(page.viewer, data["key"])}


@route(Assignment, "row/", "view_assignment")
@answers_json
def row(page: Page) -> dict[str, Any]:
    data = valid(PairForm(page.request.GET))
    page.viewer.require(data["key"])
    return _row(page, data["key"], page.tag(data["tag"]))


@route(Assignment, "why/", "view_assignment")
@answers_json
def why(page: Page) -> dict[str, Any]:
    from tagger.pipeline.moderation.reasons import explain_pair

    data = valid(PairForm(page.request.GET))
    tag = page.tag(data["tag"])
    reason = explain_pair(page.viewer, data["key"], tag)
    return {"html": page.fragment("review/why.html", why=reason, tag=tag)}


@route(Assignment, "tag-names/", "")
@answers_json
def tag_names(page: Page) -> dict[str, Any]:
    """Names that begin with the text come first, then the shortest."""
    if not any(page.may(f"view_{model}") for model in ("assignment", "tagprofile", "run")):
        page.require("view_tagprofile")
    typed = page.request.GET.get("q", "").strip().casefold()
    matches = (
        (not name.startswith(typed), len(name) if typed else 0, name, tag.id)
        for tag in page.catalog.tags
        if typed in (name := tag.name.casefold())
    )
    best = [page.tag(match[-1]) for match in heapq.nsmallest(NAMES_SHOWN, matches)]
    return {"tags": [{"id": tag.id, "name": tag.name} for tag in best]}


def _row(page: Page, key: str, tag: Tag) -> dict[str, str]:
    return {"row": page.fragment("review/row.html", row=row_of(page.viewer, key, tag))}
