"""Split cleaned text into words, and reduce each to its stem."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import Stemmer

# Combining marks and Indic vowel signs are parts of a word that `\w` leaves out.
_LETTER = r"(?:[^\W_]|[\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0970-\u0dff])"
# A flag is a pair of characters.
_EMOJI = r"[\U0001f1e6-\U0001f1ff]{2}|[\u2600-\u27bf\u2b50\U0001f300-\U0001f3fa\U0001f400-\U0001faff]"
# "U.S.", "AT&T", "C++", "C#" and "don't" are one word each. A version, as in "C++20" or "HTML5", is another.
_WORD_PATTERN = (
    r"(?:[A-Za-z]\.){{2,8}}|[A-Za-z]{{1,2}}&[A-Za-z]{{1,2}}\b|[A-Za-z]{{4,30}}+(?=\d+\b)"
    r"|{0}+(?:['’](?:s|t|re|ve|ll|d|m)\b|(?:\+\+|#)(?![^\W\d]))?"
)
_WORD = re.compile(f"{_WORD_PATTERN.format(_LETTER)}|{_EMOJI}")
_ASCII_WORD = re.compile(_WORD_PATTERN.format("[A-Za-z0-9]"))
_ACRONYM = re.compile(r"[A-Z]{2,5}s?(?:['’]s)?|(?:[A-Z]\.){2,5}")
# Thai, Lao, Myanmar, Khmer, kana and Han are written without spaces.
_UNSPACED = re.compile(r"([\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3040-\u30ff\u3400-\u9fff]+)")
# Arabic and Hebrew vowel marks, Arabic's stretching line, Russian stress marks, and invisible breaks.
_OPTIONAL_MARKS = re.compile(
    r"[\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7\u0610-\u061a\u0640\u064b-\u0652\u0656-\u065f\u0670"
    r"\u00ad\u2060\ufeff]|(?<=[\u0400-\u04ff])[\u0300\u0301]"
)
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
    word = lower(unmarked(word), language).casefold().replace(".", "").replace("’", "'")
    # A stemmer holds state, so threads cannot share one, and making one takes under a microsecond.
    if algorithm := _algorithm(language):
        word = Stemmer.Stemmer(algorithm, 0).stemWord(word)
    if word.isascii():
        return word
    return unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFD", word))).replace(
        "ı", "i"
    )


def unmarked(text: str) -> str:
    """Without the marks that most writers leave out, which an encoder takes for other words."""
    return text if text.isascii() else _OPTIONAL_MARKS.sub("", text)


def lower(text: str, language: str) -> str:
    """Turkish and Azerbaijani have an I with a dot and one without, in either case."""
    if language[:2] in ("tr", "az"):
        text = text.replace("I", "ı")
    return text.replace("İ", "i").lower()


def acronym(word: str) -> str:
    """The capitals of a word that is written as an acronym, such as "U.S." or "APIs". Otherwise empty."""
    return "".join(filter(str.isupper, word)) if _ACRONYM.fullmatch(word) else ""


def spoken(name: str) -> str:
    """A name without its emoji. One that has nothing else is given in words, which an encoder can read."""
    if name.isascii() or not re.search(_EMOJI, name):
        return unmarked(name)
    import emoji  # its tables take a while to load

    if any(map(str.isalnum, rest := emoji.replace_emoji(name, " "))):
        return " ".join(rest.split())
    return " ".join(emoji.demojize(name, (" ", " ")).replace("_", " ").split())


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
