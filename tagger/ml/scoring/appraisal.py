"""One batch of questions on its way from evidence to log-odds."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tagger.ml.scoring.arrays import Array, Features, blocks, scatter, sigmoid, top
from tagger.ml.scoring.data import Questions
from tagger.ml.scoring.lessons import Guesses
from tagger.ml.scoring.model import Model
from tagger.ml.scoring.profiles import Profiles
from tagger.ml.scoring.similarity import SHORTLIST, Similarity
from tagger.ml.scoring.supervised import EXTRA, Supervised

_FAR_FROM_NAMES = 0.47, 0.68  # shares of the usual match at which doubt is full, and none
_BEHIND_EVERYDAY_SUBJECTS = -0.05, 0.0  # likewise, on a site too small to have a usual match
_NEAR_AN_EXAMPLE = 0.3, 0.45  # centred cosines to a labelled question, likewise


@dataclass(frozen=True)
class Verdict:
    """Arrays of shape (questions, candidates)."""

    columns: Array  # rows of the profiles
    features: Features
    similarity_logits: Array
    logits: Array
    trust: Array  # the share of the last network's output that is in `logits`


class Appraisal:
    """Scores the model's own tags first. They are the rivals of every tag, whatever has changed since."""

    def __init__(self, model: Model, profiles: Profiles, questions: Questions) -> None:
        self._model = model
        self._similarity = Similarity(model.site, model.contest, profiles, len(model.keys), questions)
        self._supervised = None
        columns = self._similarity.shortlist
        self.own = self._without_labels(columns, columns)
        #: (questions, 2): how near the nearest of the tags' names is, by plain and by centred cosine.
        self.best_match = _match(self.own.features).max(axis=1, initial=0)
        if model.lessons is not None:
            self._supervised = Supervised(model.lessons, self._similarity, self.guesses().chances)
            extra = _extra(self._supervised.rough[:, :-1], columns)
            if extra.size:
                self.own = _join(self.own, self._without_labels(extra, extra))
            self._supervised.compare_with(self.own.columns, self.own.similarity_logits)
            self.own = self._with_labels(self.own, self.own.columns)

    def guesses(self) -> Guesses:
        own, width = self.own, len(self._model.keys)
        chances = sigmoid(own.similarity_logits)
        chances = scatter(np.where(chances > 0.01, chances, 0), own.columns, width)
        named = scatter(own.features["whole_in_title"], own.columns, width)
        chances.eliminate_zeros()
        named.eliminate_zeros()
        return Guesses(chances, named)

    def shortlist(self, columns: Array, fitted: Array) -> Array:
        """Each question's likeliest tags, as indexes into `columns`."""
        likely = top(self._similarity.rough.take(columns, axis=1), SHORTLIST)
        if self._supervised is None:
            return likely
        return np.concatenate([likely, _extra(self._supervised.rough.take(fitted, axis=1), likely)], axis=1)

    def judge(self, columns: Array, fitted: Array) -> Verdict:
        """The verdict on the profiles `columns`, whose places in the model are `fitted`, or -1."""
        return self._with_labels(self._without_labels(columns, fitted), fitted)

    def _without_labels(self, columns: Array, fitted: Array) -> Verdict:
        features = self._similarity.features(columns, fitted)
        logits = self._model.similarity_network(features)
        return Verdict(columns, features, logits, logits, np.ones_like(logits))

    def objection(self, verdict: Verdict) -> Array | float:
        return self._similarity.objection(verdict.columns) + self._untagged_subject(verdict)

    def _untagged_subject(self, verdict: Verdict) -> Array:
        """The log-odds lost on a question that is far from every name, as the site's questions go.

        Its subject probably has no tag. Labels can't teach that, since such questions stay unlabelled,
        and the nearest tag wins them all. A word of the name, or a close labelled question, lifts the doubt.
        """
        usual, features = self._model.usual_match, verdict.features
        if usual.all():
            match = (np.maximum(_match(features), self.best_match[:, None]) / usual).mean(axis=-1)
            doubt = np.interp(match, _FAR_FROM_NAMES, (1, 0))
        else:
            doubt = np.interp(features["reference_lead"], _BEHIND_EVERYDAY_SUBJECTS, (1, 0))
        doubt *= 1 - np.minimum(features["anywhere"], 1)
        doubt *= np.interp(features.get("nearness", 0), _NEAR_AN_EXAMPLE, (1, 0))
        # Full doubt brings any confidence down to a weak suggestion, and keeps the tags' order.
        lost: Array = (doubt * (0.98 * np.maximum(verdict.logits, 0) + 1.05)).astype(np.float32)
        return lost

    def _with_labels(self, verdict: Verdict, fitted: Array) -> Verdict:
        if self._supervised is None:
            return verdict
        features = self._supervised.features(fitted, verdict.logits, verdict.features)
        # Labels move a tag only as far as people have judged it, and not on a question foreign to the site.
        familiar = np.maximum(4 * features["belonging"] + 2.1, 5 * features["nearness"] - 1.75)
        trust = (1 - np.exp(-features["judged"])) * np.clip(familiar, 0, 1)
        logits = verdict.logits + trust * self._model.supervised_network(features)
        return Verdict(verdict.columns, features, verdict.logits, logits, trust)


def appraise(model: Model, questions: Questions) -> Iterator[tuple[slice, Appraisal]]:
    """The model's own tags against `questions`, a block of rows at a time."""
    for rows in blocks(len(questions), len(model.keys)):
        yield rows, Appraisal(model, model.profiles, questions[rows])


def _match(features: Features) -> Array:
    return np.stack([features["plain"], features["name"]], axis=-1)


def _extra(rough: Array, taken: Array) -> Array:
    rough = rough.copy()
    np.put_along_axis(rough, taken, -np.inf, axis=1)
    count = min(EXTRA, rough.shape[1] - taken.shape[1])
    # Ties, as among tags with no examples, go to the older tag.
    return top(rough - np.arange(rough.shape[1], dtype=np.float32) * 1e-9, count) if count else taken[:, :0]


def _join(first: Verdict, second: Verdict) -> Verdict:
    def join(left: Array, right: Array) -> Array:
        return np.concatenate([left, right], axis=1) if left.shape == first.columns.shape else left

    features = {name: join(values, second.features[name]) for name, values in first.features.items()}
    logits = join(first.logits, second.logits)
    return Verdict(join(first.columns, second.columns), features, logits, logits, np.ones_like(logits))
