"""What a site's questions look like as a whole. Each score is measured against that."""

from dataclasses import dataclass

from tagger.ml.scoring import tags as wording
from tagger.ml.scoring.arrays import Array, rounded, spaced, unit
from tagger.ml.scoring.data import Questions
from tagger.ml.scoring.general_knowledge import GeneralKnowledge
from tagger.ml.scoring.hyperparameters import SETTINGS
from tagger.ml.scoring.terms import Terms


@dataclass(frozen=True)
class CorpusStats:
    language: str
    #: The mean of the everyday subjects, which is what every tag's vector has in common.
    origin: Array
    #: About one minus the cosine of unrelated tags. It puts all encoders on one scale.
    encoder_range: float
    question_mean: Array
    tag_mean: Array
    #: Centred questions. With them a new tag is placed without a new fit.
    sample: Array
    sample_terms: Terms
    knowledge: GeneralKnowledge

    @classmethod
    def of(
        cls, sample: Questions, tags: Array, tag_vectors: wording.TagVectors, language: str
    ) -> "CorpusStats":
        references = map(wording.name_phrases, wording.REFERENCE_TAGS)
        origin = wording.mean_vectors(references, tag_vectors, sample.vectors.shape[1]).mean(axis=0)
        encoder_range = max(float(1 - origin @ origin), 1e-4)
        # The origin counts as a few more, so that one tag or one question is not centred away to nothing.
        extra = SETTINGS.sample_prior / 4
        question_mean = (sample.vectors.sum(axis=0) + extra * origin) / (len(sample) + extra)
        tag_mean = (tags.sum(axis=0) + origin) / (len(tags) + 1)
        centred = rounded(unit(sample.vectors - question_mean))
        return cls(
            language=language,
            origin=origin,
            encoder_range=encoder_range,
            question_mean=question_mean,
            tag_mean=tag_mean,
            sample=centred,
            sample_terms=Terms.unpack(sample.terms),
            knowledge=GeneralKnowledge.of(tag_vectors, origin),
        )

    @property
    def reliability(self) -> float:
        """From 0 for a site with no questions toward 1."""
        return len(self.sample) / (len(self.sample) + SETTINGS.sample_prior)

    def centre(self, vectors: Array) -> Array:
        return unit(vectors - self.question_mean)

    def belonging(self, vectors: Array) -> Array:
        """How much of what the site's questions share these have: 0 is usual, and -1 is about none."""
        common = self.question_mean - self.origin
        belonging: Array = (
            (vectors - self.question_mean) @ common / (common @ common + self.encoder_range / 20)
        )
        return belonging


def draw_sample(labelled: Questions, unlabelled: Questions, dimensions: int) -> Questions:
    size = min(SETTINGS.sample_size, SETTINGS.sample_cells // dimensions)
    rows = spaced(len(labelled) + len(unlabelled), size)
    sample = labelled[rows[rows < len(labelled)]] + unlabelled[rows[rows >= len(labelled)] - len(labelled)]
    return sample if len(sample) else Questions.empty(dimensions)
