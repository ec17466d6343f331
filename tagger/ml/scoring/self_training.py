"""Places tags among a site's questions, with no labels.

A name says little about a topic. So each tag's vector is moved, over a few rounds, toward the questions
for which it beats the other tags, as in k-means with the names as anchors.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np
from scipy import sparse

from tagger.ml.scoring import tags as wording
from tagger.ml.scoring.arrays import Array, Sparse, blocks, rounded, row_dots, unit
from tagger.ml.scoring.corpus_stats import CorpusStats
from tagger.ml.scoring.hyperparameters import SETTINGS
from tagger.ml.scoring.lexicon import WHOLE, Lexicon, phrase_terms, surname_terms, wording_terms
from tagger.ml.scoring.tags import Tag, TagVectors
from tagger.ml.text.names import has_namesakes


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

    #: Of its name and description; the same, centred; and that, moved toward its questions.
    vectors: Array
    centred: Array
    topics: Array
    #: The first and the third with its keywords too, or no dimensions if no tag has any. A question gets the
    #: better of the two scores, and nothing else depends on keywords, so that they never lower a tag.
    keyword_vectors: Array
    keyword_topics: Array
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
    #: (tags, subjects): how surely its name is that of a broad subject.
    subjects: Array
    is_topicless: Array
    #: People's names hold its last word without being the tag.
    has_namesakes: Array
    #: Its names' words, its names as phrases, and their last words in a person's name.
    names: Lexicon
    phrases: Lexicon
    surnames: Lexicon
    keywords: Lexicon
    keyword_phrases: Lexicon
    exclusions: Lexicon
    #: (tags, MAX_NEGATIVE_PHRASES, dimensions), or no dimensions if no tag has a negative keyword.
    other_senses: Array

    def __len__(self) -> int:
        return len(self.vectors)

    def __add__(self, other: "TagStats") -> "TagStats":
        joined = {}
        for field in fields(self):
            ours, theirs = getattr(self, field.name), getattr(other, field.name)
            if field.name in ("other_senses", "keyword_vectors", "keyword_topics"):
                width = max(ours.shape[-1], theirs.shape[-1])
                ours, theirs = (
                    a if a.shape[-1] else np.zeros((*a.shape[:-1], width), a.dtype) for a in (ours, theirs)
                )
            joined[field.name] = (
                ours + theirs if isinstance(ours, Lexicon) else np.concatenate([ours, theirs])
            )
        return TagStats(**joined)  # type: ignore[arg-type]


def name_bonus(in_title: Array, anywhere: Array) -> Array:
    bonus: Array = SETTINGS.title_bonus * in_title + SETTINGS.text_bonus * anywhere
    return bonus


def place_tags(
    corpus: CorpusStats, tags: Sequence[Tag], tag_vectors: TagVectors, record: SelfTraining | None = None
) -> tuple[TagStats, SelfTraining]:
    """The tags compete with each other, or, given the `record` of a fitted set, each alone against that."""

    def lexicon(
        wordings: Sequence[Sequence[str]], terms_of: Callable[..., list[int]] = wording_terms
    ) -> Lexicon:
        return Lexicon.build(wordings, corpus.language, corpus.sample_terms, terms_of)

    def vectors_of(phrases: Callable[[Tag], list[str]]) -> Array:
        return rounded(wording.mean_vectors(map(phrases, tags), tag_vectors, len(corpus.origin)))

    sample, vectors = corpus.sample, vectors_of(wording.own_phrases)
    centred, plain_name = (unit(v - corpus.tag_mean) for v in (vectors, vectors_of(wording.name_phrases)))
    own_names, other_names = list(map(wording.names, tags)), list(map(wording.keywords, tags))
    names, keywords = lexicon(own_names), lexicon(other_names)
    bonus, anywhere = _find_names(corpus, names)
    covariance = sample.T @ sample / max(len(sample), 1)
    result, record = _compete(corpus, covariance, centred, bonus, record)

    keyword_vectors = keyword_topics = vectors[:, :0]
    if (has_keywords := np.array([bool(tag.keywords or tag.aliases) for tag in tags], bool)).any():
        keyword_vectors, keyword_topics = vectors_of(wording.keyword_phrases), np.zeros_like(vectors)
        bonus += SETTINGS.keyword_bonus * keywords.hits(corpus.sample_terms).sqrt()
        start = unit(keyword_vectors[has_keywords] - corpus.tag_mean)
        keyword_topics[has_keywords] = _compete(corpus, covariance, start, bonus[:, has_keywords], record)[
            0
        ].topics

    bare = vectors_of(lambda tag: wording.name_phrases(tag)[:1])
    stats = TagStats(
        vectors=vectors,
        centred=rounded(centred),
        topics=rounded(result.topics),
        keyword_vectors=keyword_vectors * has_keywords[:, None],
        keyword_topics=rounded(keyword_topics),
        contexts=rounded(result.topics - row_dots(result.topics, plain_name)[:, None] * plain_name),
        won=result.won,
        mentions=anywhere.getnnz(axis=0).astype(np.float32),
        mention_cosines=row_dots(anywhere.T @ sample, centred),
        won_cosines=row_dots(result.sums, centred),
        variance=row_dots(centred @ covariance, centred),
        site_fit=(vectors - corpus.origin) @ (corpus.question_mean - corpus.origin) / corpus.encoder_range,
        subjects=corpus.knowledge.subjects_named(bare),
        is_topicless=np.array([wording.is_topicless(tag) for tag in tags], bool),
        has_namesakes=np.array([any(map(has_namesakes, own)) for own in own_names], bool),
        names=names,
        phrases=lexicon(own_names, phrase_terms),
        surnames=lexicon(own_names, surname_terms),
        keywords=keywords,
        keyword_phrases=lexicon(other_names, phrase_terms),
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
        np.ones(rounds + 1, np.float32),
        np.ones((rounds, len(sample)), np.float32),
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
            # One of the fitted tags that is placed again comes out as it did.
            odds /= np.maximum(record.totals[turn, rows, None], odds)
            sums += odds.T @ sample[rows]
            won += odds.sum(axis=0)
        # A tag that wins few questions hardly moves, or each of them would pull it onto itself.
        topics = unit(names + SETTINGS.pull * sums * (won / (won**2 + SETTINGS.half_pull_at**2))[:, None])
    if not given:
        record.spreads[-1] = spread(topics)
    return _Result(topics, sums, won), record


def _find_names(corpus: CorpusStats, names: Lexicon) -> list[Sparse]:
    """Sample by tags: the word bonus, and where the text holds the whole name."""
    parts = [[sparse.csr_matrix((0, names.tag_count), dtype=np.float32)] * 2]
    for rows in blocks(len(corpus.sample), names.tag_count):
        in_title, anywhere, _ = names.shares(corpus.sample_terms[rows])
        found = name_bonus(in_title, anywhere), anywhere > WHOLE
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
