"""Stored topics as one viewer may see them: hidden questions neither show, count nor lend their words."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, timedelta
from typing import NamedTuple

import numpy as np
from django.db.models import Aggregate, Count, F, Q, QuerySet, TextField, Window
from django.db.models.functions import RowNumber
from django.utils.translation import gettext as _

from tagger.ledger.rules import HUMAN_STATES, LINKED
from tagger.ledger.visibility import Viewer
from tagger.ledger.vocabulary import VocabularyTag
from tagger.models import Topic, TopicMember

EXAMPLES, PERIODS, RECENT_PERIODS, TAGS_COMPARED = 3, 12, 3, 3
#: For a viewer who sees only some of the site, a topic needs this many of those.
FEWEST_VISIBLE = 3
_DAY_ZERO = date(2000, 1, 1)


class Growth(NamedTuple):
    #: The first day of each period, and the questions asked in it. Empty without dates.
    periods: list[tuple[date, int]]
    #: The topic's share of the last periods' questions, over its share of the earlier ones.
    ratio: float | None

    @property
    def most(self) -> int:
        return max(count for _start, count in self.periods)


class VisibleTopic(NamedTuple):
    topic: Topic
    name: str
    keywords: list[str]
    size: int
    tag: VocabularyTag | None
    #: The day on which each of its dated questions was asked, counted from `_DAY_ZERO`.
    days: list[int]


class Match(NamedTuple):
    tag: VocabularyTag
    #: The shares of the topic's questions that have the tag, and of the tag's that are in the topic.
    of_topic: float
    of_tag: float


def current_topics(viewer: Viewer, kind: str = Topic.Kind.CLUSTER) -> QuerySet[Topic]:
    """Those of the last search. The clusters between them hold every question once."""
    return Topic.objects.of(viewer.source).filter(kind=kind, rank__isnull=False).order_by("rank")


def members_of(viewer: Viewer, topics: Iterable[Topic]) -> QuerySet[TopicMember]:
    return viewer.narrow(
        TopicMember.objects.filter(topic__in=list(topics), question__source=viewer.source.name)
    )


def hidden_words(viewer: Viewer, witnesses: Sequence[Mapping[str, list[str]]]) -> list[set[str]]:
    """For each mapping, the words that come from questions that the viewer can't see."""
    if viewer.sees_all:
        return [set() for _each in witnesses]
    visible = set(viewer.visible(key for own in witnesses for keys in own.values() for key in keys))
    return [{word for word, keys in own.items() if visible.isdisjoint(keys)} for own in witnesses]


def show(viewer: Viewer, topics: Iterable[Topic], among: Sequence[int] | None = None) -> list[VisibleTopic]:
    """With `among`, only the questions with those record ids count."""
    topics = list(topics)
    # One pass over the members, and a row for each topic: a large site has a hundred thousand.
    day = f"'{_DAY_ZERO}'::date"
    days = Aggregate("asked", template=f"json_agg(%(expressions)s - {day})::text", output_field=TextField())
    counted = members_of(viewer, topics).filter(Q() if among is None else Q(question__in=among))
    rows = counted.values_list("topic").annotate(days=days)
    members = {topic: json.loads(listed) for topic, listed in rows}
    shown = []
    for topic, hidden in zip(topics, hidden_words(viewer, [t.witnesses for t in topics]), strict=True):
        own = members.get(topic.pk, [])
        if len(own) >= (1 if viewer.sees_all else FEWEST_VISIBLE):
            keywords = [word for word in topic.keywords if word not in hidden]
            name = next(iter(keywords), _("Unnamed")) if topic.name in hidden else topic.name
            tag = viewer.vocabulary.by_id.get(topic.tag_id or 0)
            shown.append(
                VisibleTopic(topic, name, keywords, len(own), tag, [day for day in own if day is not None])
            )
    return shown


def examples(viewer: Viewer, topics: Iterable[Topic], count: int = EXAMPLES) -> dict[int, dict[str, str]]:
    """By topic id, the keys and titles of its most typical questions."""
    place = Window(RowNumber(), partition_by=F("topic"), order_by=["-closeness", "question"])
    first = members_of(viewer, topics).annotate(place=place).filter(place__lte=count).order_by("place")
    rows = list(first.values_list("topic", "question__key"))
    titles = viewer.titles(key for _topic, key in rows)
    found: dict[int, dict[str, str]] = defaultdict(dict)
    for topic, key in rows:
        if key in titles:
            found[topic][key] = titles[key]
    return found


def growth(shown: Sequence[VisibleTopic]) -> dict[int, Growth]:
    """By topic id, over equal periods from the first question of these topics to the last."""
    found: dict[int, Growth] = defaultdict(lambda: Growth([], None))
    dated = [each for each in shown if each.days]
    ends = {end(each.days) for each in dated for end in (min, max)}
    if len(ends) < 2:
        return found
    first, length = _DAY_ZERO + timedelta(days=min(ends)), (max(ends) - min(ends) + 1) / PERIODS
    counts = {
        each.topic.pk: np.histogram(each.days, PERIODS, (min(ends), max(ends) + 1))[0].tolist()
        for each in dated
    }
    site = [sum(column) for column in zip(*counts.values(), strict=True)]
    site_ratio = (sum(site[-RECENT_PERIODS:]) + 1) / (sum(site[:-RECENT_PERIODS]) + 1)
    starts = [first + timedelta(days=int(period * length)) for period in range(PERIODS)]
    for topic, own in counts.items():
        # A few questions at the site's own rate keep a small topic from looking explosive.
        earlier = sum(own[:-RECENT_PERIODS]) + 3 / (1 + site_ratio)
        recent = sum(own[-RECENT_PERIODS:]) + 3 * site_ratio / (1 + site_ratio)
        found[topic] = Growth(list(zip(starts, own, strict=True)), recent / earlier / site_ratio)
    return found


def compare(viewer: Viewer, shown: Sequence[VisibleTopic]) -> dict[int, list[Match]]:
    """By topic id, the tags that people most often gave its questions."""
    members = members_of(viewer, [each.topic for each in shown])
    tagged = members.filter(question__assignments__state__in=HUMAN_STATES & LINKED)
    pairs = list(
        tagged.values_list("topic", "question__assignments__tag")
        .annotate(count=Count("question"))
        .order_by("-count")
    )
    uses: Counter[int] = Counter()
    for _topic, tag, count in pairs:
        uses[tag] += count
    sizes, tags = {each.topic.pk: each.size for each in shown}, viewer.vocabulary.by_id
    found: dict[int, list[Match]] = defaultdict(list)
    for topic, tag, count in pairs:
        if tag in tags and len(found[topic]) < TAGS_COMPARED:
            found[topic].append(Match(tags[tag], count / sizes[topic], count / uses[tag]))
    return found
