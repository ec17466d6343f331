"""Why a question has a tag, or lacks it."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from django.db.models import Model
from django.utils.translation import gettext_lazy as _

from tagger.conf import AUTOMATIC
from tagger.embeddings.embedder import Embedder
from tagger.embeddings.loading import HostEncoder
from tagger.embeddings.remote import RemoteEncoder
from tagger.embeddings.search import Neighbour, describe, nearest
from tagger.embeddings.store import Embedding, unpack
from tagger.ledger.ledger import Ledger
from tagger.ledger.rules import (
    ACCEPTED,
    APPLIED,
    GIVEN,
    LINKED,
    SUGGESTED,
    VERDICTS,
    AssignmentState,
    QuestionState,
    room,
)
from tagger.ledger.visibility import Viewer
from tagger.ledger.vocabulary import Vocabulary, VocabularyTag, get_vocabulary
from tagger.ml import scoring
from tagger.ml.encoders import EncoderError, unit
from tagger.ml.scoring import WordWeight
from tagger.ml.scoring.lexicon import is_named
from tagger.ml.structure import GUESS, IMPLIED, PHRASE
from tagger.ml.text.cleanup import clean, clean_title
from tagger.ml.text.words import words
from tagger.models import Advice, Finding, ModelVersion, OutboxEntry, TagProfile
from tagger.sources import Source, SourceRef, Text, get_source, read_texts
from tagger.tagging.drafts import read_only_predictor
from tagger.tagging.predictor import Predictor, TagScore, live_thresholds, scoring_tags, tag_thresholds

logger = logging.getLogger(__name__)

NEIGHBOURS_SHOWN = 3
NOTABLE_CHANGE = 0.1
#: Neighbours are sought among this many of the tag's newest examples.
EXAMPLES_SEARCHED = 2_000


class Span(NamedTuple):
    text: str
    #: From -1, against the tag, to 1.
    weight: float = 0


class AdvisorVerdict(NamedTuple):
    #: What became of the question, in words, where there is no answer.
    status: str
    was_sent: bool
    #: Its probability for the tag: 0 where it left the tag out, and None where it had no say.
    probability: float | None = None
    #: The explanation's `confidence_without_advisor`.
    confidence_without: float | None = None


@dataclass
class Explanation:
    name: str
    #: The ledger's state, and who decided when.
    assignment: AssignmentState
    suggest_at: float
    #: For a question's best tag or a plainly named one, and for any other.
    best_at: float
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
    #: Today's, with nothing that the advisor has said or taught. None where it has no weight.
    confidence_without_advisor: float | None = None
    #: The tag's name and keywords that the text holds.
    keywords: list[str] = field(default_factory=list)
    negative_keywords: list[str] = field(default_factory=list)
    #: The most similar questions that people gave this tag.
    neighbours: list[Neighbour] = field(default_factory=list)
    #: None where the advisor was never asked about this text.
    advisor: AdvisorVerdict | None = None
    #: The question's narrower tags that it is an ancestor of.
    implied_by: list[str] = field(default_factory=list)
    #: Why the live evidence is missing.
    error: str = ""

    @property
    def summary(self) -> str:
        return str(CAUSES[self.cause]) % {"tags": ", ".join(self.implied_by) or _("a narrower tag")}

    @property
    def has_moved(self) -> bool:
        """The live model no longer agrees with the recorded confidence."""
        if self.confidence is None or self.current_confidence is None or self.cause in _STRUCTURE:
            return False
        return abs(self.confidence - self.current_confidence) >= NOTABLE_CHANGE

    def reached(self, confidence: float) -> int:
        """How many of today's three thresholds."""
        return sum(confidence >= at for at in (self.suggest_at, self.best_at, self.apply_at))

    @property
    def decider(self) -> str:
        """Which settled the threshold: "similarity", "supervised" or "advisor".

        Empty where no threshold settled it, as for a person's tag.
        """
        if self.assignment.state in VERDICTS or self.assignment.merged or self.cause in _STRUCTURE:
            return ""
        if self.confidence is None or self.similarity_confidence is None:
            return ""
        bars = [self.suggest_at, self.apply_at if self.cause == SUGGESTED else self.best_at]
        passed, alone = (
            sum(each >= at for at in bars) for each in (self.confidence, self.similarity_confidence)
        )
        without = self.confidence_without_advisor
        if without is not None and sum(without >= at for at in bars) != passed:
            return "advisor"
        return "similarity" if alone == passed or 0 < passed < alone else "supervised"


