"""Find a site's topics and draw its map, and store both for the admin."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

import numpy as np
from django.db import transaction

from tagger import sql
from tagger.batching import Progress
from tagger.embeddings.loading import configured_encoder
from tagger.ledger.decisions import Refused
from tagger.ledger.vocabulary import get_vocabulary
from tagger.ml import extras
from tagger.ml.discovery import map_layout, new_names, topics
from tagger.ml.discovery.phrases import Array
from tagger.models import MapPoint, QuestionRecord, Topic, TopicMember
from tagger.sources import Source
from tagger.topics.corpus import WITNESSES, Corpus, Sample, asked_dates, given_tags, recent_texts
from tagger.topics.results import replacing
from tagger.training import dataset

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
    _store(source, Topic.Kind.CLUSTER, found)


def find_names(source: Source) -> None:
    """Propose the people, places, companies and events that titles name and no tag covers."""
    dataset.catch_up(source)
    texts = recent_texts(source)
    keys, names = list(texts), new_names.find(list(texts.values()), configured_encoder(source).language)
    known = [name for tag in get_vocabulary(source).tags for name in tag.names]
    ids, dates = dict(QuestionRecord.objects.of(source).values_list("key", "pk")), asked_dates(source)
    found = []
    for name in new_names.uncovered(names, known):
        members = [keys[row] for row in reversed(name.rows) if keys[row] in ids]
        row = Topic(
            source=source.name,
            kind=Topic.Kind.NAME,
            name=name.spellings[0],
            keywords=name.spellings,
            witnesses={word: [keys[row] for row in rows[-WITNESSES:]] for word, rows in name.holders.items()},
            status=Topic.Status.PROPOSED,
            coverage=0,
        )
        records, newest_first = np.array([ids[key] for key in members]), -np.arange(len(members), dtype=float)
        found.append((row, Members(records, newest_first, [dates.get(key) for key in members])))
    _store(source, Topic.Kind.NAME, found)


def _store(source: Source, kind: str, found: list[tuple[Topic, Members]]) -> None:
    earlier, tags = Topic.objects.of(source).filter(kind=kind), get_vocabulary(source).by_id
    with transaction.atomic(using=source.db):
        replacing(source, f"topics {kind}")
        # A moderator who is settling a topic just now finishes first.
        stored = list(earlier.select_for_update())
        earlier.exclude(status__in=Topic.SETTLED).delete()
        earlier.update(rank=None)
        # A topic whose tag has been deleted may be proposed again.
        for old in stored:
            if old.status == Topic.Status.DISMISSED or (old.status in Topic.SETTLED and old.tag_id in tags):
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
    names, given = [tag.name for tag in tags], given_tags(corpus.source, corpus.vocabulary, sample.keys)
    former = [(alias, column) for column, tag in enumerate(tags) for alias in tag.aliases]
    survey = topics.survey(sample.texts, sample.vectors, names, given, corpus.meanings, count, method, former)
    keys, parts = list(sample.keys), [(survey.groups, survey.closeness(sample.vectors, survey.groups))]
    for part, vectors in corpus.vectors(other_keys):
        keys += part
        parts.append((placed := survey.place(vectors), survey.closeness(vectors, placed)))
    groups, closeness = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    ids, dates = (
        dict(QuestionRecord.objects.of(corpus.source).values_list("key", "pk")),
        asked_dates(corpus.source),
    )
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


def _withhold_repeats(source: Source, old: Topic, found: list[tuple[Topic, Members]]) -> None:
    """Names and borders shift from one search to the next, so a cluster is known by its questions."""
    members_before = TopicMember.objects.using(source.db).filter(topic=old)
    before = np.array(members_before.values_list("question", flat=True))
    for topic, members in found:
        if old.kind == Topic.Kind.NAME:
            is_same = not set(old.keywords).isdisjoint(topic.keywords)
        else:
            existed = members.records[members.records <= before.max(initial=0)]
            is_same = topic.name == old.name or np.isin(existed, before).sum() > SAME_TOPIC * len(existed)
        if is_same:
            topic.status = Topic.Status.COVERED
