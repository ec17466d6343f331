"""The scorer without Django, as docs/scoring.md shows it."""

from tagger.ml.scoring import Labels, Questions, Scorer, Tag, all_phrases, fit, pack_terms

__all__ = ["Labels", "Questions", "Scorer", "Tag", "all_phrases", "fit", "pack_terms"]
