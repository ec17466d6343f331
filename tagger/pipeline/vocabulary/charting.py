"""The map as one viewer may see it."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

from tagger.pipeline.rules import LINKED
from tagger.pipeline.visibility import Viewer
from tagger.pipeline.vocabulary import showing
from tagger.pipeline.vocabulary.records import points_of

TITLE_CHARACTERS, KEYWORDS_PLACED = 200, 6


def map_of(viewer: Viewer) -> dict[str, list[dict[str, Any]]]:
    """A point's `tags` and `topics` are indexes into those lists. Places are stored; all else is current."""
    points = viewer.narrow(points_of(viewer.source))
    rows = list(points.order_by("pk").values_list("pk", "item__key", "x", "y", "keywords"))
    titles = viewer.titles(key for _, key, *_ in rows)
    items = [item for item, key, *_ in rows if key in titles]

    shown = showing.show(viewer, showing.current_topics(viewer), among=items)
    places = {each.topic.pk: place for place, each in enumerate(shown)}
    members = showing.members_of(viewer, [each.topic for each in shown]).filter(item__in=items)
    topics = {item: [places[topic]] for item, topic in members.values_list("item", "topic")}

    tags: dict[int, list[int]] = defaultdict(list)
    used: dict[int, int] = {}
    for item, tag in viewer.entries().filter(item__in=items, state__in=LINKED).values_list("item", "tag"):
        if tag in viewer.catalog.by_id:
            tags[item].append(used.setdefault(tag, len(used)))
    return {
        "points": [
            {
                "key": key,
                "title": titles[key][:TITLE_CHARACTERS],
                "x": x,
                "y": y,
                "tags": tags[item],
                "topics": topics.get(item, []),
                "keywords": keywords,
            }
            for item, key, x, y, keywords in rows
            if key in titles
        ],
        "tags": [_group(tag.name, tag.keywords) for tag in map(viewer.catalog.by_id.__getitem__, used)],
        "topics": [_group(each.name, each.keywords) for each in shown],
    }


def _group(name: str, keywords: Any) -> dict[str, Any]:
    return {"name": name, "keywords": list(keywords[:KEYWORDS_PLACED])}
