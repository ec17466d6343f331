"""Tags the questions of a Django site. The names here are the Python API: see docs/python.md."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tagger.advisor.pending import is_pending as is_pending
    from tagger.ledger.decisions import Conflict as Conflict
    from tagger.ledger.decisions import Refused as Refused
    from tagger.ledger.decisions import accept as accept
    from tagger.ledger.decisions import confirm as confirm
    from tagger.ledger.decisions import reject as reject
    from tagger.ledger.host_edits import set_tags as set_tags
    from tagger.ledger.imports import import_tags as import_tags
    from tagger.ledger.imports import machine_tags as machine_tags
    from tagger.ledger.imports import rejected_tags as rejected_tags
    from tagger.ledger.imports import removed_tags as removed_tags
    from tagger.ledger.origins import copy_tags as copy_tags
    from tagger.ledger.origins import tags_of as tags_of
    from tagger.ledger.tag_options import configure_tag as configure_tag
    from tagger.ledger.tag_options import configure_tags as configure_tags
    from tagger.ledger.tag_options import tag_aliases as tag_aliases
    from tagger.ml.encoders import EncoderError as EncoderError
    from tagger.review.explanations import explain as explain
    from tagger.review.filters import list_suggestions as list_suggestions
    from tagger.runs.api import merge_tags as merge_tags
    from tagger.runs.api import retag as retag
    from tagger.runs.api import undo as undo
    from tagger.runs.lifecycle import cancel as cancel
    from tagger.runs.lifecycle import resume as resume
    from tagger.runs.reports import report_of as report_of
    from tagger.sources import Source as Source
    from tagger.sources import register as register
    from tagger.tagging.drafts import Suggestion as Suggestion
    from tagger.tagging.drafts import similar_questions as similar_questions
    from tagger.tagging.drafts import suggest as suggest
    from tagger.training.trainer import train as train
    from tagger.worker.sweep import sweep as sweep
    from tagger.worker.work import drain as drain
    from tagger.worker.work import work as work

# Loaded on first use: Django imports this module before its models can be, and most need NumPy and SciPy.
_MODULES = {
    "ledger.decisions": ["Conflict", "Refused", "accept", "confirm", "reject"],
    "ledger.imports": ["import_tags", "machine_tags", "rejected_tags", "removed_tags"],
    "ledger.host_edits": ["set_tags"],
    "ledger.origins": ["copy_tags", "tags_of"],
    "ledger.tag_options": ["configure_tag", "configure_tags", "tag_aliases"],
    "ml.encoders": ["EncoderError"],
    "advisor.pending": ["is_pending"],
    "review.explanations": ["explain"],
    "review.filters": ["list_suggestions"],
    "runs.api": ["merge_tags", "retag", "undo"],
    "runs.lifecycle": ["cancel", "resume"],
    "runs.reports": ["report_of"],
    "sources": ["Source", "register"],
    "tagging.drafts": ["Suggestion", "similar_questions", "suggest"],
    "training.trainer": ["train"],
    "worker.sweep": ["sweep"],
    "worker.work": ["drain", "work"],
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"tagger.{module}"), name)
    raise AttributeError(f"module 'tagger' has no attribute {name!r}")


if not TYPE_CHECKING:
    __all__ = [name for names in _MODULES.values() for name in names]
