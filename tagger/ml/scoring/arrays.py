"""Small array operations that the rest of the package shares."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Array: TypeAlias = NDArray[Any]
Sparse: TypeAlias = Any  # scipy.sparse.csr_matrix, which has no type hints

# The size of the largest temporary matrix, which bounds memory whatever the batch and the vocabulary.
_CELLS = 2_000_000


def unit(vectors: Array) -> Array:
    scaled: Array = vectors / np.sqrt(row_dots(vectors, vectors) + np.float32(1e-8))[:, None]
    return scaled


def row_dots(left: Array, right: Array) -> Array:
    dots: Array = np.einsum("ij,ij->i", left, right)
    return dots


def sigmoid(logits: Array) -> Array:
    chances: Array = 0.5 + 0.5 * np.tanh(0.5 * logits)
    return chances


def logit(chances: Array, surest: float = 1 - 1e-5) -> Array:
    chances = np.clip(chances, 1 - surest, surest)
    logits: Array = np.log(chances / (1 - chances))
    return logits


def rounded(values: Array) -> Array:
    """Values that survive half precision, so that a stored model scores exactly like a fresh one."""
    return values.astype(np.float16).astype(np.float32)


def blocks(count: int, width: int) -> Iterator[slice]:
    """Slices of `count` rows, each small enough to hold `width` columns."""
    step = max(1, _CELLS // max(width, 2_000))
    return (slice(start, min(start + step, count)) for start in range(0, count, step))


def spaced(count: int, limit: int) -> Array:
    """At most `limit` evenly spaced indexes below `count`."""
    size = min(count, limit)
    return np.arange(size) * count // max(size, 1)


def top(values: Array, count: int) -> Array:
    """The columns of each row's `count` largest values, in no order."""
    width = values.shape[1]
    if width <= count:
        return np.tile(np.arange(width), (len(values), 1))
    return np.argpartition(values, width - count, axis=1)[:, width - count :]


def pick(values: Array, columns: Array) -> Array:
    """`values[i, columns[i, j]]`, at a third of the cost of `take_along_axis`."""
    picked: Array = values.ravel().take(columns + np.arange(len(values))[:, None] * values.shape[1])
    return picked


def pick_sparse(values: Sparse, columns: Array) -> Array:
    if not values.nnz or not columns.size:
        return np.zeros(columns.shape, values.dtype)
    rows = np.repeat(np.arange(len(columns)), columns.shape[1])
    return np.asarray(values[rows, columns.ravel()]).reshape(columns.shape)


def pair_dots(rows: Array, vectors: Array, columns: Array) -> Array:
    """`rows[i] . vectors[columns[i, j]]`. Multiplying everything is faster until most of it is unwanted."""
    if len(vectors) <= 30 * columns.shape[1]:
        return pick(rows @ vectors.T, columns)
    dots: Array = np.matmul(vectors[columns], rows[:, :, None])[:, :, 0]
    return dots


def locate(known: Array, values: Array) -> tuple[Array, Array]:
    """The indexes of those `values` that are in the sorted array `known`, and their places in it."""
    # A table of low bits rules out most absent values far faster than a binary search does.
    table = np.zeros(1 << 16, bool)
    table[known & 0xFFFF] = True
    likely = np.flatnonzero(table.take(values & 0xFFFF))
    places = np.minimum(np.searchsorted(known, values[likely]), len(known) - 1)
    found = known[places] == values[likely]
    return likely[found], places[found]


def scatter(values: Array, columns: Array, width: int) -> Sparse:
    """The sparse matrix from which `pick` would give `values`."""
    starts = np.arange(len(values) + 1) * values.shape[1]
    return sparse.csr_matrix(
        (values.ravel(), columns.ravel(), starts), (len(values), width), np.float32, True
    )
