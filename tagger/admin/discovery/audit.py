"""What the audit found."""

from __future__ import annotations

from django.db.models import Count
from django.http import HttpResponse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from tagger.admin.pages import Page, route
from tagger.ledger.rules import LINKED
from tagger.models import TagFinding, TagProfile
from tagger.queue import jobs
from tagger.topics import results

LABELS_SHOWN, TAGS_SHOWN = 15, 100
Kind = TagFinding.Kind


@route(TagProfile, "audit/", "view_tagprofile", tab=_("Audit"), order=80)
def audit(page: Page) -> HttpResponse:
    viewer, tags = page.viewer, page.vocabulary.by_id
    doubted = viewer.findings()
    first = list(doubted.select_related("question")[:LABELS_SHOWN])
    titles = viewer.titles(finding.question.key for finding in first)
    uses = dict(viewer.assignments().filter(state__in=LINKED).values_list("tag").annotate(Count("pk")))
    flaws = [
        (
            flaw,
            tags[flaw.tag_id],
            uses.get(flaw.tag_id, 0),
            tags.get(flaw.other_id or 0),
            uses.get(flaw.other_id, 0),
        )
        for flaw in TagFinding.objects.of(page.source).filter(dismissed=False).order_by("-strength", "pk")
        if flaw.tag_id in tags and (flaw.other_id is None or flaw.other_id in tags)
        if not (flaw.kind == Kind.UNUSED and flaw.tag_id in uses)
    ]
    sections = [
        (_("Near-duplicate tags"), [Kind.DUPLICATE]),
        (_("Tags that nest in another"), [Kind.NESTED]),
        (_("Tags whose use has drifted"), [Kind.RISING, Kind.FALLING, Kind.SHIFTED]),
        (_("Unused tags"), [Kind.UNUSED]),
    ]
    grouped = [(title, [row for row in flaws if row[0].kind in kinds]) for title, kinds in sections]
    return page.render(
        "discovery/audit.html",
        _("Audit"),
        job=jobs.pending(page.source, jobs.AUDIT),
        last=results.last_audit(page.source),
        counts=dict(doubted.order_by().values_list("kind").annotate(Count("pk"))),
        labels=[(f, tags.get(f.tag_id), titles[f.question.key]) for f in first if f.question.key in titles],
        sections=[(title, len(rows), rows[:TAGS_SHOWN]) for title, rows in grouped],
    )


@route(TagProfile, "audit/<int:finding_id>/dismiss/", "change_tagprofile", methods=("POST",))
def audit_dismiss(page: Page, finding_id: int) -> HttpResponse:
    TagFinding.objects.of(page.source).filter(pk=finding_id).update(dismissed=True)
    return page.redirect("audit", message=gettext("No audit will report that again."))
