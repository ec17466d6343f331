"""The one step from scores to actions. Saves, runs, previews, evaluation and benchmarks all take it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tagger.ml.scoring.advice import Answers
from tagger.ml.scoring.arrays import Array
from tagger.ml.scoring.data import Scores
from tagger.ml.scoring.hyperparameters import SETTINGS
from tagger.ml.scoring.thresholds import Thresholds

IGNORE, SUGGEST, APPLY = 0, 1, 2


class TagPolicy(NamedTuple):
    #: Its name in `Existing`.
    id: int
    thresholds: Thresholds
    may_apply: bool = True


class Figures(NamedTuple):
    """One pair's numbers from `Scores`."""

    confidence: float
    similarity_confidence: float
    cosine: float
    word_share: float
    neighbour_vote: float


class Candidate(NamedTuple):
    #: An index into the policy's tags.
    tag: int
    figures: Figures
    is_best: bool
    is_evident: bool
    #: The encoder could read the text, or an advisor has listed the tag.
    is_read: bool


class Existing(NamedTuple):
    """What a question already has, by tag id."""

    #: The machine's tags that this decision may take off, with their confidences.
    applied: Mapping[int, float] = {}
    #: Its other tags.
    fixed: Collection[int] = ()
    #: Those that someone took off, which are not applied again.
    removed: Collection[int] = ()


NOTHING = Existing()


@dataclass(frozen=True)
class Policy:
    tags: Sequence[TagPolicy]
    #: Nothing is applied to a question that has this many tags.
    most_tags: int | None = None

    def candidates(
        self, scores: Scores, readable: Array, top: int = 0, answers: Answers | None = None
    ) -> list[list[Candidate]]:
        """Each question's tags that could get an action, and its `top` best in any case, best first."""
        suggest_at, best_at, _ = self._thresholds[:, scores.tags]
        confidence = scores.confidence.astype(float).round(4)
        listed = answers.look_up(scores.tags) > 0 if answers else np.zeros(scores.tags.shape, bool)
        is_read = readable[:, None] | listed
        if not is_read.all():  # only a tag that such a text names may be suggested
            ceiling = np.where(scores.word_share >= 1, best_at, suggest_at) - 0.01
            confidence = np.where(is_read, confidence, np.minimum(confidence, ceiling))
        least = np.minimum(suggest_at, best_at - SETTINGS.hold_margin)
        shown = np.nonzero((confidence >= least) | (np.arange(confidence.shape[1]) < top))
        evidence = (getattr(scores, name)[shown] for name in Figures._fields[1:])
        figures = np.column_stack([confidence[shown], *evidence]).astype(float).round(4).tolist()
        flags = (each[shown].tolist() for each in (scores.is_best, scores.is_evident, is_read))
        candidates = map(Candidate, scores.tags[shown].tolist(), map(Figures._make, figures), *flags)
        found: list[list[Candidate]] = [[] for _ in confidence]
        for row, candidate in zip(shown[0].tolist(), candidates, strict=True):
            found[row].append(candidate)
        for row in np.flatnonzero(~is_read.all(axis=1)).tolist():
            found[row].sort(key=lambda candidate: -candidate.figures.confidence)
        return found

    def decide(self, candidates: Sequence[Candidate], existing: Existing = NOTHING) -> list[int]:
        """An action for each candidate. For one of the `fixed` tags, it is what the scores alone say."""
        actions, new = [], []
        for place, candidate in enumerate(candidates):
            tag, confidence = self.tags[candidate.tag], candidate.figures.confidence
            if not _is_wanted(tag, candidate, existing):
                actions.append(SUGGEST if confidence >= tag.thresholds.suggest_at else IGNORE)
                continue
            actions.append(APPLY)
            if tag.id not in existing.fixed:
                new.append((-confidence - SETTINGS.hold_margin * (tag.id in existing.applied), place))
        if self.most_tags is not None:
            for _, place in sorted(new)[max(self.most_tags - len(existing.fixed), 0) :]:
                actions[place] = SUGGEST
        return actions

    @cached_property
    def _thresholds(self) -> Array:
        return np.array([tag.thresholds for tag in self.tags]).reshape(-1, 3).T


def _is_wanted(tag: TagPolicy, candidate: Candidate, existing: Existing) -> bool:
    if not (tag.may_apply and candidate.is_read) or tag.id in existing.removed:
        return False
    confidence, (_, best_at, apply_at) = candidate.figures.confidence, tag.thresholds
    if confidence >= (
        best_at if candidate.is_evident or (candidate.is_best and not existing.fixed) else apply_at
    ):
        return True
    # An applied tag comes off only once its confidence has clearly fallen.
    before = existing.applied.get(tag.id)
    return before is not None and confidence + SETTINGS.hold_margin >= min(apply_at, max(before, best_at))
