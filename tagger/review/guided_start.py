"""A new site's first review: a few questions that check the tags which would be applied most."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

import numpy as np

from tagger.embeddings import store
from tagger.embeddings.embedder import as_questions
from tagger.embeddings.search import with_vectors
from tagger.embeddings.store import Embedding
from tagger.ledger.rules import APPLIED
from tagger.ledger.visibility import Viewer
from tagger.ml import scoring
from tagger.tagging.predictor import Predictor, get_predictor
from tagger.tagging.tag_questions import tag_questions

QUESTIONS = 30
#: The questions that they are picked from, and that the effect is shown on.
SAMPLE = 1_500


class Forecast(NamedTuple):
    """What the live model would do to a sample of the site. It holds only what JSON does."""

    version: int
    apply_at: float
    questions: int
    covered: int
    #: By a tag's id as text, the questions that it would be applied to.
    applied: dict[str, int]


def begin(viewer: Viewer) -> list[str]:
    """Pick the questions and tag them as a save would. None where no vector is stored yet."""
    predictor = get_predictor(viewer.source, allow_compile=False)
    complete = set(
        viewer.records().exclude(newest_tag_when_completed=None).values_list("key", flat=True)[:SAMPLE]
    )
    sample = {key: embedding for key, embedding in _sample(viewer, predictor).items() if key not in complete}
    # Typical questions give each tag checks in proportion to how much it would be applied.
    picks = scoring.pick_varied(as_questions(list(sample.values())).vectors, np.ones(len(sample)), QUESTIONS)
    keys = list(map(list(sample).__getitem__, picks.tolist()))
    tag_questions(predictor, keys, cause="run", rescore=keys)
    return keys


def forecast(viewer: Viewer) -> Forecast:
    predictor = get_predictor(viewer.source, allow_compile=False)
    predictions = predictor.predict(list(_sample(viewer, predictor).values()))
    applied = [[str(s.tag.id) for s in predictor.decide(each) if s.state == APPLIED] for each in predictions]
    counts = Counter(tag for tags in applied for tag in tags)
    apply_at = predictor.thresholds.best_at
    return Forecast(predictor.version, apply_at, len(applied), sum(map(bool, applied)), dict(counts))


def _sample(viewer: Viewer, predictor: Predictor) -> dict[str, Embedding]:
    """Only stored vectors, since a request has no time to encode. Digests are in no order, which is fair."""
    encoder = predictor.embedder.record_id or 0
    stored = with_vectors(viewer.records(), encoder)
    digests = dict(stored.order_by("digest").values_list("key", "digest")[:SAMPLE])
    found = store.read_questions(viewer.source.db, encoder, [digest or 0 for digest in digests.values()])
    return {key: found[digest] for key, digest in digests.items() if digest in found}
