"""Print how well new names and parents are proposed."""

import json
import random
from pathlib import Path

import numpy as np
from scipy import sparse

from benchmarks.discovery import sites
from benchmarks.quality import corpus
from tagger.ml.discovery import new_names, parents
from tagger.ml.scoring.arrays import spaced
from tagger.ml.text.phrases import PhraseFinder

PARENT_SITES = ["polymarket-2024", "polymarket-2025", "gjopen"]
#: The first site's tags for people, companies and clubs that ten titles name. The list is model-labelled.
ENTITIES = Path(__file__).with_name("entities.txt")
NAMED_BY, FEW_LABELS, SEEDS = 10, 200, 5


def history(folder: Path) -> tuple[list[str], list[tuple[str, str]], sparse.csr_matrix]:
    """The tags' names, and the older questions with people's tags."""
    tags, rows = (
        list(map(json.loads, (folder / f"{name}.jsonl").read_bytes().splitlines()))
        for name in ("tags", "questions")
    )
    rows, columns = (
        rows[: int(corpus.HISTORY_SHARE * len(rows))],
        {tag["name"]: i for i, tag in enumerate(tags)},
    )
    given = sparse.lil_matrix((len(rows), len(tags)), dtype=np.float32)
    for row, question in enumerate(rows):
        given[row, [columns[name] for name in question["tags"]]] = 1
    return list(columns), sites.read_texts(folder)[: len(rows)], given.tocsr()


def names_that_return(folder: Path, entities: list[str], show: bool) -> list[object]:
    """A third of the `entities` are deleted. One is back if a proposal spells it, or another tag does."""
    tags, texts, _ = history(folder)
    finder = PhraseFinder([[name.lower()] for name in entities], "en")
    titles = np.bincount(
        [tag for title, _ in texts for tag in finder.tags_in(title)], minlength=len(entities)
    )
    found, back, covered, wanted = new_names.find(texts, "en"), 0, 0, 0
    for seed in range(SEEDS):
        deleted = set(random.Random(seed).sample(entities, len(entities) // 3))
        kept = [name for name in tags if name not in deleted]
        proposed = new_names.uncovered(found, kept)
        spelt, known = (
            {new_names.key_of(s) for name in some for s in name.spellings} for some in (proposed, found)
        )
        for name in deleted.intersection(np.array(entities)[titles >= NAMED_BY].tolist()):
            key, wanted = new_names.key_of(name), wanted + 1
            is_covered = (
                key not in spelt
                and key in known
                and not new_names.uncovered(
                    [each for each in found if key in map(new_names.key_of, each.spellings)], kept
                )
            )
            back, covered = back + (key in spelt), covered + is_covered
            if show and key not in spelt:
                print("covered:" if is_covered else "missed:", name)
        if show and not seed:
            print(*(" / ".join(name.spellings) for name in proposed[:50]), sep="\n")
    return [folder.name, wanted, back / wanted, covered / wanted]


def parents_from_few_labels(folder: Path) -> list[object]:
    _, _, given = history(folder)
    whole, few = parents.from_labels(given), parents.from_labels(given[spaced(given.shape[0], FEW_LABELS)])
    columns = given.tocsc()

    def above(tag: int) -> list[int]:
        return [whole[tag], *above(whole[tag])] if tag in whole else []

    shares = [
        columns[:, child].multiply(columns[:, parent]).sum() / columns[:, child].sum()
        for child, parent in few.items()
    ]
    uses, count = given.getnnz(axis=0), max(len(few), 1)
    return [
        folder.name,
        len(whole),
        len(few),
        sum(whole.get(child) == parent for child, parent in few.items()) / count,
        sum(parent in above(child) for child, parent in few.items()) / count,
        sum(shares) / count,
        float(uses[list(few.keys() & whole.keys())].sum() / max(uses[list(whole)].sum(), 1)),
    ]


def main() -> None:
    parser = corpus.parser(__doc__)
    parser.add_argument("--show", action="store_true", help="print the first names, and the missed ones")
    arguments = parser.parse_args()
    entities = ENTITIES.read_text(encoding="utf-8").splitlines()
    row = names_that_return(arguments.data / PARENT_SITES[0], entities, arguments.show)
    sites.print_table(["Data set", "Deleted", "Proposed again", "Covered by another tag"], [row])
    header = [
        "Data set",
        "From all",
        f"From {FEW_LABELS}",
        "Same",
        "An ancestor",
        "People add it",
        "Of the uses",
    ]
    sites.print_table(header, [parents_from_few_labels(arguments.data / name) for name in PARENT_SITES])


if __name__ == "__main__":
    main()
