"""Find a site's topics and draw its map, and store both for the admin."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

import numpy as np
from django.db import transaction

from tagger import sql
from tagger.batching import Progress
from tagger.ledger.decisions import Refused
from tagger.ml import extras
from tagger.ml.discovery import map_layout, topics
from tagger.ml.discovery.phrases import Array
from tagger.models import MapPoint, QuestionRecord, TagProfile, Topic, TopicMember
from tagger.sources import Source
from tagger.topics.corpus import Corpus, Sample
from tagger.topics.results import replacing

#: A topic is an old one again if this share of its questions of that time were in the old one.
SAME_TOPIC = 0.5


class Members(NamedTuple):
    records: Array
    closeness: Array
    asked: list[date | None]


def find_topics(
    source: Source, count: int | None = None, method: str = "clusters", progress: Progress | None = None
) -> None:
    """Put every question that has words in one topic, and propose those that the tags don't cover."""
    _require_scikit_learn()
    corpus = Corpus(source, progress)
    keys = corpus.shuffled_keys()
    corpus.tick.total = len(keys)
    sample = corpus.sample(keys[: topics.MAX_SAMPLE])
    found = list(_topics(corpus, sample, keys[topics.MAX_SAMPLE :], count, method)) if sample.keys else []
    with transaction.atomic(using=source.db):
        replacing(source, "topics")
        # A moderator who is settling a topic just now finishes first.
        stored = list(Topic.objects.of(source).select_for_update())
        Topic.objects.of(source).exclude(status__in=Topic.SETTLED).delete()
        Topic.objects.of(source).update(rank=None)
        # A topic whose new tag has been deleted may be proposed again.
        for old in stored:
            if old.status == Topic.Status.DISMISSED or (old.status in Topic.SETTLED and old.tag_id):
                _withhold_repeats(source, old, found)
        found.sort(key=lambda pair: pair[0].status != Topic.Status.PROPOSED)
        for rank, (topic, members) in enumerate(found):
            topic.rank = rank
            topic.save(using=source.db)
            columns = (members.records.tolist(), members.closeness.tolist(), members.asked)
            sql.run(source.db, "add_topic_members", [topic.pk, *map(sql.array, columns)])


def draw_map(source: Source, progress: Progress | None = None) -> None:
    _require_scikit_learn()
    corpus = Corpus(source, progress)
    keys = corpus.shuffled_keys()[: map_layout.MAX_POINTS]
    corpus.tick.total = len(keys)
    sample, points = corpus.sample(keys), []
    if sample.keys:
        drawn = map_layout.draw(
            sample.texts, sample.vectors, corpus.meanings.vectors, corpus.embedder.language
        )
        records = dict(QuestionRecord.objects.of(source).filter(key__in=sample.keys).values_list("key", "pk"))
        points = [
            MapPoint(
                question_id=records[key], source=source.name, x=round(x, 4), y=round(y, 4), keywords=keywords
            )
            for key, (x, y), keywords in zip(sample.keys, drawn.places.tolist(), drawn.keywords, strict=True)
            if key in records
        ]
    with transaction.atomic(using=source.db):
        replacing(source, "map")
        MapPoint.objects.of(source).delete()
        MapPoint.objects.of(source).bulk_create(points)


def _require_scikit_learn() -> None:
    if not extras.is_installed("discovery"):
        raise Refused(f"Topics and the map need scikit-learn. {extras.how_to_install('discovery')}")


def _topics(
    corpus: Corpus, sample: Sample, other_keys: list[str], count: int | None, method: str
) -> Iterator[tuple[Topic, Members]]:
    """Those that most deserve a tag first, and then the largest."""
    tags = corpus.vocabulary.tags
    names, given = [tag.name for tag in tags], corpus.given(sample.keys)
    former = list(_former_names(corpus))
    survey = topics.survey(sample.texts, sample.vectors, names, given, corpus.meanings, count, method, former)
    keys, parts = list(sample.keys), [(survey.groups, survey.closeness(sample.vectors, survey.groups))]
    for part, vectors in corpus.vectors(other_keys):
        keys += part
        parts.append((placed := survey.place(vectors), survey.closeness(vectors, placed)))
    groups, closeness = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    ids, dates = dict(QuestionRecord.objects.of(corpus.source).values_list("key", "pk")), corpus.dates()
    records = np.array([ids.get(key, 0) for key in keys])
    for group in np.lexsort(-np.array([np.bincount(groups), [topic.merit for topic in survey.topics]])):
        topic, rows = survey.topics[group], np.flatnonzero((groups == group) & (records > 0))
        row = Topic(
            source=corpus.source.name,
            name=topic.name,
            keywords=topic.keywords,
            witnesses={word: sample.witnesses(holders) for word, holders in topic.sources.items()},
            status=Topic.Status.PROPOSED if topic.merit else Topic.Status.COVERED,
            tag_id=None if topic.nearest_tag is None else tags[topic.nearest_tag].id,
            coverage=topic.coverage,
        )
        yield row, Members(records[rows], closeness[rows].round(3), [dates.get(keys[row]) for row in rows])


def _former_names(corpus: Corpus) -> Iterator[tuple[str, int]]:
    """The deleted tags that a tag of today stands for, through one merge or several."""
    columns = {tag.id: column for column, tag in enumerate(corpus.vocabulary.tags)}
    merged = TagProfile.objects.of(corpus.source).filter(merged_into__isnull=False).exclude(pk__in=columns)
    into = dict(merged.values_list("pk", "merged_into"))
    for tag, name in merged.values_list("pk", "name"):
        while tag in into:
            tag = into[tag]
        if tag in columns:
            yield name, columns[tag]


def _withhold_repeats(source: Source, old: Topic, found: list[tuple[Topic, Members]]) -> None:
    """Names and borders shift from one search to the next, so a topic is known by its questions."""
    before = np.array(
        TopicMember.objects.using(source.db).filter(topic=old).values_list("question", flat=True)
    )
    for topic, members in found:
        existed = members.records[members.records <= before.max(initial=0)]
        if topic.name == old.name or np.isin(existed, before).sum() > SAME_TOPIC * len(existed):
            topic.status = Topic.Status.COVERED
