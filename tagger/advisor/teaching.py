"""Choose the questions whose answers teach the local model most, and ask about them."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from django.db.models import Exists, OuterRef, Q
from more_itertools import chunked, flatten, roundrobin

from tagger.advisor.cases import Question
from tagger.advisor.consultation import Consultation, Tally
from tagger.batching import Progress, ProgressCounter
from tagger.embeddings import store
from tagger.ledger.rules import HUMAN_STATES
from tagger.ledger.visibility import AdvisorViewer
from tagger.ml import scoring
from tagger.models import Advice, Assignment
from tagger.sources import Source
from tagger.tagging.predictor import Predictor
from tagger.training import shares
from tagger.training.schedule import training_due
from tagger.training.trainer import train

#: For each labelled question, whose answer measures the advisor, this many others, whose answers teach.
TEACHING_PER_CHECK = 3
MOST_PICKED = 2_000


def ask_to_learn(
    source: Source, count: int, progress: Progress | None = None, embedding: Progress | None = None
) -> Tally:
    """Get `count` new answers. The next training learns from them."""
    consultation = Consultation(source)
    if training_due(source):  # the prompts need guesses, and the choice needs vectors
        train(source, everything=True, progress=embedding)
    return consultation.ask(questions_to_ask(consultation, count), count, ProgressCounter(progress, count))


def questions_to_ask(consultation: Consultation, count: int) -> Iterator[Question]:
    return consultation.read(_candidates(consultation.writer.predictor, count))


def _candidates(predictor: Predictor, count: int) -> list[str]:
    source = predictor.source
    settled = Advice.objects.current(source).filter(
        Q(state=Advice.State.ANSWERED) | Q(state=Advice.State.DECLINED, key=OuterRef("key")),
        digest=OuterRef("digest"),
    )
    records = AdvisorViewer(source).records().filter(~Exists(settled)).exclude(problem="empty")
    decided = Exists(Assignment.objects.filter(question=OuterRef("pk"), state__in=HUMAN_STATES))
    labelled = list(records.filter(decided).order_by("-pk").values_list("key", flat=True))
    # Digests are in no order, which makes the first a fair sample.
    others = dict(records.filter(~decided).order_by("digest").values_list("key", "digest"))
    others = {key: others[key] for key in shares.fair_keys(source, others, shares.FEWEST_LABELLED)}
    sample = {key: digest for key, digest in list(others.items())[: scoring.MAX_UNLABELLED] if digest}
    found = store.read_questions(source.db, predictor.embedder.record_id or 0, sample.values())
    keys = [key for key, digest in sample.items() if digest in found]
    vectors = store.unpack([found[sample[key]].vector for key in keys])
    picks = scoring.pick_varied(vectors, np.ones(len(keys)), min(count, MOST_PICKED))
    unlabelled = dict.fromkeys([*(keys[pick] for pick in picks.tolist()), *others])
    failed = Advice.objects.failed_keys(source)
    in_turn = flatten(roundrobin(chunked(unlabelled, TEACHING_PER_CHECK), chunked(labelled, 1)))
    return sorted(in_turn, key=failed.__contains__)
