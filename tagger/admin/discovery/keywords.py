"""Proposed keywords, as boxes to tick inside the form on a tag's page."""

from __future__ import annotations

import re

from django import forms
from django.core.exceptions import ValidationError
from django.http import HttpResponse, HttpResponseBadRequest

from tagger.admin.pages import Page, route, tag_sections
from tagger.ledger.vocabulary import VocabularyTag
from tagger.models import KeywordProposal, TagProfile
from tagger.models.tags import validate_keywords
from tagger.queue import jobs
from tagger.topics import results, topic_queries


@route(TagProfile, "<int:tag_id>/keywords/", "change_tagprofile", methods=("GET", "POST"))
def tag_keywords(page: Page, tag_id: int) -> HttpResponse:
    tag = page.tag(tag_id)
    if page.request.method == "POST":
        try:
            typed = forms.CharField(required=False).clean(page.request.POST.get("seeds"))
            seeds = [seed.strip() for seed in re.split("[,，、]", typed) if seed.strip()]
            validate_keywords(seeds)
        except ValidationError as error:
            return HttpResponseBadRequest(" ".join(error.messages), content_type="text/plain; charset=utf-8")
        results.ask_for_keywords(page.source, tag.id, seeds)
        jobs.request(page.source, jobs.KEYWORDS)
    return HttpResponse(_proposals(page, tag))


def _section(page: Page, tag: VocabularyTag) -> str:
    if not page.may("change_tagprofile"):
        return ""
    return page.fragment("discovery/keywords.html", tag=tag, proposals=_proposals(page, tag))


def _proposals(page: Page, tag: VocabularyTag) -> str:
    proposal = KeywordProposal.objects.of(page.source).filter(tag=tag.id).first()
    job = jobs.pending(page.source, jobs.KEYWORDS) if proposal and proposal.keywords is None else None
    words = None
    if proposal and proposal.keywords is not None:
        (hidden,) = topic_queries.hidden_words(page.viewer, [proposal.witnesses])
        known = {word.casefold() for word in tag.keywords + tag.negative_keywords}
        words = [word for word in proposal.keywords if word not in hidden and word.casefold() not in known]
    return page.fragment("discovery/keyword_boxes.html", job=job, words=words, is_answered=words is not None)


tag_sections.append(_section)
