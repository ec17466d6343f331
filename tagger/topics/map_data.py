"""The map as one viewer may see it."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

from tagger.ledger.rules import LINKED
from tagger.ledger.visibility import Viewer
from tagger.models import MapPoint
from tagger.topics import topic_queries

TITLE_CHARACTERS, KEYWORDS_PLACED = 200, 6


def map_of(viewer: Viewer) -> dict[str, list[dict[str, Any]]]:
    """A point's `tags` and `topics` are indexes into those lists. Places are stored; all else is current."""
    points = viewer.narrow(MapPoint.objects.of(viewer.source))
    rows = list(points.order_by("pk").values_list("pk", "question__key", "x", "y", "keywords"))
    titles = viewer.titles(key for _, key, *_ in rows)
    records = [record for record, key, *_ in rows if key in titles]

    shown = topic_queries.show(viewer, topic_queries.current_topics(viewer), among=records)
    places = {each.topic.pk: place for place, each in enumerate(shown)}
    members = topic_queries.members_of(viewer, [each.topic for each in shown]).filter(question__in=records)
    topics = {record: [places[topic]] for record, topic in members.values_list("question", "topic")}

    tags: dict[int, list[int]] = defaultdict(list)
    used: dict[int, int] = {}
    for record, tag in (
        viewer.assignments().filter(question__in=records, state__in=LINKED).values_list("question", "tag")
    ):
        if tag in viewer.vocabulary.by_id:
            tags[record].append(used.setdefault(tag, len(used)))
    return {
        "points": [
            {
                "key": key,
                "title": titles[key][:TITLE_CHARACTERS],
                "x": x,
                "y": y,
                "tags": tags[record],
                "topics": topics.get(record, []),
                "keywords": keywords,
            }
            for record, key, x, y, keywords in rows
            if key in titles
        ],
        "tags": [_group(tag.name, tag.keywords) for tag in map(viewer.vocabulary.by_id.__getitem__, used)],
        "topics": [_group(each.name, each.keywords) for each in shown],
    }


def _group(name: str, keywords: Any) -> dict[str, Any]:
    return {"name": name, "keywords": list(keywords[:KEYWORDS_PLACED])}
