"""Print the mean quality over the suite's sites, in process."""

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
    arguments = parser.parse_args()
    data = arguments.data
    sites = {
        name: corpus.load(data, name, arguments.encoder) for name in arguments.sites or corpus.suite(data)
    }

    def of_site(name: str) -> list[Figures]:
        prior = corpus.prior_without(data, name) if arguments.leave_out else None
        return [measure(sites[name], MAX_LABELLED if n == "all" else int(n), prior) for n in arguments.labels]

    for labels, *rows in zip(arguments.labels, *corpus.in_parallel(of_site, list(sites)), strict=True):
        for name, row in zip(sites, rows, strict=True) if arguments.each else ():
            print(name, labels, row)
        print("mean", labels, mean_of(rows))


if __name__ == "__main__":
    main()
