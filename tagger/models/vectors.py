"""Vectors, keyed by their encoder and their text, and the models fitted on them."""

from __future__ import annotations

from typing import Any

from django.db import models
from django.db.models import Q
from django.db.models.functions import Now
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from pgvector.django import HalfVectorField

from tagger.models.managers import BySource


class EncoderRecord(models.Model):
    """Enough to load an encoder again after the settings have moved on to another."""

    id = models.AutoField(primary_key=True)
    identity = models.TextField(unique=True)
    model = models.TextField()
    revision = models.TextField(blank=True)
    max_tokens = models.IntegerField()
    language = models.CharField(max_length=20)
    #: The weights of an encoder that was trained on the site's own questions.
    arrays = models.BinaryField(null=True)
    #: Little-endian uint32s: the digests of the sentences that it skips. Training adds to them.
    boilerplate = models.BinaryField(db_default=b"")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.model


class QuestionVector(models.Model):
    pk = models.CompositePrimaryKey("encoder_id", "digest")
    encoder = models.ForeignKey(EncoderRecord, models.CASCADE, db_constraint=False, db_index=False)
    digest = models.BigIntegerField()
    # No dimension, so that changing the encoder needs no migration.
    vector = HalfVectorField()
    #: The text's words as the scorer reads them, so that a retag tokenizes nothing.
    terms = models.BinaryField()
    readable = models.BooleanField()
    #: The digests of the sentences that were read. If one proves to be boilerplate, the text is read again.
    sentences = models.BinaryField(db_default=b"")
    created_at = models.DateTimeField(db_default=Now())

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return str(self.pk)


class TagVector(models.Model):
    """One phrase of a tag: its name, its description or its keywords."""

    pk = models.CompositePrimaryKey("encoder_id", "digest")
    encoder = models.ForeignKey(EncoderRecord, models.CASCADE, db_constraint=False, db_index=False)
    digest = models.BigIntegerField()
    vector = HalfVectorField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return str(self.pk)


class ModelVersions(BySource["ModelVersion"]):
    def of(self, source: Any) -> models.QuerySet[ModelVersion]:
        """Newest first, without their arrays."""
        return (
            super()
            .of(source)
            .order_by("-pk")
            .select_related("encoder")
            .defer("arrays", "encoder__arrays", "encoder__boilerplate")
        )

    def live(self, source: Any) -> ModelVersion | None:
        return self.of(source).filter(live=True).first()


class ModelVersion(models.Model):
    """A fitted model. The live one also decides which encoder serves its source."""

    id = models.AutoField(_("version"), primary_key=True)
    source = models.CharField(_("source"), max_length=200)
    encoder = models.ForeignKey(EncoderRecord, models.CASCADE, "versions", verbose_name=_("encoder"))
    #: NumPy's .npz format, without pickles.
    arrays = models.BinaryField()
    #: A model in another format is fitted again from the labels.
    format = models.IntegerField()
    #: The model's `PrecisionCurve`, which pages read without loading the arrays.
    precisions = models.JSONField(null=True)
    gives_one_tag = models.BooleanField(db_default=False)
    #: How many questions are `unlabelled`, the `size` of their sample, and the `keys` there that get a tag.
    forecast = models.JSONField(null=True)
    live = models.BooleanField(_("live"), default=False)
    went_live = models.BooleanField(default=False)
    live_since = models.DateTimeField(null=True)
    #: A person chose it, so no training replaces it until they release it.
    pinned = models.BooleanField(db_default=False)
    pinned_by = models.TextField(db_default="")
    #: How it fared against the version that was live.
    verdict = models.TextField(_("verdict"))
    questions = models.IntegerField(_("questions"))
    labelled = models.IntegerField(_("labelled questions"))
    newest_tag = models.IntegerField()
    #: The advisor whose answers it read, how many there were, and what it made of them.
    advisor = models.TextField(db_default="")
    answers = models.IntegerField(db_default=0)
    trust = models.JSONField(null=True)
    #: When its labels were read.
    created_at = models.DateTimeField(_("trained at"))

    objects = ModelVersions()

    class Meta:
        verbose_name = _("model version")
        verbose_name_plural = _("model versions")
        default_permissions = ("view", "change")
        constraints = [
            models.UniqueConstraint(fields=["source"], condition=Q(live=True), name="tagger_one_live")
        ]

    def __str__(self) -> str:
        return f"version {self.pk}"
