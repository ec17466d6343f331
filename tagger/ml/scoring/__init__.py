"""Turns vectors and words into confidences. docs/scoring.md describes the method."""

from tagger.ml.scoring.data import IGNORED, NEGATIVE, POSITIVE, Labels, Questions, Scores
from tagger.ml.scoring.explain import WordWeight
from tagger.ml.scoring.fitting import MAX_LABELLED, MAX_UNLABELLED, fit
from tagger.ml.scoring.model import MODEL_VERSION, Model
from tagger.ml.scoring.review import held_out_loss, pick_varied, teaching_value
from tagger.ml.scoring.scorer import APPLY_THRESHOLD, SUGGEST_THRESHOLD, Scorer
from tagger.ml.scoring.tags import REFERENCE_PHRASES, Tag, all_phrases, phrases
from tagger.ml.scoring.terms import TERMS_VERSION, pack_terms

__all__ = [
    "APPLY_THRESHOLD",
    "IGNORED",
    "MAX_LABELLED",
    "MAX_UNLABELLED",
    "MODEL_VERSION",
    "NEGATIVE",
    "POSITIVE",
    "REFERENCE_PHRASES",
    "SUGGEST_THRESHOLD",
    "TERMS_VERSION",
    "Labels",
    "Model",
    "Questions",
    "Scorer",
    "Scores",
    "Tag",
    "WordWeight",
    "all_phrases",
    "fit",
    "held_out_loss",
    "pack_terms",
    "phrases",
    "pick_varied",
    "teaching_value",
]
