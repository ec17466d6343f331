"""The people, places, companies and events that titles name, found by their capitals."""

from __future__ import annotations

import calendar
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from tagger.ml.text.names import HONORIFICS
from tagger.ml.text.phrases import POSSESSIVE
from tagger.ml.text.stopwords import stop_words

Key = tuple[str, ...]

MOST_WORDS, MOST_PROPOSED = 4, 500
#: A name needs this many titles among the newest quarter, or `FEWEST_TITLES` among all.
FEWEST_RECENT, FEWEST_TITLES = 3, 5
#: Of its uses in running text, the share that must have capitals.
CAPITALISED = 0.8
#: A short form is a spelling of a longer name that has this share of the longer names around it.
DOMINANT = 0.8
_WORD = re.compile(r"(?:[A-Z]\.){2,}|\w+(?:[&'’-]\w+)*")
_NUMBERED, _AMOUNT = re.compile(r"\d+ers"), re.compile(r"\d[\w-]{0,2}|\d+[A-Za-z]{1,2}|\d+-.*")
_LINKS = frozenset("al bin da de del der di du la le of van von".split())
_CALENDAR = (*calendar.month_name, *calendar.month_abbr, *calendar.day_name, "Sept")
# Written with capitals, and no subject.
_NOT_NAMES = frozenset(
    word.lower()
    for word in (
        *_CALENDAR,
        *"AM PM ET EST EDT PT UTC GMT CET USD EUR GBP Q1 Q2 Q3 Q4 H1 H2 vs St Inc".split(),
    )
)


class Name(NamedTuple):
    #: The fullest first.
    spellings: list[str]
    #: The titles that have any of them, oldest first.
    rows: list[int]
    #: By spelling, some questions that hold it.
    holders: dict[str, list[int]]


class _Word(NamedTuple):
    text: str
    key: str
    #: Only a space, or "of", parts it from the word before.
    is_joined: bool
    is_first: bool

    @property
    def is_capital(self) -> bool:
        return self.text != self.text.lower() or bool(_NUMBERED.fullmatch(self.text))


def key_of(name: str) -> Key:
    return tuple(word.key for word in _words(name))


def find(texts: Sequence[tuple[str, str]], language: str) -> list[Name]:
    """From cleaned titles and bodies, oldest first. The fastest rising comes first."""
    usage = _Usage(texts, (stop_words(language) - {"new"}) | _NOT_NAMES)
    titles: dict[Key, list[int]] = defaultdict(list)
    for row, (title, _) in enumerate(texts):
        for key in set(usage.names_in(title)):
            titles[key].append(row)
    groups: dict[Key, list[Key]] = defaultdict(list)
    for key in sorted(titles, key=lambda key: -len(titles[key])):
        groups[usage.fullest(key)].append(key)
    found, recent_from = [], 0.75 * len(texts)
    for fullest, keys in groups.items():
        rows = sorted({row for key in keys for row in titles[key]})
        recent = sum(row >= recent_from for row in rows)
        if recent >= FEWEST_RECENT or len(rows) >= FEWEST_TITLES:
            holders = {usage.spelling(key): titles.get(key) or usage.holders[key] for key in (fullest, *keys)}
            expected = (len(rows) - recent) / 3
            found.append(((recent - expected) / (expected + 2) ** 0.5, Name(list(holders), rows, holders)))
    return [name for _, name in sorted(found, key=lambda pair: (-pair[0], pair[1].spellings))]


def uncovered(names: Iterable[Name], tag_names: Iterable[str]) -> list[Name]:
    """The first of those that no tag has a spelling of."""
    known = set(map(key_of, tag_names))
    return [name for name in names if known.isdisjoint(map(key_of, name.spellings))][:MOST_PROPOSED]


