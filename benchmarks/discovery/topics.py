"""Print how well topics match people's tags, and whether a removed tag is proposed again."""

from pathlib import Path

import numpy as np
from sklearn.metrics import normalized_mutual_info_score

from benchmarks.discovery import sites
from benchmarks.quality import corpus
from tagger.ml.discovery.clustering import Space, k_means

COUNT = 20
NO_TAGS = np.zeros(0, int)
AGREEMENT_SETS = [
    "sib200-zho",
    "sib200-jpn",
    "sib200-eng",
    "huffpost-3",
    "gjopen",
    "polymarket",
    "se-robotics",
]
# Every tag of gjopen that is on a hundred questions is removed in turn.
FEWEST_USES = 100


def agreement(folder: Path, show: bool) -> None:
    rows = []
    for name in AGREEMENT_SETS:
        site = sites.load(folder, name)
        # A question with several tags counts under the commonest.
        truth = (site.data.truth * site.data.truth.sum(axis=0)).argmax(axis=1)
        found = site.survey(NO_TAGS, count=COUNT)
        groupings = [
            found.groups,
            k_means(Space.of(site.data.questions.vectors).points, COUNT),
            site.survey(NO_TAGS, count=COUNT, method="keynmf").groups,
        ]
        sizes = np.bincount(found.groups)
        scores = [float(normalized_mutual_info_score(truth, groups)) for groups in groupings]
        rows.append([name, *scores, f"{sizes.min()} to {sizes.max()}"])
        if show:
            described = zip(found.topics, sizes, strict=True)
            sites.print_table(
                [name, "Size", "Keywords"], [[t.name, n, ", ".join(t.keywords)] for t, n in described]
            )
    sites.print_table(["Data set", "Default", "Plain k-means", "KeyNMF", "Sizes"], rows)


def recovery(folder: Path) -> None:
    site = sites.load(folder, "gjopen")
    truth, everything = site.data.truth, np.arange(len(site.data.tags))
    rows = []
    for tag in np.flatnonzero(truth.sum(axis=0) >= FEWEST_USES):
        row: list[object] = [site.data.tags[tag].name]
        for labelled in (True, False):
            found = site.survey(np.delete(everything, tag), labelled)
            merits = np.array([topic.merit for topic in found.topics])
            top = [group for group in np.argsort(-merits)[:5] if merits[group]]
            hits = [
                f"{rank}: {found.topics[group].name}, {share:.0%}"
                for rank, group in enumerate(top, 1)
                if (share := truth[found.groups == group, tag].mean()) > 0.5
            ]
            row.append(hits[0] if hits else "not proposed")
        rows.append(row)
    sites.print_table(["Removed tag", "With people's tags", "With no question tagged"], rows)
    for labelled in (True, False):
        names = [topic.name for topic in site.survey(everything, labelled).topics if topic.merit]
        print(f"Proposed with no tag removed, {'with' if labelled else 'without'} people's tags:", names)


def main() -> None:
    parser = corpus.parser(__doc__)
    parser.add_argument("--show", action="store_true", help="print the topics too")
    arguments = parser.parse_args()
    agreement(arguments.data, arguments.show)
    recovery(arguments.data)


if __name__ == "__main__":
    main()
