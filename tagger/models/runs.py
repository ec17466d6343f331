"""Bulk runs, cut into batches that any worker can take."""

from __future__ import annotations

from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from tagger.models.managers import BySource
from tagger.models.queue import Leased


class Run(models.Model):
    class Kind(models.TextChoices):
        RETAG = "retag", _("Retag")
        DRY_RUN = "dry_run", _("Dry run")
        ACCEPT = "accept", _("Bulk accept")
        REJECT = "reject", _("Bulk reject")
        MERGE = "merge", _("Merge")
        UNDO = "undo", _("Undo")

    class Status(models.TextChoices):
        PREPARING = "preparing", _("Preparing")
        RUNNING = "running", _("Running")
        CANCELLED = "cancelled", _("Cancelled")
        FINISHED = "finished", _("Finished")
        UNDOING = "undoing", _("Undo not finished")
        PARTLY_UNDONE = "partly", _("Partly undone")
        UNDONE = "undone", _("Undone")

    ACTIVE = (Status.PREPARING, Status.RUNNING)

    source = models.CharField(_("source"), max_length=200)
    kind = models.CharField(_("kind"), max_length=10, choices=Kind)
    status = models.CharField(_("status"), max_length=10, choices=Status)
    #: Which questions, in words.
    scope = models.TextField(_("scope"), blank=True)
    #: Ids of the only tags to touch, or null for all.
    tags = models.JSONField(null=True)
    #: For a merge and its undo: the two tags, and what restores the old one.
    merge = models.JSONField(null=True)
    #: The `tag_options.Change`s that it made first, or as a dry run assumes. Its undo reverts them.
    edits = models.JSONField(null=True)
    #: The proposed topic that it approves.
    topic = models.IntegerField(null=True)
    undoes = models.ForeignKey("self", models.SET_NULL, null=True, related_name="undone_by")
    #: The dry run that this one does for real.
    repeats = models.OneToOneField("self", models.SET_NULL, null=True, related_name="repeated_by")
    #: How many of its most doubtful questions go to the advisor first, their keys, and the cost.
    ask = models.IntegerField(db_default=0, default=0)
    doubtful = models.JSONField(null=True)
    asked = models.JSONField(null=True)
    total = models.IntegerField(_("questions"), default=0)
    started_by = models.TextField(_("started by"), blank=True)
    created_at = models.DateTimeField(_("started at"), default=timezone.now)
    finished_at = models.DateTimeField(_("finished at"), null=True)

    objects = BySource["Run"]()

    class Meta:
        verbose_name = _("bulk run")
        verbose_name_plural = _("bulk runs")
        default_permissions = ("add", "view", "change")

    def __str__(self) -> str:
        return f"{self.get_kind_display()} {self.pk}"

    @property
    def all_batches(self) -> models.QuerySet[RunBatch]:
        """From the run's own database, whatever the host's routers say."""
        return RunBatch.objects.using(self._state.db).filter(run=self.pk)

    def reload(self) -> None:
        self.refresh_from_db(using=self._state.db)

    @property
    def is_active(self) -> bool:
        return self.status in self.ACTIVE


class RunBatch(Leased):
    run = models.ForeignKey(Run, models.CASCADE, "batches")
    #: Whose questions these are, if not those of the run's source: a merge covers several.
    source = models.CharField(max_length=200, db_default="")
    keys = models.JSONField()
    size = models.IntegerField()
    #: For each key, the tag ids to decide in a bulk decision, or to merge a topic into in a retag.
    pairs = models.JSONField(null=True)
    #: For an undo, the batch to revert.
    reverts = models.BigIntegerField(null=True)
    finished_at = models.DateTimeField(null=True)
    #: What undoing needs, and the counts that the report adds up. Written with the tags they describe.
    changes = models.JSONField(null=True)
    tally = models.JSONField(null=True)

    class Meta:
        default_permissions = ()
        indexes = [
            models.Index(fields=["run", "id"], name="tagger_batch_open", condition=Q(finished_at=None))
        ]

    def __str__(self) -> str:
        return f"{self.size} questions of run {self.run_id}"
