"""Tag a batch of stored questions, for a save, a run or a dry run alike."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

from tagger.batching import Tick
from tagger.conf import SHADOW, get_settings
from tagger.ledger import rules
from tagger.ledger.ledger import Ledger
from tagger.ledger.questions import forget_deleted
from tagger.ledger.rules import APPLIED, NONE, SUGGESTED, AssignmentState, Proposal, QuestionState
from tagger.ledger.vocabulary import Vocabulary
from tagger.models import Advice, QuestionRecord
from tagger.sources import Source, Text, read_texts
from tagger.sql import short_timeouts
from tagger.tagging.predictor import Prediction, Predictor

PRIORITY_TOLERANCE = 0.05


@dataclass
class Outcome:
    #: For each question whose assignments changed: its state now, and its assignments before.
    changes: dict[str, tuple[QuestionState, dict[int, AssignmentState]]] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)
    failed: dict[str, Exception] = field(default_factory=dict)
    #: Left as they were, for the caller to queue again.
    edited: list[str] = field(default_factory=list)
    #: The digests of the questions that are new, or have been edited since they were last seen.
    new_texts: dict[str, int] = field(default_factory=dict)


def tag_questions(
    predictor: Predictor,
    keys: Sequence[str],
    *,
    cause: str,
    rescore: Collection[str],
    only: Collection[int] | None = None,
    merging: Mapping[str, Sequence[int]] | None = None,
    write: bool = True,
    tick: Tick | None = None,
    record: Callable[[Outcome], None] | None = None,
) -> Outcome:
    """Score the questions whose text changed, and those in `rescore`. `record` runs in the same transaction.

    Encoding and scoring take no lock. The writing does, and first checks that the text is still the same.
    `merging` has, by key, the tags that a topic with that question is being merged into.
    """
    source = predictor.source
    texts = read_texts(source, keys)
    outcome = Outcome(failed=texts.failed)
    records = QuestionRecord.objects.of(source).filter(key__in=[key for key in keys if key not in rescore])
    scored = dict(records.values_list("key", "scored_digest"))
    due = {key: text for key, text in texts.found.items() if scored.get(key) != text.digest}
    tag_keys = None if only is None else {tag.key for tag in predictor.tags if tag.id in only}
    embeddings = predictor.embedder.embed(list(due.values()), tick=tick)
    if write and get_settings().ADVISOR:
        _carry_answers(source, due)
    answers = predictor.stored_answers(due.values())
    predicted = predictor.predict(embeddings, only=tag_keys, answers=answers, texts=due.values())
    predictions = dict(zip(due, predicted, strict=True))
    for key, embedding in zip(due, embeddings, strict=True):
        if embedding.error:
            outcome.failed[key] = embedding.error
            del predictions[key]

    with short_timeouts(source.db):
        ledger = Ledger(source, keys, lock=write)
        if not write:  # a preview's vocabulary is not the stored one
            ledger.vocabulary = predictor.vocabulary
        for key, prediction in predictions.items():
            question = ledger.questions[key]
            before, was_scored = dict(question.assignments), question.scored_digest == due[key].digest
            words = (was_scored and question.words_digest) or due[key].words_digest
            is_reworded = not was_scored and words != question.words_digest
            if key in rescore or is_reworded:
                apply_prediction(predictor, question, prediction, only, ledger.vocabulary)
            question.note_text(due[key].digest)
            if only is None:
                question.scored_digest, question.words_digest = due[key].digest, words
            if is_reworded and not question.archived and prediction.problem != QuestionRecord.Problem.EMPTY:
                outcome.new_texts[key] = due[key].digest
            for tag in ledger.vocabulary.by_id.keys() & merging.get(key, ()) if merging else ():
                question.put(
                    tag,
                    rules.merged(
                        question.assignment(tag),
                        AssignmentState(APPLIED if ledger.is_applying else SUGGESTED),
                    ),
                )
            is_concerned = only is not None and not question.linked().isdisjoint(only)
            if is_concerned or (
                question.assignments != before and (only is not None or predictor.outdated_version)
            ):
                ledger.settle(question)  # the scores did not cover every tag
            if question.assignments != before:
                if key in rescore or is_reworded:
                    ledger.settled.add(key)
                outcome.changes[key] = question, before
            if prediction.problem:
                outcome.skipped[key] = prediction.problem
        absent = set(keys) - texts.found.keys() - texts.failed.keys() - texts.waiting
        outcome.skipped |= dict.fromkeys(absent, "gone") | dict.fromkeys(texts.waiting, "no vector")
        if write:
            outcome.edited = _edited(ledger, {key: text.digest for key, text in texts.found.items()}, due)
            for key in outcome.edited:
                del ledger.questions[key]
                outcome.changes.pop(key, None)
                outcome.skipped[key] = "edited"
            ledger.save(cause)
            forget_deleted(source, absent)
        if record:
            record(outcome)
    return outcome


def apply_prediction(
    predictor: Predictor,
    question: QuestionState,
    prediction: Prediction,
    only: Collection[int] | None = None,
    vocabulary: Vocabulary | None = None,
) -> None:
    """Replace the machine's tags. The `vocabulary` may be newer than the predictor's."""
    frozen: Collection[str] = rules.VERDICTS
    # Until an upgrade's new model is live, the tags' names know less than the old model did.
    if predictor.source.effective_mode == SHADOW or predictor.outdated_version:
        frozen = rules.HUMAN_STATES | rules.LINKED
    stale, known = rules.replaceable(question, only, frozen), (vocabulary or predictor.vocabulary).by_id
    proposals = [
        Proposal(tag, *score[1:])
        for score in predictor.decide(prediction, question, stale)
        for tag in [score.tag.id or predictor.vocabulary.ids[score.tag.key]]
        if score.state != NONE and tag in known and (only is None or tag in only)
    ]
    rules.retag(question, proposals, predictor.version, stale)
    if only is None:
        question.problem = prediction.problem
        question.awaits_version_after = None if predictor.version else predictor.outdated_version
        if abs(prediction.priority - question.priority) > PRIORITY_TOLERANCE * question.priority:
            question.priority = prediction.priority


def _carry_answers(source: Source, due: Mapping[str, Text]) -> None:
    """Through an edit of white space, the advisor's answer stays the question's."""
    scored = QuestionRecord.objects.of(source).filter(key__in=due, words_digest__isnull=False)
    for key, old, words in scored.values_list("key", "scored_digest", "words_digest"):
        if old and old != due[key].digest and words == due[key].words_digest:
            rows = Advice.objects.of(source).filter(key=key)
            if not rows.filter(digest=due[key].digest).exists():
                rows.filter(digest=old).update(digest=due[key].digest)


def _edited(ledger: Ledger, digests: dict[str, int], scored: Collection[str]) -> list[str]:
    """The questions whose text, or whose tagging by another worker, moved on before we held their lock."""
    changed = [key for key in ledger.changed_keys() if key in scored]
    current = read_texts(ledger.source, changed).found if changed else {}
    edited = [key for key in changed if key not in current or current[key].digest != digests[key]]
    return edited + [
        k for k, d in digests.items() if k not in scored and ledger.questions[k].scored_digest != d
    ]
