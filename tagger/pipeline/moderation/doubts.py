"""The label audit's findings, as the review queue asks about them and settles them."""

from __future__ import annotations

from django.db.models import QuerySet

from tagger.models import Finding
from tagger.pipeline.catalog import Tag
from tagger.pipeline.moderation.filters import Filter
from tagger.pipeline.visibility import Viewer
from tagger.pipeline.vocabulary.findings import findings_of, open_findings, settle


def open_doubts(viewer: Viewer, wanted: Filter) -> QuerySet[Finding]:
    found = viewer.narrow(open_findings(viewer.source)).exclude(tag__in=viewer.former_tags)
    return found.filter(wanted.tag_and_confidence)


def dismiss(viewer: Viewer, key: str, tag: Tag) -> int | None:
    """Keeping a person's tag leaves the ledger as it was, so the finding itself has to close."""
    finding = open_findings(viewer.source).select_related("item").filter(item__key=key, tag=tag.id).first()
    if finding is None:
        return None
    settle(viewer.source, finding, True, viewer.user)
    return finding.pk


def reopen(viewer: Viewer, finding_id: int) -> None:
    viewer.narrow(findings_of(viewer.source).filter(pk=finding_id)).update(dismissed=False)
