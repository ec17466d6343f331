"""Group questions by their vectors: reduce, smooth over the neighbour graph, cluster, merge."""

from __future__ import annotations

import warnings
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import fcluster, linkage

from tagger.ml.discovery.phrases import Array
from tagger.ml.encoders.base import Vectors, unit

DIMENSIONS = 50
NEIGHBOURS, SMOOTHING_STEPS = 20, 5
QUESTIONS_PER_LEAF, FEWEST_LEAVES, MOST_LEAVES = 8, 24, 400
#: Without a count, groups merge until they are this far apart, in cosine distance.
TOPIC_DISTANCE = 0.4
SMALLEST_TOPIC = 3


@dataclass(frozen=True)
class Space:
    """A sample of questions in its own principal components."""

    origin: Vectors
    axes: Vectors
    points: Vectors

    @classmethod
    def of(cls, vectors: Vectors) -> Space:
        origin = vectors.mean(axis=0)
        centred = unit(vectors - origin)
        from sklearn.utils.extmath import randomized_svd

        axes = randomized_svd(centred, min(DIMENSIONS, *centred.shape), n_iter=4, random_state=0)[2].T
        return cls(origin, axes, unit(centred @ axes))

    def nearest(self, vectors: Vectors) -> Array:
        """For other questions, the closest of the sample."""
        return np.asarray(((vectors - self.origin) @ self.axes @ self.points.T).argmax(axis=1))

    def smoothed(self) -> Vectors:
        """Averaging each question with its neighbours fades its details and leaves its subject."""
        points, graph = self.points, self._graph()
        for _ in range(SMOOTHING_STEPS):
            points = unit(graph @ points)
        return points

    def _graph(self) -> sparse.csr_matrix:
        count = min(NEIGHBOURS, 1 + int(len(self.points) ** 0.5 / 1.5), len(self.points))
        from sklearn.neighbors import kneighbors_graph

        graph = kneighbors_graph(self.points, count, mode="distance", include_self=True)
        # Between unit vectors this is the cosine. Weights keep a small, tight topic apart.
        graph.data = (1 - graph.data**2 / 2).clip(0).astype(np.float32)
        return graph + graph.T


def cluster(space: Space, count: int | None) -> Array:
    """A topic for each question, numbered from 0. There are `count`, unless too few questions differ."""
    points = space.smoothed()
    wanted = min(max(len(points) // QUESTIONS_PER_LEAF, FEWEST_LEAVES), MOST_LEAVES)
    leaves = k_means(points, max(wanted, 3 * (count or 0)))
    if leaves.max() < (count or 1):
        return k_means(space.points, count or 1)
    # The extra column gives a direction to questions that sit on the origin.
    centres = np.pad(centroids(points, leaves), ((0, 0), (0, 1)), constant_values=1e-3)
    tree = linkage(centres, "average", "cosine")
    if count is None:
        return _join_small_groups(points, fcluster(tree, TOPIC_DISTANCE, "distance")[leaves], SMALLEST_TOPIC)
    # Outliers split off first, so the cut moves down until enough of its groups have a useful size.
    smallest = max(SMALLEST_TOPIC, len(points) // (8 * count))
    for cut in range(count, len(centres) + 1):
        groups = fcluster(tree, cut, "maxclust")[leaves]
        if (np.bincount(groups) >= smallest).sum() == count:
            return _join_small_groups(points, groups, smallest)
    return k_means(points, count)


def k_means(points: Vectors, count: int) -> Array:
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # equal questions leave clusters empty
        return renumbered(KMeans(min(count, len(points)), n_init=1, random_state=0).fit_predict(points))


def centroids(points: Vectors, groups: Array) -> Vectors:
    members = sparse.csr_matrix((np.ones(len(groups), np.float32), (groups, np.arange(len(groups)))))
    return unit(members @ points)


def renumbered(groups: Array) -> Array:
    return np.asarray(np.unique(groups, return_inverse=True)[1])


def _join_small_groups(points: Vectors, groups: Array, smallest: int) -> Array:
    large = np.flatnonzero(np.bincount(groups) >= smallest)
    if not len(large):
        return renumbered(groups)
    closest = large[(points @ centroids(points, groups)[large].T).argmax(axis=1)]
    return renumbered(np.where(np.isin(groups, large), groups, closest))
