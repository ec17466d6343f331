"""A site's topics, and which of them deserve a new tag."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from tagger.ml.discovery.clustering import SMALLEST_TOPIC, Space, centroids, cluster
from tagger.ml.discovery.coverage import COVERED, Coverage
from tagger.ml.discovery.keynmf import key_nmf
from tagger.ml.discovery.meanings import Meanings
from tagger.ml.discovery.naming import label_topics
from tagger.ml.discovery.phrases import Array, Phrases
from tagger.ml.discovery.synonyms import synonyms
from tagger.ml.encoders.base import Vectors, unit

#: Topics are found in a sample of this size. The other questions join their nearest neighbour in it.
MAX_SAMPLE = 12_000
SMALL_SITE = 30


@dataclass(frozen=True)
class Cluster:
    name: str
    keywords: list[str]
    #: For each keyword, and a name taken from the text, the rows of the sample that hold it.
    sources: dict[str, Array]
    #: The index of the nearest tag, and how much of the topic the tags cover.
    nearest_tag: int | None
    coverage: float
    #: How much the site would gain from a tag for it. 0 where it needs none.
    merit: float


@dataclass(frozen=True)
class Survey:
    topics: list[Cluster]
    #: The topic of each question of the sample.
    groups: Array
    space: Space
    centres: Vectors

    def place(self, vectors: Vectors) -> Array:
        """The topics of questions outside the sample."""
        return np.asarray(self.groups[self.space.nearest(vectors)])

    def closeness(self, vectors: Vectors, groups: Array) -> Array:
        """How typical of its topic each question is."""
        return np.asarray((unit(vectors - self.space.origin) * self.centres[groups]).sum(axis=1))


def survey(
    texts: Sequence[tuple[str, str]],
    vectors: Vectors,
    tags: Sequence[str],
    given: sparse.csr_matrix,
    meanings: Meanings,
    count: int | None = None,
    method: str = "clusters",
    former_names: Sequence[tuple[str, int]] = (),
) -> Survey:
    """From the cleaned titles and bodies of one question or more.

    `given` is questions by `tags`, with ones for people's tags. `method` may also be "keynmf".
    `former_names` has the name of each tag that was merged away, with the index of the one that it joined.
    """
    space, phrases = Space.of(vectors), Phrases.collect(texts, meanings.language)
    if method == "keynmf":
        groups = key_nmf(
            vectors, space, phrases, meanings.vectors, count or int(cluster(space, None).max()) + 1
        )
    else:
        groups = cluster(space, count)
    members = [np.flatnonzero(groups == group) for group in range(groups.max() + 1)]
    # The mean of a small site, or of a single topic, is itself a subject, which must not be taken out.
    own = len(vectors) / (len(vectors) + SMALL_SITE) * (len(members) > 1)
    centres = centroids(unit(vectors - own * space.origin - (1 - own) * meanings.origin), groups)
    labels = label_topics(members, centres, phrases, meanings)
    # For each topic whose name is another word for a tag, the closest such tag.
    owners = [*range(len(tags)), *(tag for _, tag in former_names)]
    tags = [*tags, *(name for name, _ in former_names)]
    given = sparse.hstack([given, sparse.csr_matrix((given.shape[0], len(former_names)))], format="csr")
    pairs = synonyms([label.name for label in labels], tags, meanings)
    twins = dict(sorted(pairs, key=pairs.__getitem__))
    cover, topics = Coverage(tags, given, meanings), []
    for group, (rows, label) in enumerate(zip(members, labels, strict=True)):
        coverage, nearest = cover.of(rows, centres[group])
        keywords = [phrases.texts[column] for column in label.keywords]
        sources = dict(zip(keywords, map(phrases.users, label.keywords), strict=True))
        name = label.name
        common = [phrases.texts[c] for c in label.keywords if phrases.share(rows)[c] >= COVERED]
        for _, tag in synonyms(common, tags, meanings):
            coverage, nearest = 1.0, tag
        if group in twins:
            coverage, nearest = 1.0, twins[group]
            name = tags[nearest]
        elif label.named_after is not None:
            sources[name] = phrases.users(label.named_after)
        shares_a_word = any(np.isin(holders, rows).sum() > 1 for holders in sources.values())
        wanted = coverage < COVERED and len(rows) >= SMALLEST_TOPIC and shares_a_word
        merit = wanted * len(rows) ** 0.5 * (1 - coverage) ** 2
        topics.append(Cluster(name, keywords, sources, nearest and owners[nearest], coverage, merit))
    return Survey(topics, groups, space, centres)
