"""A block of questions against their candidate tags: what the features are computed from."""

from functools import cached_property

import numpy as np

from tagger.ml.scoring.arrays import Array, Sparse, pair_dots, pick, pick_sparse, scatter, sigmoid, top
from tagger.ml.scoring.data import Questions
from tagger.ml.scoring.hyperparameters import SETTINGS
from tagger.ml.scoring.lexicon import WHOLE
from tagger.ml.scoring.model import Model
from tagger.ml.scoring.self_training import TagStats, name_bonus
from tagger.ml.scoring.terms import Terms


class Block:
    """Each question against all of `stats`, whose first rows are the model's own tags."""

    def __init__(self, model: Model, stats: TagStats, questions: Questions) -> None:
        self.model, self.stats, self.vectors = model, stats, questions.vectors
        self.terms, self.centred = Terms.unpack(questions.terms), model.corpus.centre(questions.vectors)
        self.in_title, self.anywhere, self.repeats = stats.names.shares(self.terms)
        self.keywords = stats.keywords.hits(self.terms)
        self.topic = self.centred @ stats.topics.T / model.self_training.spreads[-1]
        if stats.keyword_topics.size:
            with_keywords = self.centred @ stats.keyword_topics.T / model.self_training.spreads[-1]
            np.maximum(self.topic, with_keywords, out=self.topic, where=stats.keyword_topics.any(axis=1))
        self.blend = self.topic + name_bonus(self.in_title, self.anywhere)
        if self.keywords.nnz:
            self.blend += SETTINGS.keyword_bonus * np.sqrt(self.keywords.toarray())
        self.subjects = model.corpus.knowledge.subjects_of(questions.vectors)
        self.evidence = model.supervised and model.supervised.predict(self.centred, self.terms)

    @cached_property
    def titles(self) -> Terms:
        return self.terms.titles()

    def shortlist(self, columns: Array, fitted: Array, listed: Sparse = None) -> Array:
        """Each question's likeliest tags, as indexes into `columns`, whose model places are `fitted`.

        It also has room for the tags that an advisor has `listed`.
        """
        popularity = SETTINGS.popularity_bonus * np.log1p(self.stats.won[columns])
        blend, size = self.blend.take(columns, axis=1) + popularity, SETTINGS.shortlist
        broad = np.flatnonzero(self.stats.subjects.max(axis=1)[columns])
        blend[:, broad] += SETTINGS.subject_bonus * self.subjects @ self.stats.subjects[columns[broad]].T
        if listed is not None:
            blend[listed.nonzero()], size = np.inf, size + SETTINGS.most_listed
        likely = top(blend, size)
        usual = self.model.supervised.tags_a_question if self.model.supervised else 0
        count = max(SETTINGS.supervised_shortlist, round(SETTINGS.shortlist_a_tag * min(usual, 20)))
        count = min(count, len(columns) - likely.shape[1])
        if not self.evidence or not count:
            return likely
        # Ties, as among tags with no examples, go to the older tag.
        rough = (self.evidence.ridge + self.evidence.vote).take(fitted, axis=1)
        rough -= np.arange(len(columns), dtype=np.float32) * 1e-9
        np.put_along_axis(rough, likely, -np.inf, axis=1)
        return np.concatenate([likely, top(rough, count)], axis=1)


