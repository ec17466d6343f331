"""What a model learns from: people's labels, and a sample of the unlabelled questions."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

import numpy as np
from django.db.models import Exists, F, Func, IntegerField, OuterRef, Q, QuerySet, TextField
from django.db.models.functions import Cast
from more_itertools import chunked
from scipy import sparse

from tagger import sql
from tagger.batching import QUESTIONS_PER_STEP, Tick
from tagger.embeddings import store
from tagger.embeddings.embedder import Embedder, as_questions
from tagger.embeddings.store import Embedding
from tagger.ledger.ledger import Ledger, note_links
from tagger.ledger.questions import add_missing, mark_archive
from tagger.ledger.rules import ACCEPTED, APPLIED, CONFLICT, GIVEN, HUMAN_STATES, REJECTED, QuestionState
from tagger.ledger.visibility import TeachingViewer
from tagger.ledger.vocabulary import Vocabulary
from tagger.ml import scoring
from tagger.ml.text.questions import find_boilerplate
from tagger.models import Advice, Assignment, OutboxEntry, QuestionRecord
from tagger.sources import Source, read_texts
from tagger.tagging.answers import Answer, for_scorer, read_answers
from tagger.training import shares
from tagger.training.verdicts import VerdictWeights

MOST_TAUGHT = 10_000


@dataclass(frozen=True)
class Dataset:
    """Labelled questions, oldest first. The labels' columns are the vocabulary's tags."""

    keys: list[str]
    questions: scoring.Questions
    labels: scoring.Labels
    #: When a person last decided anything about each.
    labelled_at: list[datetime]


def catch_up(source: Source, keys: Iterable[str] | None = None) -> None:
    """Bring the ledger in line with the links of `keys`, or else of the questions that may have changed."""
    mark_archive(source)
    add_missing(source)
    if keys is None:
        queued = OutboxEntry.objects.of(source).values("key")
        keys = (
            QuestionRecord.objects.of(source)
            .filter(Q(seen=False) | Q(key__in=queued))
            .values_list("key", flat=True)
        )
    for part in chunked(keys, QUESTIONS_PER_STEP):
        note_links(source, part)


def learn_boilerplate(source: Source, embedder: Embedder, keys: Iterable[str]) -> Embedder:
    """Returns an embedder that skips what these questions repeat."""
    parts = chunked(shares.teaching_keys(source, keys), QUESTIONS_PER_STEP)
    texts = (text[:2] for part in parts for text in read_texts(source, part).found.values())
    store.add_boilerplate(source.db, embedder.record_id or 0, find_boilerplate(texts, embedder.language))
    return replace(embedder)


def read_vectors(
    source: Source, embedder: Embedder, keys: Iterable[str], tick: Tick | None = None
) -> Iterator[tuple[str, Embedding]]:
    """Each question that has words, encoded if need be. `tick` hears of every key."""
    for part in chunked(keys, QUESTIONS_PER_STEP):
        texts = read_texts(source, part).found
        embeddings = dict(zip(texts, embedder.embed(list(texts.values())), strict=True))
        _note_digests(source, {key: text.digest for key, text in texts.items()})
        yield from ((key, embeddings[key]) for key in part if key in embeddings and embeddings[key].vector)
        if tick:
            tick(len(part))


def labelled_keys(source: Source) -> list[str]:
    """The newest that fit in a training, oldest first."""
    labelled = _labelled(source, True).filter(key=Cast(OuterRef("pk"), TextField()))
    order = [F(field).desc(nulls_last=True) for field in filter(None, [source.time_field, "pk"])]
    newest = source.questions().filter(Exists(labelled)).order_by(*order)[: scoring.MAX_LABELLED]
    return [str(pk) for pk in newest.values_list("pk", flat=True)][::-1]


def unlabelled_keys(source: Source) -> list[str]:
    """A sample that stays mostly the same from one training to the next, so its vectors are stored."""
    shuffled = _labelled(source, False).order_by(
        Func(F("key"), function="hashtext", output_field=IntegerField())
    )
    teaching = TeachingViewer(source).narrow(shuffled, "").values_list("key", flat=True)
    # More are read than needed, in case one person has written most of them.
    keys = teaching[: scoring.MAX_UNLABELLED * (4 if source.author_path else 1)]
    return shares.fair_keys(source, keys, shares.FEWEST_UNLABELLED)[: scoring.MAX_UNLABELLED]


def count_unlabelled(source: Source) -> int:
    return _labelled(source, False).count()


def read_labelled(
    source: Source,
    vocabulary: Vocabulary,
    embeddings: Iterable[tuple[str, Embedding]],
    *,
    everyones: bool = False,
) -> Dataset:
    """With `everyones`, also the labels that don't teach."""
    labelled: list[tuple[QuestionState, Embedding]] = []
    for part in chunked(embeddings, QUESTIONS_PER_STEP):
        questions = Ledger(source, [key for key, _ in part], lock=False).questions
        labelled += [(questions[key], embedding) for key, embedding in part if _decided_at(questions[key])]
    if not everyones:
        fair = shares.fair_labels(source, [question for question, _ in labelled])
        labelled = [
            (q, embedding) for q, (_, embedding) in zip(fair, labelled, strict=True) if _decided_at(q)
        ]
    states = [question for question, _ in labelled]
    columns = {tag.id: column for column, tag in enumerate(vocabulary.tags)}

    def matrix(cells_of: Callable[[QuestionState], Iterable[tuple[int, float]]], dtype: type) -> Any:
        cells = [(row, columns[t], v) for row, q in enumerate(states) for t, v in cells_of(q) if t in columns]
        rows, tags, values = np.array(cells).reshape(-1, 3).T
        return sparse.csr_matrix(
            (values, (rows.astype(int), tags.astype(int))), (len(states), len(columns)), dtype
        )

    labels = scoring.Labels(
        marks=matrix(lambda question: _marks(question, vocabulary), np.int8),
        known_tags=np.searchsorted(
            list(columns), [q.newest_tag_when_completed or 0 for q in states], side="right"
        ),
        left_to_tagger=np.array([question.left_to_tagger for question in states], bool),
        verdicts=matrix(VerdictWeights(source).of, np.float32),
    )
    times = [max(_decided_at(question)) for question in states]
    return Dataset([q.key for q in states], as_questions([each for _, each in labelled]), labels, times)


