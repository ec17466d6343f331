"""Propose keywords for the tags that people have asked about."""

from __future__ import annotations

from tagger.batching import Progress
from tagger.conf import get_settings
from tagger.embeddings.loading import WORD_VECTORS
from tagger.ml.discovery.expansion import Expander
from tagger.ml.discovery.topics import MAX_SAMPLE
from tagger.ml.encoders.wordvectors import read_word_vectors
from tagger.models import KeywordProposal
from tagger.sources import Source
from tagger.topics.corpus import Corpus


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
    for request in waiting.all():
        keywords = []
        if tag := corpus.vocabulary.by_id.get(request.tag_id):
            keywords = expander.expand(tag.name, [*request.seeds, *tag.keywords], tag.negative_keywords)
        # A request that has been given other seeds meanwhile waits for the next job.
        waiting.filter(pk=request.pk, seeds=request.seeds).update(
            keywords=[keyword.text for keyword in keywords],
            witnesses={k.text: sample.witnesses(k.sources) for k in keywords if k.sources is not None},
        )


def _word_vectors_path() -> str:
    options = get_settings()
    encoder = str(options.ENCODER)
    own = encoder.removeprefix(WORD_VECTORS) if encoder.startswith(WORD_VECTORS) else ""
    return str(options.WORD_VECTORS or own)
