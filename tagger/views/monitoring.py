"""Health, status and metrics, for a monitor with the token or a moderator who sees the whole site."""

from __future__ import annotations

import logging
import os
from collections.abc import Callable
from functools import wraps
from typing import Any

from django.core.exceptions import PermissionDenied
from django.db import DatabaseError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.crypto import constant_time_compare
from django.utils.translation import gettext as _

from tagger.ledger.visibility import Viewer, may
from tagger.sources import all_sources
from tagger.views.authentication import authenticate
from tagger.views.protocol import Answer, error, json_view

logger = logging.getLogger(__name__)

TOKEN_VARIABLE = "TAGGER_MONITORING_TOKEN"


def _closed(view: Callable[[], Answer]) -> Callable[..., Any]:
    @wraps(view)
    def guarded(request: HttpRequest) -> Answer:
        token = os.environ.get(TOKEN_VARIABLE, "").strip()
        if not (token and constant_time_compare(request.headers.get("Authorization", ""), f"Bearer {token}")):
            user = authenticate(request)
            if not (may(user, "view_assignment") and all(Viewer(s, user).sees_all for s in all_sources())):
                raise PermissionDenied
        try:
            return view()
        except DatabaseError:
            logger.exception("Could not read the tagger's status.")
            return error(_("The tagger's tables can't be read. The log has the cause."), 503)

    return json_view("GET", guarded)


@_closed
def health() -> Answer:
    from tagger.worker.status import health_of

    problems = {source.name: found for source in all_sources() if (found := health_of(source).problems)}
    return JsonResponse({"healthy": not problems, "problems": problems}, status=503 if problems else 200)


@_closed
def status() -> Answer:
    from tagger.worker.status import status_of

    return {"sources": [status_of(source).as_json() for source in all_sources()]}


@_closed
def metrics() -> Answer:
    from prometheus_client import generate_latest

    from tagger.metrics import Collector

    text = generate_latest(Collector())
    status = 503 if b"\ntagger_up 0" in text else 200
    return HttpResponse(text, status=status, content_type="text/plain; version=0.0.4; charset=utf-8")
