"""What goes into the scorer, and what comes out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from tagger.ml.scoring.arrays import Array, Sparse

POSITIVE = 1
NEGATIVE = -1  # a person rejected the tag
IGNORED = 2  # the pair never trains


@dataclass(frozen=True)
class Questions:
    """Unit vectors, one row a question, and each question's `pack_terms`."""

    vectors: Array
    terms: Sequence[bytes]

    def __post_init__(self) -> None:
        if len(self.vectors) != len(self.terms):
            raise ValueError(f"Got {len(self.vectors)} vectors for {len(self.terms)} questions.")
        if not np.isfinite(self.vectors).all():
            raise ValueError("A question's vector holds NaN or infinity.")
        object.__setattr__(self, "vectors", np.asarray(self.vectors, np.float32))

    def __len__(self) -> int:
        return len(self.terms)

    def __getitem__(self, rows: slice | Array) -> "Questions":
        terms = self.terms[rows] if isinstance(rows, slice) else [self.terms[row] for row in rows]
        return Questions(self.vectors[rows], terms)

    def __add__(self, other: "Questions") -> "Questions":
        if not len(self) or not len(other):
            return self if len(self) else other
        return Questions(np.concatenate([self.vectors, other.vectors]), [*self.terms, *other.terms])

    def check_dimensions(self, dimensions: int) -> None:
        if len(self) and self.vectors.shape[1:] != (dimensions,):
            raise ValueError(f"Expected vectors of {dimensions} dimensions, got shape {self.vectors.shape}.")

    @classmethod
    def empty(cls, dimensions: int = 0) -> "Questions":
        return cls(np.zeros((0, dimensions), np.float32), [])


@dataclass(frozen=True)
class Labels:
    """People's decisions: a CSR matrix of POSITIVE, NEGATIVE and IGNORED, with tags oldest first.

    Where `known_tags[i]` is k > 0, question i has a complete set, and its unmarked tags among the first k are
    weak negatives. Where it is 0, only the marked pairs are known.
    """

    marks: Sparse
    known_tags: Array
    #: True for a set whose author left the confident tags to the tagger, so that it can't show them wrong.
    left_to_tagger: Array | None = None
    #: For the marks that are moderators' verdicts on single tags: how far each shows what the site accepts.
    verdicts: Sparse = None

    def __post_init__(self) -> None:
        if self.marks.shape[0] != len(self.known_tags):
            raise ValueError(
                f"Got {self.marks.shape[0]} rows of marks and {len(self.known_tags)} known_tags."
            )
        object.__setattr__(self, "marks", sparse.csr_matrix(self.marks))
        object.__setattr__(self, "known_tags", np.asarray(self.known_tags, np.int64))
        if self.verdicts is None:
            object.__setattr__(self, "verdicts", sparse.csr_matrix(self.marks.shape, dtype=np.float32))

    def __len__(self) -> int:
        return len(self.known_tags)

    def __getitem__(self, rows: slice | Array) -> "Labels":
        left = None if self.left_to_tagger is None else self.left_to_tagger[rows]
        return Labels(self.marks[rows], self.known_tags[rows], left, self.verdicts[rows])

    @property
    def is_authors_set(self) -> Array:
        """The questions whose marks are all that an author would pick, and no more."""
        is_whole = (self.known_tags > 0) & (True if self.left_to_tagger is None else ~self.left_to_tagger)
        is_authors: Array = is_whole & (self.verdicts.getnnz(axis=1) == 0)
        return is_authors

    @classmethod
    def empty(cls, tag_count: int) -> "Labels":
        return cls(sparse.csr_matrix((0, tag_count), dtype=np.int8), np.zeros(0, np.int64))

    def where_known(self, values: Sparse) -> Sparse:
        """`values` without the pairs that nobody judged."""
        pairs = values.tocoo()
        known = self.look_up(pairs.row, pairs.col)[0]
        return sparse.csr_matrix((pairs.data[known], (pairs.row[known], pairs.col[known])), values.shape)

    def count_known(self, row_weights: Array) -> Array:
        """For each tag, the weight of the questions on which it is known to be right or wrong."""
        tag_count, marks = self.marks.shape[1], self.marks.tocoo()
        by_reach = np.bincount(np.minimum(self.known_tags, tag_count), row_weights, tag_count + 1)
        in_complete_sets = np.cumsum(by_reach[::-1])[::-1][1:]
        change = self.look_up(marks.row, marks.col)[0].astype(int) - (marks.col < self.known_tags[marks.row])
        known = in_complete_sets + np.bincount(marks.col, change * row_weights[marks.row], tag_count)
        return np.where(known < 1e-3, 0, known)

    def look_up(self, rows: Array, tags: Array) -> tuple[Array, Array]:
        """Which of these pairs are known, and which are right. The two index arrays broadcast."""
        rows, tags = np.broadcast_arrays(rows, tags)
        marks = np.zeros(tags.shape, np.int8)
        if tags.size:
            marks = np.asarray(self.marks[rows.flatten(), tags.flatten()]).reshape(tags.shape)
        known = np.where(marks == 0, tags < self.known_tags[rows], marks != IGNORED)
        return known, marks == POSITIVE


@dataclass(frozen=True)
class Scores:
    """Arrays of shape (questions, shortlist), each row with its most confident tag first."""

    tags: Array  # indexes into the scorer's tags
    confidence: Array  # the chance that a moderator would accept the tag
    pick_chance: Array  # the chance that an author would pick it, which is lower
    similarity_confidence: Array  # the confidence without the supervised model
    cosine: Array
    word_share: Array  # how much of the name is in the text
    neighbour_vote: Array  # the weighted share of the nearest labelled questions that have the tag
    is_best: Array  # no other tag is surer, also among those that were not asked for
    is_evident: Array  # the title plainly names it, or a part of it
