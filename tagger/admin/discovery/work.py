"""Start a job on the workers, and tell the page when it has finished."""

from __future__ import annotations

from django import forms
from django.http import Http404, HttpResponse
from django.utils.translation import gettext as _

from tagger.admin.pages import Page, route
from tagger.models import TagProfile
from tagger.pipeline.decisions import Refused
from tagger.pipeline.queue import jobs
from tagger.pipeline.vocabulary import records

PAGES = {records.TOPICS: "topics", records.MAP: "topic_map", records.AUDIT: "audit"}


class SearchForm(forms.Form):
    count = forms.IntegerField(min_value=1, max_value=records.MAX_TOPICS, required=False)


@route(TagProfile, "work/<slug:kind>/start/", "change_tagprofile", methods=("POST",))
def work_start(page: Page, kind: str) -> HttpResponse:
    if kind not in PAGES:
        raise Http404
    form = SearchForm(page.request.POST)
    if not form.is_valid():
        raise Refused(_("The number of topics must be from 1 to %(most)d.") % {"most": records.MAX_TOPICS})
    jobs.request(page.source, kind, **(form.cleaned_data if kind == records.TOPICS else {}))
    return page.redirect(PAGES[kind])


@route(TagProfile, "work/<slug:kind>/", "view_tagprofile")
def work_state(page: Page, kind: str) -> HttpResponse:
    if kind not in PAGES:
        raise Http404
    return HttpResponse(page.fragment("discovery/work_state.html", job=records.pending(page.source, kind)))
