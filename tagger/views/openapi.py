"""The OpenAPI description of the JSON API."""

from __future__ import annotations

from typing import Any

from django import forms
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, JsonResponse
from django.views.decorators.http import require_safe

from tagger.ledger.origins import ORIGINS
from tagger.models import State
from tagger.views import api
from tagger.views.protocol import KeysField

Schema = dict[str, Any]

TEXT = {"type": "string"}
NUMBER = {"type": "integer", "minimum": 0, "maximum": 2**63 - 1}
CONFIDENCE = {"type": ["number", "null"], "minimum": 0, "maximum": 1}
ERRORS = {
    400: "Not a JSON object, or a field is wrong",
    401: "Not signed in, or the token is not valid",
    403: "No permission, or the CSRF check failed",
    404: "No such question, tag or decision, or one that the user may not see",
    409: "Someone else decided first",
    413: "The request is too large",
    415: "The request is not application/json",
    422: "Refused: shadow mode, too many tags, or a decision that no longer stands",
    429: "Too many requests. See Retry-After",
    503: "No encoder is available",
}


def _object(*optional: str, **properties: Schema) -> Schema:
    return {
        "type": "object",
        "properties": properties,
        "required": [p for p in properties if p not in optional],
    }


def _list(**properties: Schema) -> Schema:
    return {"type": "array", "items": _object(**properties)}


def _one_of(values: Any) -> Schema:
    return TEXT | {"enum": list(values)}


def _or_null(schema: Schema) -> Schema:
    return schema | {"type": [schema["type"], "null"]}


def _json(schema: Schema) -> Schema:
    return {"content": {"application/json": {"schema": schema}}}


def _schema(field: forms.Field) -> Schema:
    """The views' forms are the one description of the requests."""
    key = {"type": ["string", "integer"]}
    if isinstance(field, KeysField):
        schema: Schema = {"type": "array", "items": key}
    elif isinstance(field, api.KeyField):
        schema = key | {"minLength": int(field.required)}
    elif isinstance(field, forms.ChoiceField):
        schema = _one_of(dict(field.choices))  # type: ignore[arg-type]
    else:
        schema = NUMBER if isinstance(field, forms.IntegerField) else TEXT
    return schema | ({"description": field.help_text} if field.help_text else {})


def _path(
    method: str, name: str, summary: str, form: type[forms.Form], answer: Schema, *errors: int
) -> Schema:
    fields = form.base_fields
    given = _object(
        *(key for key in fields if not fields[key].required), **{key: _schema(fields[key]) for key in fields}
    )
    statuses = sorted([400, 401, 403, 429, *errors, *([413, 415] if method == "post" else [])])
    responses = {
        str(s): {"description": ERRORS[s], **_json({"$ref": "#/components/schemas/Error"})} for s in statuses
    }
    operation: Schema = {"operationId": name, "summary": summary}
    if method == "post":
        operation["requestBody"] = {"required": True, **_json(given)}
    else:
        operation["parameters"] = [
            {"name": key, "in": "query", "required": key in given["required"], "schema": schema}
            for key, schema in given["properties"].items()
        ]
    operation["responses"] = {"200": {"description": "Done", **_json(answer)}, **responses}
    return {f"/{name}/": {method: operation}}


PATHS = {
    **_path(
        "post",
        "suggest",
        "The tags that a draft would get, and similar questions",
        api.DraftForm,
        _object(
            tags=_list(
                id=TEXT, name=TEXT, confidence=CONFIDENCE, action=_one_of(["apply", "suggest"]), reason=TEXT
            ),
            similar=_list(id=TEXT, title=TEXT, url=TEXT, score={"type": "number"}),
            machine=_list(id=TEXT, name=TEXT),
        ),
        503,
    ),
    **_path(
        "get",
        "tags",
        "A question's tags with their origin, and whether tagging is pending",
        api.QuestionForm,
        _object(
            tags=_list(
                id=TEXT, name=TEXT, origin=_one_of(dict.fromkeys(ORIGINS.values())), confidence=CONFIDENCE
            ),
            pending={"type": "boolean"},
        ),
        404,
    ),
    **_path(
        "get",
        "suggestions",
        "A page of what waits for review, or is in another state",
        api.ListForm,
        _object(
            results=_list(
                question=_object(id=TEXT, title=TEXT),
                tag=_object(id=TEXT, name=TEXT),
                state=_one_of(State.values),
                confidence=CONFIDENCE,
                decided_by=TEXT,
                decided_at=_or_null(TEXT),
            ),
            next=_or_null(NUMBER),
        ),
        404,
    ),
    **_path(
        "post",
        "decide",
        "Accept or reject a tag on a question",
        api.DecisionForm,
        _object(decision=_or_null(NUMBER)),
        *(404, 409, 422),
    ),
    **_path(
        "post",
        "undo",
        "Undo a decision",
        api.UndoForm,
        _object(state=_one_of([*State.values, "complete"])),
        *(404, 422),
    ),
}


@login_not_required
@require_safe
def description(request: HttpRequest) -> JsonResponse:
    """It is the same on every site, and so open to all."""
    session = {"type": "apiKey", "in": "cookie", "name": "sessionid", "description": "With X-CSRFToken."}
    return JsonResponse(
        {
            "openapi": "3.1.0",
            "info": {"title": "tagger", "version": "1"},
            "servers": [{"url": request.path.rpartition("/")[0] or "/"}],
            "security": [{"token": []}, {"session": []}],
            "paths": PATHS,
            "components": {
                "schemas": {"Error": _object("state", "decided_by", error=TEXT, state=TEXT, decided_by=TEXT)},
                "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}, "session": session},
            },
        }
    )
