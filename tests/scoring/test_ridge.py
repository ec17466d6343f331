import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import Ridge

from tagger.ml.scoring.supervised import solve_ridge


@pytest.mark.parametrize("questions", [10, 80], ids=["dual", "primal"])
def test_both_forms_solve_weighted_ridge_regression(questions):
    random = np.random.default_rng(0)
    inputs, targets = (random.normal(size=(questions, width)).astype(np.float32) for width in (20, 3))
    row_weights = random.uniform(0.5, 2, questions).astype(np.float32)
    columns = sparse.csr_matrix(inputs[:, 8:])
    weights = solve_ridge(inputs[:, :8], columns, sparse.csr_matrix(targets), row_weights, 1.5)
    expected = Ridge(1.5, fit_intercept=False).fit(inputs, targets, row_weights).coef_.T
    np.testing.assert_allclose(weights, expected, atol=1e-3)
