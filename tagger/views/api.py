"""Suggest for a draft, read a question's tags, list suggestions, decide, and undo."""

from __future__ import annotations

import logging
from typing import Any

from django import forms
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest
from django.utils.translation import gettext as _

from tagger.advisor.pending import awaits_tags
from tagger.conf import SHADOW
from tagger.ledger import decisions
from tagger.ledger.origins import read_tags
from tagger.ledger.people import person_of
from tagger.ledger.rules import ACCEPTED, REJECTED, SUGGESTED
from tagger.ledger.visibility import NotFound, Viewer, may
from tagger.ledger.vocabulary import VocabularyTag, get_vocabulary
from tagger.models import State
from tagger.review import filters
from tagger.review.filters import STATES, Filter
from tagger.sources import get_source
from tagger.views.protocol import Answer, Invalid, KeysField, endpoint, error, id_field, parse_json, valid

logger = logging.getLogger(__name__)

DECISIONS = {"accept": ACCEPTED, "reject": REJECTED}


class SourceForm(forms.Form):
    source = forms.CharField(required=False, help_text="The source's name, where the site has several.")


class KeyField(forms.CharField):
    def __init__(self, **options: Any) -> None:
        super().__init__(strip=False, help_text="A primary key of the site's.", **options)


class DraftField(forms.Field):
    """Any text, since the clean-up removes what a database would refuse."""

    def to_python(self, value: Any) -> str:
        return "" if value is None else str(value)


class DraftForm(SourceForm):
    title = DraftField(required=False)
    body = DraftField(required=False)
    question = KeyField(required=False)
    chosen = KeysField(required=False, help_text="The person's own tags in the form.")
    declined = KeysField(required=False, help_text="The tagger's tags that they said no to.")


class QuestionForm(SourceForm):
    question = KeyField()


class ListForm(SourceForm):
    question = KeyField(required=False)
    tag = KeyField(required=False)
    state = forms.ChoiceField(choices=STATES.items(), required=False)
    after = id_field(required=False)


class DecisionForm(SourceForm):
    question = KeyField()
    tag = KeyField()
    decision = forms.ChoiceField(choices=DECISIONS.items())
    seen = forms.ChoiceField(choices=State.choices, required=False)


class UndoForm(SourceForm):
    decision = id_field()


@endpoint("POST")
def suggest(request: HttpRequest) -> Answer:
    from tagger.ml.encoders import EncoderError
    from tagger.tagging.drafts import advise

    viewer, data = _open(request, DraftForm(parse_json(request)))
    if viewer.source.effective_mode == SHADOW:
        return {"tags": [], "similar": [], "machine": []}
    try:
        said = {"chosen": data["chosen"], "declined": data["declined"] or ()}
        tags, similar, machine = advise(viewer, data["title"], data["body"], key=data["question"], **said)
    except EncoderError as cause:
        logger.warning("No suggestions for a draft: %s", cause)
        return error(_("Suggestions are not available just now."), 503)
    return {
        "tags": [
            {
                "id": str(t.tag_pk),
                "name": t.name,
                "confidence": t.confidence,
                "action": t.action,
                "reason": t.reason,
            }
            for t in tags
        ],
        "similar": [{"id": str(s.pk), "title": s.title, "url": s.url, "score": s.score} for s in similar],
        "machine": [{"id": tag.key, "name": tag.label} for tag in machine],
    }


@endpoint("GET")
def tags(request: HttpRequest) -> Answer:
    viewer, data = _open(request, QuestionForm(request.GET))
    viewer.require(data["question"])
    # In this order, so that tags which a worker writes in between are never missed.
    pending, found = awaits_tags(viewer.source, data["question"]), read_tags(viewer.source, data["question"])
    return {
        "tags": [
            {"id": str(t.tag_pk), "name": t.name, "origin": t.origin, "confidence": t.confidence}
            for t in found
        ],
        "pending": pending,
    }


@endpoint("GET")
def suggestions(request: HttpRequest) -> Answer:
    viewer, data = _open(request, ListForm(request.GET))
    if not may(viewer.user, "view_assignment"):
        _require_moderator(viewer, data["question"])
    if data["question"]:
        viewer.require(data["question"])
    wanted = Filter(data["state"] or SUGGESTED, _tag(viewer, data["tag"]).id if data["tag"] else None)
    page, after = filters.read_page(
        viewer, filters.matching(viewer, wanted, data["question"]), data["after"] or 0
    )
    results = [
        {
            "question": {"id": str(row.question_pk), "title": row.title},
            "tag": {"id": str(row.tag_pk), "name": row.name},
            "state": row.state,
            "confidence": row.confidence,
            "decided_by": row.decided_by,
            "decided_at": row.decided_at,
        }
        for row in page
    ]
    return {"results": results, "next": after}


@endpoint("POST")
def decide(request: HttpRequest) -> Answer:
    viewer, data = _open(request, DecisionForm(parse_json(request)))
    _require_moderator(viewer, data["question"])
    tag, state = _tag(viewer, data["tag"]), DECISIONS[data["decision"]]
    viewer.require(data["question"])
    # A caller that names no state has seen no person's decision, and so overrules none.
    seen = data["seen"] or SUGGESTED
    decision = decisions.decide(viewer.source, data["question"], tag.id, state, viewer.user, seen=seen)
    return {"decision": decision and decision.pk}


@endpoint("POST")
def undo(request: HttpRequest) -> Answer:
    viewer, data = _open(request, UndoForm(parse_json(request)))
    keys = viewer.decisions().filter(pk=data["decision"]).values_list("question__key", flat=True)
    _require_moderator(viewer, keys.first() or "")
    decisions.undo(decision := viewer.decision(data["decision"]), viewer.user)
    return {"state": decision.previous_state}


def _open(request: HttpRequest, form: SourceForm) -> tuple[Viewer, dict[str, Any]]:
    data = valid(form)
    try:
        return Viewer(get_source(data["source"] or None), request.user), data
    except LookupError as cause:
        raise Invalid(f"source: {cause}") from cause


def _require_moderator(viewer: Viewer, key: str) -> None:
    if may(viewer.user, "change_assignment"):
        return
    if not (viewer.visible([key]) and person_of(viewer.source, key, viewer.user).is_moderator):
        raise PermissionDenied


def _tag(viewer: Viewer, key: str) -> VocabularyTag:
    if tag := get_vocabulary(viewer.source).by_key.get(key):
        return tag
    raise NotFound(_("There is no such tag."))
