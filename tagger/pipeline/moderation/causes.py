"""The one cause that a tag's state on a question comes down to."""

from __future__ import annotations

from django.utils.translation import gettext_lazy as _

from tagger.conf import AUTOMATIC
from tagger.models import TagProfile
from tagger.pipeline.catalog import Tag
from tagger.pipeline.queue import outbox
from tagger.pipeline.rules import APPLIED, SUGGESTED, VERDICTS, Sheet
from tagger.sources import Source, Text

CAUSES = {
    "given": _("A person chose this tag."),
    "accepted": _("A person accepted this tag."),
    "rejected": _("A person rejected this tag, so it is never proposed here again."),
    "conflict": _("A person rejected this tag, and it was put back with no person named. Decide again."),
    "applied": _("Applied, since its confidence reached the apply threshold."),
    "applied_earlier": _("Applied earlier. By today's threshold a bulk run would look again."),
    "merged": _("Applied by a merge of tags, or of a topic, so no run takes it off."),
    "suggested_earlier": _("Suggested earlier. Its confidence is below today's suggest threshold."),
    "suggested": _("Suggested: its confidence is between the two thresholds."),
    "removed": _("It was taken off the question outside a review, so it is not applied again."),
    "paused": _("Only suggested: the tag is paused, since moderators keep rejecting it."),
    "suggest_only": _("Only suggested: the tag, or the whole site, is set to suggest only."),
    "full": _("Only suggested: the question has as many tags as it may."),
    "held_back": _("Only suggested: it was not allowed to be applied then. A bulk run looks again."),
    "off": _("The tag is turned off."),
    "queued": _("The question is still queued for tagging."),
    "failed": _("Tagging this question failed. The overview has the error."),
    "no_text": _("The site gave no text or vector for this question."),
    "empty": _("The question has no text."),
    "unreadable": _("The encoder can't read this text, which may be in another language."),
    "not_tagged_yet": _("The tagger has not looked at this text yet. A save or a bulk run will."),
    "outdated": _("It would be proposed today. The question was tagged earlier, so it needs a bulk run."),
    "below_threshold": _("Its confidence is below the suggest threshold."),
}


def cause_of(source: Source, sheet: Sheet, tag: Tag, text: Text | None, passed: int) -> str:
    """`passed`: how many of today's two thresholds the confidence reaches."""
    entry = sheet.entry(tag.id)
    if entry.state in VERDICTS:
        return entry.state
    if entry.state == APPLIED:
        return _first(merged=entry.merged, applied=passed == 2, applied_earlier=True)
    if entry.state == SUGGESTED:
        return ("suggested_earlier", SUGGESTED, _why_not_applied(source, sheet, tag))[passed]
    errors = list(outbox.entries_of(source).filter(key=sheet.key).values_list("error", flat=True)[:10])
    return _first(
        off=tag.mode == TagProfile.Mode.OFF,
        removed=entry.lost,
        failed=any(errors),
        queued=errors,
        no_text=text is None,
        not_tagged_yet=text and sheet.scored_digest != text.digest,
        empty=sheet.problem == "empty",
        unreadable=sheet.problem == "unreadable",
        outdated=passed,
        below_threshold=True,
    )


def _why_not_applied(source: Source, sheet: Sheet, tag: Tag) -> str:
    return _first(
        removed=sheet.entry(tag.id).lost,
        paused=tag.paused,
        suggest_only=tag.mode != TagProfile.Mode.AUTOMATIC or source.effective_mode != AUTOMATIC,
        full=source.max_tags is not None and len(sheet.linked()) >= source.max_tags,
        held_back=True,
    )


def _first(**holds: object) -> str:
    return next(cause for cause, is_so in holds.items() if is_so)
