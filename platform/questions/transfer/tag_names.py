"""Matches the tag names in a file to those that a site has."""

from collections.abc import Iterable
from typing import Generic, TypeVar

from tagger.files import name_key

Value = TypeVar("Value")


class TagNames(Generic[Value]):
    def __init__(self, entries: Iterable[tuple[str, Value]] = ()) -> None:
        self._by_key: dict[str, Value] = {}
        self._without_spaces: dict[str, Value] = {}
        for name, value in entries:
            self.add(name, value)

    def add(self, name: str, value: Value) -> None:
        key = name_key(name)
        self._by_key.setdefault(key, value)
        self._without_spaces.setdefault(key.replace(" ", ""), value)

    def same(self, name: str) -> Value | None:
        return self._by_key.get(name_key(name))

    def closest(self, name: str) -> Value | None:
        """Also finds "US Politics" for "USPolitics", unless that is a tag of its own."""
        key = name_key(name)
        return self._by_key.get(key, self._without_spaces.get(key.replace(" ", "")))
