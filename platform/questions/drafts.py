"""Keep what an author has written through a sign-in that has ended."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect
from django.views import csrf

View = Callable[..., HttpResponse]
KEEPING = ("questions:ask", "questions:edit", "questions:forecast")


def login_keeping_draft(view: View) -> View:
    """`login_required`, for a view that shows `kept_draft` to the author who comes back."""
    guarded = login_required(view)

    @wraps(view)
    def serve(request: HttpRequest, **arguments: Any) -> HttpResponse:
        if request.method != "POST":
            return guarded(request, **arguments)
        if not request.user.is_authenticated:
            messages.warning(request, "You were signed out, so that is not saved yet. Sign in to go on.")
            return redirect_to_login(_keep(request))
        response = view(request, **arguments)
        if response.status_code == 302 and request.session.get("draft", [None])[0] == request.path:
            del request.session["draft"]
        return response

    return serve


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    """Signing in elsewhere changes the token of a form that is already open."""
    match = request.resolver_match
    is_ours = request.headers.get("Origin") == f"{request.scheme}://{request.get_host()}"
    if not (is_ours and match and match.view_name in KEEPING):
        return csrf.csrf_failure(request, reason)
    return redirect(_keep(request))


def kept_draft(request: HttpRequest) -> QueryDict | None:
    """It is kept until it is saved, and shown only to whoever wrote it."""
    path, fields = request.session.get("draft", [None, ""])
    if (
        "draft" not in request.GET
        or path != request.path
        or QueryDict(fields).get("writer") != str(request.user.pk)
    ):
        return None
    messages.info(request, "Here is what you wrote. It has not been saved yet.")
    return QueryDict(fields)


def _keep(request: HttpRequest) -> str:
    """Returns the address that shows it."""
    request.session["draft"] = [request.path, request.POST.urlencode()]
    return f"{request.path}?draft=1"
