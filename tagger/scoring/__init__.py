"""Turns vectors and words into confidences. docs/scoring.md describes the method."""

from tagger.scoring.data import IGNORED, NEGATIVE, POSITIVE, Labels, Questions, Scores
from tagger.scoring.explain import WordWeight
from tagger.scoring.fitting import MAX_LABELLED, MAX_UNLABELLED, fit
from tagger.scoring.model import MODEL_VERSION, Model
from tagger.scoring.review import held_out_loss, pick_varied, teaching_value
from tagger.scoring.scorer import APPLY_THRESHOLD, SUGGEST_THRESHOLD, Scorer
from tagger.scoring.tags import REFERENCE_PHRASES, Tag, all_phrases, phrases
from tagger.scoring.terms import TERMS_VERSION, pack_terms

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
