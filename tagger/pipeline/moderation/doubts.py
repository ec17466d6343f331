"""The label audit's findings, as the review queue asks about them and settles them."""

from __future__ import annotations

from django.db.models import QuerySet

from tagger.models import Decision, Finding
from tagger.pipeline.catalog import Tag
from tagger.pipeline.moderation.filters import Filter
from tagger.pipeline.visibility import Viewer
from tagger.pipeline.vocabulary.findings import findings_of, open_findings


def open_doubts(viewer: Viewer, wanted: Filter) -> QuerySet[Finding]:
    found = viewer.narrow(open_findings(viewer.source)).exclude(tag__in=viewer.former_tags)
    return found.filter(wanted.tag_and_confidence)


def dismiss(viewer: Viewer, key: str, tag: Tag) -> None:
    """Keeping a person's tag leaves the ledger as it was, so the finding itself has to close."""
    open_findings(viewer.source).filter(item__key=key, tag=tag.id).update(dismissed=True)


def reopen(viewer: Viewer, decision: Decision) -> None:
    findings_of(viewer.source).filter(item=decision.item_id, tag=decision.tag_id).update(dismissed=False)
