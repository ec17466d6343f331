"""JSON in and out, and who may call."""

from __future__ import annotations

import json
import time
from collections.abc import Callable
from functools import wraps
from typing import Any

from django import forms
from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt

from tagger import sql
from tagger.conf import get_settings
from tagger.ledger.decisions import Conflict, Refused
from tagger.ledger.visibility import NotFound, may
from tagger.sources import all_sources
from tagger.views.authentication import NotAuthenticated, authenticate

MAX_REQUEST_BYTES = 1_000_000

Answer = dict[str, Any] | HttpResponse


class Invalid(Exception):
    def __init__(self, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.status = status

    @classmethod
    def of(cls, form: forms.BaseForm) -> Invalid:
        return cls(" ".join(f"{name}: {text}" for name, errors in form.errors.items() for text in errors))


def error(message: object, status: int, **details: Any) -> JsonResponse:
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    return JsonResponse({"error": str(message), **details}, status=status, headers=headers)


class KeysField(forms.Field):
    def to_python(self, value: Any) -> list[str] | None:
        if value is not None and not (
            isinstance(value, list) and all(isinstance(key, str | int) for key in value)
        ):
            raise forms.ValidationError("Expected a list of tags' ids.")
        return None if value is None else list(map(str, value))


def id_field(**options: Any) -> forms.IntegerField:
    return forms.IntegerField(min_value=0, max_value=2**63 - 1, **options)


def parse_json(request: HttpRequest) -> dict[str, Any]:
    if request.content_type != "application/json":
        raise Invalid("Send the request as application/json.", 415)
    body = request.read(MAX_REQUEST_BYTES + 1)
    if len(body) > MAX_REQUEST_BYTES:
        raise Invalid(f"A request may hold {MAX_REQUEST_BYTES:,} bytes.", 413)
    try:
        data = json.loads(body)
    except (ValueError, RecursionError) as cause:
        raise Invalid(f"The request is not JSON: {cause}") from cause
    if not isinstance(data, dict):
        raise Invalid("The request must be a JSON object.")
    return data


def valid(form: forms.BaseForm) -> dict[str, Any]:
    for name, field in form.fields.items():
        if isinstance(form.data.get(name), list | dict) and not isinstance(
            field, forms.JSONField | KeysField
        ):
            raise Invalid(f"{name}: Expected a single value.")
    if not form.is_valid():
        raise Invalid.of(form)
    return form.cleaned_data


def answers_json(view: Callable[..., Answer]) -> Callable[..., HttpResponse]:
    """Turn the view's dictionary, or the refusal that it raises, into a response."""

    @wraps(view)
    def answer(*args: Any) -> HttpResponse:
        try:
            result = view(*args)
        except (Invalid, NotAuthenticated) as invalid:
            return error(invalid, invalid.status)
        except PermissionDenied:
            return error(_("You don't have the permission to do this."), 403)
        except NotFound as missing:
            return error(missing, 404)
        except Conflict as conflict:
            return error(
                conflict, 409, state=conflict.assignment.state, decided_by=conflict.assignment.decided_by
            )
        except Refused as refusal:
            return error(refusal, 422)
        return JsonResponse(result) if isinstance(result, dict) else result

    return answer


def non_atomic(view: Callable[..., Any]) -> Callable[..., Any]:
    """Out of ATOMIC_REQUESTS, where one long transaction would keep every lock that the view takes."""
    for db in settings.DATABASES:
        view = transaction.non_atomic_requests(using=db)(view)
    return view


def json_view(method: str, view: Callable[[HttpRequest], Answer]) -> Callable[..., Any]:
    """The view must call `authenticate`, which also checks CSRF where that applies."""

    @wraps(view)
    def checked(request: HttpRequest) -> Answer:
        allowed = [method, "HEAD"] if method == "GET" else [method]
        if request.method not in allowed:
            return JsonResponse(
                {"error": f"Use {method}."}, status=405, headers={"Allow": ", ".join(allowed)}
            )
        return view(request)

    return non_atomic(login_not_required(never_cache(csrf_exempt(answers_json(checked)))))


def endpoint(method: str, permission: str = "") -> Callable[[Callable[..., Answer]], Callable[..., Any]]:
    """For signed-in users, within their rate."""

    def guard(view: Callable[..., Answer]) -> Callable[..., Any]:
        @wraps(view)
        def guarded(request: HttpRequest) -> Answer:
            request.user = authenticate(request)
            if seconds := seconds_to_wait(request.user):
                message = {"error": _("Too many requests. Try again shortly.")}
                return JsonResponse(message, status=429, headers={"Retry-After": str(seconds)})
            if permission and not may(request.user, permission):
                raise PermissionDenied
            return view(request)

        return json_view(method, guarded)

    return guard


def seconds_to_wait(user: Any) -> int:
    """Count one request. 0 if it is within this minute's allowance."""
    minute, second = divmod(int(time.time()), 60)
    [(count,)] = sql.run(all_sources()[0].db, "count_request", [str(user.pk), minute])
    return 60 - second if count > get_settings().API_REQUESTS_PER_MINUTE else 0
