import numpy as np
from scipy import sparse

from tagger.ml.discovery import hygiene
from tagger.ml.discovery.meanings import Meanings
from tests.discovery.subjects import ENCODER, site_texts


def marks(size, *uses):
    matrix = np.zeros((size, len(uses)), np.float32)
    for column, rows in enumerate(uses):
        matrix[rows, column] = 1
    return sparse.csr_matrix(matrix)


def test_duplicates_and_nesting():
    uses = {
        "Sport": range(60),
        "Tennis": range(15),
        "Film": range(60, 80),
        "Cinema": range(60, 79),
        "Elections": range(80, 90),
        "election": range(90, 92),
        "Featured": range(200),
    }
    names = list(uses)
    flaws = hygiene.overlaps(names, marks(200, *uses.values()), Meanings(ENCODER.encode_tags, "en"))
    assert {(flaw.kind, names[flaw.tag], names[flaw.other]) for flaw in flaws} == {
        ("nested", "Tennis", "Sport"),
        ("duplicate", "Cinema", "Film"),
        ("duplicate", "election", "Elections"),
    }


def test_drift_is_a_change_of_habit_and_not_of_the_news():
    subjects, _, vectors = site_texts(60)
    order = np.random.default_rng(0).permutation(240)
    subjects, vectors, is_new = np.array(subjects)[order], vectors[order], np.arange(240) >= 120
    bitcoin, football = subjects == "Bitcoin", subjects == "Football"
    habits = [
        bitcoin,
        bitcoin & ~is_new,
        football & is_new,
        np.where(is_new, bitcoin, football),
        bitcoin & is_new,
    ]
    due = [bitcoin, bitcoin, football, bitcoin | football, bitcoin & is_new]
    flaws = hygiene.drifts(marks(240, *habits), marks(240, *due), vectors)
    assert {(flaw.tag, flaw.kind) for flaw in flaws} == {(1, "falling"), (2, "rising"), (3, "shifted")}
