"""Model versions: the list, going back to one, and training now."""

from __future__ import annotations

from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from tagger.admin.pages import Page, route
from tagger.models import ModelVersion
from tagger.queue import jobs
from tagger.training.versions import activate, release


@route(ModelVersion, "", "view_modelversion", tab=_("Model versions"), order=50)
def versions(page: Page) -> HttpResponse:
    return page.render("versions/list.html", _("Model versions"), **_state(page))


@route(ModelVersion, "state/", "view_modelversion")
def versions_state(page: Page) -> HttpResponse:
    return HttpResponse(page.fragment("versions/state.html", **_state(page)))


@route(ModelVersion, "train/", "change_modelversion", methods=("POST",))
def train(page: Page) -> HttpResponse:
    jobs.request(page.source, jobs.TRAIN, force=True)
    return page.redirect("versions")


@route(ModelVersion, "<int:version_id>/activate/", "change_modelversion", methods=("POST",))
def version_activate(page: Page, version_id: int) -> HttpResponse:
    version = get_object_or_404(ModelVersion.objects.of(page.source), pk=version_id)
    activate(page.source, version.pk, page.request.user.get_username())
    message = gettext(
        "Version %(number)d is live. Tags that are already on questions change with a bulk run."
    )
    return page.redirect("versions", message=message % {"number": version_id})


@route(ModelVersion, "release/", "change_modelversion", methods=("POST",))
def version_release(page: Page) -> HttpResponse:
    release(page.source)
    return page.redirect("versions", message=gettext("Training chooses the live version again."))


def _state(page: Page) -> dict[str, Any]:
    found = list(ModelVersion.objects.of(page.source))
    return {
        "versions": found,
        "live": next((version for version in found if version.live), None),
        "job": jobs.pending(page.source, jobs.TRAIN),
    }
