"""Parents, and the other reasons for which a tag is applied whatever its score. Needs no NumPy."""

from collections.abc import Callable, Collection, Iterable, Mapping

#: A narrower tag implies it, the title holds one of its phrases, or the question must have some tag.
IMPLIED, PHRASE, GUESS = "implied", "phrase", "guess"
#: The confidence that a person's tag passes on to its ancestors, and that of a tag with a phrase.
PERSONS_TAG, RULE = 0.95, 0.99
MAX_ANCESTORS = 10


class Ancestors(dict[int, tuple[int, ...]]):
    """By tag, nearest first, each worked out when it is first needed."""

    def __init__(self, parents: Mapping[int, int]) -> None:
        self.parents = parents

    def __missing__(self, tag: int) -> tuple[int, ...]:
        chain = [tag]
        # The host's own field may hold a cycle.
        while (parent := self.parents.get(chain[-1], tag)) not in chain and len(chain) <= MAX_ANCESTORS:
            chain.append(parent)
        self[tag] = tuple(chain[1:])
        return self[tag]

    def inherited(self, confidences: Mapping[int, float]) -> dict[int, float]:
        """For each ancestor of these tags, the highest confidence among them."""
        found: dict[int, float] = {}
        for tag, confidence in confidences.items():
            for ancestor in self[tag]:
                if found.get(ancestor, -1) < confidence:
                    found[ancestor] = confidence
        return found

    def to_apply(
        self, tags: Collection[int], may_apply: Callable[[int], bool], most: int | None
    ) -> list[int]:
        """The ancestors that a question with these tags gets. Under a limit, the nearest come first."""
        steps = sorted((step, ancestor) for tag in tags for step, ancestor in enumerate(self[tag]))
        missing = [
            tag for tag in dict.fromkeys(tag for _, tag in steps) if tag not in tags and may_apply(tag)
        ]
        return missing if most is None else missing[: max(most - len(tags), 0)]

    def below(self, ancestor: int, among: Iterable[int]) -> list[int]:
        return [tag for tag in among if ancestor in self[tag]]
