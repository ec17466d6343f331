"""How far a site's tags already cover a topic: by people's use of them, or by their names."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from tagger.ml.discovery.meanings import Meanings
from tagger.ml.discovery.phrases import Array
from tagger.ml.encoders.base import Vectors

#: A topic is covered from this share on.
COVERED = 0.6
# A tag with this much of its use inside a topic is a part of that topic.
INSIDE_SHARE = 0.5
# Use is judged on this many questions, or all of a smaller topic, so a few wrong labels cover nothing.
FEWEST_JUDGED = 8
# A tag's cosine to a topic is held against the best broad subject's, or this if that is lower.
LEAST_REFERENCE = 0.3


class Cover(NamedTuple):
    share: float
    #: The index of the nearest tag.
    tag: int | None


class Coverage:
    def __init__(self, names: Sequence[str], given: sparse.csr_matrix, meanings: Meanings) -> None:
        """`given` is questions by tags, with ones for people's tags."""
        self._given, self._uses = given, given.getnnz(axis=0)
        self._is_tagged = given.getnnz(axis=1) > 0
        self._tags, self._subjects = meanings.directions(names), meanings.directions(meanings.subjects)

    def of(self, rows: Array, centre: Vectors) -> Cover:
        if not len(self._tags):
            return Cover(0, None)
        reference = max(float((self._subjects @ centre).max()), LEAST_REFERENCE)
        by_name = (self._tags @ centre / reference).clip(0) ** 2
        by_use, by_parts = self._by_use(rows)
        share = min(1.0, max(by_name.max(), by_use.max(), by_parts))
        return Cover(float(share), int((by_name + by_use).argmax()))

    def _by_use(self, rows: Array) -> tuple[Array, float]:
        """The share of the questions that each tag is on, and that the topic's narrower tags are on."""
        own, tagged = self._given[rows], self._is_tagged[rows].sum()
        # Where fewer are tagged than is usual on the site, the others are likely those that no tag fits.
        due = max(tagged, self._is_tagged.mean() * len(rows), min(len(rows), FEWEST_JUDGED))
        inside = own.getnnz(axis=0)
        # A tag that is on most other questions too says little about these.
        elsewhere = (self._uses - inside) / (self._is_tagged.sum() - tagged + 2)
        by_use = ((inside / due - elsewhere) / (1 - elsewhere).clip(0.5)).clip(0)
        parts = np.flatnonzero((inside > INSIDE_SHARE * self._uses) & (inside / due > 2 * elsewhere))
        return by_use, float((own[:, parts].getnnz(axis=1) > 0).sum() / due)
