"""Bulk runs: start one, watch it, and cancel, resume or undo it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from tagger.admin.forms import RunForm
from tagger.admin.pages import Page, route
from tagger.ledger.tag_options import Change
from tagger.ledger.vocabulary import VocabularyTag
from tagger.models import Run
from tagger.runs import reports

RUNS_PER_PAGE, TAGS_PER_PAGE = 30, 30
EDITS = {
    "parent": _("Parents"),
    "aliases": _("Aliases"),
    "description": _("Descriptions"),
    "keywords": _("Keywords"),
}


def start(
    page: Page,
    questions: QuerySet[Any],
    scope: str,
    *,
    dry_run: bool,
    tags: Sequence[VocabularyTag] = (),
    untagged: bool = False,
    edits: Sequence[Change] = (),
    ask: int | None = 0,
) -> HttpResponse:
    from tagger.runs.lifecycle import start_retag

    page.require("add_run")
    everything = gettext("all questions") if page.viewer.sees_all else gettext("all that they may see")
    started = start_retag(
        page.source,
        questions=questions,
        untagged=untagged,
        tags=tags or None,
        dry_run=dry_run,
        user=page.request.user,
        scope=scope or everything,
        edits=edits,
        ask=ask or 0,
    )
    return page.redirect("run", started.pk)


@route(Run, "", "view_run", methods=("GET", "POST"), tab=_("Bulk runs"), order=40)
def runs(page: Page) -> HttpResponse:
    request = page.request
    form = RunForm(page, request.POST if request.method == "POST" else None)
    if form.is_valid():
        options = {
            name: form.cleaned_data[name] for name in ("tags", "untagged", "ask") if name in form.fields
        }
        return start(page, form.questions(), form.in_words(), dry_run="real" not in request.POST, **options)
    paged = Paginator(page.viewer.runs().order_by("-pk"), RUNS_PER_PAGE).get_page(request.GET.get("p"))
    rows = [(each, _tag_names(page, each), page.viewer.may_count(each)) for each in paged]
    return page.render("runs/list.html", _("Bulk runs"), form=form, paged=paged, rows=rows)


@route(Run, "backfill/<int:tag_id>/", "add_run", methods=("POST",))
def backfill(page: Page, tag_id: int) -> HttpResponse:
    dry_run = "dry_run" in page.request.POST
    return start(page, page.viewer.questions(), "", dry_run=dry_run, tags=[page.tag(tag_id)])


@route(Run, "<int:run_id>/", "view_run")
def run(page: Page, run_id: int) -> HttpResponse:
    found = get_object_or_404(page.viewer.runs(), pk=run_id)
    state_url = page.url("run_state", run_id, p=page.request.GET.get("p", 1))
    return page.render("runs/run.html", str(found), tab="runs", state_url=state_url, **_state(page, found))


@route(Run, "<int:run_id>/state/", "view_run")
def run_state(page: Page, run_id: int) -> HttpResponse:
    found = get_object_or_404(page.viewer.runs(), pk=run_id)
    return HttpResponse(page.fragment("runs/state.html", **_state(page, found)))


@route(Run, "<int:run_id>/<slug:action>/", "view_run", methods=("POST",))
def run_action(page: Page, run_id: int, action: str) -> HttpResponse:
    from tagger.runs import batches, lifecycle

    found = get_object_or_404(page.viewer.runs(), pk=run_id)
    if not _may_steer(page, found):
        raise PermissionDenied
    if action == "cancel":
        lifecycle.cancel(found)
        if found.kind == Run.Kind.MERGE and found.status == Run.Status.CANCELLED:  # or its old tag stays off
            found = batches.finish_if_small(lifecycle.start_undo(found, page.request.user))
    elif action == "resume":
        lifecycle.resume(found)
    elif action == "undo":
        found = batches.finish_if_small(lifecycle.start_undo(found, page.request.user))
    elif action == "repeat" and found.kind == Run.Kind.DRY_RUN:
        page.require("add_run")
        found = lifecycle.repeat(found, page.request.user)
        if found.kind == Run.Kind.DRY_RUN:
            messages.warning(
                page.request, gettext("A newer model is live, so this is a new dry run with it.")
            )
    else:
        raise Http404
    return page.redirect("run", found.pk)


def _may_steer(page: Page, run: Run) -> bool:
    """Whoever may start such a run may also steer their own."""
    decides = run.kind in (Run.Kind.ACCEPT, Run.Kind.REJECT)
    if run.edits and not page.may("change_tagprofile"):
        return False
    if (run.merge and not page.may_merge) or (decides and not page.may("change_assignment")):
        return False
    is_own = run.started_by == page.request.user.get_username()
    return page.may("change_run") or (is_own and bool(run.merge or page.may("add_run")))


def _tag_names(page: Page, run: Run) -> str:
    return ", ".join(
        page.vocabulary.by_id[tag].name for tag in run.tags or () if tag in page.vocabulary.by_id
    )


def _state(page: Page, run: Run) -> dict[str, Any]:
    report = reports.progress_of(run) if run.is_active else reports.report_of(run)
    related = page.viewer.runs().order_by("-pk")
    has_changed = bool(report.tags or run.edits or run.topic) or run.kind == Run.Kind.MERGE
    to_backfill = run.merge["sources"][run.source][1] if run.merge and run.kind == Run.Kind.MERGE else 0
    to_backfill = run.tags[0] if run.topic and run.tags else to_backfill
    paged = Paginator(report.tags, TAGS_PER_PAGE).get_page(page.request.GET.get("p"))
    titles = page.viewer.titles(key for tag in paged for keys in tag.examples.values() for key in keys)
    moves = reports.headings(run, report)

    def examples(tag: reports.TagReport) -> list[tuple[str, Any, str, str]]:
        keys = [(kind, key) for kind in moves for key in tag.examples.get(kind, ())]
        return [(kind, moves[kind], key, titles[key]) for kind, key in keys if key in titles]

    return {
        "run": run,
        "tag_names": _tag_names(page, run),
        "report": report,
        "asking": run.ask and reports.asking_in_words(run),
        "time_left": report.seconds_left is not None and str(timedelta(seconds=round(report.seconds_left))),
        "totals": [(label, report.totals[kind]) for kind, label in moves.items()],
        "rows": [
            (tag, [tag.counts[kind] for kind in (*moves, reports.OTHER)], examples(tag)) for tag in paged
        ],
        "paged": paged,
        "unproven": sum(tag.is_unproven for tag in report.tags),
        "skipped": [(reports.SKIP_REASONS.get(why, why), count) for why, count in report.skipped.items()],
        "may_count": page.viewer.may_count(run),
        "may_steer": _may_steer(page, run),
        "can_undo": has_changed
        and run.kind not in (Run.Kind.DRY_RUN, Run.Kind.UNDO)
        and run.status != Run.Status.UNDONE,
        "undo": related.filter(undoes=run.pk).first(),
        "real": related.filter(repeats=run.pk).first(),
        "to_backfill": run.status == Run.Status.FINISHED and page.vocabulary.by_id.get(to_backfill),
        "edits": [
            (EDITS[option], count) for option, count in Counter(row[1] for row in run.edits or ()).items()
        ],
    }
