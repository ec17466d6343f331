"""What an edit of a tag would add and drop, before it is saved."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from tagger.embeddings.search import nearest, with_vectors
from tagger.ledger import tag_options
from tagger.ledger.rules import APPLIED, BLANK, SUGGESTED
from tagger.ledger.visibility import Viewer
from tagger.ledger.vocabulary import VocabularyTag
from tagger.ml import scoring
from tagger.tagging.drafts import read_only_predictor
from tagger.tagging.predictor import Predictor, scoring_tags
from tagger.tagging.tag_questions import tag_questions

#: A larger site is previewed on the questions that the edit is likeliest to move.
QUESTIONS_CHECKED = 600
EXAMPLES = 6
ADDED, DROPPED, NEWLY_SUGGESTED, UNSUGGESTED = "added", "dropped", "suggested", "unsuggested"


class Example(NamedTuple):
    key: str
    title: str
    before: float | None
    after: float | None


class Moves(NamedTuple):
    total: int
    examples: list[Example]


class Preview(NamedTuple):
    checked: int
    questions: int
    #: By kind, in the order of the constants above. Kinds with no move are left out.
    moves: dict[str, Moves]


def preview(viewer: Viewer, tag: int, options: Mapping[str, Any]) -> Preview:
    """A dry backfill of the edited tag. It uses a run's own code, and changes no tag."""
    live = read_only_predictor(viewer.source)
    predictor = replace(live, vocabulary=tag_options.edited(live.vocabulary, {tag: options}))
    edited = predictor.vocabulary.by_id[tag]
    keys = _likeliest(viewer, predictor, edited)
    outcome = tag_questions(predictor, keys, cause="run", rescore=set(keys), only={edited.id}, write=False)
    found = defaultdict(list)
    for key, (question, before) in outcome.changes.items():
        old, new = before.get(edited.id, BLANK), question.assignment(edited.id)
        for kind in _kinds(old.state, new.state):
            found[kind].append(Example(key, "", old.confidence, new.confidence))
    shown = {
        kind: sorted(found[kind], key=lambda move: -(move.after or move.before or 0))[:EXAMPLES]
        for kind in (ADDED, DROPPED, NEWLY_SUGGESTED, UNSUGGESTED)
        if kind in found
    }
    titles = viewer.titles(move.key for moves in shown.values() for move in moves)
    moves = {
        kind: Moves(len(found[kind]), [m._replace(title=titles[m.key]) for m in best if m.key in titles])
        for kind, best in shown.items()
    }
    return Preview(len(keys), viewer.questions().count(), moves)


def _kinds(old: str, new: str) -> list[str]:
    moves = {
        ADDED: new == APPLIED,
        DROPPED: old == APPLIED,
        NEWLY_SUGGESTED: new == SUGGESTED,
        UNSUGGESTED: old == SUGGESTED and new != APPLIED,
    }
    return [kind for kind, is_so in moves.items() if is_so and old != new]


def _likeliest(viewer: Viewer, predictor: Predictor, tag: VocabularyTag) -> list[str]:
    """Only questions with stored vectors, since a request has no time to encode."""
    encoder_id = predictor.embedder.record_id
    if not encoder_id:
        return []
    stored = with_vectors(viewer.records(), encoder_id)
    everything = list(stored.values_list("key", flat=True)[: QUESTIONS_CHECKED + 1])
    if len(everything) <= QUESTIONS_CHECKED:
        return everything
    holders = stored.filter(assignments__tag=tag.id, assignments__state__in=[APPLIED, SUGGESTED])
    # Digests are in no order, which makes this a fair sample.
    keys = list(holders.order_by("digest").values_list("key", flat=True)[: QUESTIONS_CHECKED // 2])
    phrases = scoring.phrases(*scoring_tags([tag._replace(negative_keywords=())]))
    centre = np.mean(list(predictor.embedder.embed_phrases(phrases, persist=False).values()), axis=0)
    keys += [
        near.key for near in nearest(viewer.records(), encoder_id, centre, QUESTIONS_CHECKED - len(keys))
    ]
    return list(dict.fromkeys(keys))
