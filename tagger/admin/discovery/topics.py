"""Proposed tags, the table that compares topics with people's tags, and the map."""

from __future__ import annotations

from typing import Any, NamedTuple

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.http import Http404, HttpResponse, JsonResponse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from tagger.admin.pages import Page, route
from tagger.advisor.drafting import Draft, shown_to
from tagger.conf import get_settings
from tagger.ledger.decisions import Refused
from tagger.models import MapPoint, Run, TagProfile, Topic
from tagger.models.tags import MAX_KEYWORD_LENGTH
from tagger.queue import jobs
from tagger.topics import map_data, results, topic_actions, topic_queries

QUESTIONS_LISTED, DESCRIBING_KEYWORDS, NAMES_PER_PAGE = 100, 8, 24
TABS: dict[str, str] = {Topic.Kind.CLUSTER: "topics", Topic.Kind.NAME: "names"}


class SettleForm(forms.Form):
    action = forms.ChoiceField(choices=[(name, name) for name in ("create", "merge", "dismiss", "restore")])
    name = forms.CharField(max_length=MAX_KEYWORD_LENGTH, required=False)
    into = forms.CharField(required=False)


class TopicCard(NamedTuple):
    shown: topic_queries.VisibleTopic
    examples: list[tuple[str, str]]
    growth: topic_queries.Growth
    draft: Draft | None


@route(TagProfile, "topics/", "view_tagprofile", tab=_("Topics"), order=60)
def topics(page: Page) -> HttpResponse:
    topic_actions.reopen_orphans(page.source)
    viewer = page.viewer
    current = topic_queries.show(viewer, topic_queries.current_topics(viewer))
    matches = topic_queries.compare(viewer, current)
    return page.render(
        "discovery/topics.html",
        _("Topics"),
        job=jobs.pending(page.source, jobs.TOPICS) or jobs.pending(page.source, jobs.NAME_TOPICS),
        may_name=get_settings().has_advisor_server,
        compared=[(each, matches[each.topic.pk]) for each in sorted(current, key=lambda each: -each.size)],
        most=results.MAX_TOPICS,
        **_proposals(page, Topic.Kind.CLUSTER, current, results.MAX_TOPICS),
    )


@route(TagProfile, "names/", "view_tagprofile", tab=_("New names"), order=65)
def names(page: Page) -> HttpResponse:
    topic_actions.reopen_orphans(page.source)
    current = topic_queries.show(page.viewer, topic_queries.current_topics(page.viewer, Topic.Kind.NAME))
    return page.render(
        "discovery/names.html",
        _("New names"),
        job=jobs.pending(page.source, jobs.NAMES),
        **_proposals(page, Topic.Kind.NAME, current, NAMES_PER_PAGE),
    )


def _proposals(page: Page, kind: str, current: list[topic_queries.VisibleTopic], size: int) -> dict[str, Any]:
    viewer, stored = page.viewer, Topic.objects.of(page.source).filter(kind=kind)
    # A restored topic may be from an earlier search, and so have no rank.
    restored = topic_queries.show(
        viewer, stored.filter(status=Topic.Status.PROPOSED, rank=None).order_by("pk")
    )
    proposed = [each for each in current if each.topic.status == Topic.Status.PROPOSED]
    paged = Paginator([*restored, *proposed], size).get_page(page.request.GET.get("p"))
    return {
        "paged": paged,
        "cards": _cards(page, list(paged), current),
        "dismissed": topic_queries.show(viewer, stored.filter(status=Topic.Status.DISMISSED).order_by("-pk")),
        "may_create": _may_create(page),
    }


@route(TagProfile, "topics/<int:topic_id>/", "view_tagprofile")
def topic(page: Page, topic_id: int) -> HttpResponse:
    shown = _find(page, topic_id)
    if shown is None:
        raise Http404
    (card,) = _cards(
        page,
        [shown],
        topic_queries.show(page.viewer, topic_queries.current_topics(page.viewer, shown.topic.kind)),
        QUESTIONS_LISTED,
    )
    return page.render(
        "discovery/topic.html",
        shown.name,
        tab=TABS[shown.topic.kind],
        card=card,
        may_create=_may_create(page),
    )


