"""Help for someone who is writing a question: its tags, and the questions that it resembles."""

from __future__ import annotations

from typing import Any, NamedTuple

from tagger.models.store import Reading, unpack
from tagger.pipeline.drafts import Suggestion, reading_engine, suggestions_in
from tagger.pipeline.engine import Engine
from tagger.pipeline.ledger import Ledger
from tagger.pipeline.moderation.neighbours import Neighbour, describe, nearest
from tagger.pipeline.visibility import Viewer
from tagger.sources import SourceRef, Text, get_source

SIMILAR_SHOWN = 5
# A cosine once the site's mean is taken off, which puts all encoders on about one scale.
LEAST_RESEMBLANCE = 0.35


class Advice(NamedTuple):
    tags: list[Suggestion]
    similar: list[Neighbour]


def advise(viewer: Viewer, title: str, body: str, *, key: str = "") -> Advice:
    """`key` names the question that is being edited, whose decisions count if the viewer may see it."""
    engine = reading_engine(viewer.source)
    (reading,) = engine.embedder.read([Text.of(title, body)], keep=False)
    (verdict,) = engine.judge([reading])
    similar = _resembling(viewer, engine, reading, SIMILAR_SHOWN, key)
    sheet = Ledger(viewer.source, [key], lock=False).sheets[key] if viewer.visible([key]) else None
    return Advice(suggestions_in(verdict, viewer.source, sheet), similar)


def similar_questions(
    title: str, body: str = "", *, user: Any, source: SourceRef = None, count: int = SIMILAR_SHOWN
) -> list[Neighbour]:
    """The questions that resemble this text and that `user` may see, nearest first."""
    viewer = Viewer(get_source(source), user)
    engine = reading_engine(viewer.source)
    (reading,) = engine.embedder.read([Text.of(title, body)], keep=False)
    return _resembling(viewer, engine, reading, count, "")


def _resembling(
    viewer: Viewer, engine: Engine, reading: Reading, count: int, exclude: str
) -> list[Neighbour]:
    if not reading.readable or not engine.embedder.record_id:
        return []
    (vector,) = unpack([reading.vector])
    found = nearest(
        viewer.items().exclude(key__in=viewer.visible([exclude])), engine.embedder.record_id, vector, count
    )
    if not found:
        return []
    centred = engine.model.site.centre(unpack([reading.vector, *(near.vector for near in found)]))
    alike = centred[1:] @ centred[0] >= LEAST_RESEMBLANCE
    return describe(viewer, [near.key for near, is_alike in zip(found, alike, strict=True) if is_alike])
