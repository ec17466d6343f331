"""The review pages: by question, by tag, and one question."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterator
from itertools import accumulate
from typing import Any

from django import forms
from django.core import signing
from django.core.exceptions import BadRequest
from django.core.paginator import Paginator
from django.db.models import Count, Q
from django.db.models.functions import Coalesce
from django.http import Http404, HttpResponse, StreamingHttpResponse
from django.utils.translation import gettext_lazy as _
from more_itertools import difference

from tagger import sql
from tagger.admin.forms import FilterForm, QueueFilterForm
from tagger.admin.pages import Page, route
from tagger.ledger.decisions import Refused
from tagger.models import Assignment, Run
from tagger.review import filters, queue
from tagger.review.cards import cards_of, question_card
from tagger.review.filters import Filter
from tagger.views.protocol import id_field

QUESTIONS_PER_PAGE, TAGS_PER_PAGE = 50, 120
CONFIRMED, MOST_CONFIRMED = "tagger confirmed", 500_000


@route(Assignment, "", "view_assignment", tab=_("Review"), order=20)
def review(page: Page) -> HttpResponse:
    form = QueueFilterForm(page, page.request.GET)
    wanted = form.wanted()
    count = queue.waiting(page.viewer, wanted) if wanted else 0
    return page.render("review/queue.html", _("Review"), **_filtered(page, form, count))


@route(Assignment, "by-tag/", "view_assignment")
def review_by_tag(page: Page) -> HttpResponse:
    form = FilterForm(page, page.request.GET)
    wanted = form.wanted()
    count = 0
    shown: dict[str, Any] = {}
    if wanted:
        count, shown = _questions(page, wanted) if wanted.tag else _tags(page, form, wanted)
    return page.render(
        "review/by_tag.html", _("By tag"), tab="review", **_filtered(page, form, count), **shown
    )


@route(Assignment, "question/", "view_assignment")
def question(page: Page) -> HttpResponse:
    card = question_card(page.viewer, page.request.GET.get("key", ""))
    if card is None:
        raise Http404
    return page.render("review/question.html", _("One question"), tab="review", card=card)


@route(Assignment, "decide-all/", "change_assignment", methods=("POST",))
def decide_all(page: Page) -> HttpResponse:
    from tagger.runs import batches, lifecycle

    page.require("add_run")
    form, wanted = _required_filter(page)
    kind = page.request.POST.get("kind", "")
    if kind not in (Run.Kind.ACCEPT, Run.Kind.REJECT):
        raise BadRequest("Say whether to accept or to reject.")
    if not wanted.is_undecided:
        raise Refused(_("A bulk decision can't overrule people's own decisions."))
    try:
        confirmed = accumulate(signing.loads(page.request.POST.get("confirmed", ""), salt=CONFIRMED))
    except signing.BadSignature as error:
        raise Refused(_("Confirm the tags first.")) from error
    chosen = wanted.assignments(page.viewer).filter(sql.among(list(confirmed)))
    run = lifecycle.start_deciding(page.source, chosen, kind, page.request.user, form.in_words())
    return page.redirect("run", batches.finish_if_small(run).pk)


@route(Assignment, "export/", "view_assignment")
def export(page: Page) -> StreamingHttpResponse:
    rows = filters.read_all(page.viewer, _required_filter(page)[1].assignments(page.viewer))
    return StreamingHttpResponse(
        _csv_lines(rows),
        content_type="text/csv; charset=utf-8",
        headers={"Content-Disposition": 'attachment; filename="suggestions.csv"'},
    )


def _required_filter(page: Page) -> tuple[FilterForm, Filter]:
    form = FilterForm(page, page.request.GET)
    if (wanted := form.wanted()) is None:
        raise BadRequest(form.errors.as_text())
    return form, wanted


def _filtered(page: Page, form: FilterForm, count: int) -> dict[str, Any]:
    wanted, query = form.wanted(), form.query()
    names = ("review", "review_by_tag", "cards", "decide_all", "export")
    may_decide_all = count and wanted and wanted.is_undecided and page.may_decide and page.may("add_run")
    confirming, ids = page.request.GET.get("confirm"), []
    if wanted and may_decide_all and confirming:  # the form carries the very tags that it counts
        ids = list(
            wanted.assignments(page.viewer).order_by("pk").values_list("pk", flat=True)[:MOST_CONFIRMED]
        )
    return {
        "confirmed_count": len(ids),
        "confirmed": ids and signing.dumps(list(difference(ids)), salt=CONFIRMED, compress=True),
        "form": form,
        "wanted": wanted,
        "count": count,
        "urls": {name: page.url(name, **query) for name in names},
        "may_decide_all": may_decide_all,
        "confirming": may_decide_all and confirming in (Run.Kind.ACCEPT, Run.Kind.REJECT) and confirming,
    }


class Cursor(forms.Form):
    """The last row of the previous page. A page number would skip rows, as decided ones leave the list."""

    below = forms.FloatField()
    after = id_field()


def _questions(page: Page, wanted: Filter) -> tuple[int, dict[str, Any]]:
    matches, cursor = wanted.assignments(page.viewer), Cursor(page.request.GET)
    assignments = matches.annotate(rank=Coalesce("confidence", -1.0)).order_by("-rank", "question")
    if cursor.is_valid():
        below, after = cursor.cleaned_data["below"], cursor.cleaned_data["after"]
        assignments = assignments.filter(Q(rank__lt=below) | Q(rank=below, question__gt=after))
    rows = list(assignments.values_list("rank", "question")[: QUESTIONS_PER_PAGE + 1])
    records = [record for _rank, record in rows[:QUESTIONS_PER_PAGE]]
    key_of = dict(page.viewer.records().filter(pk__in=records).values_list("pk", "key"))
    tag = page.tag(wanted.tag or 0)
    asked = {(key_of[record], tag.id): wanted.state for record in records if record in key_of}
    return matches.count(), {
        "tag": tag,
        "cards": cards_of(page.viewer, [key for key, _tag in asked], asked, only=[tag.id]),
        "last": rows[-2] if len(rows) > QUESTIONS_PER_PAGE else None,
    }


def _tags(page: Page, form: FilterForm, wanted: Filter) -> tuple[int, dict[str, Any]]:
    counts = dict(wanted.assignments(page.viewer).values_list("tag").annotate(count=Count("*")))
    tags = sorted((tag for tag in page.vocabulary.tags if tag.id in counts), key=lambda tag: -counts[tag.id])
    shown = Paginator(tags, TAGS_PER_PAGE).get_page(page.request.GET.get("p"))
    links = [
        (t.name, counts[t.id], page.url("review_by_tag", **form.query() | {"tag": t.name})) for t in shown
    ]
    return sum(counts.values()), {"tags": links, "paged": shown}


def _csv_lines(rows: Iterator[filters.ListedAssignment]) -> Iterator[str]:
    from tagger.files import spreadsheet_cell

    def line(cells: Any) -> str:
        buffer = io.StringIO()
        csv.writer(buffer).writerow(spreadsheet_cell(c) if isinstance(c, str) else c for c in cells)
        return buffer.getvalue()

    yield "\ufeff" + line(filters.ListedAssignment._fields[1:])
    yield from (line(row[1:]) for row in rows)
