import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import Ridge

from tagger.ml.scoring.supervised import solve_ridge
from tagger.ml.scoring.terms import Terms, pack_terms
from tagger.ml.scoring.word_regression import WordRegression


@pytest.mark.parametrize("questions", [10, 80], ids=["dual", "primal"])
def test_both_forms_solve_weighted_ridge_regression(questions):
    random = np.random.default_rng(0)
    inputs, targets = (random.normal(size=(questions, width)).astype(np.float32) for width in (20, 3))
    row_weights = random.uniform(0.5, 2, questions).astype(np.float32)
    columns = sparse.csr_matrix(inputs[:, 8:])
    weights = solve_ridge(inputs[:, :8], columns, sparse.csr_matrix(targets), row_weights, 1.5)
    expected = Ridge(1.5, fit_intercept=False).fit(inputs, targets, row_weights).coef_.T
    np.testing.assert_allclose(weights, expected, atol=1e-3)


def test_the_word_regression_comes_near_the_exact_solution_and_learns_pairs(monkeypatch):
    monkeypatch.setattr("tagger.ml.scoring.word_regression._QUESTIONS_PER_BLOCK", 100)
    random = np.random.default_rng(0)
    fill = [" ".join(f"w{word}x" for word in random.integers(300, size=8)) for _ in range(400)]
    titles = [f"{words} {'bank river' if row % 2 else 'river bank'}" for row, words in enumerate(fill)]
    terms = Terms.unpack([pack_terms(title, "", "en") for title in titles])
    targets, weights = (np.arange(400) % 2).astype(np.float32)[:, None], np.ones(400)
    model = WordRegression.fit(terms, targets, weights)
    inputs = terms.with_pairs().tfidf(model.terms, model.rarity)
    exact = inputs @ solve_ridge(
        np.zeros((400, 0), np.float32), inputs, sparse.csr_matrix(targets), weights, 0.7
    )
    assert np.abs(model.predict(terms) - exact).mean() < 0.1
    wrong, right = model.predict(
        Terms.unpack([pack_terms(t, "", "en") for t in ("river bank", "bank river")])
    )
    assert right > wrong + 0.5
