"""A form that is sent twice, as by a double click, is handled once."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta

from django.db import DatabaseError
from django.db.models import Q
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils import timezone

from tagger.models import Submission
from tagger.sources.texts import digest_of

REMEMBERED = timedelta(seconds=30)
POLL_SECONDS = 0.05


def once(request: HttpRequest, db: str, handle: Callable[[], HttpResponse]) -> HttpResponse:
    """The second time, wait for the first and go where it went.

    Django masks the CSRF token afresh for each page, so an equal request comes from the same page.
    """
    if "csrfmiddlewaretoken" not in request.POST:
        return handle()
    digest = digest_of(repr((request.get_full_path(), list(request.POST.lists()))))
    last = Submission.objects.using(db).filter(user=str(request.user.pk))
    ours = last.filter(digest=digest)
    last.get_or_create({"digest": 0, "sent_at": timezone.now()}, user=str(request.user.pk))
    while not last.filter(~Q(digest=digest) | Q(sent_at__lt=timezone.now() - REMEMBERED)).update(
        digest=digest, sent_at=timezone.now(), location=""
    ):
        if location := ours.values_list("location", flat=True).first():
            return HttpResponseRedirect(location)
        time.sleep(POLL_SECONDS)
    try:
        response = handle()
    except Exception:
        with suppress(DatabaseError):  # in the host's transaction, whose rollback does the same
            ours.update(digest=0)
        raise
    ours.update(**{"location": response["Location"]} if "Location" in response else {"digest": 0})
    return response
