"""Makes many sites out of a few: small, skewed, with few tags, with strangers, with partial reviews.

Only the history of a data set is used. The questions on which quality is measured never train the prior.
"""

import math
import string
import zlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
from scipy import sparse

from benchmarks.quality import corpus
from benchmarks.quality.corpus import Corpus
from tagger.ml.scoring import NEGATIVE, POSITIVE, SUGGEST_THRESHOLD, Labels, Questions, Scores
from tagger.ml.scoring.arrays import Array, pick, top, unit

_NEW_QUESTIONS = 300
_STRANGERS = 8  # of each kind: off topic, and gibberish


def sites(data: Path, family: str, count: int, covered: bool) -> Iterator[tuple[Corpus, Corpus]]:
    """Pairs of a site's past and its next questions. If `covered`, nearly every question has a tag."""
    random = np.random.default_rng([zlib.crc32(family.encode()), covered])
    names = corpus.FAMILIES[family]
    for turn in range(count):
        name = names[turn % len(names)]
        encoder = None
        if name not in corpus.LANGUAGES:
            encoder = corpus.ENGLISH if random.random() < 0.75 else corpus.MINILM
        history = corpus.load(data, name, encoder).halves()[0]
        if not covered:
            history = history.with_tags(few_tags(history, random, 1, 10))
        elif turn % 10 == 0:
            history = skew(history, random)
        elif turn % 10 < 4:
            history = history.with_tags(few_tags(history, random, 3, 100))
            history = history[
                np.flatnonzero(history.truth.any(axis=1) | (random.random(len(history)) < 0.02))
            ]
        # A model is used on questions asked well after its labels, when templates and topics have moved on.
        cut = random.uniform(0.5, 0.75)
        past, new = history[: int(len(history) * cut)], history[int(len(history) * (cut + 0.12)) :]
        new = new[random.permutation(len(new))[:_NEW_QUESTIONS]]
        if random.random() < (0.2 if covered else 0.4):
            size = random.choice([0, 0, 0, 3, 10, 30, 100, 300])
            past = past[np.sort(random.permutation(len(past))[:size])]
        for strangers in (off_topic(data, history), gibberish(history.encoder)):
            count = max(2, _STRANGERS * len(new) // _NEW_QUESTIONS)
            new = new.with_strangers(strangers[random.permutation(len(strangers))[:count]])
        yield past, new


def skew(site: Corpus, random: np.random.Generator) -> Corpus:
    """One of the site's common tags comes to be on most of its questions."""
    dominant = site.truth[:, random.choice(np.argsort(-site.truth.sum(axis=0))[:5])]
    return site[np.flatnonzero(dominant | (random.random(len(site)) < 0.4 * dominant.mean()))]


def with_gaps(site: Corpus, random: np.random.Generator) -> Corpus:
    """Some subjects have questions and no tag: those around a few questions lose their usual tags."""
    vectors = unit(site.questions.vectors - site.questions.vectors.mean(axis=0))
    kept, wanted = np.ones(len(site.tags), bool), random.uniform(0.08, 0.2)
    for row in random.permutation(len(site))[:200]:
        near = top((vectors @ vectors[row])[None], max(10, len(site) // 50))[0]
        fewer = kept & (site.truth[near].mean(axis=0) < 0.1)
        untagged = 1 - site.truth[:, fewer].any(axis=1).mean()
        if untagged < 0.28 and fewer.sum() > 1:
            kept = fewer
            if untagged > wanted:
                break
    return site.with_tags(np.flatnonzero(kept))


def few_tags(site: Corpus, random: np.random.Generator, least: int, most: int) -> Array:
    """A smaller vocabulary, which like a real one keeps mostly the common tags."""
    usage = site.truth.sum(axis=0) ** 1.5 + 1e-3
    size = round(math.exp(random.uniform(math.log(least), math.log(min(most, len(usage))))))
    return random.choice(len(usage), size, replace=False, p=usage / usage.sum())


def off_topic(data: Path, site: Corpus, unseen: bool = False) -> Questions:
    """Another site's questions, on a subject far from this site's. The prior never trains on the `unseen`."""
    if site.encoder == corpus.MULTILINGUAL:
        return gibberish(site.encoder)
    other = "gjopen" if site.name == "se-cooking" else "se-cooking"
    return corpus.load(data, other, site.encoder).halves()[unseen].questions[:1_000]


@cache
def gibberish(encoder: str, seed: int = 0) -> Questions:
    random = np.random.default_rng(seed)
    alphabets = [
        string.ascii_lowercase,
        "asdfghjkl",
        "qwerty",
        string.ascii_letters + string.digits,
        "0123456789?!",
    ]

    def text(letters: str, length: int) -> str:
        return " ".join("".join(random.choice(list(letters), random.integers(1, 10))) for _ in range(length))

    texts = [
        (text(letters, int(random.integers(1, 9))), text(letters, int(random.choice([0, 20]))))
        for letters in alphabets * 40
    ]
    return corpus.encode_questions(texts, encoder)[0]


def review(scores: Scores, truth: Array) -> Labels:
    """A moderator accepts or rejects each tag that was applied or suggested, and adds none."""
    rows, places = np.nonzero(scores.confidence >= SUGGEST_THRESHOLD)
    marks = np.where(pick(truth, scores.tags)[rows, places], POSITIVE, NEGATIVE)
    matrix = sparse.csr_matrix((marks, (rows, scores.tags[rows, places])), truth.shape, dtype=np.int8)
    return Labels(matrix, np.zeros(len(truth), int))
