"""Tags the questions of a Django site. The names here are the Python API: see docs/python.md."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tagger.encoders import EncoderError
    from tagger.pipeline.api import merge_tags, retag, undo
    from tagger.pipeline.bulk.reports import report_of
    from tagger.pipeline.bulk.runs import cancel, resume
    from tagger.pipeline.catalog import configure_tag
    from tagger.pipeline.decisions import Conflict, Refused, accept, reject
    from tagger.pipeline.drafts import Suggestion, suggest
    from tagger.pipeline.imports import import_tags, machine_tags, rejected_tags
    from tagger.pipeline.learning.training import train
    from tagger.pipeline.moderation.authoring import similar_questions
    from tagger.pipeline.moderation.listing import list_suggestions
    from tagger.pipeline.moderation.reasons import explain
    from tagger.pipeline.queue.draining import drain
    from tagger.pipeline.queue.outbox import is_pending
    from tagger.pipeline.queue.sweeping import sweep
    from tagger.pipeline.queue.worker import work
    from tagger.sources import Source, register

# Loaded on first use: Django imports this module before its models can be, and most need NumPy and SciPy.
_MODULES = {
    "encoders": ["EncoderError"],
    "pipeline.api": ["merge_tags", "retag", "undo"],
    "pipeline.catalog": ["configure_tag"],
    "pipeline.decisions": ["Conflict", "Refused", "accept", "reject"],
    "pipeline.drafts": ["Suggestion", "suggest"],
    "pipeline.queue.draining": ["drain"],
    "pipeline.imports": ["import_tags", "machine_tags", "rejected_tags"],
    "pipeline.moderation.authoring": ["similar_questions"],
    "pipeline.moderation.listing": ["list_suggestions"],
    "pipeline.moderation.reasons": ["explain"],
    "pipeline.queue.outbox": ["is_pending"],
    "pipeline.bulk.reports": ["report_of"],
    "pipeline.bulk.runs": ["cancel", "resume"],
    "pipeline.queue.sweeping": ["sweep"],
    "pipeline.learning.training": ["train"],
    "pipeline.queue.worker": ["work"],
    "sources": ["Source", "register"],
}

__all__ = [
    "Conflict",
    "EncoderError",
    "Refused",
    "Source",
    "Suggestion",
    "accept",
    "cancel",
    "configure_tag",
    "drain",
    "explain",
    "import_tags",
    "is_pending",
    "list_suggestions",
    "machine_tags",
    "merge_tags",
    "register",
    "reject",
    "rejected_tags",
    "report_of",
    "resume",
    "retag",
    "similar_questions",
    "suggest",
    "sweep",
    "train",
    "undo",
    "work",
]


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"tagger.{module}"), name)
    raise AttributeError(f"module 'tagger' has no attribute {name!r}")
