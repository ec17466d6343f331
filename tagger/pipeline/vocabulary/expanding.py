"""Propose keywords for the tags that people have asked about."""

from __future__ import annotations

from tagger.conf import get_settings
from tagger.discovery.expansion import Expander
from tagger.discovery.topics import MAX_SAMPLE
from tagger.encoders.wordvectors import read_word_vectors
from tagger.pipeline.encoding.encoders import WORD_VECTORS
from tagger.pipeline.learning.training import Progress
from tagger.pipeline.vocabulary.reading import Reader
from tagger.pipeline.vocabulary.records import keyword_proposals_of
from tagger.sources import Source


def answer_requests(source: Source, progress: Progress | None = None) -> None:
    waiting = keyword_proposals_of(source).filter(keywords__isnull=True)
    if not waiting.exists():
        return
    reader = Reader(source, progress)
    path = _word_vectors_path()
    given = read_word_vectors(path, reader.embedder.language) if path else None
    keys = reader.shuffled_keys()[:MAX_SAMPLE]
    reader.total = len(keys)
    sample = reader.sample(keys)
    expander = Expander.build(sample.texts, sample.vectors, reader.meanings, given)
    for request in waiting.all():
        keywords = []
        if tag := reader.catalog.by_id.get(request.tag_id):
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