@route(TagProfile, "topics/<int:topic_id>/settle/", "change_tagprofile", methods=("POST",))
def topic_settle(page: Page, topic_id: int) -> HttpResponse:
    kinds = Topic.objects.of(page.source).filter(pk=topic_id).values_list("kind", flat=True)
    try:
        if run := _settle(page, topic_id):
            return page.redirect("run", run.pk)
    except Refused as refusal:
        messages.error(page.request, str(refusal))
    return page.redirect(TABS[kinds.first() or Topic.Kind.CLUSTER])


@route(TagProfile, "map/", "view_tagprofile", tab=_("Map"), order=70)
def topic_map(page: Page) -> HttpResponse:
    return page.render(
        "discovery/map.html",
        _("Map"),
        job=jobs.pending(page.source, jobs.MAP),
        count=page.viewer.narrow(MapPoint.objects.of(page.source)).count(),
    )


@route(TagProfile, "map/points/", "view_tagprofile")
def topic_map_points(page: Page) -> JsonResponse:
    return JsonResponse(map_data.map_of(page.viewer), json_dumps_params={"ensure_ascii": False})


def _settle(page: Page, topic_id: int) -> Run | None:
    """Returns the run that gives the topic's questions their tag."""
    form, shown = SettleForm(page.request.POST), _find(page, topic_id)
    if shown is None:
        raise Refused(gettext("A newer search has replaced that topic."))
    if not form.is_valid():
        raise Refused(" ".join(str(error) for errors in form.errors.values() for error in errors))
    action, name = form.cleaned_data["action"], " ".join(form.cleaned_data["name"].split()) or shown.name
    run = None
    if action == "create":
        if not _may_create(page):
            raise PermissionDenied
        draft = shown_to(page.viewer, shown.topic.draft) or Draft()
        keywords = shown.keywords[:DESCRIBING_KEYWORDS] if shown.topic.kind == Topic.Kind.CLUSTER else []
        run = topic_actions.create_tag(page.viewer, shown, name, draft.description or ", ".join(keywords))
        message = gettext("“%(name)s” is a tag now, and this run gives it to the questions that you saw.")
    elif action == "merge":
        page.require("add_run")
        try:
            tag = page.vocabulary.find(form.cleaned_data["into"])
        except LookupError as error:
            raise Refused(gettext("Name the tag to merge the topic into.")) from error
        run = topic_actions.merge_into(page.viewer, shown, tag, name)
        message = gettext(
            "“%(name)s” speaks for the tag now, and this run gives it to the questions that you saw."
        )
    elif action == "dismiss":
        topic_actions.dismiss(page.source, topic_id, page.request.user)
        message = gettext("“%(name)s” won't be proposed again.")
    else:
        topic_actions.restore(page.source, topic_id)
        message = gettext("“%(name)s” is proposed again.")
    messages.success(page.request, message % {"name": name})
    return run


def _find(page: Page, topic_id: int) -> topic_queries.VisibleTopic | None:
    return next(
        iter(topic_queries.show(page.viewer, Topic.objects.of(page.source).filter(pk=topic_id))), None
    )


def _may_create(page: Page) -> bool:
    """It adds one of the host's rows, so it takes the host's permission too."""
    return (
        page.may_on_tags("add")
        and page.may("change_tagprofile")
        and page.may("add_run")
        and not page.is_shadow
    )


def _cards(
    page: Page,
    chosen: list[topic_queries.VisibleTopic],
    current: list[topic_queries.VisibleTopic],
    count: int = topic_queries.EXAMPLES,
) -> list[TopicCard]:
    examples = topic_queries.examples(page.viewer, [each.topic for each in chosen], count)
    growth = topic_queries.growth(current)
    return [
        TopicCard(
            each, list(examples[topic.pk].items()), growth[topic.pk], shown_to(page.viewer, topic.draft)
        )
        for each in chosen
        for topic in [each.topic]
    ]
