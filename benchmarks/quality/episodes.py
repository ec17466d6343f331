"""Makes many sites out of a few: small, skewed, with few or missing tags, described, partly reviewed.

The ranking is fitted on the history of a data set alone. Acceptance is fitted on its graded questions.
"""

import math
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import sparse

from benchmarks.quality import corpus
from benchmarks.quality.corpus import Corpus
from tagger.ml.scoring import NEGATIVE, POSITIVE, Labels, Questions
from tagger.ml.scoring.arrays import Array, Sparse, spaced, top, unit
from tagger.ml.scoring.lexicon import WHOLE, Lexicon
from tagger.ml.scoring.terms import Terms

NEW_QUESTIONS, MOST_PAST, STRANGERS = 160, 2_400, 4
SMALL_SIZES = [0, 0, 0, 3, 10, 30, 100, 300]
#: Sites on one narrow subject each, whose questions are off topic elsewhere.
NARROW = [
    "se-cooking",
    "se-beer",
    "se-cardano",
    "se-robotics",
    "se-movies",
    "leetcode",
    "banking77",
    "se-iot",
]
#: The kinds of site, in turn. "whole" leaves the data set as it is.
KINDS = [
    "whole",
    "few tags",
    "whole",
    "subset",
    "small",
    "new subject",
    "whole",
    "gaps",
    "subset",
    "skewed",
    "small",
    "whole",
    "gaps",
    "whole",
    "new subject",
    "whole",
]


class GradedKind(NamedTuple):
    name: str
    labels: int
    weight: float


#: The kinds of site on which acceptance is fitted.
GRADED_KINDS = [
    *(GradedKind("whole", labels, 10) for labels in (0, 20, 100, 50_000)),
    *(GradedKind("few tags", labels, 1.5) for labels in (0, 0, 0, 0, 100)),
    *(GradedKind(name, 0, 1) for name in ("described", "subset", "gaps", "empty", "small")),
    *(GradedKind(name, 50_000, 1) for name in ("subset", "new subject")),
]


