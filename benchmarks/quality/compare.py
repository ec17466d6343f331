"""Compare this checkout's scorer with another's, site by site, over several seeds."""

import io
import json
import subprocess
import sys
import tarfile
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
from scipy import stats

from benchmarks.quality import corpus

ROOT = Path(__file__).parents[2]
#: By labels, figure and site: a value for each seed.
Results = dict[str, dict[str, dict[str, list[float]]]]


def checkout_of(other: str, scratch: Path) -> Path:
    if Path(other).is_dir():
        return Path(other).resolve()
    packed = subprocess.check_output(["git", "archive", other], cwd=ROOT)
    with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
        archive.extractall(scratch / "other", filter="data")
    return scratch / "other"


def measure(checkout: Path, data: Path, seeds: int, refit: bool, options: list[str], saved: Path) -> Results:
    def run(module: str, *arguments: object) -> None:
        command = [sys.executable, "-m", f"benchmarks.quality.{module}", data, *arguments]
        subprocess.run(list(map(str, command)), cwd=checkout, check=True, stdout=sys.stderr)

    results: Results = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    for seed in range(seeds):
        if refit:
            run("fit_prior", "--seed", seed, "--folds-only")
        run("measure", "--seed", seed, "--save", saved, *["--leave-out"] * refit, *options)
        for site, by_labels in json.loads(saved.read_text(encoding="utf-8")).items():
            for labels, figures in by_labels.items():
                for figure, value in figures.items():
                    results[labels][figure][site].append(value)
    return results


def paired(ours: dict[str, list[float]], theirs: dict[str, list[float]]) -> str:
    """Sites are the independent units, so each counts once, with its mean over the seeds."""
    means = {site: (np.mean(theirs[site]), np.mean(own)) for site, own in ours.items() if site in theirs}
    known = {site: pair for site, pair in means.items() if not np.isnan(pair).any()}
    if len(known) < 2:
        return "too few sites"
    before, after = np.array(list(known.values())).T
    change, sites = after - before, list(known)
    margin = stats.t.ppf(0.975, len(change) - 1) * stats.sem(change)
    low, high = change.argmin(), change.argmax()
    return (
        f"{before.mean():.3f} -> {after.mean():.3f}  {change.mean():+.4f} ± {margin:.4f}  "
        f"up on {(change > 0).sum()} sites, down on {(change < 0).sum()}  "
        f"({sites[low]} {change[low]:+.3f}, {sites[high]} {change[high]:+.3f})"
    )


def main() -> None:
    parser = corpus.parser(f"{__doc__} Further options, such as --labels and --sites, go to `measure`.")
    parser.add_argument("other", help="a git revision, or the folder of another checkout")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument(
        "--refit", action="store_true", help="fit both priors for each seed, without each site"
    )
    arguments, options = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as folder:
        theirs, ours = (
            measure(
                checkout,
                arguments.data.resolve(),
                arguments.seeds,
                arguments.refit,
                options,
                Path(folder, "saved"),
            )
            for checkout in (checkout_of(arguments.other, Path(folder)), ROOT)
        )
    for labels, figures in ours.items():
        print(f"\n{labels} labels: {arguments.other} -> this checkout, with a 95% interval")
        for figure, by_site in figures.items():
            print(f"{figure:>14}  {paired(by_site, theirs[labels][figure])}")


if __name__ == "__main__":
    main()