def _decided_at(question: QuestionState) -> list[datetime]:
    return [a.decided_at for a in question.assignments.values() if a.state in HUMAN_STATES and a.decided_at]


def answers_by_key(source: Source) -> dict[str, Answer]:
    """The advisor's, to the questions' current texts. Oldest first."""
    digests = Advice.objects.answered(source).values("digest")
    records = QuestionRecord.objects.of(source).filter(digest__in=digests).order_by("pk")
    answers = read_answers(source, digests)
    return {key: answers[d] for key, d in records.values_list("key", "digest") if d in answers}


def read_advised(
    source: Source,
    embedder: Embedder,
    vocabulary: Vocabulary,
    labelled_keys: Sequence[str],
    answers: Mapping[str, Answer],
) -> scoring.Advised:
    rows = [row for row, key in enumerate(labelled_keys) if key in answers]
    decided = set(_labelled(source, True).filter(key__in=answers).values_list("key", flat=True))
    keys = shares.fair_keys(source, (key for key in answers if key not in decided), shares.FEWEST_LABELLED)
    keys = keys[-MOST_TAUGHT:]
    others = {key: each for key, each in read_vectors(source, embedder, keys) if each.readable}
    used = [answers[key] for key in (*others, *(labelled_keys[row] for row in rows))]
    return scoring.Advised(
        np.array(rows, int),
        for_scorer([answers[labelled_keys[row]] for row in rows], vocabulary.tags),
        as_questions(list(others.values())),
        for_scorer([answers[key] for key in others], vocabulary.tags),
        np.array([each.follows for each in used if each.follows is not None], bool),
    )


def _marks(question: QuestionState, vocabulary: Vocabulary) -> Iterable[tuple[int, int]]:
    marks = {}
    for tag, assignment in question.assignments.items():
        if assignment.state == REJECTED:
            marks[tag] = scoring.NEGATIVE
        elif assignment.state in (GIVEN, ACCEPTED):
            # Whoever gave a tag has not said no to its ancestors by leaving them out.
            marks = (
                dict.fromkeys(vocabulary.ancestors[tag], scoring.IGNORED) | marks | {tag: scoring.POSITIVE}
            )
        elif (
            assignment.state_before_unlink
            or assignment.merged
            or assignment.state == CONFLICT
            or (question.left_to_tagger and (assignment.state == APPLIED or assignment.withdrawn))
        ):
            marks[tag] = scoring.IGNORED
    return marks.items()


def _labelled(source: Source, wanted: bool) -> QuerySet[QuestionRecord]:
    decided = Exists(Assignment.objects.filter(question=OuterRef("pk"), state__in=HUMAN_STATES))
    return QuestionRecord.objects.of(source).filter(decided if wanted else ~decided)


def _note_digests(source: Source, digests: dict[str, int]) -> None:
    """A record's digest is what ties a stored vector to its question."""
    sql.run(source.db, "note_digests", [list(digests), sql.array(digests.values()), source.name])
