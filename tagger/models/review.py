"""What the admin and the JSON API add to the tables."""

from django.db import models
from django.utils.translation import gettext_lazy as _

from tagger.models.ledger import QuestionRecord
from tagger.models.queue import SourceState


class Overview(SourceState):
    """Gives the overview an entry in the admin's menu."""

    class Meta:
        proxy = True
        default_permissions = ()
        verbose_name = verbose_name_plural = _("overview")


class Reservation(models.Model):
    """A question in one moderator's review queue, which the others don't get meanwhile."""

    question = models.OneToOneField(
        QuestionRecord, models.DO_NOTHING, primary_key=True, related_name="reservation", db_constraint=False
    )
    user = models.TextField()
    until = models.DateTimeField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"{self.question_id} for {self.user}"


class Submission(models.Model):
    """The last form that a user sent to the admin, so that sending it twice does it once."""

    user = models.TextField(primary_key=True)
    digest = models.BigIntegerField()
    sent_at = models.DateTimeField()
    #: Where it led. Empty while it is being handled.
    location = models.TextField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"the last form of {self.user}"


class RequestCount(models.Model):
    """A user's API requests in the current minute. A cache would count for one process, or not at all."""

    user = models.TextField(primary_key=True)
    minute = models.IntegerField()
    count = models.IntegerField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"{self.count} requests by {self.user}"
