"""Keywords and a name for each topic."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tagger.ml.discovery.meanings import Meanings
from tagger.ml.discovery.phrases import Array, Phrases, stems_of
from tagger.ml.discovery.subjects import subjects
from tagger.ml.encoders.base import Vectors

CANDIDATES, KEYWORDS = 20, 10
# As a name, a phrase counts for this much of its cosine, and more the better it picks out the topic.
LEAST_WEIGHT = 0.4
# More words raise a cosine without making a better name.
WORD_DISCOUNT = 0.85
# A broad subject makes a better tag than a phrase that fits about as well.
SUBJECT_WEIGHT, LEAST_SUBJECT_COSINE = 1.2, 0.25


class Label(NamedTuple):
    name: str
    #: Columns of the phrases, best first.
    keywords: list[int]
    #: The column that gave the name, or None for a broad subject or a number.
    named_after: int | None


def label_topics(
    members: Sequence[Array], centres: Vectors, phrases: Phrases, meanings: Meanings
) -> list[Label]:
    """`centres` are the topics' directions from the site's mean. No two names are the same."""
    language = meanings.language
    broad = subjects(language)
    subject_cosines = centres @ meanings.directions(broad).T
    keywords = []
    offers: list[tuple[float, int, str, int | None]] = []
    for topic, rows in enumerate(members):
        columns, salience = phrases.typical(rows, CANDIDATES)
        texts = [phrases.texts[column] for column in columns]
        fit = (meanings.directions(texts) @ centres[topic]).clip(0.01)
        keywords.append(
            phrases.distinct(columns[np.argsort(-fit * np.sqrt(salience), kind="stable")], KEYWORDS)
        )
        merits = fit * (LEAST_WEIGHT + phrases.f1(rows)[columns])
        merits *= [WORD_DISCOUNT ** text.count(" ") for text in texts]
        offers += zip(merits.tolist(), [topic] * len(texts), texts, columns.tolist(), strict=True)
        fitting = zip(subject_cosines[topic].tolist(), broad, strict=True)
        offers += [
            (SUBJECT_WEIGHT * cosine, topic, subject, None)
            for cosine, subject in fitting
            if cosine >= LEAST_SUBJECT_COSINE
        ]
    labels: dict[int, Label] = {}
    taken = set()
    for _, topic, text, column in sorted(offers, key=lambda offer: -offer[0]):
        if topic not in labels and (stems := stems_of(text, language)) not in taken:
            taken.add(stems)
            labels[topic] = Label(_capitalised(text, language), keywords[topic], column)
    return [labels.get(topic) or Label(f"#{topic + 1}", own, None) for topic, own in enumerate(keywords)]


def _capitalised(text: str, language: str) -> str:
    """Leaves "iPhone" and "NATO" alone."""
    parts = text.split(" ", -1 if language == "en" else 0)
    return " ".join(part[0].upper() + part[1:] if part.split()[0].islower() else part for part in parts)
