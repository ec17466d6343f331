"""Which tags get confused, and the worst single errors."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
from scipy import sparse

from tagger.ml.evaluation.predictions import Array, Outcomes, positives
from tagger.ml.evaluation.results import Confusion, Mistake

SHOWN = 12


class Mistakes:
    """`describe` gives the id and the title of the test question in a row."""

    def __init__(
        self, outcomes: Outcomes, names: Sequence[str], describe: Callable[[int], tuple[str, str]]
    ) -> None:
        self._outcomes, self._names, self._describe = outcomes, names, describe
        self._wrong = outcomes.offered & outcomes.known & ~outcomes.right
        self._given = positives(outcomes.labels).astype(float)
        self._missed = self._given - self._matrix(outcomes.offered & outcomes.right)

    def confusions(self) -> list[Confusion]:
        """A wrong tag that was offered on a question where a right one was not."""
        counts = (self._matrix(self._wrong).T @ self._missed).tocoo()
        return [
            Confusion(self._names[counts.row[at]], self._names[counts.col[at]], int(counts.data[at]))
            for at in np.lexsort((counts.col, counts.row, -counts.data))[:SHOWN]
        ]

    def most_wrong(self) -> list[Mistake]:
        outcomes, wrong = self._outcomes, self._wrong
        return self._first(outcomes.rows[wrong], outcomes.tags[wrong], -outcomes.scores[wrong])

    def most_missed(self) -> list[Mistake]:
        rows, tags = self._missed.nonzero()
        if not len(rows):
            return []
        scores = self._matrix(self._outcomes.right, self._outcomes.scores)[rows, tags]
        return self._first(rows, tags, np.asarray(scores).ravel())

    def _matrix(self, pairs: Array, values: Array | None = None) -> sparse.csr_matrix:
        data = np.ones(pairs.sum()) if values is None else values[pairs]
        return sparse.csr_matrix(
            (data, (self._outcomes.rows[pairs], self._outcomes.tags[pairs])), self._given.shape
        )

    def _first(self, rows: Array, tags: Array, badness: Array) -> list[Mistake]:
        """Each question and each tag once, so that one template or one fault can't fill the list."""
        chosen: dict[int, int] = {}
        for at in np.argsort(badness, kind="stable"):
            if tags[at] not in chosen.values():
                chosen.setdefault(int(rows[at]), int(tags[at]))
            if len(chosen) == SHOWN:
                break
        return [self._mistake(row, tag) for row, tag in chosen.items()]

    def _mistake(self, row: int, tag: int) -> Mistake:
        outcomes, own = self._outcomes, self._outcomes.rows == row
        scores = outcomes.scores[own & (outcomes.tags == tag)]
        return Mistake(
            *self._describe(row),
            tag=self._names[tag],
            confidence=float(scores[0]) if len(scores) else None,
            peoples_tags=[self._names[given] for given in self._given[row].indices],
            offered_tags=[self._names[offered] for offered in outcomes.tags[own & outcomes.offered]],
        )
