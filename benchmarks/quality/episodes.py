"""Makes many sites out of a few: small, skewed, with few tags, with strangers, with partial reviews.

Only the history of a data set is used. The questions on which quality is measured never train the prior.
"""

import string
import zlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
from scipy import sparse

from benchmarks.quality import corpus
from benchmarks.quality.corpus import Corpus
from tagger.scoring import NEGATIVE, POSITIVE, SUGGEST_THRESHOLD, Labels, Questions, Scores
from tagger.scoring.arrays import Array, pick

_NEW_QUESTIONS = 400
_STRANGERS = 12  # of each kind: off topic, and gibberish


def sites(data: Path, family: str, count: int) -> Iterator[tuple[Corpus, Corpus]]:
    """`count` pairs of a site's past and its next questions."""
    random = np.random.default_rng(zlib.crc32(family.encode()))
    names = corpus.FAMILIES[family]
    for turn in range(count):
        name = names[turn % len(names)]
        encoder = None
        if name not in corpus.LANGUAGES:
            encoder = [corpus.ENGLISH, corpus.MINILM, corpus.BAG_OF_WORDS][
                random.choice(3, p=[0.7, 0.22, 0.08])
            ]
        history = corpus.load(data, name, encoder).halves()[0]
        cut = int(len(history) * random.uniform(0.6, 0.85))
        if random.random() < 0.15:
            history = _skew(history, random)
            cut = int(len(history) * 0.7)
        past, new = history[:cut], history[cut:]
        new = new[random.permutation(len(new))[:_NEW_QUESTIONS]]
        if random.random() < 0.3:
            size = random.choice([0, 0, 0, 3, 10, 30, 100, 300])
            past = past[np.sort(random.permutation(len(past))[:size])]
        if random.random() < 0.4:
            columns = _few_tags(history, random)
            past, new = past.with_tags(columns), new.with_tags(columns)
        for strangers in (off_topic(data, history), gibberish(history.encoder)):
            count = max(2, _STRANGERS * len(new) // _NEW_QUESTIONS)
            new = new.with_strangers(strangers[random.permutation(len(strangers))[:count]])
        yield past, new


def _skew(site: Corpus, random: np.random.Generator) -> Corpus:
    """One of the site's common tags comes to be on most of its questions."""
    dominant = site.truth[:, random.choice(np.argsort(-site.truth.sum(axis=0))[:5])]
    return site[np.flatnonzero(dominant | (random.random(len(site)) < 0.4 * dominant.mean()))]


def _few_tags(site: Corpus, random: np.random.Generator) -> Array:
    """A smaller vocabulary, which like a real one keeps mostly the common tags."""
    usage = site.truth.sum(axis=0) ** 1.5 + 1e-3
    size = np.exp(random.uniform(0, np.log(len(usage)))).astype(int)
    return random.choice(len(usage), size, replace=False, p=usage / usage.sum())


def off_topic(data: Path, site: Corpus) -> Questions:
    """Another site's questions, on a subject that none of this site's tags covers."""
    if site.encoder == corpus.MULTILINGUAL:
        return gibberish(site.encoder)
    other = "gjopen" if site.name == "se-cooking" else "se-cooking"
    return corpus.load(data, other, site.encoder).questions[:1_000]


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
        (text(letters, random.integers(1, 9)), text(letters, random.choice([0, 20])))
        for letters in alphabets * 40
    ]
    return corpus.encode_questions(texts, encoder)


def review(scores: Scores, truth: Array) -> Labels:
    """A moderator accepts or rejects each tag that was applied or suggested, and adds none."""
    rows, places = np.nonzero(scores.confidence >= SUGGEST_THRESHOLD)
    marks = np.where(pick(truth, scores.tags)[rows, places], POSITIVE, NEGATIVE)
    matrix = sparse.csr_matrix((marks, (rows, scores.tags[rows, places])), truth.shape, dtype=np.int8)
    return Labels(matrix, np.zeros(len(truth), int))
