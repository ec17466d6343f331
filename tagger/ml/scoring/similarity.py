"""The evidence that needs no labels: meaning, words, and how a tag fares against the others."""

import numpy as np

from tagger.ml.scoring.arrays import Array, Features, lengths, pair_dots, pick, top, unit
from tagger.ml.scoring.data import Questions
from tagger.ml.scoring.profiles import TRAITS, Contest, Profiles, word_bonus
from tagger.ml.scoring.site import Site
from tagger.ml.scoring.terms import Terms

SHORTLIST = 24

_EXCLUDED = 6.0  # log-odds lost when a negative keyword is in the text
# A question's cosine to a negative keyword's direction, at which it starts to lose, and has lost as much.
_OTHER_SENSE = 0.16, 0.26


class Rivals:
    """Each question's best scores among the fitted tags. Tags added or deleted since then change nothing."""

    def __init__(self, columns: Array, scores: Array, floor: float) -> None:
        padded = np.concatenate(
            [np.maximum(scores, floor), np.full((len(scores), 4), floor, np.float32)], axis=1
        )
        self.best = np.sort(padded, axis=1)[:, :-5:-1]
        self.leader = pick(columns, scores.argmax(axis=1)[:, None]) if scores.size else np.array(-2)

    def lead(self, fitted: Array, scores: Array) -> Array:
        """How far `scores` are above the best other tag. `fitted` is each tag's place in the model, or -1."""
        lead: Array = scores - np.where(fitted == self.leader, self.best[:, 1:2], self.best[:, :1])
        return lead

    @property
    def fourth(self) -> Array:
        return self.best[:, 3:]


class Similarity:
    """One batch of questions against `profiles`, of which the first `fitted_count` are the model's own."""

    def __init__(
        self, site: Site, contest: Contest, profiles: Profiles, fitted_count: int, questions: Questions
    ) -> None:
        self.site, self.contest, self.profiles = site, contest, profiles
        self.vectors = questions.vectors
        self.terms = Terms.unpack(questions.terms)
        offsets = self.vectors - site.question_mean
        self.offset_lengths = lengths(offsets)[:, None]
        self.centred = offsets / self.offset_lengths
        self.theme_shares, self.typicality = site.theme_shares(self.centred)
        self.references = self.vectors @ site.references.T
        self.in_title, self.anywhere, self.repeats = profiles.lexicon.match(self.terms)
        self.topic = self.centred @ profiles.topics.T
        self.topic /= contest.spreads[-1]
        self.rough = word_bonus(self.in_title, self.anywhere)
        self.rough += self.topic
        self.rough += 0.4 * profiles.traits[:, TRAITS.index("won")]
        self.shortlist = top(self.rough[:, :fitted_count], SHORTLIST)
        self._own = self._measure(self.shortlist)
        contested = "topic", "name", "theme", "blend"
        self._rivals = {name: Rivals(self.shortlist, self._own[name], floor=-1.0) for name in contested}

    def features(self, columns: Array, fitted: Array) -> Features:
        """Evidence for the profiles `columns`, whose places in the model are `fitted`."""
        features = dict(self._own if columns is self.shortlist else self._measure(columns))
        for name, rivals in self._rivals.items():
            features[f"{name}_lead"] = rivals.lead(fitted, features[name])
        features.update(zip(TRAITS, self.profiles.traits.T.take(columns, axis=1), strict=True))
        sample_size = len(self.site.sample)
        return features | {
            "blend_margin": features["blend"] - self._rivals["blend"].fourth,
            "reference_lead": features["plain"] - self.references.max(axis=1, keepdims=True),
            "reference_spread": self.references.std(axis=1, keepdims=True),
            "tags_named": np.log1p((self._own["in_title"] ** 2).sum(axis=1, keepdims=True)),
            "typicality": self.typicality[:, None],
            "belonging": self._belonging(),
            "sample_size": np.array(sample_size / (sample_size + 100)),
        }

    def objection(self, columns: Array) -> Array | float:
        """The log-odds that negative keywords take away."""
        senses = self.profiles.other_senses
        if not len(senses):
            return 0.0
        excluded = pick(self.profiles.exclusions.match(self.terms)[1], columns) > 0.99
        rows = self.profiles.sense_rows[columns].reshape(len(columns), -1)
        cosines = np.where(
            rows < 0, -1, pair_dots(unit(self.vectors - self.site.origin), senses, np.maximum(rows, 0))
        )
        by_meaning = np.interp(cosines.reshape(*columns.shape, -1).max(axis=2), _OTHER_SENSE, (0, 1))
        objection: Array = _EXCLUDED * np.maximum(excluded, by_meaning)
        return objection.astype(np.float32)

    def _belonging(self) -> Array:
        """How much of what the site's questions have in common this one has."""
        site = self.site
        common = site.question_mean - site.origin
        belonging: Array = (
            (self.vectors - site.question_mean) @ common / (common @ common + 0.05 * site.encoder_range)
        )
        return np.minimum(belonging, 0)[:, None]

    def _measure(self, columns: Array) -> Features:
        site, profiles = self.site, self.profiles
        cosine = pair_dots(self.vectors, profiles.names, columns)
        # The centred cosine follows from the plain one, which saves a multiplication by every tag.
        along_mean, from_mean = profiles.centring.T
        crossed = cosine - along_mean[columns] - (self.vectors @ site.tag_mean)[:, None]
        name = crossed / (from_mean[columns] * self.offset_lengths * self.contest.spreads[0])
        in_title, anywhere = pick(self.in_title, columns), pick(self.anywhere, columns)
        topic = pick(self.topic, columns)
        blend = topic + word_bonus(in_title, anywhere)
        # Where the site has no theme for a question, its own score stands in.
        themeless = 1 - self.theme_shares.sum(axis=1, keepdims=True)
        return {
            "cosine": cosine,
            "plain": (cosine - (self.vectors @ site.origin)[:, None]) / site.encoder_range,
            "name": name,
            "topic": topic,
            "theme": pair_dots(self.theme_shares, profiles.theme_scores, columns) + 0.6 * themeless * blend,
            "blend": blend,
            "in_title": in_title,
            "anywhere": anywhere,
            "whole_in_title": in_title > 0.99,
            "whole_anywhere": anywhere > 0.99,
            "repeats": np.minimum(pick(self.repeats, columns), 2),
        }
