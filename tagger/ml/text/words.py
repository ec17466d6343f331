"""Split cleaned text into words, and reduce each to its stem."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import Stemmer

# Combining marks and Indic vowel signs are parts of a word that `\w` leaves out.
_LETTER = r"(?:[^\W_]|[\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0970-\u0dff])"
# "U.S.", "C++", "C#" and "don't" are one word each.
_WORD_PATTERN = r"(?:[A-Za-z]\.){{2,8}}|{0}+(?:['’](?:s|t|re|ve|ll|d|m)\b|(?:\+\+|#)(?!\w))?"
_WORD = re.compile(_WORD_PATTERN.format(_LETTER))
_ASCII_WORD = re.compile(_WORD_PATTERN.format("[A-Za-z0-9]"))
# Thai, Lao, Myanmar, Khmer, kana and Han are written without spaces.
_UNSPACED = re.compile(r"([\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3040-\u30ff\u3400-\u9fff]+)")
_ACCENTS = re.compile(r"[\u0300-\u036f]")


class Word(NamedTuple):
    start: int
    end: int
    surface: str
    stem: str


def split(text: str) -> list[str]:
    """The words of `text` as they are written."""
    if text.isascii():
        return _ASCII_WORD.findall(text)
    if not _UNSPACED.search(text):
        return _WORD.findall(text)
    return [text[start:end] for start, end in _spans(text)]


def words(text: str, language: str) -> list[Word]:
    """The same words as `split`, each with its place in `text` and its stem."""
    return [Word(start, end, text[start:end], stem(text[start:end], language)) for start, end in _spans(text)]


@lru_cache(maxsize=100_000)
def stem(word: str, language: str) -> str:
    """`word` without case, inflection or accents. `language` is a code such as "en" or "pt-br"."""
    word = word.casefold().replace(".", "").replace("’", "'")
    # A stemmer holds state, so threads cannot share one, and making one takes under a microsecond.
    if algorithm := _algorithm(language):
        word = Stemmer.Stemmer(algorithm, 0).stemWord(word)
    if word.isascii():
        return word
    return unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFD", word)))


@lru_cache
def _algorithm(language: str) -> str | None:
    code = re.split("[-_]", language.lower())[0]
    # English words are common in Chinese, Japanese and Korean text, whose own words its stemmer leaves alone.
    code = {"zh": "en", "ja": "en", "ko": "en", "nb": "no", "nn": "no"}.get(code, code)
    try:
        Stemmer.Stemmer(code)
    except KeyError:
        return None
    return code


def _spans(text: str) -> Iterator[tuple[int, int]]:
    offset = 0
    for position, run in enumerate(_UNSPACED.split(text)):
        spans = _segment(run) if position % 2 else (match.span() for match in _WORD.finditer(run))
        for start, end in spans:
            yield offset + start, offset + end
        offset += len(run)


def _segment(run: str) -> Iterator[tuple[int, int]]:
    from icu4py.breakers import WordBreaker  # 40 MB of dictionaries that most sites never need

    return ((start, end) for start, end in WordBreaker(run, "und").segments() if run[start].isalnum())
