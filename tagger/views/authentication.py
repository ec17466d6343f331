"""Who is calling: by the host's own tokens, or else by its session."""

from __future__ import annotations

import logging
from typing import Any

from django.conf import settings
from django.core.exceptions import PermissionDenied
from django.db import DatabaseError
from django.http import HttpRequest, HttpResponse
from django.middleware.csrf import CsrfViewMiddleware
from django.utils.module_loading import import_string
from django.utils.translation import gettext as _

from tagger.conf import get_settings

logger = logging.getLogger(__name__)


class NotAuthenticated(Exception):
    def __init__(self, message: object, status: int = 401) -> None:
        super().__init__(str(message))
        self.status = status


def authenticate(request: HttpRequest) -> Any:
    path = get_settings().API_AUTHENTICATE
    try:
        user = (import_string(path) if path else _by_rest_framework)(request)
    except (NotAuthenticated, PermissionDenied, DatabaseError):
        raise
    except Exception as error:  # as libraries do for a bad token
        logger.warning("The caller could not be authenticated.", exc_info=error)
        raise NotAuthenticated(_("The credentials are not valid.")) from error
    if user and user.is_authenticated:
        return user
    user = getattr(request, "user", None)
    if not (user and user.is_authenticated):
        raise NotAuthenticated(_("Sign in first."))
    # A host's middleware may have read a token, which no other site can make a browser send.
    is_token = "Authorization" in request.headers and settings.SESSION_COOKIE_NAME not in request.COOKIES
    # Whatever the host's middleware. Only the verdict is used, since its page is HTML.
    if not is_token and CsrfViewMiddleware(_no_view).process_view(request, _no_view, (), {}):
        raise NotAuthenticated(_("The CSRF token is missing or wrong. Send it as X-CSRFToken."), 403)
    return user


def _no_view(request: HttpRequest) -> HttpResponse:
    return HttpResponse()


class _NoBody:
    """OAuth's class reads the body for a token. It finds none, and leaves the body for the view."""

    media_type = "*/*"

    def parse(self, *args: object) -> dict[str, str]:
        return {}


def _by_rest_framework(request: HttpRequest) -> Any:
    if "DEFAULT_AUTHENTICATION_CLASSES" not in getattr(settings, "REST_FRAMEWORK", {}):
        return None
    from rest_framework.authentication import SessionAuthentication
    from rest_framework.exceptions import APIException
    from rest_framework.request import Request
    from rest_framework.settings import api_settings

    for kind in api_settings.DEFAULT_AUTHENTICATION_CLASSES:
        try:
            if not issubclass(kind, SessionAuthentication) and (
                found := kind().authenticate(Request(request, parsers=[_NoBody()]))
            ):
                return found[0]
        except APIException as error:
            detail = error.detail
            raise NotAuthenticated(
                detail.get("detail", detail) if isinstance(detail, dict) else detail
            ) from error
    return None
