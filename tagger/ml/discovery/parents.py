"""Which tag belongs under which, by people's labels and by the tags' names."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Container, Iterable, Sequence

import numpy as np
from scipy import sparse

from tagger.ml.text.words import split, stem

#: Of a child's questions, the share that have the parent, after one more that lacks it is imagined.
NESTED, FEWEST_TOGETHER = 0.72, 3
#: How many times as often a parent is used.
BROADER = 2.0
_LEVELS = re.compile(r"\s+[-–—>›»:/|]\s+|::|[/>›»\\]|:\s")


def from_labels(given: sparse.csr_matrix) -> dict[int, int]:
    """Each tag's narrowest tag that nearly all its questions have too. `given` is questions by tags."""
    uses, total = given.getnnz(axis=0), (given.getnnz(axis=1) > 0).sum()
    pairs = (given.T.astype(np.int64) @ given.astype(np.int64)).tocoo()
    child, parent, both = pairs.row, pairs.col, pairs.data
    share = both / (uses[child] + 1)
    # Everything nests in a tag that most questions have.
    is_informative = (uses[parent] - both) / np.maximum(total - uses[child], 1) < 0.6
    fits = (
        (both >= FEWEST_TOGETHER)
        & (share >= NESTED)
        & (uses[parent] >= BROADER * uses[child])
        & is_informative
    )
    # A narrower parent is taken only if it holds about as many of the child's questions as the best.
    best = np.zeros(len(uses))
    np.maximum.at(best, child[fits], share[fits])
    fits &= share >= 0.95 * best[child]
    broadest_first = np.flatnonzero(fits)[np.argsort(-uses[parent[fits]], kind="stable")]
    return dict(zip(child[broadest_first].tolist(), parent[broadest_first].tolist(), strict=True))


def from_names(names: Sequence[str], language: str, common: Container[str]) -> dict[int, int]:
    """ "Politics – US" and "Science/Physics" go under their first part, and "US politics" under its last.

    `common` holds the stems that the site mostly writes in lower case.
    """

    def stems(name: str) -> tuple[str, ...]:
        return tuple(stem(word, language) for word in split(name))

    known = {stems(name): tag for tag, name in reversed(list(enumerate(names)))}
    known.pop((), None)
    parents = {}
    for tag, name in enumerate(names):
        parts = [stems(name[: level.start()]) for level in _LEVELS.finditer(name)][::-1]
        # The last words of "New Mexico" and "Hunter Biden" name something else.
        if not parts and (own := stems(name)) and own[-1] in common:
            parts = [own[start:] for start in range(1, len(own))]
        if found := [known[part] for part in parts if known.get(part, tag) != tag]:
            parents[tag] = found[0]
    return parents


def common_stems(texts: Iterable[str], language: str) -> set[str]:
    balance: Counter[str] = Counter()
    for word, count in Counter(word for text in texts for word in split(text)[1:]).items():
        balance[stem(word, language)] += count * (3 if word.islower() else -1)
    return {word for word, lead in balance.items() if lead > 0 and not word.isdigit()}
