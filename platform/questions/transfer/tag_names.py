"""Matches the tag names in a file to those that a site has."""

from collections.abc import Iterable
from typing import Generic, TypeVar

from tagger.files import name_key

Value = TypeVar("Value")


class TagNames(Generic[Value]):
    def __init__(self, entries: Iterable[tuple[str, Value]] = ()) -> None:
        self._by_key: dict[str, Value] = {}
        self._by_loose_key: dict[str, tuple[str, Value]] = {}
        for name, value in entries:
            self.add(name, value)

    def add(self, name: str, value: Value) -> None:
        self._by_key.setdefault(name_key(name), value)
        self._by_loose_key.setdefault(_loose_key(name), (name, value))
        self._by_loose_key.setdefault(_loose_key(_as_turkish(name)), (name, value))

    def same(self, name: str) -> Value | None:
        return self._by_key.get(name_key(name))

    def similar(self, name: str) -> tuple[str, Value] | None:
        """The name and value of "US Politics" for "USPolitics" or "US Politics.", or of "Işık" for "ışık"."""
        return self._by_loose_key.get(_loose_key(name)) or self._by_loose_key.get(
            _loose_key(_as_turkish(name))
        )


def _loose_key(name: str) -> str:
    key = name_key(name).replace(" ", "")
    return key.rstrip(".。,;") or key


def _as_turkish(name: str) -> str:
    return name.replace("I", "ı")
