"""Print the mean quality over the suite's sites, in process."""

import statistics

from benchmarks.quality import corpus
from benchmarks.quality.figures import measure
from tagger.ml.scoring import MAX_LABELLED


def main() -> None:
    parser = corpus.parser(__doc__)
    parser.add_argument("--labels", nargs="+", default=["0", "100", "all"])
    parser.add_argument("--encoder", help="a model to use in place of the defaults")
    parser.add_argument("--sites", nargs="+", help="these, in place of the suite")
    parser.add_argument("--each", action="store_true", help="also print each site's figures")
    arguments = parser.parse_args()
    for labels in arguments.labels:
        rows = []
        for name in arguments.sites or corpus.suite(arguments.data):
            site = corpus.load(arguments.data, name, arguments.encoder)
            rows.append(measure(site, MAX_LABELLED if labels == "all" else int(labels)))
            if arguments.each:
                print(name, labels, rows[-1], flush=True)
        means = {key: statistics.mean(row[key] for row in rows if row[key] == row[key]) for key in rows[0]}
        print("mean", labels, {key: round(value, 3) for key, value in means.items()}, flush=True)


if __name__ == "__main__":
    main()
