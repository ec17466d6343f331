"""Work that is waiting. These rows are the truth; a broker's message only wakes a worker."""

from django.db import models
from django.db.models import Value
from django.db.models.functions import Now

from tagger.models.managers import BySource


class Leased(models.Model):
    """A row of work, as `queue/leases.py` hands it to one worker at a time."""

    due_at = models.DateTimeField(db_default=Now())
    attempts = models.IntegerField(db_default=0)
    error = models.TextField(db_default="")

    class Meta:
        abstract = True


class OutboxEntry(Leased):
    """A question to look at. Saves only append, so they never wait for a worker."""

    source = models.CharField(max_length=200)
    key = models.TextField()
    #: Found by a sweep or an import, so live saves go first.
    background = models.BooleanField(db_default=False)
    #: Tag it even if its text is unchanged.
    rescore = models.BooleanField(db_default=False)
    #: A person's edit of the tags, which the save could not enter in the ledger without waiting.
    edit = models.JSONField(null=True)
    created_at = models.DateTimeField(db_default=Now())

    objects = BySource["OutboxEntry"]()

    class Meta:
        default_permissions = ()
        indexes = [
            models.Index(fields=["background", "due_at"], name="tagger_outbox_due"),
            models.Index(fields=["source", "key"], name="tagger_outbox_key"),
        ]

    def __str__(self) -> str:
        return f"{self.source} {self.key}"


class LatencyBucket(models.Model):
    """How many live saves were tagged within one of `outbox.LATENCY_BOUNDS`, and their time in all."""

    pk = models.CompositePrimaryKey("source", "bucket")
    source = models.CharField(max_length=200)
    bucket = models.IntegerField()
    count = models.BigIntegerField()
    seconds = models.FloatField()

    objects = BySource["LatencyBucket"]()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"{self.count} saves of {self.source}"


class Job(Leased):
    """Long work on one source, such as training, which one worker does at a time."""

    source = models.CharField(max_length=200)
    kind = models.CharField(max_length=20)
    options = models.JSONField(default=dict)
    requested_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    objects = BySource["Job"]()

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["source", "kind"], name="tagger_job_kind")]

    def __str__(self) -> str:
        return f"{self.kind} {self.source}"


class SourceState(Leased):
    """How far the sweep has come."""

    source = models.CharField(max_length=200, primary_key=True)
    scanned_to = models.TextField(null=True)  # noqa: DJ001  (the empty string can be a key)
    #: For each page of the scan, its last key and its stamp. `page` is the next, and `passes` are complete.
    pages = models.JSONField(default=list, db_default=Value([], models.JSONField()))
    page = models.IntegerField(db_default=0)
    passes = models.BigIntegerField(db_default=0)
    modified_since = models.DateTimeField(db_default=Now())
    modified_key = models.TextField(null=True)  # noqa: DJ001
    swept_at = models.DateTimeField(null=True)

    objects = BySource["SourceState"]()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.source


class EncodingRequest(models.Model):
    """Texts that a web process without the compiled model asks a worker to encode."""

    source = models.CharField(max_length=200)
    texts = models.JSONField()
    as_tags = models.BooleanField()
    created_at = models.DateTimeField(db_default=Now())
    vectors = models.BinaryField(null=True)
    readable = models.JSONField(null=True)

    objects = BySource["EncodingRequest"]()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"{len(self.texts)} texts for {self.source}"
