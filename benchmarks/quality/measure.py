"""Print the quality of the shipped prior, or of priors that never saw the data set, as a Markdown table."""

import json
from pathlib import Path

from benchmarks.quality import corpus
from benchmarks.quality.figures import measure
from benchmarks.quality.fit_prior import fit_prior
from tagger.ml.scoring import MAX_LABELLED
from tagger.ml.scoring.network import Prior

COLUMNS = (
    "p_at_1 f1 macro_f1 best_f1 recall_at_90 "
    "applied_precision applied_confidence applied_coverage calibration_error"
)


def cell(name: str, value: float, target: float | None) -> str:
    if target is None or (value <= target if name == "calibration_error" else value >= target):
        return f"{value:.3f}"
    return f"**{value:.3f}** ({target:.2f})"


def main() -> None:
    parser = corpus.parser(__doc__)
    parser.add_argument(
        "targets", type=Path, help="JSON: data set -> number of labels or 'all' -> figure -> target"
    )
    parser.add_argument("--leave-out", action="store_true", help="refit the prior without each data set")
    parser.add_argument("--encoder", help="a model to use in place of the defaults")
    parser.add_argument("--only", nargs="+", choices=corpus.FAMILIES, default=list(corpus.FAMILIES))
    arguments = parser.parse_args()
    targets = json.loads(arguments.targets.read_text())
    columns = COLUMNS.split()
    print("| Data set | Labels |", " | ".join(columns), "|\n" + "|---" * (len(columns) + 2) + "|")
    for family in arguments.only:
        others = [other for other in corpus.FAMILIES if other != family]
        prior = Prior.from_json(fit_prior(arguments.data, others)) if arguments.leave_out else None
        for name in corpus.FAMILIES[family]:
            for labels, wanted in targets.get(name, {}).items():
                site = corpus.load(arguments.data, name, arguments.encoder)
                found = measure(site, MAX_LABELLED if labels == "all" else int(labels), prior)
                cells = [cell(column, found[column], wanted.get(column)) for column in columns]
                print(f"| {name} | {labels} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
