"""Set up the vocabulary: untick the wrong proposals, and see what the rest would change."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from tagger.admin import runs
from tagger.admin.pages import Page, route
from tagger.conf import get_settings
from tagger.ledger.decisions import Refused
from tagger.ledger.tag_options import Change
from tagger.models import TagProfile, TagProposal
from tagger.queue import jobs
from tagger.topics import results

# Django refuses a form with over 1,000 fields.
TAGS_PER_PAGE = 60


@route(TagProfile, "setup/", "change_tagprofile", methods=("GET", "POST"), tab=_("Set-up"), order=35)
def setup(page: Page) -> HttpResponse:
    from tagger.advisor.structuring import calls_for

    if not page.viewer.sees_all:
        raise Refused(gettext("The set-up draws on all questions, so it needs someone who may see them all."))
    if page.request.method == "POST":
        return _submit(page)
    tags, by_tag = page.vocabulary.by_id, defaultdict[int, dict[str, list[Any]]](lambda: defaultdict(list))
    for proposal in (proposals := _open(page)):
        shown = tags[proposal.value].label if proposal.option == "parent" else proposal.value
        by_tag[proposal.tag_id][proposal.option].append((proposal, shown))
    rows = sorted(
        ((tags[tag], dict(own)) for tag, own in by_tag.items()), key=lambda row: row[0].name.casefold()
    )
    paged = Paginator(rows, TAGS_PER_PAGE).get_page(page.request.GET.get("p"))
    return page.render(
        "discovery/setup.html",
        _("Set up the vocabulary"),
        job=jobs.pending(page.source, jobs.SETUP),
        last=results.last_setup(page.source),
        calls=get_settings().has_advisor_server and calls_for(len(tags)),
        paged=paged,
        shown=" ".join(
            str(each.pk) for _tag, own in paged for pairs in own.values() for each, _text in pairs
        ),
        has_wording=any(each.option in ("description", "keywords") for each in proposals),
    )


def _submit(page: Page) -> HttpResponse:
    sent, proposals = page.request.POST, TagProposal.objects.of(page.source)
    shown, ticked = (
        {int(pk) for pk in ids if pk.isdecimal() and len(pk) < 18}
        for ids in (sent.get("shown", "").split(), sent.getlist("ticked"))
    )
    if proposals.filter(pk__in=shown).count() < len(shown):
        messages.error(page.request, gettext("Newer proposals have replaced the ones that you saw."))
        return page.redirect("setup")
    proposals.filter(pk__in=shown & ticked).update(is_ticked=True)
    proposals.filter(pk__in=shown - ticked).update(is_ticked=False)
    if "p" in sent:
        return page.redirect("setup", p=sent["p"])
    if not (
        edits := [Change(each.tag_id, each.option, each.value) for each in _open(page) if each.is_ticked]
    ):
        return page.redirect("setup", message=gettext("Nothing is ticked."))
    return runs.start(page, page.viewer.questions(), "", dry_run=True, edits=edits)


def _open(page: Page) -> list[TagProposal]:
    """Those that nobody has approved, or settled on the tag's own page."""
    vocabulary = page.vocabulary

    def is_open(proposal: TagProposal) -> bool:
        if (tag := vocabulary.by_id.get(proposal.tag_id)) is None or tag.is_merged:
            return False
        if proposal.option == "parent":
            return not tag.parent and proposal.value in vocabulary.by_id
        if proposal.option == "description":
            return not tag.description
        return not vocabulary.named(proposal.value) and proposal.value not in getattr(tag, proposal.option)

    return list(filter(is_open, TagProposal.objects.of(page.source).order_by("pk")))