class _Usage:
    """How the site writes each run of capitalised words, where capitals are a choice."""

    def __init__(self, texts: Sequence[tuple[str, str]], ignored: frozenset[str]) -> None:
        self._ignored = ignored
        self._spellings: dict[Key, Counter[str]] = defaultdict(Counter)
        self._small: Counter[Key] = Counter()
        self._capital: Counter[Key] = Counter()
        #: The questions in which it is a whole run.
        self.holders: dict[Key, list[int]] = defaultdict(list)
        self._runs_by_row: list[set[Key]] = []
        self._in_bodies: set[Key] = set()
        for title, body in texts:
            self._read([_words(line) for line in (title, *body.splitlines())])
        self._longer: dict[Key, list[Key]] = defaultdict(list)
        for key in filter(self.is_name, list(self.holders)):
            for short in {key[:1], key[-1:], key[-2:]} - {key}:
                self._longer[short].append(key)

    def _read(self, lines: list[list[_Word]]) -> None:
        small: set[Key] = set()
        capital: set[Key] = set()
        whole: set[Key] = set()
        for words in lines:
            small.update((word.key,) for word in words if not word.is_capital)
            small.update((a.key, b.key) for a, b in pairwise(words) if not b.is_capital)
            is_headline = sum(word.is_capital for word in words) > max(4, 0.7 * len(words))
            for run in self._runs(words):
                key = tuple(word.key for word in run)
                self._spellings[key][" ".join(word.text for word in run)] += 1
                if not is_headline:
                    whole.add(key)
                    self._in_bodies.update([key] * (words is not lines[0]))
                    if len(run) > 1 or not run[0].is_first:
                        capital.add(key)
        self._small.update(small)
        self._capital.update(capital)
        for key in whole:
            self.holders[key].append(len(self._runs_by_row))
        self._runs_by_row.append(whole)

    def _runs(self, words: list[_Word]) -> Iterator[list[_Word]]:
        run: list[_Word] = []
        for word in [*words, _Word("", "", False, False)]:
            is_acronym = word.text.isupper() and len(word.text) > 1 and word.key not in _NOT_NAMES
            is_part = word.is_capital and (is_acronym or word.key not in self._ignored)
            is_part = is_part and word.key not in HONORIFICS and not _AMOUNT.fullmatch(word.text)
            is_link = bool(run) and word.is_joined and word.key in _LINKS and not word.is_capital
            if not (word.is_joined and (is_part or is_link)):
                while run and not run[-1].is_capital:
                    run.pop()
                if run:
                    yield run
                run = []
            if is_part or is_link:
                run.append(word)

    def is_name(self, key: Key) -> bool:
        uses = len(self.holders.get(key, ()))
        if len(key) > MOST_WORDS or uses < min(len(key), 2) or len("".join(key)) < 2:
            return False
        # As "Dodgers Game" is only a name with a word of a headline after it.
        is_headline = len(key) > 1 and key not in self._in_bodies and self._is_common(key[-1:])
        if is_headline and key[:-1] in self._in_bodies and self.is_name(key[:-1]):
            return False
        small = self._small[key[-2:]] if len(key) == 1 or key[-2] not in _LINKS else 0
        is_acronym = self.spelling(key).isupper() and key[0] in self._ignored
        return is_acronym or self._capital[key] >= CAPITALISED * (self._capital[key] + small)

    def _is_common(self, key: Key) -> bool:
        return self._small[key] > self._capital[key]

    def names_in(self, title: str) -> Iterator[Key]:
        """The longest known names in each run."""
        for run in self._runs(_words(title)):
            keys, start = tuple(word.key for word in run), 0
            while start < len(keys):
                ends = range(min(start + MOST_WORDS, len(keys)), start, -1)
                end = next((end for end in ends if self.is_name(keys[start:end])), None)
                if end:
                    yield keys[start:end]
                start = end or start + 1

    def fullest(self, key: Key) -> Key:
        """ "Donald Trump" for "Trump", and "European Union" for "EU", where the site leaves little doubt."""
        if len(key) == 1 and self.spelling(key).isupper():
            return self._spelt_out(key)
        uses = {longer: len(self.holders[longer]) for longer in self._longer.get(key, ())}
        best = max(uses, key=lambda longer: (uses[longer], longer), default=None)
        if best is None or uses[best] < DOMINANT * sum(uses.values()):
            return key
        # People write a name in full and then for short, so the two meet in one question.
        together = len(set(self.holders[best]).intersection(self.holders[key]))
        # A first word is more often a name by itself, as "Iowa" is beside "Iowa Caucus".
        share = 0.25 if best[-1] == key[-1] else 0.7
        return best if together >= max(2, share * len(self.holders[key])) else key

    def _spelt_out(self, short: Key) -> Key:
        """The name that its questions most often hold too, among those that have its letters in order."""
        letters = re.compile(".*".join(map(re.escape, short[0])) + ".*")
        beside = Counter(key for row in self.holders[short] for key in self._runs_by_row[row])
        for key, count in sorted(beside.items(), key=lambda pair: (-pair[1], pair[0])):
            if count < max(2, 0.25 * len(self.holders[short])):
                break
            initials = "".join(word[0] for word in key if word not in _LINKS)
            is_shortened = len(key) == 1 and len(key[0]) > len(short[0]) + 1 and letters.fullmatch(key[0])
            if (is_shortened or initials == short[0]) and self.is_name(key):
                return key
        return short

    def spelling(self, key: Key) -> str:
        return self._spellings[key].most_common(1)[0][0]


def _words(text: str) -> list[_Word]:
    words, end, is_owner = list[_Word](), 0, False
    for match in _WORD.finditer(text):
        gap, plain = text[end : match.start()], POSSESSIVE.sub("", match[0])
        is_first = not words or any(mark in gap for mark in '.?!:"“')
        words.append(_Word(plain, plain.lower().replace(".", ""), gap == " " and not is_owner, is_first))
        end, is_owner = match.end(), plain != match[0]
    return words
