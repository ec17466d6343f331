import io
import subprocess
import sys

import numpy as np
import pytest

from tagger.ml.scoring import SETTINGS, Model, Tag


@pytest.mark.parametrize("is_large", [False, True])
def test_a_stored_model_scores_exactly_like_the_fitted_one(world, monkeypatch, is_large):
    monkeypatch.setitem(vars(SETTINGS), "ridge_size", 20 if is_large else 3_000)
    model = world.fit(labelled=world.titles(60), labels=world.labels([[i % 6] for i in range(60)]))
    assert bool(model.supervised.words) == is_large
    file = io.BytesIO()
    np.savez(file, **model.to_arrays())
    file.seek(0)
    restored = Model.from_arrays(dict(np.load(file, allow_pickle=False)))
    titles, tags = world.titles(12, seed=1), [*world.tags, Tag("new", "Bitcoin")]
    assert np.array_equal(world.confidences(restored, titles, tags), world.confidences(model, titles, tags))


def test_an_empty_model_can_be_stored(world):
    restored = Model.from_arrays(world.fit([], unlabelled=0).to_arrays())
    assert world.confidences(restored, ["Space"]).argmax() == 4


def test_another_format_is_refused(model):
    with pytest.raises(ValueError, match="Train it again"):
        Model.from_arrays(model.to_arrays() | {"version": np.array(0)})


def test_importing_the_package_is_light():
    heavy = {"sklearn", "torch", "onnxruntime"}
    code = f"import sys, tagger.ml.scoring; sys.exit(bool({heavy} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
