"""The queries behind the pages. Each stays quick however many questions there are."""

import operator
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from statistics import median

from django.contrib.postgres.search import SearchQuery
from django.db import connection
from django.db.models import Q, QuerySet

import tagger
from questions.models import PLAIN, SEARCHED_TEXT, TYPOGRAPHY, Forecast, Question, Tag

MAX_SEARCH_LENGTH = 200
RECENT_LINKS = 2_000
ACRONYM = re.compile(r"(?!OR$|AND$)[A-Z]{2,5}|[A-Za-z](?:\.[A-Za-z]){1,4}\.?")
# Thai, Japanese and Chinese have no spaces, so PostgreSQL's index doesn't know their words.
UNSPACED = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]")

Link = Question.tags.through


@dataclass(frozen=True)
class Crowd:
    percents: list[int]

    @property
    def median(self) -> int:
        return round(median(self.percents))

    @property
    def histogram(self) -> list[int]:
        """The height of each tenth of the scale, as a percentage of the tallest."""
        counts = Counter(percent // 10 for percent in self.percents)
        return [100 * counts[tenth] // max(counts.values()) for tenth in range(10)]


@dataclass(frozen=True)
class Card:
    """A question with what is shown beside it."""

    question: Question
    tags: list[Tag]
    machine_tag_ids: set[int]
    crowd: Crowd


def cards(questions: Sequence[Question]) -> list[Card]:
    ids = [question.pk for question in questions]
    tags = defaultdict(list)
    for link in Link.objects.filter(question__in=ids).select_related("tag").order_by("tag__name"):
        tags[link.question_id].append(link.tag)
    percents = defaultdict(list)
    for question_id, percent in Forecast.objects.filter(question__in=ids).values_list("question", "percent"):
        percents[question_id].append(percent)
    machine = tagger.machine_tags(Question, ids)
    return [Card(q, tags[q.pk], machine.get(q.pk, set()), Crowd(percents[q.pk])) for q in questions]


def search(questions: QuerySet[Question], words: str) -> QuerySet[Question]:
    words = words[:MAX_SEARCH_LENGTH].translate(str.maketrans(f"\0{TYPOGRAPHY}", f" {PLAIN}")).strip()
    if not words:
        return questions
    sides = [words] if '"' in words else re.split(r"\s+or\s+", words, flags=re.IGNORECASE)
    matches = Question.objects.alias(text=SEARCHED_TEXT).filter(
        reduce(operator.or_, map(_text_matches, sides))
    )
    named = Link.objects.filter(tag__name__iregex=rf"(^|\W)({'|'.join(map(re.escape, sides))})(\W|$)")
    # A union, since with an OR neither side would use its index.
    return questions.filter(pk__in=matches.values("pk").union(named.values("question")))


def _text_matches(words: str) -> Q:
    if UNSPACED.search(words):
        return Q(*(Q(title__icontains=word) | Q(body__icontains=word) for word in words.split()))
    # The index drops "WHO" as a common word, and takes "US" and "U.S." for two words.
    acronyms = [
        word
        for word in words.split()
        if ACRONYM.fullmatch(word) and ("." in word or len(word) == 2 or not _is_indexed(word))
    ]
    found = Q()
    for acronym in acronyms:
        pattern = r"\m" + r"\.?".join(acronym.replace(".", "").upper()) + r"\M"
        found &= Q(title__regex=pattern) | Q(body__regex=pattern)
    rest = " ".join(word for word in words.split() if word not in acronyms)
    if not acronyms or _is_indexed(rest):  # common words alone, as "the", would match nothing
        found &= Q(text=SearchQuery(rest, config="english", search_type="websearch"))
    return found


def _is_indexed(words: str) -> bool:
    with connection.cursor() as cursor:
        cursor.execute("SELECT length(to_tsvector('english', %s))", [words])
        return bool(cursor.fetchone()[0])


def active_tags(count: int) -> QuerySet[Tag]:
    """The tags given most often of late, by name."""
    recent = Counter(Link.objects.order_by("-id").values_list("tag", flat=True)[:RECENT_LINKS])
    return Tag.objects.filter(pk__in=[pk for pk, _ in recent.most_common(count)])
