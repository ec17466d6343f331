"""Synthetic archives and vocabularies, grown from a real data set. Import it once Django is set up."""

from __future__ import annotations

import re
from collections import Counter
from itertools import combinations, islice
from typing import Any

import numpy as np
from more_itertools import chunked

from benchmarks.speed.runs import sql
from questions.models import Question, Tag
from tagger.embeddings import store
from tagger.ledger.questions import add_missing
from tagger.ml.encoders import unit
from tagger.sources import Text, get_source
from tagger.tagging.predictor import get_predictor

NOISE = 0.005


def add_tags(rows: list[dict[str, Any]], total: int) -> None:
    """Named after the titles' commonest long words, and past 200 after pairs of them."""
    counts = Counter(word for row in rows for word in set(re.findall(r"[a-z]{6,}", row["title"].lower())))
    words = sorted(counts, key=lambda word: (-counts[word], word))[10:1000]
    names = [*words[:200], *islice(map(" ".join, combinations(words[200:], 2)), max(0, total - 200))]
    Tag.objects.bulk_create([Tag(name=name) for name in names[:total]], ignore_conflicts=True)


def grow(originals: int, total: int) -> None:
    """Copies of the first questions, each with a text of its own and its original's vector plus noise."""
    source, chance = get_source(), np.random.default_rng(0)
    embedder, first = get_predictor(source).embedder, Question.objects.count()
    newest = Question.objects.latest("pk").pk
    texts = [
        Text.of(*row) for row in Question.objects.order_by("pk").values_list("title", "body")[:originals]
    ]
    embeddings = embedder.embed(texts)
    vectors = store.unpack([embedding.vector for embedding in embeddings])
    # The indexes for search and similar questions would take most of the set-up. Runs read neither.
    sql(f"DROP INDEX IF EXISTS question_search, tagger_similar_{embedder.record_id}")
    sql(
        f"""INSERT INTO questions_question (public_id, title, body, created, modified)
        SELECT 'copy ' || n, title, body || ' ' || n, created, created
        FROM generate_series({first}, {total - 1}) AS n JOIN (
            SELECT *, row_number() OVER (ORDER BY id) - 1 AS place
            FROM questions_question ORDER BY id LIMIT {originals}
        ) AS original ON place = n % {originals} ORDER BY n"""
    )
    copies = (
        Question.objects.filter(pk__gt=newest).order_by("pk").values_list("title", "body").iterator(5_000)
    )
    for part in chunked(enumerate(copies, first), 20_000):
        places = [number % originals for number, _ in part]
        noisy = store.pack(unit(vectors[places] + chance.normal(0, NOISE, (len(part), vectors.shape[1]))))
        stored = {
            Text.of(*row).digest: embeddings[place]._replace(vector=vector)
            for (_, row), place, vector in zip(part, places, noisy, strict=True)
        }
        store.write_questions(source.db, embedder.record_id or 0, stored)
    add_missing(source, archived=True)
    sql("VACUUM ANALYZE")
    sql("CHECKPOINT")
