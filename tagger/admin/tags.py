"""The vocabulary: its list, a page for each tag, and merging."""

from __future__ import annotations

from collections import Counter
from typing import Any, NamedTuple

from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.db import transaction
from django.http import HttpResponse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from tagger.admin.forms import MergeForm, TagForm
from tagger.admin.pages import Page, label_of, route, tag_sections
from tagger.ledger import auto_pause, tag_options
from tagger.ledger.rules import ACCEPTED, APPLIED, GIVEN, REJECTED, SUGGESTED
from tagger.ledger.vocabulary import VocabularyTag
from tagger.models import Run, TagProfile
from tagger.review import statistics

TAGS_PER_PAGE = 100
COLUMNS = {
    "people": _("By people"),
    "applied": _("Applied"),
    "suggested": _("Suggested"),
    "rejected": _("Rejected"),
}


class TagCounts(NamedTuple):
    tag: VocabularyTag
    people: int
    applied: int
    suggested: int
    rejected: int
    checks: auto_pause.Precision

    @classmethod
    def of(
        cls, tag: VocabularyTag, states: Counter[str], checks: dict[int, auto_pause.Precision]
    ) -> TagCounts:
        counts = states[GIVEN] + states[ACCEPTED], states[APPLIED], states[SUGGESTED], states[REJECTED]
        return cls(tag, *counts, checks.get(tag.id, auto_pause.Precision(0, 0)))

    @property
    def precision(self) -> float | None:
        return statistics.precision(self.checks.right, self.checks.checked)

    @property
    def is_unused(self) -> bool:
        """It is on and has never been proposed, as with a new tag."""
        return self.tag.mode != TagProfile.Mode.OFF and not (
            self.people or self.applied or self.suggested or self.rejected
        )

    @property
    def mode(self) -> str:
        return str(TagProfile.Mode(self.tag.mode).label)


@route(TagProfile, "", "view_tagprofile", tab=_("Tags"), order=30)
def tags(page: Page) -> HttpResponse:
    typed, order = page.request.GET.get("q", "").strip(), page.request.GET.get("o", "")
    states = statistics.states_by_tag(page.viewer)
    checks = auto_pause.measured_precision(page.source, page.viewer.assignments())
    vocabulary, is_tree = page.vocabulary, not typed and order not in COLUMNS
    found = vocabulary.search(typed) if typed else vocabulary.tags
    rows = [TagCounts.of(tag, states[tag.id], checks) for tag in found]
    if is_tree:
        rows.sort(key=lambda row: vocabulary.places[row.tag.id])
    else:
        rows.sort(key=lambda row: (-getattr(row, order) if order in COLUMNS else 0, row.tag.name.casefold()))
    paged = Paginator(rows, TAGS_PER_PAGE).get_page(page.request.GET.get("p"))
    return page.render(
        "tags/list.html",
        _("Tags"),
        paged=paged,
        rows=[(row, vocabulary.path(row.tag)[:-1]) for row in paged],
        is_tree=is_tree,
        cycle=next(filter(None, (tag_options.cycle_through(vocabulary, row.tag) for row in paged)), ""),
        typed=typed,
        order=order,
        columns=COLUMNS,
        add_url=page.host_url(page.source.relation.tag_model, "add"),
    )


@route(TagProfile, "<int:tag_id>/", "view_tagprofile", methods=("GET", "POST"))
def tag(page: Page, tag_id: int) -> HttpResponse:
    with transaction.atomic(using=page.source.db):
        current, form = page.tag(tag_id), _form(page, tag_id, lock=page.request.method == "POST")
        if form.is_valid():
            tag_options.store(page.source, {tag_id: form.changes})
            return page.redirect("tag", tag_id, edited=1)
    checks = auto_pause.measured_precision(page.source, page.viewer.assignments().filter(tag=tag_id))
    return page.render(
        "tags/tag.html",
        current.name,
        tab="tags",
        tag=current,
        above=page.vocabulary.path(current)[:-1],
        children=[each for each in page.vocabulary.tags if each.parent == current.key],
        form=form,
        figures=TagCounts.of(current, statistics.states_by_tag(page.viewer, tag_id)[tag_id], checks),
        sections=[section(page, current) for section in tag_sections],
        host_url=page.host_url(page.source.relation.tag_model, "change", current.key),
    )


