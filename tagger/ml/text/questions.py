"""A question's own words: without markup, quoted replies, unticked boxes, denials or boilerplate."""

import re
import struct
import zlib
from collections.abc import Container, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from tagger.ml.text.cleanup import clean_lines, clean_title
from tagger.ml.text.stopwords import is_content
from tagger.ml.text.words import lower, split, stem, unmarked

# Shorter sentences repeat by chance, and capitals this long are no list of acronyms.
SHORTEST_BOILERPLATE, SHORTEST_SHOUT = 20, 14
_SENTENCE_END = re.compile(r"(?<=[.!?]) |(?<=[。！？])")
# Code repeats too, and says what a question is about.
_CODE = re.compile(r"[{}=]|;$")
_EMPTY_BOX, _TICKED_BOX = r"\[[ _]?]|\( \)|[☐⬜◻□🔲]\ufe0f?", r"\[ ?[xX✓✔] ?]|\([xX]\)|[☑☒✅]\ufe0f?"
_BOX = re.compile(rf"(?:^|(?<= ))(?:(?P<empty>{_EMPTY_BOX})|{_TICKED_BOX}) ?(?=[^\s=;,)])")
_BOX_SIGN = re.compile(r"[][☐⬜◻□🔲☑☒✅]|\([ xX]\)")
#: A ticked option this short is the author's choice, however many others made it.
MOST_WORDS_OF_A_CHOICE = 4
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
        _affirmed(_unshouted(unmarked(clean_title(title)), language)),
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
        words = split(clean_title(self.text))
        return {stem(word, self.language) for word in words if is_content(word, self.language)}


def _sentences(body: str) -> list[tuple[str, int]]:
    """Each with its digest, which is 0 for one that is never boilerplate."""
    found = []
    for line in clean_lines(body, quotes=False):
        if (options := _ticked_options(line)) is None:
            found += [(text, _digest(text)) for text in _SENTENCE_END.split(unmarked(line)) if text]
        else:
            found += [(text, _digest(text) * (text.count(" ") >= MOST_WORDS_OF_A_CHOICE)) for text in options]
    return found


def _digest(sentence: str) -> int:
    may_repeat = len(sentence) >= SHORTEST_BOILERPLATE and not _CODE.search(sentence)
    return zlib.crc32(sentence.encode()) if may_repeat else 0


def _ticked_options(line: str) -> list[str] | None:
    """None unless the line is a form's: it has a box at its start or after a label, or both kinds of box."""
    if not _BOX_SIGN.search(line) or not (boxes := list(_BOX.finditer(line))):
        return None
    label = line[: boxes[0].start()].strip("-*•+ ")
    if label and not label.endswith((":", "?")) and len({bool(box["empty"]) for box in boxes}) == 1:
        return None
    ends = [*(box.start() for box in boxes[1:]), len(line)]
    ticked = [line[box.end() : end].strip() for box, end in zip(boxes, ends, strict=True) if not box["empty"]]
    return [unmarked(text) for text in (label, *ticked) if text]


def _affirmed(text: str) -> str:
    """Without what an English text says that it is not about."""
    return _DENIAL.sub("", text) if _DENIAL_CUE.search(text) else text


def _unshouted(text: str, language: str) -> str:
    """An encoder that minds case can't read capitals, and each short word would pass for an acronym."""
    is_shouted = text.isupper() and sum(map(str.isupper, text)) >= SHORTEST_SHOUT
    return text[0] + lower(text[1:], language) if is_shouted else text
