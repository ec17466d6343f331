"""Where each tag on each question came from.

These tables take hundreds of thousands of rows in a run, so the database checks no foreign key on
them. Writers hold the question's `QuestionRecord` row instead.
"""

from django.db import models
from django.db.models import Q
from django.db.models.functions import Now
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from tagger.models.managers import ByQuestion, BySource
from tagger.models.runs import Run
from tagger.models.tags import TagProfile


class State(models.TextChoices):
    NONE = "none", _("Not on the question")
    SUGGESTED = "suggested", _("Suggested")
    APPLIED = "applied", _("Applied, not reviewed")
    GIVEN = "given", _("Given by a person")
    ACCEPTED = "accepted", _("Accepted")
    REJECTED = "rejected", _("Rejected")
    CONFLICT = "conflict", _("Rejected, but on the question")


class QuestionRecord(models.Model):
    """One question of one source."""

    class Problem(models.TextChoices):
        EMPTY = "empty", _("The question has no text")
        UNREADABLE = "unreadable", _("The encoder can't read the text")

    source = models.CharField(max_length=200)
    key = models.TextField()
    #: Of the text as last read, and as last tagged.
    digest = models.BigIntegerField(null=True)
    scored_digest = models.BigIntegerField(null=True)
    #: It predates the plugin, so it waits for a save, an edit or a run.
    archived = models.BooleanField(db_default=False)
    #: Its links have been read once. Those found that first time are a complete set.
    seen = models.BooleanField(db_default=False)
    #: With a complete set of people's tags: the newest tag that existed then.
    newest_tag_when_completed = models.IntegerField(null=True)
    #: Its author chose that set while the tagger was applying tags, so the set excludes none of those.
    left_to_tagger = models.BooleanField(db_default=False)
    #: A moderator has vouched for that whole set, and no one else has changed its tags since.
    confirmed = models.BooleanField(db_default=False)
    problem = models.CharField(max_length=10, choices=Problem, db_default="")
    #: How much a review would teach.
    priority = models.FloatField(db_default=0)
    #: Of the text as last tagged, without its white space.
    words_digest = models.BigIntegerField(null=True)
    #: It was tagged without a model, and is tagged again once a later version than this is live.
    awaits_version_after = models.IntegerField(null=True)

    objects = BySource["QuestionRecord"]()

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["source", "key"], name="tagger_item_key")]
        indexes = [
            models.Index(fields=["digest"], name="tagger_item_digest"),
            models.Index(
                fields=["source"],
                name="tagger_item_awaiting",
                condition=Q(awaits_version_after__isnull=False),
            ),
        ]

    def __str__(self) -> str:
        return f"{self.source} {self.key}"


