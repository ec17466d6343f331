"""What the review pages' script asks for, so that no page loads between decisions."""

from __future__ import annotations

import heapq
from collections.abc import Iterable
from typing import Any

from django import forms
from django.http import JsonResponse
from django.middleware.csrf import get_token

from tagger.admin.forms import QueueFilterForm
from tagger.admin.pages import Page, route
from tagger.ledger import decisions
from tagger.ledger.decisions import Conflict
from tagger.ledger.ledger import Ledger
from tagger.models import Assignment, Decision, State
from tagger.review import queue
from tagger.review.cards import rows_of
from tagger.views.protocol import Invalid, answers_json, id_field, parse_json, valid

NAMES_SHOWN = 12


class PairForm(forms.Form):
    key = forms.CharField(strip=False)
    tag = id_field()


class RowDecisionForm(PairForm):
    state = forms.ChoiceField(choices=[(state, state) for state in (State.ACCEPTED, State.REJECTED)])
    seen = forms.ChoiceField(choices=State.choices)
    latest = id_field(required=False)
    again = forms.BooleanField(required=False)


class RowsForm(forms.Form):
    key = forms.CharField(strip=False)
    #: It is being sent a second time, since the first answer was lost.
    again = forms.BooleanField(required=False)
    #: The state in which the moderator saw each tag, by its id.
    seen = forms.JSONField(required=False)

    def clean_seen(self) -> dict[int, str]:
        seen = self.cleaned_data["seen"] or {}
        if not isinstance(seen, dict) or not all(state in State.values for state in seen.values()):
            raise forms.ValidationError("Expected a state for each tag.")
        return {id_field().clean(tag): state for tag, state in seen.items()}


class RowUndoForm(RowsForm):
    decision = id_field()


@route(Assignment, "cards/", "view_assignment", methods=("POST",))
@answers_json
def cards(page: Page) -> dict[str, Any]:
    form = QueueFilterForm(page, page.request.GET)
    skip = parse_json(page.request).get("skip", [])
    if not isinstance(skip, list) or not all(isinstance(key, str) and key.isprintable() for key in skip):
        raise Invalid("skip: Expected a list of keys.")
    if (wanted := form.wanted()) is None:
        raise Invalid.of(form)
    found = queue.next_cards(page.viewer, wanted, skip, reserve=page.may_decide)
    elsewhere = not found and queue.is_with_others(page.viewer, wanted, skip)
    return {"html": page.fragment("review/cards.html", cards=found), "elsewhere": elsewhere}


@route(Assignment, "session/", "view_assignment")
@answers_json
def session(page: Page) -> dict[str, Any]:
    """Signing in again changes the CSRF token, and perhaps the user."""
    return {"csrf": get_token(page.request), "user": page.request.user.get_username()}


@route(Assignment, "decide/", "change_assignment", methods=("POST",))
@answers_json
def decide(page: Page) -> dict[str, Any] | JsonResponse:
    data = valid(RowDecisionForm(parse_json(page.request)))
    key, tag = data["key"], page.tag(data["tag"])
    page.viewer.require(key)
    try:
        decision = decisions.decide(
            page.source,
            key,
            tag.id,
            data["state"],
            page.request.user,
            seen=data["seen"],
            latest=data["latest"],
        )
    except Conflict as conflict:
        return JsonResponse({"error": str(conflict), **_rows(page, key, [tag.id])}, status=409)
    if decision is None and data["again"]:
        decision = _own_last(page, key, tag.id)
    return {"decision": decision and decision.pk, **_rows(page, key, [tag.id])}


@route(Assignment, "complete/", "change_assignment", methods=("POST",))
@answers_json
def complete(page: Page) -> dict[str, Any] | JsonResponse:
    data = valid(RowsForm(parse_json(page.request)))
    key, seen = data["key"], data["seen"]
    page.viewer.require(key)
    try:
        decision = decisions.complete(page.source, key, seen, page.request.user)
    except Conflict as conflict:
        return JsonResponse({"error": str(conflict), **_rows(page, key, seen)}, status=409)
    if decision is None and data["again"]:
        decision = _own_last(page, key, None)
    return {"decision": decision and decision.pk, **_rows(page, key, seen)}


def _own_last(page: Page, key: str, tag: int | None) -> Decision | None:
    standing = decisions.undoable_decisions(Ledger(page.source, [key], lock=False))[key, tag]
    return next((own for own in standing[::-1] if own.decided_by == page.request.user.get_username()), None)


@route(Assignment, "undo/", "change_assignment", methods=("POST",))
@answers_json
def undo(page: Page) -> dict[str, Any]:
    data = valid(RowUndoForm(parse_json(page.request)))
    page.viewer.require(data["key"])
    decision = page.viewer.decision(data["decision"])
    if decision.undone_by != page.request.user.get_username():  # else it is sent again
        decisions.undo(decision, page.request.user)
    return _rows(page, data["key"], data["seen"])


@route(Assignment, "row/", "view_assignment")
@answers_json
def row(page: Page) -> dict[str, Any]:
    data = valid(PairForm(page.request.GET))
    page.viewer.require(data["key"])
    return _rows(page, data["key"], [page.tag(data["tag"]).id])


@route(Assignment, "why/", "view_assignment")
@answers_json
def why(page: Page) -> dict[str, Any]:
    from tagger.review.explanations import explain_pair

    data = valid(PairForm(page.request.GET))
    tag = page.tag(data["tag"])
    reason = explain_pair(page.viewer, data["key"], tag)
    return {"html": page.fragment("review/why.html", why=reason, tag=tag, key=data["key"])}


@route(Assignment, "tag-names/", "")
@answers_json
def tag_names(page: Page) -> dict[str, Any]:
    """Names that begin with the text come first, then the shortest."""
    if not any(page.may(f"view_{model}") for model in ("assignment", "tagprofile", "run")):
        page.require("view_tagprofile")
    typed = page.request.GET.get("q", "").strip().casefold()
    matches = (
        (
            not any(name.casefold().startswith(typed) for name in tag.names),
            len(label) if typed else 0,
            label,
            tag.id,
        )
        for tag in page.vocabulary.search(typed)
        for label in [tag.label.casefold()]
    )
    best = [page.tag(match[-1]) for match in heapq.nsmallest(NAMES_SHOWN, matches)]
    return {"tags": [{"id": tag.id, "name": tag.label, "aliases": tag.aliases} for tag in best]}


def _rows(page: Page, key: str, tags: Iterable[int]) -> dict[str, Any]:
    """With their ancestors, which may have come or gone with them."""
    tags = {each for tag in tags for each in (tag, *page.vocabulary.ancestors[tag])}
    rows = rows_of(page.viewer, key, tags)
    return {"rows": {row.tag.id: page.fragment("review/row.html", row=row) for row in rows}}
