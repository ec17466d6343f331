"""Audit people's labels and the tags themselves. Only findings are written, and never a tag."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import date

import numpy as np
from django.db import transaction
from django.utils import timezone

from tagger import scoring
from tagger.discovery import audit, hygiene
from tagger.models import Finding, TagFinding
from tagger.pipeline.engine import scoring_tags
from tagger.pipeline.items import items_of
from tagger.pipeline.learning import examples
from tagger.pipeline.learning.training import Progress
from tagger.pipeline.vocabulary.findings import findings_of
from tagger.pipeline.vocabulary.reading import Reader
from tagger.pipeline.vocabulary.records import AUDIT, Audited, note_audit, replacing, tag_findings_of
from tagger.sources import Source

#: Of each kind. More than this is more than a team reviews before the next audit.
MAX_FINDINGS = 500


def run_audit(source: Source, progress: Progress | None = None) -> Audited:
    reader = Reader(source, progress)
    tags, dates = reader.catalog.tags, reader.dates()
    keys = sorted(examples.labelled_keys(source), key=lambda key: dates.get(key, date.min))
    reader.total = 2 * len(keys)
    readings = examples.read_vectors(source, reader.embedder, keys, reader.tick)
    # The encoder's word counts for nothing against a person's on text that it can't read.
    labelled = examples.read_labelled(source, reader.catalog, (r for r in readings if r[1].readable))
    given = (labelled.labels.marks == scoring.POSITIVE).astype(np.float32)
    flaws = [*hygiene.overlaps([tag.name for tag in tags], given, reader.meanings), *_unused(reader)]
    doubts = []
    if len(labelled.keys) >= audit.FEWEST_QUESTIONS and tags:
        scored, language = scoring_tags(tags), reader.embedder.language
        vectors = reader.embedder.phrases(scoring.all_phrases(scored))
        predicted = audit.predict_unseen(
            scored, vectors, labelled.questions, labelled.labels, language, reader.tick
        )
        doubts = audit.doubts(predicted, labelled.labels)
        flaws += hygiene.drifts(given, predicted, labelled.questions.vectors)
    skipped = int((given.getnnz(axis=0) < audit.FEWEST_USES).sum())
    audited = Audited(
        timezone.now(), len(labelled.keys), audit.FEWEST_QUESTIONS, len(tags), skipped, audit.FEWEST_USES
    )
    with transaction.atomic(using=source.db):
        replacing(source, AUDIT)
        _store_doubts(reader, labelled.keys, doubts)
        _store_flaws(reader, flaws)
        note_audit(source, audited)
    return audited


def _unused(reader: Reader) -> Iterator[hygiene.Flaw]:
    """On a site that has not begun to tag, being unused is no flaw."""
    source, tags = reader.source, reader.catalog.tags
    links = source.relation.links(source.db).values_list(source.relation.tag_column, flat=True)
    used = set(map(str, links.distinct()))
    if any(tag.key in used for tag in tags):
        yield from (hygiene.Flaw("unused", i, None, 1) for i, tag in enumerate(tags) if tag.key not in used)


def _store_doubts(reader: Reader, keys: list[str], doubts: list[audit.Doubt]) -> None:
    source, tags = reader.source, reader.catalog.tags
    findings_of(source).filter(dismissed=False).delete()
    kept = set(findings_of(source).values_list("item__key", "tag"))
    items = dict(items_of(source).values_list("key", "pk"))
    for kind in Finding.Kind:
        found = [
            Finding(
                source=source.name,
                item_id=items[key],
                tag_id=tag,
                kind=kind,
                confidence=confidence,
                doubt=doubt,
            )
            for row, column, wrong, confidence, doubt in doubts
            for key, tag in [(keys[row], tags[column].id)]
            if wrong == (kind == Finding.Kind.WRONG) and key in items and (key, tag) not in kept
        ]
        findings_of(source).bulk_create(found[:MAX_FINDINGS])


def _store_flaws(reader: Reader, flaws: list[hygiene.Flaw]) -> None:
    source, tags = reader.source, reader.catalog.tags
    tag_findings_of(source).filter(dismissed=False).delete()
    # Which of a pair is the more used may change.
    dismissed = {
        (kind, frozenset(pair)) for kind, *pair in tag_findings_of(source).values_list("kind", "tag", "other")
    }
    found = []
    for kind, column, other_column, strength in flaws:
        tag, other = tags[column].id, None if other_column is None else tags[other_column].id
        if (kind, frozenset([tag, other])) not in dismissed:
            found.append(
                TagFinding(source=source.name, kind=kind, tag_id=tag, other_id=other, strength=strength)
            )
    tag_findings_of(source).bulk_create(found, batch_size=2_000)
