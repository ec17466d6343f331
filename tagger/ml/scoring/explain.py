"""Which words pushed a question toward a tag."""

from typing import Literal, NamedTuple

import numpy as np

from tagger.ml.scoring.lexicon import wording_terms
from tagger.ml.scoring.model import Model
from tagger.ml.scoring.tags import Tag, keywords, names
from tagger.ml.scoring.terms import Terms, pack_terms, term
from tagger.ml.text.stopwords import is_content
from tagger.ml.text.words import words

_LEARNED_SCALE = 8.0  # brings a strong learned term level with a word of the tag's name
_FAINT = 0.1


class WordWeight(NamedTuple):
    field: Literal["title", "body"]
    start: int
    end: int
    weight: float  # from -1 (against the tag) to 1


def weigh_words(model: Model, tag: Tag, fitted: int, title: str, body: str) -> list[WordWeight]:
    language = model.corpus.language
    terms = Terms.unpack([pack_terms(title, body, language)])
    present = set((terms.codes >> 1).tolist())
    # The regression weighs "than" and "2033" too, but those explain nothing to a reader.
    content = {
        term(w.surface, language)
        for w in words(f"{title} {body}", language)
        if is_content(w.surface, language)
    }
    weights = {
        code: value for code, value in _learned_weights(model, fitted, terms).items() if code in content
    }
    for wording in (*names(tag), *keywords(tag)):
        codes = wording_terms(wording, language)
        for code in (found := present.intersection(codes)):
            weights[code] = max(weights.get(code, 0), len(found) / len(codes))
    for wording in tag.negative_keywords:
        if present.issuperset(codes := wording_terms(wording, language)):
            weights.update(dict.fromkeys(codes, -1.0))

    def weight_of(word: str) -> float:
        return weights.get(term(word, language, exact=True)) or weights.get(term(word, language), 0)

    texts: dict[Literal["title", "body"], str] = {"title": title, "body": body}
    return [
        WordWeight(field, word.start, word.end, weight)
        for field, text in texts.items()
        for word in words(text, language)
        if abs(weight := weight_of(word.surface)) >= _FAINT
    ]


def _learned_weights(model: Model, fitted: int, terms: Terms) -> dict[int, float]:
    learnt = model.supervised
    if learnt is None or fitted not in learnt.regressed:
        return {}
    values = learnt.tfidf(terms)
    weights = np.clip(learnt.term_weights(fitted)[values.indices] * values.data * _LEARNED_SCALE, -1, 1)
    return dict(zip(learnt.terms[values.indices].tolist(), weights.tolist(), strict=True))
