"""What is amiss with the tags themselves: duplicates, nesting and drift."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from tagger.ml.discovery.meanings import Meanings
from tagger.ml.discovery.phrases import Array
from tagger.ml.discovery.synonyms import synonyms
from tagger.ml.encoders.base import Vectors, unit

FEWEST_USES = 10
# Shares of the questions of either tag that have both, and of the smaller tag's that have the larger.
SAME_USE, NESTED = 0.8, 0.9
# A change in use must be this large, and this many standard deviations.
DRIFT_RATIO, DRIFT_DEVIATIONS = 1.5, 3.5
SAME_SUBJECT = 0.4


class Flaw(NamedTuple):
    #: "duplicate", "nested", "rising", "falling" or "shifted".
    kind: str
    tag: int
    other: int | None
    #: From 0 to 1.
    strength: float


def overlaps(names: Sequence[str], given: sparse.csr_matrix, meanings: Meanings) -> list[Flaw]:
    """Duplicate and nested tags, the less used first in each pair. `given` is questions by tags."""
    uses = given.getnnz(axis=0)

    def is_smaller(tag: int, other: int) -> bool:
        return bool((uses[tag], other) < (uses[other], tag))

    pairs = synonyms(names, names, meanings)
    flaws = [Flaw("duplicate", *pair, value) for pair, value in pairs.items() if is_smaller(*pair)]
    together = (given.T.astype(np.int64) @ given.astype(np.int64)).tocoo()
    for tag, other, both in zip(together.row.tolist(), together.col.tolist(), together.data, strict=True):
        if both < FEWEST_USES or not is_smaller(tag, other) or (tag, other) in pairs:
            continue
        if (shared := both / (uses[tag] + uses[other] - both)) >= SAME_USE:
            flaws.append(Flaw("duplicate", tag, other, float(shared)))
        # Everything nests in a tag that most questions have.
        elif both >= NESTED * uses[tag] and uses[other] - both < (given.shape[0] - uses[tag]) / 2:
            flaws.append(Flaw("nested", tag, other, float(both / uses[tag])))
    # Twenty tags that always go together are 190 pairs, so each tag keeps only its closest partner.
    flaws.sort(key=lambda flaw: ((flaw.tag, flaw.other) in pairs, flaw.strength, -uses[flaw.other]))
    return list({(flaw.kind, flaw.tag): flaw for flaw in flaws}.values())


def drifts(given: sparse.csr_matrix, predicted: sparse.csr_matrix, vectors: Vectors) -> Iterator[Flaw]:
    """Compare the older half of the questions, which come first, with the newer."""
    halves = slice(None, len(vectors) // 2), slice(len(vectors) // 2, None)
    old, new = (given[half].getnnz(axis=0) for half in halves)
    # Predictions allow for what the questions are about, so a subject in the news is no drift.
    old_due, new_due = (np.asarray(predicted[half].sum(axis=0)).ravel() + 1 for half in halves)
    ratio = ((new + 1) / new_due) / ((old + 1) / old_due)
    newer_share = new_due / (old_due + new_due)
    spread = np.sqrt((old + new) * newer_share * (1 - newer_share)).clip(1)
    sure = np.abs(new - (old + new) * newer_share) / spread >= DRIFT_DEVIATIONS
    changed = sure & (np.maximum(ratio, 1 / ratio) >= DRIFT_RATIO)
    for tag in np.flatnonzero(changed).tolist():
        kind = "rising" if ratio[tag] > 1 else "falling"
        yield Flaw(kind, tag, None, float(1 - min(ratio[tag], 1 / ratio[tag])))
    before, after = (_subjects(given[half], vectors[half]) for half in halves)
    likeness = (before * after).sum(axis=1)
    # A tag without a subject, such as "Featured", has none to shift from.
    focused = np.minimum(*(_focus(given[half], vectors[half]) for half in halves)) >= 2
    shifted = (np.minimum(old, new) >= FEWEST_USES) & focused & (likeness < SAME_SUBJECT)
    for tag in np.flatnonzero(shifted).tolist():
        yield Flaw("shifted", tag, None, float(min(1, 1 - likeness[tag])))


def _subjects(given: sparse.csr_matrix, vectors: Vectors) -> Vectors:
    return unit(given.T @ unit(vectors - vectors.mean(axis=0)))


def _focus(given: sparse.csr_matrix, vectors: Vectors) -> Array:
    """The length of the sum of a tag's questions, where 1 is that of as many random ones."""
    total = given.T @ unit(vectors - vectors.mean(axis=0))
    return np.asarray(np.linalg.norm(total, axis=1) / np.sqrt(given.getnnz(axis=0).clip(1)))
