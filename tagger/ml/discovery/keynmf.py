"""KeyNMF: each question's own closest words, factorised into topics."""

from __future__ import annotations

import warnings

import numpy as np
from scipy import sparse

from tagger.ml.discovery.clustering import Space, centroids, renumbered
from tagger.ml.discovery.phrases import Array, Encode, Phrases
from tagger.ml.encoders.base import Vectors

WORDS_PER_QUESTION = 25
MOST_WORDS = 10_000


def closest_words(
    vectors: Vectors, phrases: Phrases, encode: Encode, top: int, most: int
) -> sparse.csr_matrix:
    """Questions by phrases: the positive cosines of each question's `top`, among the `most` commonest."""
    common = np.argsort(-phrases.overall_share, kind="stable")[:most]
    matrix = sparse.lil_matrix(phrases.weights.shape, dtype=np.float32)
    if len(common):
        word_vectors, held = encode([phrases.texts[column] for column in common]), phrases.weights[:, common]
        for row, vector in enumerate(vectors):
            own = held.indices[held.indptr[row] : held.indptr[row + 1]]
            cosines = word_vectors[own] @ vector
            best = np.argsort(-cosines)[: min(top, (cosines > 0).sum())]
            matrix[row, common[own[best]]] = cosines[best]
    return matrix.tocsr()


def key_nmf(vectors: Vectors, space: Space, phrases: Phrases, encode: Encode, count: int) -> Array:
    """Each question's strongest topic. One that shares no word with another joins the nearest."""
    matrix = closest_words(vectors, phrases, encode, WORDS_PER_QUESTION, MOST_WORDS)
    if not matrix.nnz:
        return np.zeros(len(vectors), np.int64)
    from sklearn.decomposition import NMF
    from sklearn.exceptions import ConvergenceWarning

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # only each row's largest loading matters
        loadings = NMF(min(count, *matrix.shape), init="nndsvda", random_state=0).fit_transform(matrix)
    placed = loadings.max(axis=1) > 0
    groups = renumbered(loadings[placed].argmax(axis=1))
    topics = (space.points @ centroids(space.points[placed], groups).T).argmax(axis=1)
    topics[placed] = groups
    return np.asarray(topics)
