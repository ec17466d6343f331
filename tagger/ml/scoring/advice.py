"""An advisor's answers, and how they change a pair's log-odds."""

from dataclasses import dataclass, field

import numpy as np
from scipy import sparse

from tagger.ml.scoring.arrays import Array, Sparse, logit, pick_sparse, sigmoid
from tagger.ml.scoring.hyperparameters import SETTINGS


@dataclass(frozen=True)
class Answers:
    """A row for each answered question, with tags oldest first."""

    #: The probability of each tag that the advisor listed.
    chances: Sparse
    #: How many of the tags existed when it was asked. It has said nothing about the others.
    known_tags: Array

    @classmethod
    def of(cls, rows: list[dict[int, float]], known_tags: list[int], tag_count: int) -> "Answers":
        cells = [(chance, row, tag) for row, listed in enumerate(rows) for tag, chance in listed.items()]
        values, *places = np.array(cells).reshape(-1, 3).T
        shape = len(rows), tag_count
        chances = sparse.csr_matrix((values, tuple(p.astype(int) for p in places)), shape, np.float32)
        return cls(chances, np.array(known_tags, np.int64))

    def __len__(self) -> int:
        return len(self.known_tags)

    def __getitem__(self, rows: slice | Array) -> "Answers":
        return Answers(self.chances[rows], self.known_tags[rows])

    def look_up(self, tags: Array) -> Array:
        """For an array of (questions, candidates), 0 where a tag was not listed, or is -1."""
        chances: Array = pick_sparse(self.chances, np.maximum(tags, 0)) * (tags >= 0)
        return chances

    def inputs(self, tags: Array, logits: Array) -> Array:
        """What `Trust.weights` weigh: (inputs, questions, candidates). `logits` are the scorer's own."""
        chances = self.look_up(tags)
        listed, said = chances > 0, logit(chances, SETTINGS.surest_answer)
        inputs = np.stack([np.ones_like(logits), logits, listed, listed * said, listed * logits])
        known: Array = inputs * (listed | (tags < self.known_tags[:, None]))
        return known


def usual_weights(level: float) -> Array:
    return level * np.array(SETTINGS.answer_weights, np.float32)


@dataclass(frozen=True)
class Trust:
    """How one site weighs its advisor."""

    #: 0 ignores the answers, and 1 suits a large model.
    level: float = SETTINGS.unmeasured_trust
    weights: Array = field(default_factory=lambda: usual_weights(SETTINGS.unmeasured_trust))
    #: The share of those weights for a tag that the tagger finds no sign of. It grows as answers test it.
    reach: float = field(default_factory=lambda: SETTINGS.untested_reach)
    #: The F1 of its likely tags against people's, on `checked` questions that both have judged.
    agreement: float = 0.0
    checked: int = 0
    #: The answers that the supervised model has learnt from.
    taught: int = 0

    def advice(self, answers: Answers, tags: Array, logits: Array, plain_match: Array) -> Array:
        """What the answers add to the scorer's own `logits` for these `tags`."""
        change = np.tensordot(self.weights, answers.inputs(tags, logits), 1)
        is_likeliest = (logits >= logits.max(axis=1, keepdims=True)) & (
            plain_match >= SETTINGS.plausible_match
        )
        change *= np.where(is_likeliest & (change > 0), 1, self.reach)
        is_protected = (sigmoid(logits) >= SETTINGS.sure_pick) & (self.checked < SETTINGS.checks_to_overrule)
        advice: Array = np.where(is_protected, np.maximum(change, 0), change)
        return advice
