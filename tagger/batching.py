"""For work on many questions: counting progress, and keeping one fault from failing the rest."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")

#: Called with the work done and the work in all.
Progress = Callable[[int, int], object]
#: Called with the number of questions just handled.
Tick = Callable[[int], object]

QUESTIONS_PER_STEP = 500


@dataclass
class ProgressCounter:
    """A `Tick` that adds up, and reports to `progress`."""

    progress: Progress | None
    total: int = 0
    done: int = 0

    def __call__(self, count: int) -> None:
        self.done += count
        if self.progress:
            self.progress(self.done, self.total)


def halves(items: Sequence[T]) -> tuple[Sequence[T], Sequence[T]]:
    return items[: len(items) // 2], items[len(items) // 2 :]


def isolate(
    items: Sequence[T], work: Callable[[Sequence[T]], object], *, shared: tuple[type[Exception], ...] = ()
) -> dict[T, Exception]:
    """Do `work` on all items, halving where it fails. Returns the error of each item that fails alone.

    An error of a `shared` type is no single item's fault, and is raised.
    """
    try:
        if items:
            work(items)
        return {}
    except shared:
        raise
    except Exception as error:
        if len(items) == 1:
            return {items[0]: error}
    first, second = halves(items)
    return isolate(first, work, shared=shared) | isolate(second, work, shared=shared)
