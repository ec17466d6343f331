"""What discovery and the audit found, and what people made of it."""

from __future__ import annotations

from typing import Any

from django.db import models
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from tagger.models.ledger import Assignment, QuestionRecord, State
from tagger.models.managers import BySource
from tagger.models.tags import TagProfile


class Topic(models.Model):
    """A new search replaces the open topics. The settled ones stay, so that they are not proposed again."""

    class Status(models.TextChoices):
        PROPOSED = "proposed", _("Proposed")
        COVERED = "covered", _("Needs no new tag")
        CREATED = "created", _("Created")
        MERGED = "merged", _("Merged")
        DISMISSED = "dismissed", _("Dismissed")

    class Kind(models.TextChoices):
        CLUSTER = "cluster"
        #: A person, place, company or event. Its keywords are its spellings.
        NAME = "name"

    SETTLED = (Status.CREATED, Status.MERGED, Status.DISMISSED)

    source = models.CharField(max_length=200)
    kind = models.CharField(max_length=10, choices=Kind, default=Kind.CLUSTER, db_default=Kind.CLUSTER.value)
    name = models.TextField(_("name"))
    keywords = models.JSONField(_("keywords"), default=list)
    #: For each word taken from the questions, the keys of some that hold it. It shows to who sees one.
    witnesses = models.JSONField(default=dict)
    status = models.CharField(_("status"), max_length=10, choices=Status)
    #: The nearest tag, or the one that the topic became.
    tag = models.ForeignKey(TagProfile, models.SET_NULL, "topics", null=True)
    #: How much of it the site's tags cover, from 0 to 1.
    coverage = models.FloatField()
    #: The advisor's name and description for it, as a `drafting.Draft`.
    draft = models.JSONField(null=True)
    #: Its place in the search that found it. Null once a later search has run.
    rank = models.IntegerField(null=True)
    decided_by = models.TextField(_("decided by"), blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    objects = BySource["Topic"]()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.name


class TopicMember(models.Model):
    pk = models.CompositePrimaryKey("topic_id", "question_id")
    topic = models.ForeignKey(Topic, models.CASCADE, "members", db_constraint=False, db_index=False)
    # Rows are read through their question's record, so a deleted question's drops out by itself.
    question = models.ForeignKey(QuestionRecord, models.DO_NOTHING, "+", db_constraint=False, db_index=False)
    #: How typical of the topic the question is.
    closeness = models.FloatField()
    asked = models.DateField(null=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return str(self.pk)


class MapPoint(models.Model):
    question = models.OneToOneField(
        QuestionRecord, models.DO_NOTHING, primary_key=True, related_name="+", db_constraint=False
    )
    source = models.CharField(max_length=200)
    x = models.FloatField()
    y = models.FloatField()
    #: The question's own words that are closest to it.
    keywords = models.JSONField(default=list)

    objects = BySource["MapPoint"]()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"{self.x:.2f}, {self.y:.2f}"


class KeywordProposal(models.Model):
    source = models.CharField(max_length=200)
    tag = models.ForeignKey(TagProfile, models.CASCADE, "keyword_proposals")
    seeds = models.JSONField(default=list)
    #: Best first. Null until a worker has looked.
    keywords = models.JSONField(null=True)
    #: As for a topic.
    witnesses = models.JSONField(default=dict)

    objects = BySource["KeywordProposal"]()

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["source", "tag"], name="tagger_keywords_tag")]

    def __str__(self) -> str:
        return f"keywords for {self.tag}"


class TagProposal(models.Model):
    """A parent, alias, description or keyword that a moderator may approve with many others."""

    class Origin(models.TextChoices):
        LABELS = "labels", _("from people's tags")
        NAME = "name", _("from its name")
        TITLES = "titles", _("from titles")
        ADVISOR = "advisor", _("from the advisor")

    source = models.CharField(max_length=200)
    tag = models.ForeignKey(TagProfile, models.CASCADE, "+")
    #: As in a `tag_options.Change`.
    option = models.CharField(max_length=20)
    value = models.JSONField()
    origin = models.CharField(max_length=10, choices=Origin)
    #: For a parent: the questions that people gave the tag, and how many of those they gave the parent too.
    uses = models.IntegerField(default=0)
    together = models.IntegerField(default=0)
    is_ticked = models.BooleanField(default=True)

    objects = BySource["TagProposal"]()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"{self.option} for {self.tag}"

    @property
    def is_against_habit(self) -> bool:
        return self.uses >= 3 and self.together < self.uses / 2


class Findings(BySource["Finding"]):
    def open(self, source: Any) -> models.QuerySet[Finding]:
        """The most doubtful first. A decision on the tag closes its finding, and undoing that reopens it."""
        same = Assignment.objects.filter(question=OuterRef("question"), tag=OuterRef("tag"))
        wrong = Q(Exists(same.filter(state__in=[State.GIVEN, State.ACCEPTED])), kind=Finding.Kind.WRONG)
        missing = Q(~Exists(same.exclude(state__in=[State.NONE, State.SUGGESTED])), kind=Finding.Kind.MISSING)
        return self.of(source).filter(wrong | missing, dismissed=False).order_by("-doubt", "pk")


class Finding(models.Model):
    """The audit doubts one tag on one question."""

    class Kind(models.TextChoices):
        WRONG = "wrong", _("Likely wrong")
        MISSING = "missing", _("Likely missing")

    source = models.CharField(max_length=200)
    question = models.ForeignKey(
        QuestionRecord, models.CASCADE, "findings", db_constraint=False, db_index=False
    )
    tag = models.ForeignKey(TagProfile, models.CASCADE, "findings", db_constraint=False)
    kind = models.CharField(max_length=10, choices=Kind)
    #: That the tag is right, by a model that never saw the question's tags.
    confidence = models.FloatField(_("confidence"))
    doubt = models.FloatField()
    #: A person has looked and kept the tag, so no later audit asks again.
    dismissed = models.BooleanField(default=False)
    #: The id of the decision that said so, whose undo opens it again.
    closed_by = models.BigIntegerField(null=True)

    objects = Findings()

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["question", "tag"], name="tagger_finding_pair")]

    def __str__(self) -> str:
        return f"{self.tag} {self.kind} on {self.question}"


class TagFinding(models.Model):
    """The audit doubts a tag, or a pair of tags."""

    class Kind(models.TextChoices):
        DUPLICATE = "duplicate", _("Near-duplicate")
        NESTED = "nested", _("Nested")
        UNUSED = "unused", _("Unused")
        RISING = "rising", _("Given more readily than before")
        FALLING = "falling", _("Given less readily than before")
        SHIFTED = "shifted", _("Given to other subjects than before")

    source = models.CharField(max_length=200)
    kind = models.CharField(max_length=10, choices=Kind)
    tag = models.ForeignKey(TagProfile, models.CASCADE, "+")
    #: Of a pair, the more used.
    other = models.ForeignKey(TagProfile, models.CASCADE, "+", null=True)
    strength = models.FloatField()
    dismissed = models.BooleanField(default=False)

    objects = BySource["TagFinding"]()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"{self.tag} {self.kind}"