def explain(question: Model, tag: object, *, user: Any = None, source: SourceRef = None) -> Explanation:
    """With `user`, the evidence holds only what they may see."""
    owner = get_source(source or question)
    return explain_pair(Viewer(owner, user), str(question.pk), get_vocabulary(owner).find(tag))


def explain_pair(viewer: Viewer, key: str, tag: VocabularyTag) -> Explanation:
    source = viewer.source
    viewer.require(key)
    ledger = Ledger(source, [key], lock=False)
    question_state = ledger.questions[key]
    text, assignment = read_texts(source, [key]).found.get(key), question_state.assignment(tag.id)
    title, body = (clean_title(text.title), clean(text.body)) if text else ("", "")
    result = Explanation(
        tag.label, assignment, *tag_thresholds(live_thresholds(source), tag), [Span(title)], [Span(body)]
    )
    score = None
    if row := text and advice_on(source, key, text):
        status = (
            "" if row.state == Advice.State.ANSWERED else f"{row.get_state_display()} {row.error}".strip()
        )
        result.advisor = AdvisorVerdict(status, row.asked_at is not None)
    try:
        score = _weigh(result, viewer, key, text, tag) if text else None
    except EncoderError as error:
        logger.warning("No live evidence for a reason: %s", error)
        result.error = str(error)
    result.current_confidence = score.figures.confidence if score else None
    if assignment.confidence is not None:
        result.confidence, result.similarity_confidence = (
            assignment.confidence,
            assignment.similarity_confidence,
        )
    elif score:
        result.confidence, result.similarity_confidence = (
            score.figures.confidence,
            score.figures.similarity_confidence,
        )
    result.cause = cause_of(source, question_state, tag, text, result.reached(result.confidence or 0))
    doubt = Finding.objects.open(source).filter(question=question_state.id, tag=tag.id).first()
    if doubt and assignment.state in VERDICTS:  # the live model has learnt that very label
        result.confidence, result.current_confidence, result.cause = doubt.confidence, None, "doubted"
    if below := implying(ledger.vocabulary, question_state, tag.id):
        result.implied_by = [each.label for each in below]
        result.cause = (
            "above_suggested" if assignment.state == SUGGESTED and not assignment.reason else result.cause
        )
    return result


def implying(vocabulary: Vocabulary, question: QuestionState, tag: int) -> list[VocabularyTag]:
    """The question's own tags below an implied one, or the suggestions that lend one their confidence."""
    own, others = question.assignment(tag), question.assignments.items()
    if own.reason == IMPLIED:
        among = [t for t, each in others if each.state in LINKED and each.reason != IMPLIED]
    else:
        among = [
            t
            for t, each in others
            if each.state == own.state == SUGGESTED and each.confidence == own.confidence
        ]
    return [vocabulary.by_id[each] for each in vocabulary.ancestors.below(tag, among)]


def advice_on(source: Source, key: str, text: Text) -> Advice | None:
    """The answer to this text, or else what became of asking about this question."""
    rows = Advice.objects.current(source).filter(digest=text.digest).order_by("asked_at")
    return rows.filter(state=Advice.State.ANSWERED).last() or rows.filter(key=key).first()


