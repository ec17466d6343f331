"""The one step from scores to actions. Saves, runs, previews, evaluation and benchmarks all take it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tagger.ml.scoring.advice import Answers
from tagger.ml.scoring.arrays import Array
from tagger.ml.scoring.data import Scores
from tagger.ml.scoring.hyperparameters import SETTINGS
from tagger.ml.scoring.thresholds import Thresholds
from tagger.ml.structure import GUESS, IMPLIED, PHRASE, RULE, Ancestors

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


class Choice(NamedTuple):
    #: An index into the policy's tags.
    tag: int
    action: int
    figures: Figures
    #: Why, where its score is not the reason.
    reason: str = ""
    #: For an implied tag that would otherwise be suggested, its confidence by itself.
    own_confidence: float | None = None


class Existing(NamedTuple):
    """What a question already has, by tag id."""

    #: The machine's tags that this decision may take off, with their confidences.
    applied: Mapping[int, float] = {}
    #: Its other tags, likewise.
    fixed: Mapping[int, float] = {}
    #: Those that someone took off, which are not applied again.
    removed: Collection[int] = ()
    #: Best guesses that this decision may take off.
    guesses: Collection[int] = ()


NOTHING = Existing()
_UNSCORED = Figures(0, 0, 0, 0, 0)
#: Beyond the fewest tags, so that there is a best guess where some may not be applied.
_SPARE_GUESSES = 4


@dataclass(frozen=True)
class Policy:
    tags: Sequence[TagPolicy]
    #: The host's limits on a question's tags.
    min_tags: int = 0
    max_tags: int | None = None
    #: The site's people give one tag, so the scores bring no second.
    gives_one_tag: bool = False
    #: Whether confidences mean enough for a threshold to apply a tag.
    is_calibrated: bool = True
    ancestors: Ancestors = field(default_factory=lambda: Ancestors({}))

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
        top = max(top, self.min_tags and self.min_tags + _SPARE_GUESSES)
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

    def decide(
        self,
        candidates: Sequence[Candidate],
        existing: Existing = NOTHING,
        phrased: Sequence[int] = (),
        *,
        is_partial: bool = False,
    ) -> list[Choice]:
        """What to do with each candidate, and with the tags that structure adds. The surest comes first.

        The title holds a phrase of each `phrased` tag. `is_partial`: only some tags were scored.
        """
        choices = self._by_scores(candidates, existing, phrased)
        if self.min_tags:
            self._guess(choices, candidates, existing, is_partial)
        if self.ancestors.parents:
            self._add_ancestors(choices, existing)
        elif not phrased:
            return list(choices.values())
        return sorted(choices.values(), key=lambda choice: -choice.figures.confidence)

    def _by_scores(
        self, candidates: Sequence[Candidate], existing: Existing, phrased: Sequence[int]
    ) -> dict[int, Choice]:
        """By tag id. For one of the `fixed` tags, it is what the scores alone say."""
        choices, new = {}, []
        for candidate in candidates:
            tag, confidence = self.tags[candidate.tag], candidate.figures.confidence
            if self.is_calibrated and _is_wanted(tag, candidate, existing):
                action = APPLY
                if tag.id not in existing.fixed and candidate.tag not in phrased:
                    new.append((confidence + SETTINGS.hold_margin * (tag.id in existing.applied), tag.id))
            else:
                action = SUGGEST if confidence >= tag.thresholds.suggest_at else IGNORE
            choices[tag.id] = Choice(candidate.tag, action, candidate.figures)
        taken = len(existing.fixed)
        for place in phrased:
            tag = self.tags[place]
            figures = choices[tag.id].figures if tag.id in choices else _UNSCORED
            is_applied = _may_apply(tag, existing) and (self.max_tags is None or taken < self.max_tags)
            taken += is_applied and tag.id not in existing.fixed
            action = APPLY if is_applied else SUGGEST
            choices[tag.id] = Choice(place, action, figures._replace(confidence=RULE), PHRASE)
        if most := max(self.min_tags, 1) if self.gives_one_tag else self.max_tags:
            for _, extra in sorted(new, key=lambda pair: -pair[0])[max(most - taken, 0) :]:
                choices[extra] = choices[extra]._replace(action=SUGGEST)
        return choices

    def _guess(
        self,
        choices: dict[int, Choice],
        candidates: Sequence[Candidate],
        existing: Existing,
        is_partial: bool,
    ) -> None:
        linked = _linked(choices, existing)
        ranked = [
            (-candidate.figures.confidence - SETTINGS.hold_margin * is_held, tag.id)
            for candidate in candidates
            for tag in [self.tags[candidate.tag]]
            for is_held in [tag.id in existing.guesses]
            if candidate.is_read and tag.id not in linked and _may_apply(tag, existing)
            if candidate.is_best or is_held or not is_partial
        ]
        for _, best in sorted(ranked)[: max(self.min_tags - len(linked), 0)]:
            choices[best] = choices[best]._replace(action=APPLY, reason=GUESS)

    def _add_ancestors(self, choices: dict[int, Choice], existing: Existing) -> None:
        """An ancestor is at least as sure as any tag below it."""
        linked, places = _linked(choices, existing), self._places
        confidences = {
            tag: each.figures.confidence for tag, each in choices.items() if tag not in existing.removed
        }
        applied = self.ancestors.to_apply(
            linked, lambda tag: tag in places and _may_apply(self.tags[places[tag]], existing), self.max_tags
        )
        implied = self.ancestors.inherited(linked).keys() - linked.keys()
        for tag, confidence in self.ancestors.inherited(confidences | dict(existing.fixed)).items():
            if tag not in places:
                continue
            own = choices.get(tag) or Choice(places[tag], IGNORE, _UNSCORED)
            figures = own.figures._replace(confidence=max(confidence, own.figures.confidence))
            if tag in implied:
                by_itself = own.figures.confidence if own.action else None
                choices[tag] = Choice(
                    own.tag, APPLY if tag in applied else SUGGEST, figures, IMPLIED, by_itself
                )
            else:
                is_likely = figures.confidence >= self.tags[own.tag].thresholds.suggest_at
                choices[tag] = Choice(own.tag, max(own.action, SUGGEST * is_likely), figures, own.reason)

    @cached_property
    def _places(self) -> dict[int, int]:
        return {tag.id: place for place, tag in enumerate(self.tags)}

    @cached_property
    def _thresholds(self) -> Array:
        return np.array([tag.thresholds for tag in self.tags]).reshape(-1, 3).T


def _linked(choices: Mapping[int, Choice], existing: Existing) -> dict[int, float]:
    applied = {tag: each.figures.confidence for tag, each in choices.items() if each.action == APPLY}
    return applied | dict(existing.fixed)


def _may_apply(tag: TagPolicy, existing: Existing) -> bool:
    return tag.may_apply and tag.id not in existing.removed


def _is_wanted(tag: TagPolicy, candidate: Candidate, existing: Existing) -> bool:
    if not (candidate.is_read and _may_apply(tag, existing)):
        return False
    confidence, (_, best_at, apply_at) = candidate.figures.confidence, tag.thresholds
    if confidence >= (
        best_at if candidate.is_evident or (candidate.is_best and not existing.fixed) else apply_at
    ):
        return True
    # An applied tag comes off only once its confidence has clearly fallen.
    before = existing.applied.get(tag.id)
    return before is not None and confidence + SETTINGS.hold_margin >= min(apply_at, max(before, best_at))
