"""The guided start: check a few questions, train, see what changed, and backfill."""

from __future__ import annotations

from typing import Any

from django.http import HttpResponse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from tagger.admin import runs
from tagger.admin.pages import Page, route
from tagger.ledger.decisions import Refused, ensure_writable
from tagger.models import ModelVersion, Overview
from tagger.queue import jobs
from tagger.review.cards import question_cards
from tagger.views.protocol import answers_json, parse_json

TAGS_SHOWN = 10


@route(Overview, "start/begin/", "change_assignment", methods=("POST",))
def start_begin(page: Page) -> HttpResponse:
    from tagger.review import guided_start

    ensure_writable(page.source)
    if not _waiting(page):
        if not (keys := guided_start.begin(page.viewer)):
            jobs.request(page.source, jobs.TRAIN, if_idle=True)
            raise Refused(gettext("A worker has yet to read the questions. Try again in a minute."))
        page.request.session[_memory(page)] = {"keys": keys, "before": guided_start.forecast(page.viewer)}
    return page.redirect("start")


@route(Overview, "start/", "change_assignment")
def start(page: Page) -> HttpResponse:
    if _memory(page) not in page.request.session:
        return page.redirect("overview")
    context = {"count": len(_waiting(page)), "urls": {"cards": page.url("start_cards")}}
    return page.render("start/review.html", _("Guided start"), tab="overview", **context)


@route(Overview, "start/cards/", "change_assignment", methods=("POST",))
@answers_json
def start_cards(page: Page) -> dict[str, Any]:
    is_first = not parse_json(page.request).get("skip")
    cards = question_cards(page.viewer, _waiting(page) if is_first else [])
    return {"html": page.fragment("review/cards.html", cards=cards)}


@route(Overview, "start/result/", "change_assignment", methods=("GET", "POST"))
def start_result(page: Page) -> HttpResponse:
    if page.request.method == "POST":
        jobs.request(page.source, jobs.TRAIN, force=True)
        return page.redirect("start_result")
    if _memory(page) not in page.request.session:
        return page.redirect("overview")
    return page.render("start/result.html", _("What your checks changed"), tab="overview")


@route(Overview, "start/state/", "change_assignment")
def start_state(page: Page) -> HttpResponse:
    memory = page.request.session.get(_memory(page))
    job = jobs.pending(page.source, jobs.TRAIN)
    if job or not memory:
        return HttpResponse(page.fragment("start/state.html", job=job))
    checked = len(memory["keys"]) - len(_waiting(page))
    return HttpResponse(
        page.fragment("start/state.html", checked=checked, **changes_since(page, memory["before"]))
    )


def changes_since(page: Page, stored: list[Any]) -> dict[str, Any]:
    """For start/changes.html: how the live model differs from a stored forecast."""
    from tagger.review.guided_start import Forecast, forecast

    before, after, tags = Forecast(*stored), forecast(page.viewer), page.vocabulary.by_id
    changes = [
        (tags[int(tag)], before.applied.get(tag, 0), after.applied.get(tag, 0))
        for tag in before.applied | after.applied
        if int(tag) in tags and before.applied.get(tag) != after.applied.get(tag)
    ]
    return {
        "before": before,
        "after": after,
        "is_held_back": not ModelVersion.objects.of(page.source).values_list("live", flat=True).first(),
        "changes": sorted(changes, key=lambda change: -abs(change[1] - change[2]))[:TAGS_SHOWN],
    }


@route(Overview, "start/backfill/", "add_run", methods=("POST",))
def start_backfill(page: Page) -> HttpResponse:
    if not _waiting(page):
        page.request.session.pop(_memory(page), None)
    return runs.start(page, page.viewer.questions(), "", dry_run=True)


def under_way(page: Page) -> dict[str, int] | None:
    """This moderator's guided start, from its beginning until its backfill."""
    return {"waiting": len(_waiting(page))} if _memory(page) in page.request.session else None


def _memory(page: Page) -> str:
    return f"tagger start {page.source.name}"


def _waiting(page: Page) -> list[str]:
    keys = page.request.session.get(_memory(page), {}).get("keys", [])
    open_ = set(
        page.viewer.records()
        .filter(key__in=keys, newest_tag_when_completed=None)
        .values_list("key", flat=True)
    )
    return [key for key in keys if key in open_]
