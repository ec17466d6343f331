"""Places tags among a site's questions, with no labels.

A name is a poor picture of a topic. So each tag's vector is moved, over a few rounds, toward the questions
for which it beats the other tags: self-training, as in k-means with the names as anchors.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from tagger.ml.scoring.arrays import Array, Sparse, blocks, lengths, rounded, unit
from tagger.ml.scoring.lexicon import Lexicon
from tagger.ml.scoring.site import Site
from tagger.ml.scoring.tags import MAX_NEGATIVE_PHRASES, Tag, TagVectors, negative_phrases, phrases, wordings

_KEYWORD_WORTH = 0.6  # beside a name. A keyword is a hint, and often has other uses
_ROUNDS = 3
_SHARPNESS = 3.5
_PULL = 3.0  # of the questions won, against the name
_DOUBT = 20.0  # a tag that wins this many questions gets half of that pull
_NO_TAG = 0.5  # a rival that takes the questions that fit no tag, in standard deviations

TRAITS = (
    "won",  # the share of the sample that the tag wins, which stands in for how common it is
    "mentioned",  # the share that holds its whole name
    "titled",  # how many of those mentions are in titles
    "agreement",  # how near in meaning the questions that mention it are
    "site_fit",  # how near it is to what the site's questions have in common
    "breadth",  # how much its similarity varies
    "name_words",  # whether its name has several words
    "cohesion",  # how alike the questions that it wins are
    "tail",  # how far its nearest questions stand out: a narrow tag has a long tail, a broad one none
)


@dataclass(frozen=True)
class Contest:
    """What the fitted tags did in each round. A tag added later competes against this record."""

    spreads: Array  # (rounds + 1,) the standard deviation of the cosines
    rivals: Array  # (rounds, sample) each question's softmax denominator


@dataclass(frozen=True)
class Profiles:
    """One row a tag."""

    names: Array
    centring: Array  # (tags, 2) the centred name's dot with the question mean, and its length
    topics: Array  # the centred name, moved toward its questions
    theme_scores: Array  # the tag's mean score in each of the site's themes
    traits: Array  # see TRAITS
    lexicon: Lexicon
    exclusions: Lexicon  # of negative keywords
    other_senses: Array  # the direction of each negative keyword, less what it shares with its tag
    sense_rows: Array  # (tags, MAX_NEGATIVE_PHRASES) rows of `other_senses`, or -1

    def __len__(self) -> int:
        return len(self.names)

    def __add__(self, other: "Profiles") -> "Profiles":
        shifted = np.where(other.sense_rows < 0, -1, other.sense_rows + len(self.other_senses))
        return Profiles(
            np.concatenate([self.names, other.names]),
            np.concatenate([self.centring, other.centring]),
            np.concatenate([self.topics, other.topics]),
            np.concatenate([self.theme_scores, other.theme_scores]),
            np.concatenate([self.traits, other.traits]),
            self.lexicon + other.lexicon,
            self.exclusions + other.exclusions,
            np.concatenate([self.other_senses, other.other_senses]),
            np.concatenate([self.sense_rows, shifted]),
        )


def word_bonus(in_title: Array, anywhere: Array) -> Array:
    """What a word match is worth beside similarity, in standard deviations."""
    bonus: Array = 1.5 * in_title + 0.75 * anywhere
    return bonus


def place_tags(
    site: Site, tags: Sequence[Tag], names: Array, tag_vectors: TagVectors, record: Contest | None = None
) -> tuple[Profiles, Contest]:
    """The tags compete with each other, or, given the `record` of a fitted set, each alone against that."""
    size = len(site.sample)
    lexicon = Lexicon.build([wordings(tag) for tag in tags], site.language, site.sample_terms, _KEYWORD_WORTH)
    offsets = names - site.tag_mean
    centred = unit(offsets)
    covariance = site.sample.T @ site.sample / max(size, 1)
    bonus, (mentioned, titled, mention_cosines) = _survey_words(site, lexicon, centred)
    topics, pull, won, contest = _compete(site.sample, covariance, centred, bonus, record)

    shares = site.theme_shares(site.sample)[0]
    shares /= shares.sum(axis=0) + 1
    theme_scores = topics @ (site.sample.T @ shares) / contest.spreads[-1] + bonus.T @ shares
    variances = _variances(centred, covariance)
    # Counts are padded, so that a site with few questions gets ordinary values.
    traits = {
        "won": np.log((won + 1) / (size + 30)),
        "mentioned": np.log((mentioned + 1) / (size + 30)),
        "titled": np.log((titled + 0.5) / (mentioned + 1)),
        "agreement": mention_cosines / (mentioned + 2) / contest.spreads[0],
        "site_fit": (names - site.origin) @ (site.question_mean - site.origin) / site.encoder_range,
        "breadth": np.log((variances / contest.spreads[0] ** 2 * size + 30) / (size + 30)),
        "name_words": np.array([len(tag.name.split()) > 1 for tag in tags]),
        "cohesion": np.linalg.norm(pull, axis=1),
        "tail": _tails(site.sample, centred / np.sqrt(variances + 1e-6)[:, None]),
    }
    profiles = Profiles(
        names,
        np.stack([offsets @ site.question_mean, lengths(offsets)], axis=1),
        rounded(topics),
        rounded(theme_scores),
        np.stack([traits[name] for name in TRAITS], axis=1).astype(np.float32),
        lexicon,
        Lexicon.build([tag.negative_keywords for tag in tags], site.language, site.sample_terms),
        *_other_senses(tags, tag_vectors, site.origin),
    )
    return profiles, contest


def _compete(
    sample: Array, covariance: Array, names: Array, bonus: Sparse, record: Contest | None
) -> tuple[Array, Array, Array, Contest]:
    """The moved vectors, what moved them, and how many questions each tag won."""
    size, topics = len(sample), names
    contest = record or Contest(np.ones(_ROUNDS + 1, np.float32), np.ones((_ROUNDS, size), np.float32))
    for turn in range(_ROUNDS):
        if record is None:
            contest.spreads[turn] = _spread(topics, covariance, size)
        pull, won = np.zeros_like(topics), np.zeros(len(topics), np.float32)
        for rows in blocks(size, len(topics)):
            scores = sample[rows] @ topics.T / contest.spreads[turn] + bonus[rows].toarray()
            odds = np.exp(np.clip(_SHARPNESS * scores, -15, 60))
            if record is None:
                contest.rivals[turn, rows] = odds.sum(axis=1) + np.exp(_SHARPNESS * _NO_TAG)
            odds /= contest.rivals[turn, rows, None] + (0 if record is None else odds)
            pull += odds.T @ sample[rows]
            won += odds.sum(axis=0)
        # A tag that wins few questions hardly moves, or each of them would pull it onto itself.
        pull *= (won / (won**2 + _DOUBT**2))[:, None]
        topics = unit(names + _PULL * pull)
    if record is None:
        contest.spreads[-1] = _spread(topics, covariance, size)
    return topics, pull, won, contest


def _tails(sample: Array, directions: Array) -> Array:
    """A soft maximum of the sample along each of `directions`, which have unit variance."""
    total = np.ones(len(directions))
    for rows in blocks(len(sample), len(directions)):
        total += np.exp(3 * np.clip(sample[rows] @ directions.T, -5, 10)).sum(axis=0)
    tails = np.clip(np.log(total / (len(sample) + 1)) / 3, 1, 4)
    return (len(sample) * tails + 100 * 2) / (len(sample) + 100)


def _variances(directions: Array, covariance: Array) -> Array:
    variances: Array = np.einsum("ij,ij->i", directions @ covariance, directions)
    return variances


def _spread(directions: Array, covariance: Array, size: int) -> float:
    """The standard deviation of question-to-tag cosines, shrunk toward a typical one on a small site."""
    variance = _variances(directions, covariance).sum() / max(len(directions), 1)
    return float(np.sqrt((size * variance + 20 * 0.08**2) / (size + 20)))


def _survey_words(site: Site, lexicon: Lexicon, centred_names: Array) -> tuple[Sparse, Array]:
    """Each pair's word bonus; and each tag's mentions, those in titles, and the sum of their cosines."""
    bonus = [sparse.csr_matrix((0, lexicon.tag_count), dtype=np.float32)]
    mentions = np.zeros((3, lexicon.tag_count), np.float32)
    for rows in blocks(len(site.sample), lexicon.tag_count):
        in_title, anywhere, _ = lexicon.match(site.sample_terms[rows])
        bonus.append(sparse.csr_matrix(word_bonus(in_title, anywhere)))
        whole = sparse.csr_matrix(anywhere > 0.99, dtype=np.float32)
        mentions[0] += whole.getnnz(axis=0)
        mentions[1] += (in_title > 0.99).sum(axis=0)
        mentions[2] += np.einsum("ij,ij->i", whole.T @ site.sample[rows], centred_names)
    return sparse.vstack(bonus, format="csr"), mentions


def _other_senses(tags: Sequence[Tag], tag_vectors: TagVectors, origin: Array) -> tuple[Array, Array]:
    vectors: list[Array] = []
    rows = np.full((len(tags), MAX_NEGATIVE_PHRASES), -1, np.int32)
    for index, tag in enumerate(tags):
        for place, phrase in enumerate(negative_phrases(tag)):
            rows[index, place] = len(vectors)
            # Without the name's part, so that being near the tag is never an objection.
            shared = np.linalg.qr(np.stack([tag_vectors[phrases(tag)[0]], origin], axis=1))[0]
            vectors.append(tag_vectors[phrase] - shared @ (shared.T @ tag_vectors[phrase]))
    return rounded(unit(np.array(vectors, np.float32).reshape(-1, len(origin)))), rows
