import io
import subprocess
import sys

import numpy as np
import pytest

from tagger.ml.scoring import Model, Tag


def test_a_stored_model_scores_exactly_like_the_fitted_one(world, model):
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
