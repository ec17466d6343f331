"""The advisor's stored answers. Reading them never calls it."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from django.db.models import QuerySet

from tagger.ledger.vocabulary import VocabularyTag
from tagger.ml import scoring
from tagger.models import Advice, TagProfile
from tagger.sources import Source


class Answer(NamedTuple):
    #: By tag id.
    chances: dict[int, float]
    newest_tag: int
    follows: bool | None = None


def read_answers(source: Source, digests: Iterable[int] | QuerySet[Any]) -> dict[int, Answer]:
    """By the digest of the text. What was said for a tag counts for the one that it is merged into."""
    found = Advice.objects.answered(source).filter(digest__in=digests).order_by("asked_at")
    if not (rows := list(found.values_list("digest", "chances", "newest_tag", "follows"))):
        return {}
    merged = TagProfile.objects.of(source).filter(merged_into__isnull=False, mode=TagProfile.Mode.OFF)
    into = dict(merged.values_list("pk", "merged_into"))

    def current(tag: int) -> int:
        return current(into[tag]) if tag in into else tag

    def likeliest_last(chances: Any) -> list[tuple[str, float]]:
        return sorted(chances.items(), key=lambda pair: pair[1])

    return {
        digest: Answer(
            {current(int(tag)): chance for tag, chance in likeliest_last(chances)}, newest, follows
        )
        for digest, chances, newest, follows in rows
    }


def for_scorer(answers: Sequence[Answer], tags: Sequence[VocabularyTag]) -> scoring.Answers:
    columns = {tag.id: column for column, tag in enumerate(tags) if tag.id}
    rows = [{columns[t]: p for t, p in answer.chances.items() if t in columns} for answer in answers]
    ids = list(columns)
    return scoring.Answers.of(rows, [bisect_right(ids, answer.newest_tag) for answer in answers], len(tags))
