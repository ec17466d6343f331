"""Proposed tags, the table that compares topics with people's tags, and the map."""

from __future__ import annotations

from datetime import date
from typing import NamedTuple

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpResponse, JsonResponse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from tagger.admin import runs
from tagger.admin.pages import Page, route
from tagger.models import TagProfile, Topic
from tagger.models.tags import MAX_KEYWORD_LENGTH
from tagger.pipeline.catalog import Tag
from tagger.pipeline.decisions import Refused
from tagger.pipeline.vocabulary import charting, records, settling, showing

BAR_STEP, BAR_HEIGHT = 10, 32
QUESTIONS_LISTED = 100


class SettleForm(forms.Form):
    action = forms.ChoiceField(choices=[(name, name) for name in ("create", "merge", "dismiss", "restore")])
    name = forms.CharField(max_length=MAX_KEYWORD_LENGTH, required=False)
    into = forms.CharField(required=False)


class Bar(NamedTuple):
    start: date
    questions: int
    x: int
    y: int
    height: int


class Card(NamedTuple):
    shown: showing.Shown
    examples: list[tuple[str, str]]
    bars: list[Bar]
    growth: float | None


@route(TagProfile, "topics/", "view_tagprofile", tab=_("Topics"), order=60)
def topics(page: Page) -> HttpResponse:
    viewer = page.viewer
    current = showing.show(viewer, showing.current_topics(viewer))
    matches = showing.compare(viewer, current)
    dismissed = records.topics_of(page.source).filter(status=Topic.Status.DISMISSED).order_by("-pk")
    # A restored topic may be from an earlier search, and so have no rank.
    restored = records.topics_of(page.source).filter(status=Topic.Status.PROPOSED, rank=None).order_by("pk")
    proposed = [each for each in current if each.topic.status == Topic.Status.PROPOSED]
    return page.render(
        "discovery/topics.html",
        _("Topics"),
        job=records.pending(page.source, records.TOPICS),
        cards=_cards(page, [*showing.show(viewer, restored), *proposed], current),
        compared=[(each, matches[each.topic.pk]) for each in sorted(current, key=lambda each: -each.size)],
        dismissed=showing.show(viewer, dismissed),
        may_create=_may_create(page),
        most=records.MAX_TOPICS,
    )


@route(TagProfile, "topics/<int:topic_id>/", "view_tagprofile")
def topic(page: Page, topic_id: int) -> HttpResponse:
    shown = _find(page, topic_id)
    if shown is None:
        raise Http404
    (card,) = _cards(
        page, [shown], showing.show(page.viewer, showing.current_topics(page.viewer)), QUESTIONS_LISTED
    )
    return page.render(
        "discovery/topic.html", shown.name, tab="topics", card=card, may_create=_may_create(page)
    )


@route(TagProfile, "topics/<int:topic_id>/settle/", "change_tagprofile", methods=("POST",))
def topic_settle(page: Page, topic_id: int) -> HttpResponse:
    try:
        tag = _settle(page, topic_id)
    except Refused as refusal:
        messages.error(page.request, str(refusal))
        tag = None
    if tag is None:
        return page.redirect("topics")
    if not page.may("add_run"):
        return page.redirect("tag", tag.id, edited=1)
    merged = records.topics_of(page.source).filter(pk=topic_id, status=Topic.Status.MERGED)
    members = showing.members_of(page.viewer, merged).values_list("item__key", flat=True)
    return runs.start(page, page.viewer.questions(), "", dry_run=True, tags=[tag], topic=members)


@route(TagProfile, "map/", "view_tagprofile", tab=_("Map"), order=70)
def topic_map(page: Page) -> HttpResponse:
    return page.render(
        "discovery/map.html",
        _("Map"),
        job=records.pending(page.source, records.MAP),
        count=page.viewer.narrow(records.points_of(page.source)).count(),
    )


@route(TagProfile, "map/points/", "view_tagprofile")
def topic_map_points(page: Page) -> JsonResponse:
    return JsonResponse(charting.map_of(page.viewer), json_dumps_params={"ensure_ascii": False})


def _settle(page: Page, topic_id: int) -> Tag | None:
    """Returns the tag that may now fit more questions."""
    source, user = page.source, page.request.user
    form, shown = SettleForm(page.request.POST), _find(page, topic_id)
    if shown is None:
        raise Refused(gettext("A newer search has replaced that topic."))
    if not form.is_valid():
        raise Refused(" ".join(str(error) for errors in form.errors.values() for error in errors))
    action, name = form.cleaned_data["action"], " ".join(form.cleaned_data["name"].split()) or shown.name
    tag = None
    if action == "create":
        if not _may_create(page):
            raise PermissionDenied
        tag = settling.create_tag(source, topic_id, name, shown.keywords, user)
        message = gettext("“%(name)s” is a tag now. No question has it until you backfill.")
    elif action == "merge":
        try:
            tag = page.catalog.find(form.cleaned_data["into"])
        except LookupError as error:
            raise Refused(gettext("Name the tag to merge the topic into.")) from error
        settling.merge_into(source, topic_id, tag, name, user)
        message = gettext(
            "“%(name)s” is one of the tag's keywords now. The topic's questions get the tag once this is run."
        )
    elif action == "dismiss":
        settling.dismiss(source, topic_id, user)
        message = gettext("“%(name)s” won't be proposed again.")
    else:
        settling.restore(source, topic_id)
        message = gettext("“%(name)s” is proposed again.")
    messages.success(page.request, message % {"name": name})
    return tag


def _find(page: Page, topic_id: int) -> showing.Shown | None:
    return next(iter(showing.show(page.viewer, records.topics_of(page.source).filter(pk=topic_id))), None)


def _may_create(page: Page) -> bool:
    """It adds one of the host's rows, so it takes the host's permission too."""
    return page.may_on_tags("add") and page.may("change_tagprofile") and not page.is_shadow


def _cards(
    page: Page, chosen: list[showing.Shown], current: list[showing.Shown], count: int = showing.EXAMPLES
) -> list[Card]:
    examples = showing.examples(page.viewer, [each.topic for each in chosen], count)
    growth = showing.growth(current)
    return [
        Card(each, list(examples[pk].items()), _bars(growth[pk].periods), growth[pk].ratio)
        for each in chosen
        for pk in [each.topic.pk]
    ]


def _bars(periods: list[tuple[date, int]]) -> list[Bar]:
    most = max((count for _start, count in periods), default=1)
    heights = [1 + (BAR_HEIGHT - 1) * count // most for _start, count in periods]
    return [
        Bar(start, count, place * BAR_STEP, BAR_HEIGHT - height, height)
        for place, ((start, count), height) in enumerate(zip(periods, heights, strict=True))
    ]
