"""Why a question has a tag, or lacks it."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from django.db.models import Model

from tagger.encoders import EncoderError
from tagger.models.store import Reading, unpack
from tagger.pipeline.catalog import Tag, get_catalog
from tagger.pipeline.drafts import reading_engine
from tagger.pipeline.encoding.embedding import cleaned
from tagger.pipeline.engine import Engine, Rating, thresholds
from tagger.pipeline.ledger import Ledger
from tagger.pipeline.moderation.causes import CAUSES, cause_of
from tagger.pipeline.moderation.meaning import related_words
from tagger.pipeline.moderation.neighbours import Neighbour, describe, nearest
from tagger.pipeline.rules import ACCEPTED, GIVEN, VERDICTS, Entry
from tagger.pipeline.visibility import Viewer
from tagger.scoring import WordWeight
from tagger.sources import SourceRef, Text, get_source, read_texts
from tagger.text.words import words

logger = logging.getLogger(__name__)

NEIGHBOURS_SHOWN = 3
NOTABLE_CHANGE = 0.1
#: Neighbours are sought among this many of the tag's newest examples.
EXAMPLES_SEARCHED = 2_000


class Span(NamedTuple):
    text: str
    #: From -1, against the tag, to 1.
    weight: float = 0


@dataclass
class Explanation:
    name: str
    #: The ledger's state, and who decided when.
    entry: Entry
    suggest_at: float
    apply_at: float
    #: The text as the tagger reads it, cut where its words weigh differently.
    title: list[Span]
    body: list[Span]
    #: A key of `CAUSES`.
    cause: str = ""
    #: The estimated chance that the tag is right: as recorded, or else as the live model sees it.
    confidence: float | None = None
    #: What that would be without the supervised model.
    similarity_confidence: float | None = None
    current_confidence: float | None = None
    #: The tag's name and keywords that the text holds.
    keywords: list[str] = field(default_factory=list)
    negative_keywords: list[str] = field(default_factory=list)
    #: The most similar questions that people gave this tag.
    neighbours: list[Neighbour] = field(default_factory=list)
    #: Why the live evidence is missing.
    error: str = ""

    @property
    def summary(self) -> str:
        return str(CAUSES[self.cause])

    @property
    def has_moved(self) -> bool:
        """The live model no longer agrees with the recorded confidence."""
        if self.confidence is None or self.current_confidence is None:
            return False
        return abs(self.confidence - self.current_confidence) >= NOTABLE_CHANGE

    @property
    def decider(self) -> str:
        """Which settled the threshold: "similarity", or "supervised" where that alone would differ.

        Empty where no threshold settled it, as for a person's tag.
        """
        if self.entry.state in VERDICTS or self.entry.merged:
            return ""
        if self.confidence is None or self.similarity_confidence is None:
            return ""
        passed = [at for at in (self.suggest_at, self.apply_at) if self.confidence >= at]
        if not passed:
            return "supervised" if self.similarity_confidence >= self.suggest_at else "similarity"
        return "similarity" if self.similarity_confidence >= passed[-1] else "supervised"


def explain(question: Model, tag: object, *, user: Any = None, source: SourceRef = None) -> Explanation:
    """With `user`, the evidence holds only what they may see."""
    owner = get_source(source or question)
    return explain_pair(Viewer(owner, user), str(question.pk), get_catalog(owner).find(tag))


def explain_pair(viewer: Viewer, key: str, tag: Tag) -> Explanation:
    source = viewer.source
    viewer.require(key)
    sheet = Ledger(source, [key], lock=False).sheets[key]
    text, entry = read_texts(source, [key]).found.get(key), sheet.entry(tag.id)
    title, body = cleaned(text) if text else ("", "")
    result = Explanation(tag.name, entry, *thresholds(tag), [Span(title)], [Span(body)])
    rating = None
    try:
        rating = _weigh(result, viewer, key, text, tag) if text else None
    except EncoderError as error:
        logger.warning("No live evidence for a reason: %s", error)
        result.error = str(error)
    result.current_confidence = rating.figures[0] if rating else None
    if entry.confidence is not None:
        result.confidence, result.similarity_confidence = entry.confidence, entry.similarity_confidence
    elif rating:
        result.confidence, result.similarity_confidence = rating.figures[:2]
    passed = sum((result.confidence or 0) >= at for at in (result.suggest_at, result.apply_at))
    result.cause = cause_of(source, sheet, tag, text, passed)
    return result


def _weigh(result: Explanation, viewer: Viewer, key: str, text: Text, tag: Tag) -> Rating | None:
    """Fill in the live model's evidence."""
    engine = reading_engine(viewer.source)
    (reading,) = engine.embedder.read([text], keep=False)
    title, body = cleaned(text)
    language = engine.embedder.language
    stems = {word.stem for word in words(f"{title} {body}", language)}
    result.keywords = _present(dict.fromkeys((tag.name, *tag.keywords)), stems, language)
    result.negative_keywords = _present(tag.negative_keywords, stems, language)
    result.neighbours = _examples(viewer, engine, reading, key, tag)
    (verdict,) = engine.judge([reading], only={tag.key}, top=1)
    for rating in verdict.ratings:
        related = related_words(engine.embedder, tag, title, body) if reading.readable else []
        weighed = engine.scorer.word_weights(title, body, engine.tags.index(rating.tag))
        weights = sorted({(w.field, w.start): w for w in [*related, *weighed]}.values())
        result.title = _spans(title, [weight for weight in weights if weight.field == "title"])
        result.body = _spans(body, [weight for weight in weights if weight.field == "body"])
        return rating
    return None


def _present(wordings: Iterable[str], stems: set[str], language: str) -> list[str]:
    return [w for w in wordings if (own := {word.stem for word in words(w, language)}) and own <= stems]


def _examples(viewer: Viewer, engine: Engine, reading: Reading, key: str, tag: Tag) -> list[Neighbour]:
    if not reading.readable or not engine.embedder.record_id:
        return []
    given = viewer.items().filter(assignments__tag=tag.id, assignments__state__in=[GIVEN, ACCEPTED])
    newest = given.exclude(key=key).order_by("-assignments__id")[:EXAMPLES_SEARCHED]
    found = nearest(newest, engine.embedder.record_id, unpack([reading.vector])[0], NEIGHBOURS_SHOWN)
    return describe(viewer, [near.key for near in found])


def _spans(text: str, weights: Sequence[WordWeight]) -> list[Span]:
    spans, position = [], 0
    for weight in weights:
        spans += [Span(text[position : weight.start]), Span(text[weight.start : weight.end], weight.weight)]
        position = weight.end
    return [span for span in [*spans, Span(text[position:])] if span.text]