@route(TagProfile, "<int:tag_id>/preview/", "change_tagprofile", methods=("POST",))
def tag_preview(page: Page, tag_id: int) -> HttpResponse:
    from tagger.ml.encoders import EncoderError
    from tagger.review.preview import preview

    form = _form(page, tag_id)
    context: dict[str, Any] = {"form": form}
    if form.is_valid():
        try:
            context["preview"] = preview(page.viewer, tag_id, form.changes)
        except EncoderError as error:
            context["error"] = error
    return HttpResponse(page.fragment("tags/preview.html", **context))


@route(TagProfile, "<int:tag_id>/resume/", "change_tagprofile", methods=("POST",))
def tag_resume(page: Page, tag_id: int) -> HttpResponse:
    auto_pause.resume(page.source, page.tag(tag_id).id)
    return page.redirect("tag", tag_id, message=gettext("The tag is applied automatically again."))


@route(TagProfile, "<int:tag_id>/merge/", "delete_tagprofile", methods=("GET", "POST"))
def tag_merge(page: Page, tag_id: int) -> HttpResponse:
    from tagger.runs import batches, lifecycle

    if not page.may_merge:
        raise PermissionDenied
    request, old = page.request, page.tag(tag_id)
    form = MergeForm(page, request.POST or request.GET or None, old)
    if not form.is_valid() or request.method == "GET":
        into = form.cleaned_data["into"] if form.is_valid() else None
        counts = statistics.merge_counts(page.viewer, old, into) if into else []
        return page.render(
            "tags/merge.html",
            gettext("Merge “%(name)s”") % {"name": old.name},
            tab="tags",
            tag=old,
            form=form,
            into=into,
            counts=[(label_of(count.viewer.source), count) for count in counts],
        )
    new = form.cleaned_data["into"]
    run = batches.finish_if_small(lifecycle.start_merge(page.source, old, new, request.user))
    if run.status != Run.Status.FINISHED:
        message = gettext("The workers are merging “%(old)s” into “%(new)s”.")
    elif "deleted" in (run.merge or {}):
        message = gettext("“%(old)s” is merged into “%(new)s”.")
    else:
        message = gettext(
            "“%(old)s” is merged into “%(new)s”. Other data refers to it, so it is only turned off."
        )
    message %= {"old": old.name, "new": new.name}
    if page.may("view_run"):
        return page.redirect("run", run.pk, message=message)
    return page.redirect("tag", new.id, message=message)


def _form(page: Page, tag_id: int, *, lock: bool = False) -> TagForm:
    from tagger.tagging.predictor import live_thresholds

    is_posted = page.request.method == "POST"
    if is_posted:
        page.require("change_tagprofile")
    current = page.tag(tag_id)
    profiles = TagProfile.objects.of(page.source)
    if lock:
        tag_options.lock(page.source)
    profile, sites = profiles.get(pk=tag_id), live_thresholds(page.source)
    form = TagForm(page.request.POST if is_posted else None, profile, page.vocabulary, sites.apply_at)
    suggest_at, apply_at = (f"{100 * at:g}" for at in (sites.suggest_at, sites.apply_at))
    hints = {"description": current.description, "suggest_threshold": suggest_at, "apply_threshold": apply_at}
    hints["parent"] = page.vocabulary.by_key[current.parent].name if current.parent else ""
    form.fields["parent"].widget.attrs |= {"data-tagger-names": page.url("tag_names"), "autocomplete": "off"}
    for name, hint in hints.items():
        form.fields[name].widget.attrs["placeholder"] = hint
    for field in form.fields.values():
        field.disabled = not page.may("change_tagprofile")
    return form
