"""Each tag's track record: how often people gave it, against how often similarity expected them to."""

import numpy as np
from scipy import sparse

from tagger.ml.scoring.arrays import Array, Sparse
from tagger.ml.scoring.data import POSITIVE, Labels

RECORD = ("examples", "rate", "judged", "surprise", "surprise_when_sure", "surprise_when_named")


def tally(labels: Labels, chances: Sparse, named: Sparse, row_weights: Array) -> Array:
    """A table of tags by RECORD, with a last row of zeros for tags added later."""
    right = (labels.marks == POSITIVE).astype(np.float32)
    expected = where_known(chances, labels)
    judged, examples = _count_judged(labels, row_weights), right.T @ row_weights

    def surprise_where(weights: Sparse) -> Array:
        parts = weights.multiply(right), weights.multiply(expected), weights
        return _surprise(*(part.T @ row_weights for part in parts))

    record = {
        "examples": np.log1p(examples),
        "rate": np.log(((chances + right - expected).T @ row_weights + 0.3) / (row_weights.sum() + 5)),
        "judged": np.log1p(judged),
        "surprise": _surprise(examples, expected.T @ row_weights, judged),
        "surprise_when_sure": surprise_where(expected),
        "surprise_when_named": surprise_where(where_known(named, labels)),
    }
    return np.pad(np.stack([record[name] for name in RECORD], axis=1), ((0, 1), (0, 0))).astype(np.float32)


def where_known(values: Sparse, labels: Labels) -> Sparse:
    """`values` without the pairs that nobody judged."""
    pairs = values.tocoo()
    known = labels.judge(pairs.row, pairs.col)[0]
    return sparse.csr_matrix((pairs.data[known], (pairs.row[known], pairs.col[known])), values.shape)


def _count_judged(labels: Labels, row_weights: Array) -> Array:
    """For each tag, the weight of the questions on which it is known to be right or wrong."""
    tag_count = labels.marks.shape[1]
    by_reach = np.bincount(np.minimum(labels.known_tags, tag_count), row_weights, tag_count + 1)
    in_complete_sets = np.cumsum(by_reach[::-1])[::-1][1:]
    marks = labels.marks.tocoo()
    change = labels.judge(marks.row, marks.col)[0].astype(int) - (marks.col < labels.known_tags[marks.row])
    judged = in_complete_sets + np.bincount(marks.col, change * row_weights[marks.row], tag_count)
    return np.where(judged < 1e-3, 0, judged)


def _surprise(right: Array, expected: Array, total: Array) -> Array:
    """The log of the odds that a tag was right, over the odds that were expected."""
    wrong, expected_wrong = np.maximum(total - right, 0), np.maximum(total - expected, 0)
    surprise: Array = np.log((right + 0.7) / (expected + 0.7) * (expected_wrong + 0.7) / (wrong + 0.7))
    return surprise
