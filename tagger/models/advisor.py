"""What the advisor was asked, what it answered, and what that cost."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from django.db import models
from django.db.models import Exists, OuterRef, Q, Value
from django.db.models.functions import Now
from django.utils.translation import gettext_lazy as _

from tagger.conf import get_settings
from tagger.models.managers import BySource
from tagger.models.queue import Leased
from tagger.models.tags import TagProfile


class SystemPrompt(models.Model):
    """The fixed part of a prompt, which many questions share."""

    digest = models.BigIntegerField(primary_key=True)
    text = models.TextField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"system prompt {self.digest}"


class AdviceManager(BySource["Advice"]):
    def current(self, source: Any) -> models.QuerySet[Advice]:
        """Of the configured advisor. Another's answers stay, and count again if it comes back."""
        name = get_settings().advisor_name
        return self.of(source).filter(advisor=name) if name else self.of(source).none()

    def answered(self, source: Any) -> models.QuerySet[Advice]:
        return self.current(source).filter(state=Advice.State.ANSWERED)

    def unanswered(self, source: Any) -> models.QuerySet[Advice]:
        """The rows that wait, unless another question with the same text has been answered."""
        twin = self.answered(source).filter(digest=OuterRef("digest"))
        return self.current(source).filter(~Exists(twin), state=Advice.State.WAITING)

    def failed_keys(self, source: Any) -> set[str]:
        return set(self.current(source).filter(state=Advice.State.FAILED).values_list("key", flat=True))

    def erase_quotes(self, source: Any, keys: Collection[str]) -> None:
        """Erase the stored prompts that hold the text of one of these questions."""
        if keys:
            quoting = self.of(source).filter(Q(key__in=keys) | Q(examples__has_any_keys=list(keys)))
            quoting.exclude(user_prompt="").update(system_prompt=None, user_prompt="", examples=[])


class Advice(Leased):
    """One text that was put to an advisor, or waits to be. Its answer serves any question with that text."""

    class State(models.TextChoices):
        WAITING = "waiting", _("The advisor has yet to answer.")
        PRIVATE = "private", _("It is not sent to the advisor, since it is not public.")
        ANSWERED = "answered", _("The advisor has answered.")
        DECLINED = "declined", _("The advisor declined to answer.")
        FAILED = "failed", _("Asking the advisor failed.")

    source = models.CharField(max_length=200)
    advisor = models.TextField()
    key = models.TextField()
    digest = models.BigIntegerField()
    state = models.CharField(max_length=10, choices=State, db_default=State.WAITING)
    #: A save asked for it, so the answer retags the question.
    on_save = models.BooleanField(db_default=False)
    #: Probabilities by tag id, and the newest tag that existed then.
    chances = models.JSONField(null=True)
    newest_tag = models.IntegerField(db_default=0)
    #: The answer put the tagger's best guess first. Null unless that guess was unsure.
    follows = models.BooleanField(null=True)
    #: Whose share of the day's calls a save takes.
    author = models.TextField(db_default="")
    #: Exactly what was sent, and the keys of the other questions in it.
    system_prompt = models.ForeignKey(
        SystemPrompt, models.DO_NOTHING, "+", null=True, db_constraint=False, db_index=False
    )
    user_prompt = models.TextField(db_default="")
    examples = models.JSONField(db_default=Value([], models.JSONField()))
    tokens = models.IntegerField(db_default=0)
    created_at = models.DateTimeField(db_default=Now())
    asked_at = models.DateTimeField(null=True)

    objects = AdviceManager()

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(fields=["source", "advisor", "digest", "key"], name="tagger_advice_text")
        ]
        indexes = [
            models.Index(
                fields=["state", "source", "key"],
                name="tagger_advice_open",
                condition=Q(state__in=["waiting", "private", "failed"]),
            ),
            models.Index(fields=["source", "asked_at"], name="tagger_advice_asked"),
        ]

    def __str__(self) -> str:
        return f"advice on {self.source} {self.key}"


class AdvisorUsage(models.Model):
    """One day in UTC, over all sources and workers."""

    day = models.DateField(primary_key=True)
    calls = models.IntegerField(db_default=0)
    #: `calls` falls when reserved ones are given back. This only rises.
    finished_calls = models.IntegerField(db_default=0)
    failures = models.IntegerField(db_default=0)
    prompt_tokens = models.BigIntegerField(db_default=0)
    answer_tokens = models.BigIntegerField(db_default=0)
    #: After a fault that any call would meet, and that fault.
    paused_until = models.DateTimeField(null=True)
    error = models.TextField(db_default="")

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"{self.calls} calls on {self.day}"


class Lesson(models.Model):
    """A moderator's request for a number of answers, and one training on them."""

    class Status(models.TextChoices):
        ASKING = "asking", _("Asking")
        TRAINING = "training", _("Training")
        STOPPED = "stopped", _("Stopped")
        CANCELLED = "cancelled", _("Cancelled")
        FINISHED = "finished", _("Finished")

    ACTIVE = (Status.ASKING, Status.TRAINING)

    #: Each source keeps its last.
    source = models.CharField(max_length=200, primary_key=True)
    status = models.CharField(max_length=10, choices=Status)
    wanted = models.IntegerField()
    started_by = models.TextField()
    created_at = models.DateTimeField(db_default=Now())
    #: When a worker last began to ask, and how many answers there were then.
    resumed_at = models.DateTimeField(null=True)
    resumed_from = models.IntegerField(default=0)
    #: Why it stopped.
    note = models.TextField(default="")
    #: What the model did to a sample of the questions before: a `guided_start.Forecast`.
    before = models.JSONField(null=True)

    objects = BySource["Lesson"]()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"a lesson of {self.wanted} answers"

    @property
    def is_active(self) -> bool:
        return self.status in self.ACTIVE


class TagDraft(models.Model):
    """The advisor's wording for a tag, until a moderator takes it or not."""

    source = models.CharField(max_length=200)
    tag = models.ForeignKey(TagProfile, models.CASCADE, "+")
    #: A `drafting.Draft`. Null until a worker has asked.
    draft = models.JSONField(null=True)

    objects = BySource["TagDraft"]()

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["source", "tag"], name="tagger_draft_tag")]

    def __str__(self) -> str:
        return f"a draft for {self.tag}"