def _weigh(result: Explanation, viewer: Viewer, key: str, text: Text, tag: VocabularyTag) -> TagScore | None:
    """Fill in the live model's evidence."""
    predictor = read_only_predictor(viewer.source)
    (embedding,) = predictor.embedder.embed([text], persist=False)
    title, body, _ = predictor.embedder.read(text)
    is_in_text = partial(is_named, embedding.terms, predictor.embedder.language)
    result.keywords = list(filter(is_in_text, dict.fromkeys((*tag.names, *tag.keywords))))
    result.negative_keywords = list(filter(is_in_text, tag.negative_keywords))
    result.neighbours = _examples(viewer, predictor, embedding, key, tag)
    (answer,) = predictor.stored_answers([text])
    (prediction,) = predictor.predict([embedding], only={tag.key}, top=1, answers=[answer])
    model = predictor.model
    if (answer and model.trust.level) or model.untaught:
        untaught = replace(predictor, model=model.without_advisor()) if model.untaught else predictor
        for candidate in untaught.predict([embedding], only={tag.key}, top=1)[0].candidates:
            result.confidence_without_advisor = candidate.figures.confidence
    if answer and result.advisor and tag.id <= answer.newest_tag:
        result.advisor = result.advisor._replace(
            probability=answer.chances.get(tag.id, 0), confidence_without=result.confidence_without_advisor
        )
    for score in (score for score in predictor.decide(prediction) if score.tag.key == tag.key):
        related = related_words(predictor.embedder, tag, title, body) if embedding.readable else []
        weighed = predictor.scorer.word_weights(title, body, predictor.tags.index(score.tag))
        weights = sorted({(w.field, w.start): w for w in [*related, *weighed]}.values())
        result.title = _spans(title, [weight for weight in weights if weight.field == "title"])
        result.body = _spans(body, [weight for weight in weights if weight.field == "body"])
        return score
    return None


def _examples(
    viewer: Viewer, predictor: Predictor, embedding: Embedding, key: str, tag: VocabularyTag
) -> list[Neighbour]:
    if not embedding.readable or not predictor.embedder.record_id:
        return []
    given = viewer.records().filter(assignments__tag=tag.id, assignments__state__in=[GIVEN, ACCEPTED])
    newest = given.exclude(key=key).order_by("-assignments__id")[:EXAMPLES_SEARCHED]
    found = nearest(
        newest, predictor.embedder.record_id, unpack([embedding.vector])[0], NEIGHBOURS_SHOWN, exact=True
    )
    return describe(viewer, [near.key for near in found])


def _spans(text: str, weights: Sequence[WordWeight]) -> list[Span]:
    spans, position = [], 0
    for weight in weights:
        spans += [Span(text[position : weight.start]), Span(text[weight.start : weight.end], weight.weight)]
        position = weight.end
    return [span for span in [*spans, Span(text[position:])] if span.text]


CAUSES = {
    "given": _("A person chose this tag."),
    "accepted": _("A person accepted this tag."),
    "rejected": _("A person rejected this tag, so it is never proposed here again."),
    "doubted": _("A person chose this tag. The audit doubts it, by a model that never saw that choice."),
    "conflict": _("A person rejected this tag, and it was put back with no person named. Decide again."),
    "applied": _("Applied, since its confidence reached the apply threshold."),
    "best": _("Applied as the question's best tag, or one that its title names. Those need less confidence."),
    IMPLIED: _("Implied by %(tags)s."),
    PHRASE: _("The title holds a phrase that always applies this tag."),
    GUESS: _("A best guess: every question gets a tag, and this one comes nearest."),
    "above_suggested": _("Suggested as an ancestor of %(tags)s."),
    "applied_earlier": _("Applied earlier. It comes off once its confidence has clearly fallen."),
    "merged": _("Applied by a merge of tags, or of a topic, so no run takes it off."),
    "suggested_earlier": _("Suggested earlier. Its confidence is below today's suggest threshold."),
    "suggested": _("Suggested: its confidence is below the apply threshold."),
    "removed": _("It was taken off the question outside a review, so it is not applied again."),
    "paused": _("Only suggested: the tag is paused, since people keep rejecting it."),
    "suggest_only": _("Only suggested: the tag, or the whole site, is set to suggest only."),
    "full": _("Only suggested: the question has as many tags as it may."),
    "one_tag": _("Only suggested: this site gives each question one tag."),
    "held_back": _("Only suggested: it was not allowed to be applied then. A bulk run looks again."),
    "off": _("The tag is turned off."),
    "queued": _("The question is still queued for tagging."),
    "failed": _("Tagging this question failed. The overview has the error."),
    "no_text": _("The site gave no text or vector for this question."),
    "empty": _("The question has no text."),
    "unreadable": _("The encoder can't read this text, which may be in another language."),
    "not_tagged_yet": _("The tagger has not looked at this text yet. A save or a bulk run will."),
    "outdated": _("It would be proposed today. The question was tagged earlier, so it needs a bulk run."),
    "below_threshold": _("Its confidence is below the suggest threshold."),
}


