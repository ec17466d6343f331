"""The audit's doubts about single labels, as the review queue sees them."""

from __future__ import annotations

from django.db.models import Exists, OuterRef, Q, QuerySet

from tagger.models import Assignment, Finding
from tagger.pipeline.rules import LINKED, PEOPLES
from tagger.sources import Source


def findings_of(source: Source) -> QuerySet[Finding]:
    return Finding.objects.using(source.db).filter(source=source.name)


def open_findings(source: Source) -> QuerySet[Finding]:
    """The most doubtful first. A decision on the tag closes its finding, and undoing that reopens it."""
    entry = Assignment.objects.filter(item=OuterRef("item"), tag=OuterRef("tag"))
    wrong = Q(Exists(entry.filter(state__in=PEOPLES & LINKED)), kind=Finding.Kind.WRONG)
    missing = Q(~Exists(entry.filter(state__in=PEOPLES | LINKED)), kind=Finding.Kind.MISSING)
    return findings_of(source).filter(wrong | missing, dismissed=False).order_by("-doubt", "pk")
