"""Fit a model on a source's data, and compare it with the live one."""

from __future__ import annotations

from datetime import datetime
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tagger.ml import scoring
from tagger.ml.encoders.base import Vectors
from tagger.training.dataset import Dataset

FEWEST_HELD_OUT, MOST_HELD_OUT = 8, 1_000
# A fit on half of a site's first few labels says little about a fit on all of them.
FEWEST_TO_COMPARE = 50
# Allowed rises in loss. Sites drift, so a good model may fit the older labels somewhat worse.
TOLERANCE_ON_NEW_LABELS, TOLERANCE_ON_OLD_LABELS = 1.05, 1.25
# A site may want another encoder for its speed or its languages.
TOLERANCE_OF_AN_ENCODER = 1.15
SHARE_THAT_CAN_HARM = 0.1


class Trainer(NamedTuple):
    tags: list[scoring.Tag]
    tag_vectors: dict[str, Vectors]
    labelled: Dataset
    unlabelled: scoring.Questions
    language: str
    advised: scoring.Advised

    def fit(self, rows: NDArray[np.intp]) -> scoring.Model:
        questions, labels = self.labelled.questions[rows], self.labelled.labels[rows]
        arguments = self.tags, self.tag_vectors, questions, labels, self.unlabelled
        return scoring.add_advisor(
            scoring.fit(*arguments, self.language), *arguments, self.advised.among(rows)
        )

    def loss(self, model: scoring.Model, rows: NDArray[np.intp]) -> float:
        scores = scoring.Scorer(model, self.tags, self.tag_vectors).score(self.labelled.questions[rows])
        return scoring.held_out_loss(scores, self.labelled.labels[rows])

    def challenge_encoder(self, live: Trainer) -> tuple[bool, str]:
        """Whether this encoder does about as well as the `live` one on the newest labels."""

        def loss(trainer: Trainer) -> float:
            rows = np.arange(len(trainer.labelled.keys))
            held = min(len(rows) // 4, MOST_HELD_OUT)
            return trainer.loss(trainer.fit(rows[:-held]), rows[-held:])

        ours, theirs = loss(self), loss(live)
        verdict = f"Loss {ours:.3f} against the live encoder's {theirs:.3f} on held-out questions."
        return ours <= TOLERANCE_OF_AN_ENCODER * theirs, verdict

    def challenge(self, live: scoring.Model | None, trained_at: datetime) -> tuple[bool, str]:
        """Whether learning from the new labels holds up, on labels that neither side has seen.

        A live model that learnt from undone decisions is None, and a fit on the rest stands in for it.
        """
        is_new = np.array([when > trained_at for when in self.labelled.labelled_at], dtype=bool)
        new, old = np.flatnonzero(is_new), np.flatnonzero(~is_new)
        held_new, held_old = new[::2][-MOST_HELD_OUT:], old[::5][-MOST_HELD_OUT:]
        if len(held_new) < FEWEST_HELD_OUT or len(is_new) < FEWEST_TO_COMPARE:
            return True, "Too few new labels for a comparison."
        if len(new) < SHARE_THAT_CAN_HARM * len(old) or len(held_old) < FEWEST_HELD_OUT:
            held_old = held_old[:0]
        candidate = self.fit(np.setdiff1d(np.arange(len(is_new)), [*held_new, *held_old]))
        ours, theirs = self.loss(candidate, held_new), self.loss(live or self.fit(old), held_new)
        holds_up = ours <= TOLERANCE_ON_NEW_LABELS * theirs
        verdict = (
            f"Loss {ours:.3f} against the live model's {theirs:.3f} on {len(held_new)} held-out new questions"
        )
        if len(held_old):
            # Wrong labels agree with one another, so the older ones get a say. The live model has seen
            # those, and a fit without the new labels stands in for it.
            ours, theirs = (
                self.loss(candidate, held_old),
                self.loss(self.fit(np.setdiff1d(old, held_old)), held_old),
            )
            holds_up = holds_up and ours <= TOLERANCE_ON_OLD_LABELS * theirs
            verdict += f", and {ours:.3f} against {theirs:.3f} on {len(held_old)} older ones"
        return holds_up, f"{verdict}."
