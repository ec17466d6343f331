"""Who decided what, and when."""

from __future__ import annotations

from django.core.exceptions import BadRequest
from django.http import HttpResponse
from django.utils.translation import gettext_lazy as _

from tagger.admin.pages import Page, route
from tagger.models import Assignment
from tagger.pipeline.moderation import deciding

DECISIONS_PER_PAGE = 100


@route(Assignment, "history/", "view_assignment", tab=_("History"), order=25)
def history(page: Page) -> HttpResponse:
    query, found = page.request.GET, page.viewer.decisions()
    if (by := query.get("by", "")) and by.isprintable():
        found = found.filter(decided_by=by)
    try:
        found = found.filter(pk__lt=int(query["before"])) if "before" in query else found
    except ValueError as error:
        raise BadRequest("before: Expected a number.") from error
    shown = list(found.select_related("item").defer("previous").order_by("-pk")[:DECISIONS_PER_PAGE])
    titles, tags = page.viewer.titles(decision.item.key for decision in shown), page.catalog.by_id
    rows = [
        (d, titles[d.item.key], tags[d.tag_id]) for d in shown if d.item.key in titles and d.tag_id in tags
    ]
    older = shown[-1].pk if len(shown) == DECISIONS_PER_PAGE else None
    return page.render("history.html", _("History"), rows=rows, older=older, by=by)


@route(Assignment, "history/<int:decision_id>/undo/", "change_assignment", methods=("POST",))
def history_undo(page: Page, decision_id: int) -> HttpResponse:
    deciding.undo(page.viewer, decision_id)
    return page.redirect("history", message=str(_("The decision is undone.")))
