"""What the admin and the JSON API add to the tables."""

from django.db import models
from django.utils.translation import gettext_lazy as _

from tagger.models.queue import SourceState


class Overview(SourceState):
    """Gives the dashboard an entry in the admin's menu."""

    class Meta:
        proxy = True
        default_permissions = ()
        verbose_name = verbose_name_plural = _("overview")


class RequestCount(models.Model):
    """A user's API requests in the current minute. A cache would count for one process, or not at all."""

    user = models.TextField(primary_key=True)
    minute = models.IntegerField()
    count = models.IntegerField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"{self.count} requests by {self.user}"
