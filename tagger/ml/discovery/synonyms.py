"""Whether two names mean the same."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from tagger.ml.discovery.meanings import Meanings
from tagger.ml.text.stopwords import is_content
from tagger.ml.text.words import words

SAME_MEANING = 0.85
_CONNECTIVES = frozenset({"and", "of", "the", "for"})
_ROWS_PER_BLOCK = 1_000


def synonyms(names: Sequence[str], others: Sequence[str], meanings: Meanings) -> dict[tuple[int, int], float]:
    """Pairs of indexes, with 1 for a variant spelling or an abbreviation, and otherwise their cosine."""
    if not names:
        return {}
    left, right, language = meanings.directions(names), meanings.directions(others), meanings.language
    pairs = {}
    for start in range(0, len(names), _ROWS_PER_BLOCK):
        cosines = left[start : start + _ROWS_PER_BLOCK] @ right.T
        for row, column in np.argwhere(cosines >= SAME_MEANING).tolist():
            if not _are_siblings(names[start + row], others[column], language):
                pairs[start + row, column] = float(cosines[row, column])
    by_form = defaultdict(list)
    for column, other in enumerate(others):
        for form in _forms(other, language, ("short", "long")):
            by_form[form].append(column)
    for row, name in enumerate(names):
        for form in _forms(name, language, ("long", "short")):
            pairs |= {(row, column): 1.0 for column in by_form[form]}
    return pairs


def _stems(name: str, language: str) -> list[str]:
    return [word.stem for word in words(name, language) if word.surface.lower() not in _CONNECTIVES]


def _are_siblings(name: str, other: str, language: str) -> bool:
    """Names that share a word are close even where they differ, as "US Politics" and "Non-US Politics" do."""
    ours, theirs = ({stem.rstrip("+#") for stem in _stems(text, language)} for text in (name, other))
    return not ours.isdisjoint(theirs)


def _forms(name: str, language: str, roles: tuple[str, str]) -> Iterator[tuple[str, str]]:
    """Keys that variants share. The two sides swap `roles`, so initials only match an abbreviation."""
    stems = _stems(name, language)
    if not stems:
        return
    yield "words", " ".join(sorted(stems))
    yield "joined", "".join(_stems("".join(word.surface for word in words(name, language)), language))
    letters = name.replace(".", "")
    if len(stems) > 1 and name.isascii() and any(is_content(stem, language) for stem in stems):
        yield roles[0], "".join(stem[0] for stem in stems)
    elif letters.isupper():
        yield roles[1], letters.lower()
