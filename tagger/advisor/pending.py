"""Whether more tags may come for a question's last save. Web processes ask, so this loads no model."""

from __future__ import annotations

from django.db.models import Model, Q
from django.db.models.functions import Now

from tagger.advisor import usage
from tagger.conf import get_settings
from tagger.models import Advice, OutboxEntry
from tagger.sources import Source, sources_of


def is_pending(question: Model) -> bool:
    """Whether a worker has yet to look at the question's last save, or the advisor to answer it."""
    return any(awaits_tags(source, source.key(question.pk)) for source in sources_of(question))


def awaits_tags(source: Source, key: str) -> bool:
    queued = OutboxEntry.objects.of(source).filter(key=key, error="").values("key")
    if not (get_settings().ADVISOR and usage.is_available()):
        return queued.exists()
    # A row that is neither due nor in a worker's hands waits for another day.
    asked = Advice.objects.unanswered(source).filter(Q(due_at__lte=Now()) | Q(attempts__gt=0))
    # One statement, since a worker moves the question from each table to the other.
    return queued.union(asked.filter(key=key, on_save=True, error="").values("key")).exists()
