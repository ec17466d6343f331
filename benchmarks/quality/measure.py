"""Print the mean quality over the suite's sites, in process."""

import json
from pathlib import Path

from benchmarks.quality import corpus
from benchmarks.quality.figures import Figures, mean_of, measure
from tagger.ml.scoring import MAX_LABELLED


def main() -> None:
    parser = corpus.parser(__doc__)
    parser.add_argument("--labels", nargs="+", default=["0", "100", "all"])
    parser.add_argument("--encoder", help="a model to use in place of the defaults")
    parser.add_argument("--sites", nargs="+", help="these, in place of the suite")
    parser.add_argument(
        "--leave-out", action="store_true", help="use the priors that fit_prior fitted without each site"
    )
    parser.add_argument("--each", action="store_true", help="also print each site's figures")
    parser.add_argument("--seed", type=int, default=0, help="of the labelled sample, and of those priors")
    parser.add_argument("--save", type=Path, help="write each site's figures to this JSON file")
    arguments = parser.parse_args()
    data = arguments.data
    sites = {
        name: corpus.load(data, name, arguments.encoder) for name in arguments.sites or corpus.suite(data)
    }

    def of_site(name: str) -> dict[str, Figures]:
        prior = corpus.prior_without(data, name, arguments.seed) if arguments.leave_out else None
        counts = {labels: MAX_LABELLED if labels == "all" else int(labels) for labels in arguments.labels}
        return {
            labels: measure(sites[name], count, prior, arguments.seed) for labels, count in counts.items()
        }

    results = dict(zip(sites, corpus.in_parallel(of_site, list(sites)), strict=True))
    for labels in arguments.labels:
        for name, own in results.items() if arguments.each else ():
            print(name, labels, own[labels])
        print("mean", labels, mean_of([own[labels] for own in results.values()]))
    if arguments.save:
        arguments.save.write_text(json.dumps(results), encoding="utf-8")


if __name__ == "__main__":
    main()
