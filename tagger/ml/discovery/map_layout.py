"""Lay questions out on a plane, and link each to its closest keywords."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tagger.ml.discovery.clustering import Space
from tagger.ml.discovery.keynmf import closest_words
from tagger.ml.discovery.phrases import Array, Encode, Phrases
from tagger.ml.encoders.base import Vectors

MAX_POINTS = 3_000
MOST_KEYWORDS, LINKS = 1_500, 4
_FEWEST_FOR_TSNE = 10


class Layout(NamedTuple):
    #: A row a question, with both coordinates from 0 to 1.
    places: Array
    #: For each question, those of its own phrases that are closest to it.
    keywords: list[list[str]]


def draw(texts: Sequence[tuple[str, str]], vectors: Vectors, encode: Encode, language: str) -> Layout:
    phrases = Phrases.collect(texts, language)
    links = closest_words(vectors, phrases, encode, 3 * LINKS, MOST_KEYWORDS)
    keywords = [
        [phrases.texts[column] for column in phrases.distinct(row.indices[np.argsort(-row.data)], LINKS)]
        for row in links
    ]
    return Layout(_lay_out(Space.of(vectors)), keywords)


def _lay_out(space: Space) -> Array:
    from sklearn.manifold import TSNE

    points = space.points + space.smoothed() / 2
    # Without a little noise, equal questions would hide one another.
    points = np.pad(points, ((0, 0), (0, 2)))
    points += np.random.default_rng(0).normal(0, 0.01, points.shape).astype(np.float32)
    if len(points) >= _FEWEST_FOR_TSNE:
        points = TSNE(perplexity=min(30, len(points) / 4), angle=0.8, random_state=0).fit_transform(points)
    plane = points[:, :2] - points[:, :2].min(axis=0)
    return np.asarray(plane / np.maximum(plane.max(axis=0), 1e-9))
