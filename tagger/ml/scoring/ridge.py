"""Ridge regression from a question's vector and sparse columns to many tags at once."""

import numpy as np
from scipy import linalg, sparse

from tagger.ml.scoring.arrays import Array, Sparse


def solve_ridge(dense: Array, columns: Sparse, targets: Sparse, row_weights: Array, penalty: float) -> Array:
    """Weights for `dense` and then for `columns`, one column a target.

    The system solved is the smaller of questions x questions and inputs x inputs. Inputs are capped, so the
    cost is linear in the number of questions.
    """
    scale = np.sqrt(row_weights, dtype=np.float32)
    dense = dense * scale[:, None]
    columns, targets = sparse.diags(scale) @ columns, sparse.diags(scale) @ targets
    if len(dense) <= dense.shape[1] + columns.shape[1]:
        inputs = np.concatenate([dense, columns.toarray()], axis=1)
        weights: Array = inputs.T @ _solve(inputs @ inputs.T, targets.toarray(), penalty)
        return weights
    crossed = columns.T @ dense
    gram = np.block([[dense.T @ dense, crossed.T], [crossed, (columns.T @ columns).toarray()]])
    return _solve(gram, np.concatenate([(targets.T @ dense).T, (columns.T @ targets).toarray()]), penalty)


def _solve(gram: Array, right: Array, penalty: float) -> Array:
    # The second term keeps the factorisation positive in single precision.
    gram[np.diag_indices_from(gram)] += penalty + 1e-5 * gram.diagonal()
    factor = linalg.cho_factor(gram.T, overwrite_a=True, check_finite=False)
    solution: Array = linalg.cho_solve(factor, right, check_finite=False)
    return solution
