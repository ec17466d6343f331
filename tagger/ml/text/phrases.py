"""Finds the phrases that always apply a tag."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from tagger.ml.text.words import acronym, lower, split, unmarked

POSSESSIVE = re.compile(r"['’]s$")


class PhraseFinder:
    """Whole words, in order and in any case. An acronym needs its capitals, since "US" is not "us".

    Nothing is stemmed: a rule for "Mars" must not fire on "Mar 31".
    """

    def __init__(self, phrases_by_tag: Iterable[Sequence[str]], language: str) -> None:
        self._language = language
        self._by_first_word: dict[str, list[tuple[list[tuple[str, str]], int]]] = defaultdict(list)
        for tag, phrases in enumerate(phrases_by_tag):
            for words in filter(None, map(self._words, phrases)):
                self._by_first_word[words[0][0]].append((words, tag))

    def __bool__(self) -> bool:
        return bool(self._by_first_word)

    def tags_in(self, title: str) -> list[int]:
        words = self._words(title)
        found = (
            tag
            for start, (first, _) in enumerate(words)
            for phrase, tag in self._by_first_word.get(first, ())
            if _is_at(phrase, words[start : start + len(phrase)])
        )
        return list(dict.fromkeys(found))

    def _words(self, text: str) -> list[tuple[str, str]]:
        """Each in lower case, with its capitals if it is an acronym."""
        plain = (POSSESSIVE.sub("", word) for word in split(unmarked(text)))
        return [(lower(word, self._language).replace(".", ""), acronym(word)) for word in plain]


def _is_at(phrase: list[tuple[str, str]], words: list[tuple[str, str]]) -> bool:
    return len(phrase) == len(words) and all(
        ours == theirs and capitals in ("", written)
        for (ours, capitals), (theirs, written) in zip(phrase, words, strict=True)
    )
