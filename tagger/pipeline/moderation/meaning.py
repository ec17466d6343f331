"""The words that are near a tag in meaning, such as "Senate" for "US politics".

The scorer weighs only the words that it matches or has learned. These stand in for the encoder's part.
"""

from __future__ import annotations

import numpy as np

from tagger import scoring
from tagger.encoders import unit
from tagger.pipeline.catalog import Tag
from tagger.pipeline.encoding.embedding import Embedder
from tagger.pipeline.encoding.encoders import HostEncoder
from tagger.pipeline.encoding.remote import RemoteEncoder
from tagger.pipeline.engine import scoring_tags
from tagger.text.words import words

#: The encoder reads about this far.
WORDS_READ = 48
MOST_WORDS = 4
#: In standard deviations of the word's cosines to everyday subjects.
STANDS_OUT = 2.5
WEIGHT = 0.4


def related_words(embedder: Embedder, tag: Tag, title: str, body: str) -> list[scoring.WordWeight]:
    if isinstance(embedder.encoder, HostEncoder | RemoteEncoder):
        return []  # a highlight is not worth a call to another machine
    found = [
        *(("title", word) for word in words(title, embedder.language)),
        *(("body", word) for word in words(body[: 20 * WORDS_READ], embedder.language)),
    ][:WORDS_READ]
    surfaces = list(dict.fromkeys(word.surface for _, word in found if _has_a_subject(word.surface)))
    if not surfaces:
        return []
    phrases = scoring.phrases(*scoring_tags([tag._replace(negative_keywords=())]))
    known = embedder.phrases([*phrases, *scoring.REFERENCE_PHRASES], keep=False)
    references = np.array([known[phrase] for phrase in scoring.REFERENCE_PHRASES])
    subject, origin = np.mean([known[phrase] for phrase in phrases], axis=0), references.mean(axis=0)
    vectors = unit(embedder.encoder.encode_tags(surfaces) - origin)
    usual = vectors @ unit(references - origin).T
    excess = (vectors @ unit([subject - origin])[0] - usual.mean(axis=1)) / (usual.std(axis=1) + 1e-6)
    best = {
        surfaces[place] for place in np.argsort(-excess)[:MOST_WORDS].tolist() if excess[place] >= STANDS_OUT
    }
    return [
        scoring.WordWeight("title" if field == "title" else "body", word.start, word.end, WEIGHT)
        for field, word in found
        if word.surface in best
    ]


def _has_a_subject(word: str) -> bool:
    """In any language with letter case, a short word that is no acronym is mostly grammar."""
    return not word.isdigit() and (len(word) > 3 or (len(word) > 1 and word == word.upper()))
