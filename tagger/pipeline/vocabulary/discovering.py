"""Find a site's topics and draw its map, and store both for the admin."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

import numpy as np
from django.db import transaction

from tagger.discovery import atlas, topics
from tagger.discovery.phrases import Array
from tagger.models import MapPoint, Topic, TopicMember
from tagger.models.sql import array, execute
from tagger.pipeline.catalog import profiles_of
from tagger.pipeline.items import items_of
from tagger.pipeline.learning.training import Progress
from tagger.pipeline.vocabulary.reading import Reader, Sample
from tagger.pipeline.vocabulary.records import points_of, replacing, topics_of
from tagger.sources import Source

#: A topic is an old one again if this share of its questions of that time were in the old one.
SAME_TOPIC = 0.5


class Members(NamedTuple):
    items: Array
    closeness: Array
    asked: list[date | None]


def find_topics(
    source: Source, count: int | None = None, method: str = "clusters", progress: Progress | None = None
) -> None:
    """Put every question that has words in one topic, and propose those that the tags don't cover."""
    reader = Reader(source, progress)
    keys = reader.shuffled_keys()
    reader.total = len(keys)
    sample = reader.sample(keys[: topics.MAX_SAMPLE])
    found = list(_topics(reader, sample, keys[topics.MAX_SAMPLE :], count, method)) if sample.keys else []
    with transaction.atomic(using=source.db):
        replacing(source, "topics")
        # A moderator who is settling a topic just now finishes first.
        stored = list(topics_of(source).select_for_update())
        topics_of(source).exclude(status__in=Topic.SETTLED).delete()
        topics_of(source).update(rank=None)
        # A topic whose new tag has been deleted may be proposed again.
        for old in stored:
            if old.status == Topic.Status.DISMISSED or (old.status in Topic.SETTLED and old.tag_id):
                _withhold_repeats(source, old, found)
        found.sort(key=lambda pair: pair[0].status != Topic.Status.PROPOSED)
        for rank, (topic, members) in enumerate(found):
            topic.rank = rank
            topic.save(using=source.db)
            execute(
                source.db,
                f"INSERT INTO {TopicMember._meta.db_table} (topic_id, item_id, closeness, asked)"
                " SELECT %s, * FROM unnest(%s::bigint[], %s::float8[], %s::date[])",
                [
                    topic.pk,
                    array(members.items.tolist()),
                    array(members.closeness.tolist()),
                    array(members.asked),
                ],
            )


def draw_map(source: Source, progress: Progress | None = None) -> None:
    reader = Reader(source, progress)
    keys = reader.shuffled_keys()[: atlas.MAX_POINTS]
    reader.total = len(keys)
    sample, points = reader.sample(keys), []
    if sample.keys:
        drawn = atlas.draw(sample.texts, sample.vectors, reader.meanings.vectors, reader.embedder.language)
        items = dict(items_of(source).filter(key__in=sample.keys).values_list("key", "pk"))
        points = [
            MapPoint(item_id=items[key], source=source.name, x=round(x, 4), y=round(y, 4), keywords=keywords)
            for key, (x, y), keywords in zip(sample.keys, drawn.places.tolist(), drawn.keywords, strict=True)
            if key in items
        ]
    with transaction.atomic(using=source.db):
        replacing(source, "map")
        points_of(source).delete()
        points_of(source).bulk_create(points)


def _topics(
    reader: Reader, sample: Sample, other_keys: list[str], count: int | None, method: str
) -> Iterator[tuple[Topic, Members]]:
    """Those that most deserve a tag first, and then the largest."""
    tags = reader.catalog.tags
    names, given = [tag.name for tag in tags], reader.given(sample.keys)
    former = list(_former_names(reader))
    survey = topics.survey(sample.texts, sample.vectors, names, given, reader.meanings, count, method, former)
    keys, parts = list(sample.keys), [(survey.groups, survey.closeness(sample.vectors, survey.groups))]
    for part, vectors in reader.vectors(other_keys):
        keys += part
        parts.append((placed := survey.place(vectors), survey.closeness(vectors, placed)))
    groups, closeness = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    ids, dates = dict(items_of(reader.source).values_list("key", "pk")), reader.dates()
    items = np.array([ids.get(key, 0) for key in keys])
    for group in np.lexsort(-np.array([np.bincount(groups), [topic.merit for topic in survey.topics]])):
        topic, rows = survey.topics[group], np.flatnonzero((groups == group) & (items > 0))
        row = Topic(
            source=reader.source.name,
            name=topic.name,
            keywords=topic.keywords,
            witnesses={word: sample.witnesses(holders) for word, holders in topic.sources.items()},
            status=Topic.Status.PROPOSED if topic.merit else Topic.Status.COVERED,
            tag_id=None if topic.nearest_tag is None else tags[topic.nearest_tag].id,
            coverage=topic.coverage,
        )
        yield row, Members(items[rows], closeness[rows].round(3), [dates.get(keys[row]) for row in rows])


def _former_names(reader: Reader) -> Iterator[tuple[str, int]]:
    """The deleted tags that a tag of today stands for, through one merge or several."""
    columns = {tag.id: column for column, tag in enumerate(reader.catalog.tags)}
    merged = profiles_of(reader.source).filter(merged_into__isnull=False).exclude(pk__in=columns)
    into = dict(merged.values_list("pk", "merged_into"))
    for tag, name in merged.values_list("pk", "name"):
        while tag in into:
            tag = into[tag]
        if tag in columns:
            yield name, columns[tag]


def _withhold_repeats(source: Source, old: Topic, found: list[tuple[Topic, Members]]) -> None:
    """Names and borders shift from one search to the next, so a topic is known by its questions."""
    before = np.array(TopicMember.objects.using(source.db).filter(topic=old).values_list("item", flat=True))
    for topic, members in found:
        existed = members.items[members.items <= before.max(initial=0)]
        if topic.name == old.name or np.isin(existed, before).sum() > SAME_TOPIC * len(existed):
            topic.status = Topic.Status.COVERED
