"""Places tags among a site's questions, with no labels.

A name says little about a topic. So each tag's vector is moved, over a few rounds, toward the questions
for which it beats the other tags, as in k-means with the names as anchors.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np
from scipy import sparse

from tagger.ml.scoring import tags as wording
from tagger.ml.scoring.arrays import Array, Sparse, blocks, rounded, row_dots, unit
from tagger.ml.scoring.corpus_stats import CorpusStats
from tagger.ml.scoring.hyperparameters import SETTINGS
from tagger.ml.scoring.lexicon import WHOLE, Lexicon
from tagger.ml.scoring.tags import Tag, TagVectors


@dataclass(frozen=True)
class SelfTraining:
    """What the fitted tags did in each round. A tag that is added later competes against this record."""

    #: (rounds + 1,) the standard deviation of the cosines.
    spreads: Array
    #: (rounds, sample) each question's softmax denominator.
    totals: Array


@dataclass(frozen=True)
class TagStats:
    """One row a tag."""

    #: Of its name, description and keywords; the same, centred; and that, moved toward its questions.
    vectors: Array
    centred: Array
    topics: Array
    #: What its topic adds to its bare name, which tells the name's sense.
    contexts: Array
    #: Of the sample: how many questions it wins, and how many hold its whole name.
    won: Array
    mentions: Array
    #: The summed cosines of the questions that hold its name, and of those that it wins.
    mention_cosines: Array
    won_cosines: Array
    #: The variance of its cosines over the sample.
    variance: Array
    #: How near it is to what the site's questions share.
    site_fit: Array
    #: It has nothing but a name, and that names no topic.
    is_topicless: Array
    names: Lexicon
    keywords: Lexicon
    exclusions: Lexicon
    #: (tags, MAX_NEGATIVE_PHRASES, dimensions), or no dimensions if no tag has a negative keyword.
    other_senses: Array

    def __len__(self) -> int:
        return len(self.vectors)

    def __add__(self, other: "TagStats") -> "TagStats":
        joined = {}
        for field in fields(self):
            ours, theirs = getattr(self, field.name), getattr(other, field.name)
            if field.name == "other_senses":
                width = max(ours.shape[2], theirs.shape[2])
                ours, theirs = (np.pad(a, ((0, 0), (0, 0), (0, width - a.shape[2]))) for a in (ours, theirs))
            joined[field.name] = (
                ours + theirs if isinstance(ours, Lexicon) else np.concatenate([ours, theirs])
            )
        return TagStats(**joined)  # type: ignore[arg-type]


def word_bonus(in_title: Array, anywhere: Array, keywords: Array) -> Array:
    bonus: Array = SETTINGS.title_bonus * in_title + SETTINGS.text_bonus * anywhere
    bonus += SETTINGS.keyword_bonus * np.sqrt(keywords)
    return bonus


def place_tags(
    corpus: CorpusStats, tags: Sequence[Tag], tag_vectors: TagVectors, record: SelfTraining | None = None
) -> tuple[TagStats, SelfTraining]:
    """The tags compete with each other, or, given the `record` of a fitted set, each alone against that."""

    def lexicon(wordings: list[Sequence[str]]) -> Lexicon:
        return Lexicon.build(wordings, corpus.language, corpus.sample_terms)

    dimensions, sample = len(corpus.origin), corpus.sample
    vectors = rounded(wording.mean_vectors(map(wording.positive_phrases, tags), tag_vectors, dimensions))
    bare = wording.mean_vectors(map(wording.name_phrases, tags), tag_vectors, dimensions)
    centred = unit(vectors - corpus.tag_mean)
    names, keywords = (
        lexicon([wording.wordings(t)[:1] for t in tags]),
        lexicon([wording.wordings(t)[1:] for t in tags]),
    )
    bonus, anywhere = _find_words(corpus, names, keywords)
    covariance = sample.T @ sample / max(len(sample), 1)
    result, record = _compete(corpus, covariance, centred, bonus, record)

    plain_name = unit(bare - corpus.tag_mean)
    stats = TagStats(
        vectors=vectors,
        centred=rounded(centred),
        topics=rounded(result.topics),
        contexts=rounded(result.topics - row_dots(result.topics, plain_name)[:, None] * plain_name),
        won=result.won,
        mentions=anywhere.getnnz(axis=0).astype(np.float32),
        mention_cosines=row_dots(anywhere.T @ sample, centred),
        won_cosines=row_dots(result.sums, centred),
        variance=row_dots(centred @ covariance, centred),
        site_fit=(vectors - corpus.origin) @ (corpus.question_mean - corpus.origin) / corpus.encoder_range,
        is_topicless=np.array([wording.is_topicless(tag) for tag in tags], bool),
        names=names,
        keywords=keywords,
        exclusions=lexicon([tag.negative_keywords for tag in tags]),
        other_senses=_other_senses(tags, tag_vectors, corpus.origin),
    )
    return stats, record


class _Result(NamedTuple):
    topics: Array
    #: The sum of the questions that each tag won, and their number.
    sums: Array
    won: Array


def _compete(
    corpus: CorpusStats, covariance: Array, names: Array, bonus: Sparse, given: SelfTraining | None
) -> tuple[_Result, SelfTraining]:
    def spread(directions: Array) -> float:
        variance = row_dots(directions @ covariance, directions).sum() / max(len(directions), 1)
        return float(
            np.sqrt(corpus.reliability * variance + (1 - corpus.reliability) * SETTINGS.usual_spread**2)
        )

    sample, topics, rounds = corpus.sample, names, SETTINGS.rounds
    record = given or SelfTraining(
        np.ones(rounds + 1, np.float32), np.ones((rounds, len(sample)), np.float32)
    )
    for turn in range(rounds):
        if not given:
            record.spreads[turn] = spread(topics)
        sums, won = np.zeros_like(topics), np.zeros(len(topics), np.float32)
        for rows in blocks(len(sample), len(topics)):
            scores = sample[rows] @ topics.T / record.spreads[turn] + bonus[rows].toarray()
            odds = np.exp(np.clip(SETTINGS.sharpness * (scores - SETTINGS.no_tag), -15, 60))
            if not given:
                record.totals[turn, rows] = odds.sum(axis=1) + 1
            odds /= record.totals[turn, rows, None] + (odds if given else 0)
            sums += odds.T @ sample[rows]
            won += odds.sum(axis=0)
        # A tag that wins few questions hardly moves, or each of them would pull it onto itself.
        topics = unit(names + SETTINGS.pull * sums * (won / (won**2 + SETTINGS.half_pull_at**2))[:, None])
    if not given:
        record.spreads[-1] = spread(topics)
    return _Result(topics, sums, won), record


def _find_words(corpus: CorpusStats, names: Lexicon, keywords: Lexicon) -> list[Sparse]:
    """Sample by tags: the word bonus, and where the text holds the whole name."""
    parts = [[sparse.csr_matrix((0, names.tag_count), dtype=np.float32)] * 2]
    for rows in blocks(len(corpus.sample), names.tag_count):
        terms = corpus.sample_terms[rows]
        in_title, anywhere, _ = names.shares(terms)
        found = word_bonus(in_title, anywhere, keywords.hits(terms)), anywhere > WHOLE
        parts.append([sparse.csr_matrix(each, dtype=np.float32) for each in found])
    return [sparse.vstack(column, format="csr") for column in zip(*parts, strict=True)]


def _other_senses(tags: Sequence[Tag], tag_vectors: TagVectors, origin: Array) -> Array:
    """Each negative keyword's direction, less its tag's, so that nearness to the tag is no fault."""
    width = len(origin) * any(tag.negative_keywords for tag in tags)
    senses = np.zeros((len(tags), wording.MAX_NEGATIVE_PHRASES, width), np.float32)
    for own, tag in zip(senses, tags, strict=True):
        if phrases := wording.negative_phrases(tag):
            shared = np.linalg.qr(np.stack([tag_vectors[wording.name_phrases(tag)[0]], origin], axis=1))[0]
            vectors = np.array([tag_vectors[phrase] for phrase in phrases])
            own[: len(phrases)] = unit(vectors - vectors @ shared @ shared.T)
    return rounded(senses)