class Assignment(models.Model):
    """One tag on one question: suggested, applied, or decided by a person."""

    class Review(models.TextChoices):
        CONFIRMED = "confirmed"
        CORRECTED = "corrected"

    question = models.ForeignKey(
        QuestionRecord, models.CASCADE, "assignments", db_constraint=False, db_index=False
    )
    tag = models.ForeignKey(TagProfile, models.CASCADE, "assignments", db_constraint=False, db_index=False)
    source = models.CharField(max_length=200)
    state = models.CharField(_("state"), max_length=10, choices=State)
    #: The state it had when its link vanished with no sign that a person saw it.
    state_before_unlink = models.CharField(max_length=10, choices=State, blank=True)
    confidence = models.FloatField(_("confidence"), null=True)
    #: The evidence: the confidence without the supervised model, and three of its inputs.
    similarity_confidence = models.FloatField(null=True)
    cosine = models.FloatField(null=True)
    word_share = models.FloatField(null=True)
    neighbour_vote = models.FloatField(null=True)
    #: 0 before the first training. Not a key, since old versions are deleted.
    model_version = models.IntegerField(null=True)
    #: In the random sample of applied tags that measures precision.
    spot_check = models.BooleanField(default=False)
    decided_by = models.TextField(_("decided by"), blank=True)
    decided_at = models.DateTimeField(_("decided at"), null=True)
    #: A moderator's rejection binds authors.
    by_moderator = models.BooleanField(db_default=False)
    #: The machine has applied it here and taken it off, at some time.
    withdrawn = models.BooleanField(db_default=False)
    #: A merge applied it, so no run withdraws it.
    merged = models.BooleanField(db_default=False)
    #: A moderator judged it by itself, and left the question as the machine had it, or changed it.
    review = models.CharField(max_length=10, choices=Review, db_default="")
    #: Why the machine proposed it, where its score is not the reason. See `tagger.ml.structure`.
    reason = models.CharField(max_length=10, db_default="")
    #: The confidence with which an implied tag is suggested once nothing implies it.
    own_confidence = models.FloatField(null=True)
    created_at = models.DateTimeField(_("created at"), db_default=Now())

    objects = BySource["Assignment"]()

    class Meta:
        verbose_name = _("assignment")
        verbose_name_plural = _("assignments")
        default_permissions = ("view", "change")
        constraints = [models.UniqueConstraint(fields=["question", "tag"], name="tagger_assignment_pair")]
        indexes = [
            models.Index(fields=["tag", "state"], name="tagger_assignment_tag"),
            models.Index(fields=["source"], name="tagger_assignment_conflict", condition=Q(state="conflict")),
            models.Index(fields=["source"], name="tagger_assignment_guess", condition=Q(reason="guess")),
            models.Index(
                fields=["source", "decided_at"],
                name="tagger_assignment_decided",
                condition=Q(decided_at__isnull=False),
            ),
        ]

    def __str__(self) -> str:
        return f"{self.tag} on {self.question}"


class Decision(models.Model):
    """The history behind the ledger: who accepted or rejected what, and how to undo it."""

    class Via(models.TextChoices):
        REVIEW = "review", _("Review")
        FORM = "form", _("Question form")
        BULK = "bulk", _("Bulk action")

    #: The state of a decision without a tag: the question's set of tags is complete.
    COMPLETE = "complete"
    STATES = [*State.choices, (COMPLETE, _("Needs no other tag"))]

    question = models.ForeignKey(QuestionRecord, models.CASCADE, "decisions", db_constraint=False)
    tag = models.ForeignKey(
        TagProfile, models.CASCADE, "decisions", null=True, db_constraint=False, db_index=False
    )
    state = models.CharField(_("state"), max_length=10, choices=STATES)
    via = models.CharField(max_length=10, choices=Via)
    #: The bulk run that made it, or the decision without a tag that it is a part of.
    run = models.ForeignKey(Run, models.DO_NOTHING, "+", null=True, db_constraint=False)
    part_of = models.ForeignKey(
        "self", models.DO_NOTHING, "+", null=True, db_constraint=False, db_index=False
    )
    #: What the machine had done with the tag, and how sure it was.
    previous_state = models.CharField(max_length=10, choices=STATES)
    confidence = models.FloatField(_("confidence"), null=True)
    #: The assignment that undoing restores.
    previous = models.JSONField()
    decided_by = models.TextField(_("decided by"), blank=True)
    decided_at = models.DateTimeField(_("decided at"), default=timezone.now, db_index=True)
    by_moderator = models.BooleanField(db_default=True)
    undone_by = models.TextField(blank=True)
    undone_at = models.DateTimeField(null=True)

    objects = ByQuestion["Decision"]()

    class Meta:
        verbose_name = _("decision")
        verbose_name_plural = _("decisions")
        default_permissions = ()
        indexes = [
            models.Index(fields=["tag", "-id"], name="tagger_decision_tag"),
            models.Index(fields=["-id"], name="tagger_decision_single", condition=Q(run=None)),
            models.Index(
                fields=["undone_at"], name="tagger_decision_undone", condition=Q(undone_at__isnull=False)
            ),
        ]

    def __str__(self) -> str:
        return f"{self.tag} {self.state} on {self.question}"
