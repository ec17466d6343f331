"""The audit's doubts about single labels, as the review queue sees them."""

from __future__ import annotations

from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from tagger.models import Assignment, Decision, Finding, Item
from tagger.pipeline.decisions import decide
from tagger.pipeline.rules import ACCEPTED, LINKED, PEOPLES, REJECTED
from tagger.sources import Source


def findings_of(source: Source) -> QuerySet[Finding]:
    return Finding.objects.using(source.db).filter(source=source.name)


def open_findings(source: Source) -> QuerySet[Finding]:
    """The most doubtful first. A decision on the tag closes its finding, and undoing that reopens it."""
    entry = Assignment.objects.filter(item=OuterRef("item"), tag=OuterRef("tag"))
    wrong = Q(Exists(entry.filter(state__in=PEOPLES & LINKED)), kind=Finding.Kind.WRONG)
    missing = Q(~Exists(entry.filter(state__in=PEOPLES | LINKED)), kind=Finding.Kind.MISSING)
    return findings_of(source).filter(wrong | missing, dismissed=False).order_by("-doubt", "pk")


def settle(source: Source, finding: Finding, keep_tag: bool, user: Any) -> Decision | None:
    """A person says whether the tag belongs on the question. Returns None where that changes nothing."""
    key = Item.objects.using(source.db).values_list("key", flat=True).get(pk=finding.item_id)
    with transaction.atomic(using=source.db):
        decision = decide(source, key, finding.tag_id, ACCEPTED if keep_tag else REJECTED, user)
        if decision is None and keep_tag:
            findings_of(source).filter(pk=finding.pk).update(dismissed=True)
    return decision
