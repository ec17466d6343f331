"""Start a job on the workers, and tell the page when it has finished."""

from __future__ import annotations

from django import forms
from django.http import Http404, HttpResponse
from django.utils.translation import gettext as _

from tagger.admin.pages import Page, route
from tagger.conf import get_settings
from tagger.ledger.decisions import Refused
from tagger.models import TagProfile
from tagger.queue import jobs
from tagger.topics import results

PAGES = {
    jobs.TOPICS: "topics",
    jobs.MAP: "topic_map",
    jobs.AUDIT: "audit",
    jobs.NAME_TOPICS: "topics",
    jobs.NAMES: "names",
    jobs.SETUP: "setup",
}


class SearchForm(forms.Form):
    count = forms.IntegerField(min_value=1, max_value=results.MAX_TOPICS, required=False)


@route(TagProfile, "work/<slug:kind>/start/", "change_tagprofile", methods=("POST",))
def work_start(page: Page, kind: str) -> HttpResponse:
    if kind not in PAGES or (kind == jobs.NAME_TOPICS and not get_settings().has_advisor_server):
        raise Http404
    form = SearchForm(page.request.POST)
    if not form.is_valid():
        raise Refused(_("The number of topics must be from 1 to %(most)d.") % {"most": results.MAX_TOPICS})
    options = {jobs.TOPICS: form.cleaned_data, jobs.SETUP: {"ask": "ask" in page.request.POST}}
    jobs.request(page.source, kind, **options.get(kind, {}))
    return page.redirect(PAGES[kind])


@route(TagProfile, "work/<slug:kind>/", "view_tagprofile")
def work_state(page: Page, kind: str) -> HttpResponse:
    if kind not in PAGES:
        raise Http404
    return HttpResponse(page.fragment("discovery/work_state.html", job=jobs.pending(page.source, kind)))
