"""Swap a tenth of the labels for wrong ones, and print how many of the audit's first findings are those."""

from dataclasses import replace

import numpy as np

from benchmarks.discovery import sites
from benchmarks.quality import corpus
from tagger.ml.discovery import audit
from tagger.ml.discovery.phrases import Array

SWAPPED_SHARE, TOP = 0.1, 100
DATA_SETS = ["gjopen", "se-robotics", "huffpost-3", "sib200-zho", "sib200-jpn"]


def swap(truth: Array, by_frequency: bool) -> Array:
    """The wrong tag is any other, or with `by_frequency` more often a common one, which is harder to spot."""
    random, noisy, labels = np.random.default_rng(0), truth.copy(), np.argwhere(truth)
    for row, tag in random.permutation(labels)[: int(SWAPPED_SHARE * len(labels))]:
        chances = ~(truth[row] | noisy[row]) * (truth.sum(axis=0) if by_frequency else 1.0)
        noisy[row, [int(tag), int(random.choice(len(chances), p=chances / chances.sum()))]] = False, True
    return noisy


def main() -> None:
    folder = corpus.parser(__doc__).parse_args().data
    rows = []
    for name in DATA_SETS:
        data = corpus.load(folder, name)
        for by_frequency in (False, True):
            noisy = swap(data.truth, by_frequency)
            labels = replace(data, truth=noisy).labels()
            predicted = audit.predict_unseen(
                data.tags, data.tag_vectors, data.questions, labels, data.language
            )
            found = audit.doubts(predicted, labels)
            planted, changed = noisy & ~data.truth, noisy != data.truth
            missing = [doubt for doubt in found if not doubt.wrong][:TOP]
            rows.append(
                [
                    name,
                    "by frequency" if by_frequency else "at random",
                    f"{sum(planted[d.row, d.tag] for d in found[:TOP])} of {len(found[:TOP])}",
                    f"{sum(changed[d.row, d.tag] for d in found[:TOP])}",
                    f"{sum(changed[d.row, d.tag] for d in missing)} of {len(missing)}",
                    f"{sum(planted[d.row, d.tag] for d in found) / planted.sum():.0%}",
                ]
            )
    header = [
        "Planted in the first 100",
        "Planted or removed",
        "Removed in the first missing",
        "Planted found",
    ]
    sites.print_table(["Data set", "Wrong tag", *header], rows)


if __name__ == "__main__":
    main()