def sites(data: Path, name: str, count: int, seed: int) -> Iterator[tuple[Corpus, Corpus]]:
    """Pairs of a site's past and its next questions."""
    random = np.random.default_rng([zlib.crc32(name.encode()), seed])
    for turn in range(count):
        kind = KINDS[turn % len(KINDS)]
        history = _reworded(corpus.load(data, name), random).halves()[0][-2 * MOST_PAST :]
        if kind == "few tags" or (kind == "small" and random.random() < 0.3):
            history = history.with_tags(few_tags(history, random, 1, 10))
        elif kind == "subset" or (kind == "small" and random.random() < 0.6):
            history = history.with_tags(few_tags(history, random, 3, 100))
            history = history[
                np.flatnonzero(history.truth.any(axis=1) | (random.random(len(history)) < 0.02))
            ]
        elif kind == "skewed":
            history = skew(history, random)
        elif kind == "gaps":
            history = with_gaps(history, random)
        cut = int(len(history) * random.uniform(0.6, 0.8))
        past, new = history[max(0, cut - MOST_PAST) : cut], history[cut:]
        new = new[random.permutation(len(new))[:NEW_QUESTIONS]]
        if kind == "small":
            past = past[np.sort(random.permutation(len(past))[: random.choice(SMALL_SIZES)])]
        elif kind == "new subject":
            past = without_subjects(past, few_tags(new, random, 1, max(1, len(new.tags) // 6)))
        yield past, new.with_strangers(strangers(data, history, random, homonyms=len(past) >= 30))


def _reworded(site: Corpus, random: Generator) -> Corpus:
    """With or without descriptions and keywords, for all tags or some."""
    described, draw = corpus.described(site), random.random()
    if draw < 0.5:
        return site
    share, has_text, has_keywords = random.choice([1, 1, 0.5]), draw < 0.9, draw > 0.65
    tags = [
        replace(
            tag,
            description=tag.description * (is_kept and has_text),
            keywords=tag.keywords * (is_kept and has_keywords),
        )
        for tag, is_kept in zip(described.tags, (random.random(len(site.tags)) < share).tolist(), strict=True)
    ]
    return replace(described, tags=tags)


def skew(site: Corpus, random: Generator) -> Corpus:
    """One of the site's common tags comes to be on most of its questions."""
    dominant = site.truth[:, random.choice(np.argsort(-site.truth.sum(axis=0))[:5])]
    return site[np.flatnonzero(dominant | (random.random(len(site)) < 0.6 * dominant.mean()))]


def with_gaps(site: Corpus, random: Generator) -> Corpus:
    """Some subjects have questions and no tag: those around a few questions lose their usual tags."""
    vectors = unit(site.questions.vectors - site.questions.vectors.mean(axis=0))
    kept, wanted = np.ones(len(site.tags), bool), random.uniform(0.08, 0.2)
    for row in random.permutation(len(site))[:30]:
        near = top((vectors @ vectors[row])[None], max(10, len(site) // 50))[0]
        fewer = kept & (site.truth[near].mean(axis=0) < 0.1)
        untagged = 1 - (site.truth & fewer).any(axis=1).mean()
        if untagged < 0.28 and fewer.sum() > 1:
            kept = fewer
            if untagged > wanted:
                break
    return site.with_tags(np.flatnonzero(kept))


def without_subjects(site: Corpus, columns: Array) -> Corpus:
    """The tags stay in the vocabulary, and no question has them yet."""
    rows = np.flatnonzero(~site.truth[:, columns].any(axis=1))
    return site[rows] if len(rows) > len(site) / 4 else site


def few_tags(site: Corpus, random: Generator, least: int, most: int) -> Array:
    """A smaller vocabulary, which like a real one keeps mostly the common tags."""
    usage = site.truth.sum(axis=0) ** 1.5 + 1e-3
    size = round(math.exp(random.uniform(*np.log(np.minimum([least, most], len(usage))))))
    return random.choice(len(usage), size, replace=False, p=usage / usage.sum())


def strangers(data: Path, site: Corpus, random: Generator, *, homonyms: bool) -> Questions:
    """Questions of distant sites. With `homonyms`, also some whose title holds a tag's name."""
    if site.language != "en":
        return site.questions[:0]
    centre = site.questions.vectors.mean(axis=0)
    others = [corpus.load(data, name).halves()[0].questions[:600] for name in NARROW if name != site.name]
    others = sorted(others, key=lambda other: unit(other.vectors.mean(axis=0)[None])[0] @ centre)[:4]
    pool = Questions(
        np.vstack([other.vectors for other in others]), [t for other in others for t in other.terms]
    )
    rows = random.permutation(len(pool))[:STRANGERS]
    if homonyms:
        names = Lexicon.build([[tag.name] for tag in site.tags[:300]], "en", Terms.unpack([]))
        naming = np.flatnonzero((names.shares(Terms.unpack(pool.terms))[0] > WHOLE).any(axis=1))
        rows = np.append(rows, random.permutation(naming)[: 2 * STRANGERS])
    return pool[rows]


def review(offered: Array | Sparse, accepted: Array) -> Labels:
    """A moderator accepts or rejects each tag that was offered, and adds none."""
    pairs = offered.nonzero()
    marks = sparse.csr_matrix((np.where(accepted[pairs], POSITIVE, NEGATIVE), pairs), accepted.shape, np.int8)
    return Labels(marks, np.zeros(len(accepted), int), verdicts=abs(marks).astype(np.float32))


def graded_sites(data: Path, name: str, seed: int) -> Iterator[tuple[GradedKind, Corpus, Corpus]]:
    """For each of GRADED_KINDS: a site's past, and its graded questions."""
    random, whole = np.random.default_rng([zlib.crc32(name.encode()), seed]), corpus.load(data, name)
    history, new = whole.halves()
    graded, past = new[new.graded], history[-MOST_PAST:]
    for kind in GRADED_KINDS if len(graded) else ():
        site = history if kind.name == "whole" else past
        if kind.name == "described":
            site = replace(past, tags=(own := corpus.described(whole)).tags, tag_vectors=own.tag_vectors)
        elif kind.name == "few tags":
            site = past.with_tags(few_tags(past, random, 2, 8))
        elif kind.name == "subset":
            site = past.with_tags(few_tags(past, random, 8, 100))
        elif kind.name == "gaps":
            site = with_gaps(past, random)
        elif kind.name == "new subject":
            site = without_subjects(past, few_tags(graded, random, 2, max(2, len(past.tags) // 6)))
        elif kind.name in ("empty", "small"):
            site = past[spaced(len(past), 0 if kind.name == "empty" else int(random.choice([10, 30, 100])))]
        places = {tag.key: column for column, tag in enumerate(whole.tags)}
        asked = graded.with_tags(np.array([places[tag.key] for tag in site.tags]))
        if kind.name != "whole":
            asked = asked.with_strangers(strangers(data, past, random, homonyms=False))
        yield kind, site, asked
