"""A fitted model, and its form as plain arrays."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields, is_dataclass, replace
from typing import Any, get_args, get_type_hints

import numpy as np
from scipy import sparse

from tagger.ml.scoring.advice import Trust
from tagger.ml.scoring.arrays import Array
from tagger.ml.scoring.calibration import Strictness
from tagger.ml.scoring.corpus_stats import CorpusStats
from tagger.ml.scoring.network import Prior
from tagger.ml.scoring.self_training import SelfTraining, TagStats
from tagger.ml.scoring.supervised import SupervisedModel
from tagger.ml.scoring.thresholds import PrecisionCurve

# Raise it when the arrays, or the features that its networks read, change their meaning.
MODEL_VERSION = 7
CALIBRATION_INPUTS = 7


@dataclass(frozen=True)
class Untaught:
    supervised: SupervisedModel | None
    calibration: Array
    strictness: Strictness


@dataclass(frozen=True)
class Model:
    #: Digests of the key of each tag that it was fitted with, and of its name, description and keywords.
    keys: Array
    wordings: Array
    corpus: CorpusStats
    self_training: SelfTraining
    tags: TagStats
    prior: Prior
    strictness: Strictness
    #: How near a usual question's nearest tag is, by `Pairs.match`. Zeros on a site too small to tell.
    usual_match: Array = field(default_factory=lambda: np.zeros(2, np.float32))
    supervised: SupervisedModel | None = None
    #: How the site weighs `calibration_inputs` differently from the prior.
    calibration: Array = field(default_factory=lambda: np.zeros(CALIBRATION_INPUTS, np.float32))
    precision: PrecisionCurve = field(default_factory=PrecisionCurve)
    #: Nearly every question that people tagged has exactly one tag.
    gives_one_tag: bool = False
    trust: Trust = field(default_factory=Trust)
    #: Where an advisor has taught it: what people's labels alone gave.
    untaught: Untaught | None = None

    def without_advisor(self) -> "Model":
        return replace(self, untaught=None, **vars(self.untaught)) if self.untaught else self

    def to_arrays(self) -> dict[str, Array]:
        return dict(_flatten(self, "model"), version=np.array(MODEL_VERSION))

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> "Model":
        if arrays.get("version") != MODEL_VERSION:
            raise ValueError(
                f"The model has format {arrays.get('version')}, not {MODEL_VERSION}. Train it again."
            )
        model: Model = _restore(cls, "model", arrays)
        return model


def _flatten(value: Any, path: str) -> Iterator[tuple[str, Array]]:
    if is_dataclass(value):
        for part in fields(value):
            yield from _flatten(getattr(value, part.name), f"{path}.{part.name}")
    elif sparse.issparse(value):
        for name in ("data", "indices", "indptr", "shape"):
            yield f"{path}.{name}", np.asarray(getattr(value, name))
    elif value is not None:
        array = np.asarray(value)
        if array.dtype == np.float32 and array.size > 1_000 and np.abs(array).max() < 60_000:
            half = array.astype(np.float16)
            array = half if np.array_equal(half, array) else array
        yield path, array


def _restore(kind: Any, path: str, arrays: Mapping[str, Array]) -> Any:
    if path in arrays:
        array = arrays[path]
        if kind in (bool, int, float, str):
            return array.item()
        return array.astype(np.float32) if array.dtype == np.float16 else array
    if f"{path}.indptr" in arrays:
        *parts, shape = (arrays[f"{path}.{part}"] for part in ("data", "indices", "indptr", "shape"))
        return sparse.csr_matrix(tuple(parts), tuple(shape), copy=True)
    if type(None) in get_args(kind):
        present = any(name.startswith(f"{path}.") for name in arrays)
        return _restore(get_args(kind)[0], path, arrays) if present else None
    return kind(
        **{name: _restore(hint, f"{path}.{name}", arrays) for name, hint in get_type_hints(kind).items()}
    )
