"""Keep what an author has written through a sign-in that has ended."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect
from django.views import csrf

View = Callable[..., HttpResponse]


def login_keeping_draft(view: View) -> View:
    """`login_required`, for a view that shows `take_draft` to the author who comes back."""
    guarded = login_required(view)

    @wraps(view)
    def serve(request: HttpRequest, **arguments: Any) -> HttpResponse:
        if request.method == "POST" and not request.user.is_authenticated:
            _keep(request)
        return guarded(request, **arguments)

    return serve


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    """Signing in elsewhere changes the token of a form that is already open."""
    match = request.resolver_match
    is_ours = request.headers.get("Origin") == f"{request.scheme}://{request.get_host()}"
    if not (is_ours and match and match.view_name in ("questions:ask", "questions:edit")):
        return csrf.csrf_failure(request, reason)
    _keep(request)
    return redirect(request.path)


def take_draft(request: HttpRequest) -> QueryDict | None:
    if request.session.get("draft", [None])[0] != request.path:
        return None
    messages.info(request, "Here is what you wrote. It has not been saved yet.")
    return QueryDict(request.session.pop("draft")[1])


def _keep(request: HttpRequest) -> None:
    request.session["draft"] = [request.path, request.POST.urlencode()]
