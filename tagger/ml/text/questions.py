"""A question's own words: without markup, quoted replies, denials or the site's boilerplate."""

import re
import struct
import zlib
from collections.abc import Container, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from tagger.ml.text.cleanup import MAX_TITLE_CHARACTERS, clean, clean_lines
from tagger.ml.text.stopwords import is_content
from tagger.ml.text.words import lower, split, stem

# Shorter sentences repeat by chance, and capitals this long are no list of acronyms.
SHORTEST_BOILERPLATE, SHORTEST_SHOUT = 20, 14
_SENTENCE_END = re.compile(r"(?<=[.!?]) |(?<=[。！？])")
# Code repeats too, and says what a question is about.
_CODE = re.compile(r"[{}=]|;$")
_DENIAL_CUE = re.compile(
    r"to do with|t (?:a question )?about|related to|ther than|part from|side from|xcluding|xcept "
)
# What is denied is a run of capitalised words, or a clause's last few words, or else the next word.
_DENIAL = re.compile(
    r"\b(?i:nothing to do with|(?:is|it's|but)(?: not|n't|n’t) (?:a question )?(?:about|related to)"
    r"|(?:not |un)related to|other than|(?:apart|aside) from|excluding|except(?: for)?) (?:(?:the|an?|any) )?"
    r"(?:[A-Z][\w'’-]*(?: (?:or |and )?[A-Z][\w'’-]*)*|[\w-]+(?: [\w-]+){0,2}(?= ?(?:[.,;:?!)]|$))|[\w-]+) ?"
)


class OwnText(NamedTuple):
    title: str
    body: str
    #: Little-endian uint32s: the digests of the body's sentences that may yet prove to be boilerplate.
    sentences: bytes

    @property
    def joined(self) -> str:
        return f"{self.title}\n{self.body}".rstrip()


def own_text(title: str, body: str, language: str, boilerplate: Container[int] = ()) -> OwnText:
    kept = [(text, digest) for text, digest in _sentences(body) if digest not in boilerplate]
    digests = [digest for _, digest in kept if digest]
    return OwnText(
        _affirmed(_unshouted(clean(title, MAX_TITLE_CHARACTERS), language)),
        _affirmed(" ".join([_unshouted(text, language) for text, _ in kept])),
        struct.pack(f"<{len(digests)}I", *digests),
    )


def find_boilerplate(texts: Iterable[tuple[str, str]], language: str) -> set[int]:
    """The sentences that two questions share although their titles have no word in common.

    A series of questions on one subject shares its background too, but that says what they are about.
    """
    first_with: dict[int, _Title] = {}
    found: set[int] = set()
    for title, body in texts:
        this = _Title(title, language)
        for digest in {digest for _, digest in _sentences(body) if digest} - found:
            first = first_with.setdefault(digest, this)
            if first.text != title and first.stems.isdisjoint(this.stems):
                found.add(digest)
    return found


@dataclass
class _Title:
    text: str
    language: str

    @cached_property
    def stems(self) -> set[str]:
        words = split(clean(self.text, MAX_TITLE_CHARACTERS))
        return {stem(word, self.language) for word in words if is_content(word, self.language)}


def _sentences(body: str) -> list[tuple[str, int]]:
    """Each with its digest, which is 0 for one that is never boilerplate."""
    return [
        (
            text,
            zlib.crc32(text.encode()) if len(text) >= SHORTEST_BOILERPLATE and not _CODE.search(text) else 0,
        )
        for line in clean_lines(body, quotes=False)
        for text in _SENTENCE_END.split(line)
        if text
    ]


def _affirmed(text: str) -> str:
    """Without what an English text says that it is not about."""
    return _DENIAL.sub("", text) if _DENIAL_CUE.search(text) else text


def _unshouted(text: str, language: str) -> str:
    """An encoder that minds case can't read capitals, and each short word would pass for an acronym."""
    is_shouted = text.isupper() and sum(map(str.isupper, text)) >= SHORTEST_SHOUT
    return text[0] + lower(text[1:], language) if is_shouted else text