class Pairs:
    """Arrays of shape (questions, candidates).

    The first `own` candidates are the shortlist of the model's own tags. They are the rivals of every
    candidate, so adding, editing or deleting a tag shifts no other. Any further `columns` follow, with
    their places in the model in `fitted`, or -1 for a tag that came later.
    """

    #: The log-odds that a person picks the tag, without labels and with them. Later features build on these.
    similarity: Array
    picked: Array

    def __init__(self, block: Block, columns: Array | None = None, fitted: Array | None = None) -> None:
        self.block, self.model, self.corpus, self.stats = block, block.model, block.model.corpus, block.stats
        self.spreads = self.model.self_training.spreads
        every = np.arange(len(self.model.keys))
        self.columns = self.fitted = block.shortlist(every, every)
        self.own = self.columns.shape[1]
        if columns is not None and fitted is not None:
            self.columns, self.fitted = np.hstack([self.columns, columns]), np.hstack([self.fitted, fitted])

    def gather(self, by_question_and_tag: Array | Sparse) -> Array:
        picker = pick if isinstance(by_question_and_tag, np.ndarray) else pick_sparse
        return picker(by_question_and_tag, self.columns)

    def gather_by_tag(self, by_tag: Array) -> Array:
        return by_tag.take(self.columns)

    def gather_supervised(self, table: Array) -> Array:
        """From one of the supervised model's tables, by tag or by question and tag."""
        places = self.fitted % table.shape[-1]
        return pick(table, places) if table.ndim == 2 else table.take(places)

    def others(self, values: Array) -> Array:
        """The sum of `values` over each candidate's rivals."""
        own = values[:, : self.own].astype(np.float64)
        is_same = self.fitted[:, self.own :, None] == self.fitted[:, None, : self.own]
        itself = np.hstack([own, (is_same * own[:, None, :]).sum(axis=2)])
        sums: Array = np.maximum(own.sum(axis=1, keepdims=True) - itself, 0).astype(np.float32)
        return sums

    def lead(self, values: Array, sharpness: float, floor: float = 0) -> Array:
        """How far `values` are above a soft maximum of the rivals' and `floor`."""
        odds = np.exp(np.minimum(sharpness * (values - floor), 25))
        lead: Array = values - floor - np.log(self.others(odds) + 1) / sharpness
        return lead

    @cached_property
    def cosine(self) -> Array:
        cosine = pair_dots(self.block.vectors, self.stats.vectors, self.columns)
        if not self.stats.keyword_vectors.size:
            return cosine
        with_keywords = pair_dots(self.block.vectors, self.stats.keyword_vectors, self.columns)
        return np.where(with_keywords == 0, cosine, np.maximum(cosine, with_keywords))

    @cached_property
    def match(self) -> Array:
        """Nearness to the tag's wording, against the everyday subjects and against the site."""
        plain = (self.cosine - (self.block.vectors @ self.corpus.origin)[:, None]) / self.corpus.encoder_range
        return np.stack([plain, self.score(self.stats.centred) / self.spreads[0]])

    @cached_property
    def named(self) -> Array:
        """1 where the title holds one of the tag's names, word for word."""
        return np.minimum(self.gather(self.stats.phrases.hits(self.block.titles)), 1)

    @cached_property
    def keyword_in_title(self) -> Array:
        return np.minimum(self.gather(self.stats.keyword_phrases.hits(self.block.titles)), 1)

    @cached_property
    def supervised_weight(self) -> Array:
        """From 0 toward 1. Labels move a tag only as far as people have judged it.

        Being absent from questions on other subjects says nothing about a tag once its own subject arrives.
        """
        if not (learnt := self.model.supervised):
            return np.zeros(self.columns.shape, np.float32)
        named_before = self.gather_supervised(learnt.overall.right + learnt.when_named.judged)
        is_named = self.gather(self.block.in_title) > WHOLE
        tested = np.where(is_named, named_before, self.gather_supervised(learnt.tested))
        is_new = np.exp(-tested) * np.interp(sigmoid(self.similarity), SETTINGS.likely, (0, 1))
        weight: Array = self.gather_supervised(1 - np.exp(-learnt.overall.judged)) * (1 - is_new)
        return weight.astype(np.float32)

    @cached_property
    def subject(self) -> Array:
        """For a tag that names a broad subject, how much the question is about that subject's parts."""
        return pair_dots(self.block.subjects, self.stats.subjects, self.columns)

    def kinship(self, weights: Array) -> Array:
        """The mean cosine to the rivals, by their `weights`. Sports is near NFL, and so is no rival of it."""
        rivals = scatter(weights[:, : self.own], self.columns[:, : self.own], len(self.stats))
        sums = pair_dots(rivals @ self.stats.centred, self.stats.centred, self.columns)
        others = self.others(weights)
        itself = weights[:, : self.own].sum(axis=1, keepdims=True) - others
        kinship: Array = (sums - itself) / (others + 0.05)
        return kinship

    def score(self, directions: Array) -> Array:
        """The centred question's dot product with each candidate's row of `directions`."""
        return pair_dots(self.block.centred, directions, self.columns)
