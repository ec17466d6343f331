"""Turns vectors and words into confidences. docs/scoring.md describes the method."""

from tagger.ml.scoring.advice import Answers, Trust
from tagger.ml.scoring.data import IGNORED, NEGATIVE, POSITIVE, Labels, Questions, Scores
from tagger.ml.scoring.decision import Candidate, Existing, Figures, Policy, TagPolicy
from tagger.ml.scoring.explain import WordWeight
from tagger.ml.scoring.fitting import fit
from tagger.ml.scoring.hyperparameters import SETTINGS
from tagger.ml.scoring.model import MODEL_VERSION, Model
from tagger.ml.scoring.review import held_out_loss, pick_varied, teaching_value
from tagger.ml.scoring.scorer import Scorer
from tagger.ml.scoring.tags import REFERENCE_PHRASES, Tag, all_phrases, phrases
from tagger.ml.scoring.teaching import Advised, add_advisor
from tagger.ml.scoring.terms import TERMS_VERSION, pack_terms
from tagger.ml.scoring.thresholds import DEFAULT_PRECISION, PrecisionCurve, Thresholds

MAX_LABELLED, MAX_UNLABELLED = SETTINGS.most_labelled, SETTINGS.sample_size

__all__ = [
    "DEFAULT_PRECISION",
    "IGNORED",
    "MAX_LABELLED",
    "MAX_UNLABELLED",
    "MODEL_VERSION",
    "NEGATIVE",
    "POSITIVE",
    "REFERENCE_PHRASES",
    "TERMS_VERSION",
    "Advised",
    "Answers",
    "Candidate",
    "Existing",
    "Figures",
    "Labels",
    "Model",
    "Policy",
    "PrecisionCurve",
    "Questions",
    "Scorer",
    "Scores",
    "Tag",
    "TagPolicy",
    "Thresholds",
    "Trust",
    "WordWeight",
    "add_advisor",
    "all_phrases",
    "fit",
    "held_out_loss",
    "pack_terms",
    "phrases",
    "pick_varied",
    "teaching_value",
]
