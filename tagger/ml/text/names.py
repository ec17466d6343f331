"""Finds what is written like a person's name in a title."""

import re
from collections.abc import Iterator
from functools import cache

from tagger.ml.text.stopwords import stop_words
from tagger.ml.text.words import split, stem

_CAPITALISED = r"[^\W\d_a-z][^\W\d_A-Z][\w'’]*"
_RUN = re.compile(rf"(?<![\w-]){_CAPITALISED}(?: (?:{_CAPITALISED}|O['’]\w+))+")
# "The Paris Olympics" and "in South Korea" are nobody's names.
_NOT_A_PERSON = re.compile(r"(?:\b[Tt]he|\b[Ii]n|\b[Aa]t) (?:\d+ )?$")
# Titles, which are no part of a name.
HONORIFICS = frozenset(
    """chancellor coach dr governor judge king minister mr mrs ms pope premier president prime prince princess
    professor queen secretary senator sir speaker vice""".split()
)
# With one of these, it is the name of a place, a body or an event.
_IMPERSONAL = frozenset(
    """agreement air airport bank caucus central city club county court cup east eastern election festival
    games government greater house league marathon masters mayor new north northern olympics open parliament
    party police primary prix senate south southern state summit team united university war west western
    """.split()
)
# Places and things that people are named after, or like.
_NAMESAKES = """Adelaide Alabama Alexandria America Apple Arizona Asia Augusta Austin Banks Berlin Birmingham
    Boston Brazil Bristol Brittany Brooklyn Cairo Carolina Chad Charlotte Chelsea Chile China Church Cleveland
    Columbus Cook Cuba Cyprus Dakota Dallas Denmark Denver Egypt England Fish Florence Florida Ford France
    Geneva Georgia Germany Gold Hamilton Holland Houston India Indiana Ireland Israel Italy Jobs Jordan Kenya
    Kent Law Lincoln London Madison Madrid Manchester Mars Memphis Milan Montana Nevada Orlando Oxford Paris
    Phoenix Poland Portugal Rice Richmond Rio Rome Ruby Santiago Savannah Scotland Silver Snow Sofia Spain
    Swift Sydney Tennessee Texas Venice Venus Victoria Vienna Virginia Wales Washington Waters Wellington
    Wood York"""
MOST_WORDS = 3


def personal_names(title: str) -> Iterator[list[str]]:
    """Each run of two or three capitalised words. A title in which every word is capitalised has none."""
    for run in _RUN.finditer(title):
        words, start = run[0].split(), run.start()
        if not start and words[0].lower() in stop_words("en"):
            start = len(words.pop(0)) + 1
        words = [word for word in words if word.lower() not in HONORIFICS and word[0].isupper()]
        is_personal = 1 < len(words) <= MOST_WORDS and _IMPERSONAL.isdisjoint(map(str.lower, words))
        if is_personal and not _NOT_A_PERSON.search(title, max(start - 12, 0), start):
            yield words


def has_namesakes(name: str) -> bool:
    """Whether its last word can mean someone else in a person's name.

    So it is for "Washington" and "Will Smith". A bare surname, as "Biden", means whoever bears it.
    """
    words = split(name)
    if len(words) == 1:
        return stem(words[0], "en") in _namesake_stems()
    return bool(words) and all(word.istitle() for word in words)


@cache
def _namesake_stems() -> frozenset[str]:
    return frozenset(stem(word, "en") for word in _NAMESAKES.split())
