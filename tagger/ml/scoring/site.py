"""What a site's questions look like as a whole, which is the yardstick for any one of them."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from tagger.ml.scoring.arrays import Array, rounded, spaced, top, unit
from tagger.ml.scoring.data import Questions
from tagger.ml.scoring.terms import Terms

MAX_SAMPLE = 6_000
_MAX_SAMPLE_CELLS = 4_000_000  # fewer questions where vectors are long
_THEMES = 192
_THEME_SHARPNESS = 12.0


@dataclass(frozen=True)
class Site:
    language: str
    origin: Array  # the mean of the reference subjects: what every tag's vector has in common
    references: Array  # each reference subject, less the origin, in units of the encoder's range
    encoder_range: float  # about one minus the cosine of unrelated tags
    question_mean: Array
    tag_mean: Array
    sample: Array  # questions, centred. It lets a new tag be placed without refitting
    sample_terms: Terms
    themes: Array  # the centres of small clusters of the sample

    @classmethod
    def survey(cls, sample: Questions, names: Array, references: Array, language: str) -> "Site":
        origin = references.mean(axis=0)
        encoder_range = max(float(1 - origin @ origin), 1e-4)
        # Shrunk toward the origin, so that five questions, or one tag, are not centred away to nothing.
        question_mean = (sample.vectors.sum(axis=0) + 5 * origin) / (len(sample) + 5)
        tag_mean = (names.sum(axis=0) + origin) / (len(names) + 1)
        centred = rounded(unit(sample.vectors - question_mean))
        return cls(
            language,
            origin,
            (references - origin) / encoder_range,
            encoder_range,
            question_mean,
            tag_mean,
            centred,
            Terms.unpack(sample.terms),
            _find_themes(centred),
        )

    def centre(self, vectors: Array) -> Array:
        return unit(vectors - self.question_mean)

    def theme_shares(self, centred: Array) -> tuple[Array, Array]:
        """How each question divides among the themes, and its cosine to the nearest."""
        cosines = centred @ self.themes.T
        shares = np.exp(_THEME_SHARPNESS * cosines)
        # What is near no theme belongs to none.
        shares /= shares.sum(axis=1, keepdims=True) + np.float32(np.exp(_THEME_SHARPNESS * 0.2))
        return shares, cosines.max(axis=1, initial=0)


def draw_sample(labelled: Questions, unlabelled: Questions, dimensions: int) -> Questions:
    rows = spaced(len(labelled) + len(unlabelled), min(MAX_SAMPLE, _MAX_SAMPLE_CELLS // dimensions))
    parts = labelled[rows[rows < len(labelled)]], unlabelled[rows[rows >= len(labelled)] - len(labelled)]
    vectors = np.concatenate([part.vectors.reshape(-1, dimensions) for part in parts])
    return Questions(vectors, [packed for part in parts for packed in part.terms])


def _find_themes(centred: Array) -> Array:
    """A few rounds of spherical k-means."""
    themes = centred[spaced(len(centred), min(_THEMES, len(centred) // 8))]
    for _ in range(4 if len(themes) else 0):
        nearest = top(centred @ themes.T, 1)[:, 0]
        members = sparse.csr_matrix(
            (np.ones(len(centred), np.float32), (nearest, np.arange(len(centred)))),
            (len(themes), len(centred)),
        )
        themes = unit(members @ centred)
    return rounded(themes)
