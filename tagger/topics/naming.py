"""Have the advisor name and describe the proposed topics."""

from __future__ import annotations

from tagger.advisor import drafting
from tagger.ledger.visibility import AdvisorViewer
from tagger.models import Topic
from tagger.sources import Source
from tagger.topics import topic_queries


def name_topics(source: Source) -> None:
    """A topic is shown as to any other viewer, so private questions lend it neither titles nor words."""
    viewer, proposed = (
        AdvisorViewer(source),
        Topic.objects.of(source).filter(status=Topic.Status.PROPOSED, kind=Topic.Kind.CLUSTER),
    )
    for shown in topic_queries.show(viewer, proposed.exclude(draft__isnull=False, draft__error="")):
        titles = topic_queries.examples(viewer, [shown.topic], drafting.EXAMPLES)[shown.topic.pk]
        written = drafting.draft(viewer, ", ".join(shown.keywords), titles)
        proposed.filter(pk=shown.topic.pk).update(draft=written._asdict())
