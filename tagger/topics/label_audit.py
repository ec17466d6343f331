"""Audit people's labels and the tags themselves. Only findings are written, and never a tag."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import date

import numpy as np
from django.db import transaction
from django.utils import timezone

from tagger.batching import Progress
from tagger.ml import scoring
from tagger.ml.discovery import audit, hygiene
from tagger.models import Finding, QuestionRecord, TagFinding
from tagger.queue import jobs
from tagger.sources import Source
from tagger.tagging.predictor import scoring_tags
from tagger.topics.corpus import Corpus, asked_dates
from tagger.topics.results import AuditSummary, note_audit, replacing
from tagger.training import dataset

#: Of each kind. More than this is more than a team reviews before the next audit.
MAX_FINDINGS = 500


def run_audit(source: Source, progress: Progress | None = None) -> AuditSummary:
    corpus = Corpus(source, progress)
    tags, dates = corpus.vocabulary.tags, asked_dates(source)
    keys = sorted(dataset.labelled_keys(source), key=lambda key: dates.get(key, date.min))
    corpus.tick.total = 2 * len(keys)
    embeddings = dataset.read_vectors(source, corpus.embedder, keys, corpus.tick)
    # Predictions for unreadable text are no evidence against a person's label.
    readable = (pair for pair in embeddings if pair[1].readable)
    labelled = dataset.read_labelled(source, corpus.vocabulary, readable, everyones=True)
    given = (labelled.labels.marks == scoring.POSITIVE).astype(np.float32)
    flaws = [*hygiene.overlaps([tag.name for tag in tags], given, corpus.meanings), *_unused(corpus)]
    doubts = []
    if len(labelled.keys) >= audit.FEWEST_QUESTIONS and tags:
        scored, language = scoring_tags(tags), corpus.embedder.language
        vectors = corpus.embedder.embed_phrases(scoring.all_phrases(scored))
        predicted = audit.predict_unseen(
            scored, vectors, labelled.questions, labelled.labels, language, corpus.tick
        )
        doubts = audit.doubts(predicted, labelled.labels)
        flaws += hygiene.drifts(given, predicted, labelled.questions.vectors)
    skipped = int((given.getnnz(axis=0) < audit.FEWEST_USES).sum())
    audited = AuditSummary(
        timezone.now(), len(labelled.keys), audit.FEWEST_QUESTIONS, len(tags), skipped, audit.FEWEST_USES
    )
    with transaction.atomic(using=source.db):
        replacing(source, jobs.AUDIT)
        _store_doubts(corpus, labelled.keys, doubts)
        _store_flaws(corpus, flaws)
        note_audit(source, audited)
    return audited


def _unused(corpus: Corpus) -> Iterator[hygiene.Flaw]:
    """On a site that has not begun to tag, being unused is no flaw."""
    source, tags = corpus.source, corpus.vocabulary.tags
    links = source.relation.links(source.db).values_list(source.relation.tag_column, flat=True)
    used = set(map(str, links.distinct()))
    if any(tag.key in used for tag in tags):
        yield from (hygiene.Flaw("unused", i, None, 1) for i, tag in enumerate(tags) if tag.key not in used)


def _store_doubts(corpus: Corpus, keys: list[str], doubts: list[audit.Doubt]) -> None:
    source, tags = corpus.source, corpus.vocabulary.tags
    Finding.objects.of(source).filter(dismissed=False).delete()
    kept = set(Finding.objects.of(source).values_list("question__key", "tag"))
    records = dict(QuestionRecord.objects.of(source).values_list("key", "pk"))
    for kind in Finding.Kind:
        found = [
            Finding(
                source=source.name,
                question_id=records[key],
                tag_id=tag,
                kind=kind,
                confidence=confidence,
                doubt=doubt,
            )
            for row, column, wrong, confidence, doubt in doubts
            for key, tag in [(keys[row], tags[column].id)]
            if wrong == (kind == Finding.Kind.WRONG) and key in records and (key, tag) not in kept
        ]
        Finding.objects.of(source).bulk_create(found[:MAX_FINDINGS])


def _store_flaws(corpus: Corpus, flaws: list[hygiene.Flaw]) -> None:
    source, tags = corpus.source, corpus.vocabulary.tags
    TagFinding.objects.of(source).filter(dismissed=False).delete()
    # Which of a pair is the more used may change.
    dismissed = {
        (kind, frozenset(pair))
        for kind, *pair in TagFinding.objects.of(source).values_list("kind", "tag", "other")
    }
    found = []
    for kind, column, other_column, strength in flaws:
        tag, other = tags[column].id, None if other_column is None else tags[other_column].id
        if (kind, frozenset([tag, other])) not in dismissed:
            found.append(
                TagFinding(source=source.name, kind=kind, tag_id=tag, other_id=other, strength=strength)
            )
    TagFinding.objects.of(source).bulk_create(found, batch_size=2_000)
