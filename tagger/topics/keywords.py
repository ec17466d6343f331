"""Propose keywords for the tags that people have asked about."""

from __future__ import annotations

import numpy as np
from more_itertools import chunked

from tagger.batching import QUESTIONS_PER_STEP, Progress
from tagger.conf import get_settings
from tagger.embeddings.loading import WORD_VECTORS
from tagger.ml.discovery.expansion import Expander
from tagger.ml.discovery.topics import MAX_SAMPLE
from tagger.ml.encoders.wordvectors import read_word_vectors
from tagger.models import KeywordProposal
from tagger.sources import Source
from tagger.tagging.predictor import get_predictor
from tagger.topics.corpus import Corpus, given_tags
from tagger.training import dataset


def answer_requests(source: Source, progress: Progress | None = None) -> None:
    waiting = KeywordProposal.objects.of(source).filter(keywords__isnull=True)
    if not waiting.exists():
        return
    corpus = Corpus(source, progress)
    path = _word_vectors_path()
    given = read_word_vectors(path, corpus.embedder.language) if path else None
    keys = corpus.shuffled_keys()[:MAX_SAMPLE]
    corpus.tick.total = len(keys)
    sample = corpus.sample(keys)
    expander = Expander.build(sample.texts, sample.vectors, corpus.meanings, given)
    about = _subjects(corpus, sample.keys)
    for request in waiting.all():
        keywords = []
        if tag := corpus.vocabulary.by_id.get(request.tag_id):
            has_tag = np.array([tag.id in own for own in about], bool)
            seeds = [*request.seeds, *tag.aliases, *tag.keywords]
            keywords = expander.expand(tag.name, has_tag, seeds, tag.negative_keywords)
        # A request that has been given other seeds meanwhile waits for the next job.
        waiting.filter(pk=request.pk, seeds=request.seeds).update(
            keywords=[keyword.text for keyword in keywords],
            witnesses={k.text: sample.witnesses(k.sources) for k in keywords if k.sources is not None},
        )


def _subjects(corpus: Corpus, keys: list[str]) -> list[set[int]]:
    """The ids of each question's tags: people's, or else the tagger's best."""
    predictor, tags = get_predictor(corpus.source), corpus.vocabulary.tags
    given = given_tags(corpus.source, corpus.vocabulary, keys).tolil().rows
    found = {key: {tags[column].id for column in own} for key, own in zip(keys, given, strict=True)}
    unlabelled = dataset.read_vectors(
        corpus.source, predictor.embedder, [key for key in keys if not found[key]]
    )
    for part in chunked(unlabelled, QUESTIONS_PER_STEP):
        for (key, _), prediction in zip(part, predictor.predict([each for _, each in part]), strict=True):
            found[key] = {predictor.tags[best.tag].id for best in prediction.candidates[:1]}
    return list(found.values())


def _word_vectors_path() -> str:
    options = get_settings()
    encoder = str(options.ENCODER)
    own = encoder.removeprefix(WORD_VECTORS) if encoder.startswith(WORD_VECTORS) else ""
    return str(options.WORD_VECTORS or own)