_STRUCTURE = (IMPLIED, PHRASE, GUESS, "above_suggested")


def cause_of(
    source: Source, question: QuestionState, tag: VocabularyTag, text: Text | None, passed: int
) -> str:
    """`passed`: how many of today's three thresholds the confidence reaches."""
    assignment = question.assignment(tag.id)
    if assignment.state in VERDICTS:
        return assignment.state
    if assignment.reason and assignment.state == APPLIED:
        return assignment.reason
    if assignment.reason and assignment.state == SUGGESTED:
        return _why_not_applied(source, question, tag, 3)
    if assignment.state == APPLIED:
        return _first(merged=assignment.merged, applied=passed == 3, best=passed == 2, applied_earlier=True)
    if assignment.state == SUGGESTED:
        return ("suggested_earlier", SUGGESTED, _why_not_applied(source, question, tag, passed))[
            min(passed, 2)
        ]
    errors = list(
        OutboxEntry.objects.of(source).filter(key=question.key).values_list("error", flat=True)[:10]
    )
    return _first(
        off=tag.mode == TagProfile.Mode.OFF,
        removed=assignment.state_before_unlink,
        failed=any(errors),
        queued=errors,
        no_text=text is None,
        not_tagged_yet=text and question.scored_digest != text.digest,
        empty=question.problem == "empty",
        unreadable=question.problem == "unreadable",
        outdated=passed,
        below_threshold=True,
    )


def _why_not_applied(source: Source, question: QuestionState, tag: VocabularyTag, passed: int) -> str:
    return _first(
        removed=question.assignment(tag.id).state_before_unlink,
        paused=tag.paused,
        suggest_only=tag.mode != TagProfile.Mode.AUTOMATIC or source.effective_mode != AUTOMATIC,
        full=room(question, source.max_tags) <= 0,
        one_tag=question.linked()
        and ModelVersion.objects.of(source).filter(live=True, gives_one_tag=True).exists(),
        suggested=passed == 2,
        held_back=True,
    )


def _first(**holds: object) -> str:
    return next(cause for cause, is_so in holds.items() if is_so)


#: The encoder reads about this far.
WORDS_READ = 48
MOST_WORDS = 4
#: In standard deviations of the word's cosines to everyday subjects.
STANDS_OUT = 2.5
WEIGHT = 0.4


# The scorer weighs only the words that it matches or has learned. These stand in for the encoder's part.
def related_words(embedder: Embedder, tag: VocabularyTag, title: str, body: str) -> list[scoring.WordWeight]:
    if isinstance(embedder.encoder, HostEncoder | RemoteEncoder):
        return []  # a highlight is not worth a call to another machine
    found = [
        *(("title", word) for word in words(title, embedder.language)),
        *(("body", word) for word in words(body[: 20 * WORDS_READ], embedder.language)),
    ][:WORDS_READ]
    surfaces = list(dict.fromkeys(word.surface for _, word in found if _has_a_subject(word.surface)))
    if not surfaces:
        return []
    phrases = scoring.phrases(*scoring_tags([tag._replace(negative_keywords=())]))
    known = embedder.embed_phrases([*phrases, *scoring.REFERENCE_PHRASES], persist=False)
    references = np.array([known[phrase] for phrase in scoring.REFERENCE_PHRASES])
    subject, origin = np.mean([known[phrase] for phrase in phrases], axis=0), references.mean(axis=0)
    vectors = unit(embedder.encoder.encode_tags(surfaces) - origin)
    usual = vectors @ unit(references - origin).T
    excess = (vectors @ unit([subject - origin])[0] - usual.mean(axis=1)) / (usual.std(axis=1) + 1e-6)
    best = {
        surfaces[place] for place in np.argsort(-excess)[:MOST_WORDS].tolist() if excess[place] >= STANDS_OUT
    }
    return [
        scoring.WordWeight("title" if field == "title" else "body", word.start, word.end, WEIGHT)
        for field, word in found
        if word.surface in best
    ]


def _has_a_subject(word: str) -> bool:
    """In any language with letter case, a short word that is no acronym is mostly grammar."""
    return not word.isdigit() and (len(word) > 3 or (len(word) > 1 and word == word.upper()))
