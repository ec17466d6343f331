"""Simulate moderators and unusual sites, and print a Markdown table for each experiment."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.quality import corpus, episodes
from benchmarks.quality.corpus import Corpus
from benchmarks.quality.figures import figures, fit_site, score
from tagger.ml.scoring import APPLY_THRESHOLD, Labels, Model, pick_varied, teaching_value
from tagger.ml.scoring.arrays import Array, pick, spaced

Row = dict[str, str | float]

MULTI_TAG = ["gjopen", "polymarket", "se-robotics", "se-cooking"]
ENGLISH = [*MULTI_TAG, "huffpost-3", "sib200-eng"]
SEEDS = range(3)
NO_ROWS = np.arange(0)
_ROUND = 25  # questions reviewed between two fits
_QUEUE = 1_000
_NO_DOUBT = np.full(2, 1e-6)  # a usual match that every question exceeds


def _quality(model: Model, new: Corpus) -> dict[str, float]:
    return figures(score(model, new), new.truth)


def _random_rows(site: Corpus, count: int, seed: int) -> Array:
    return np.sort(np.random.default_rng(seed).permutation(len(site))[:count])


def _halves(data: Path, name: str) -> tuple[Corpus, Corpus]:
    return corpus.load(data, name).halves()


def active(data: Path) -> Iterator[Row]:
    """F1 when a moderator fully tags random questions, or those at the head of the review queue."""
    for name in ENGLISH:
        history, new = _halves(data, name)
        row: Row = {"Data set": name}
        for count in (0, 200, 400):
            models = (
                fit_site(history, _random_rows(history, count, seed)) for seed in range(5 if count else 1)
            )
            row[f"{count} random"] = float(np.mean([_quality(model, new)["f1"] for model in models]))
        # The queue has no chance in it, so each run hides another tenth of the history from it.
        pools = (history[_random_rows(history, len(history) * 9 // 10, seed)] for seed in SEEDS)
        models = (_follow_queue(pool, 200) for pool in pools)
        yield row | {"200 from the queue": float(np.mean([_quality(model, new)["f1"] for model in models]))}


def _follow_queue(site: Corpus, count: int) -> Model:
    rows = NO_ROWS
    while len(rows) < count:
        values = teaching_value(score(fit_site(site, rows), site))
        values[rows] = -1
        queue = np.argsort(-values)[: min(_QUEUE, len(site) - len(rows))]
        rows = np.union1d(rows, queue[pick_varied(site.questions.vectors[queue], values[queue], _ROUND)])
    return fit_site(site, rows)


def reviews(data: Path) -> Iterator[Row]:
    """The only labels are accepts and rejects of what the scorer applied or suggested, refitted every 100."""
    for name in MULTI_TAG:
        history, new = _halves(data, name)
        order = np.random.default_rng(0).permutation(len(history))
        model, marks = fit_site(history, NO_ROWS), np.zeros(history.truth.shape, np.int8)
        for count in range(0, 401, 100):
            if count:
                batch = order[count - 100 : count]
                marks[batch] = episodes.review(
                    score(model, history[batch]), history.truth[batch]
                ).marks.toarray()
                rows = np.flatnonzero(marks.any(axis=1))
                model = fit_site(history, rows, labels=Labels(marks[rows], np.zeros(len(rows), int)))
            if count in (0, 100, 400):
                found = _quality(model, new)
                names = "p_at_1", "f1", "applied_precision", "applied_confidence", "calibration_error"
                yield {"Data set": name, "Reviewed": str(count), **{key: found[key] for key in names}}


def unlabelled(data: Path) -> Iterator[Row]:
    """F1 without the site's unlabelled questions, and with them."""
    for name in ENGLISH:
        history, new = _halves(data, name)
        row: Row = {"Data set": name}
        for count in (0, 30, 100):
            samples = [_random_rows(history, count, seed) for seed in (SEEDS if count else [0])]
            alone = np.mean(
                [_quality(fit_site(history[rows], np.arange(count)), new)["f1"] for rows in samples]
            )
            helped = np.mean([_quality(fit_site(history, rows), new)["f1"] for rows in samples])
            row[f"{count} labels"] = f"{alone:.3f} → {helped:.3f}"
        yield row


def small_sites(data: Path) -> Iterator[Row]:
    """With no labels: the precision of applied tags, and in brackets their recall."""
    for name in ENGLISH:
        site, random = corpus.load(data, name)[:3_000], np.random.default_rng(0)
        cases = {
            "No questions": [(site, 0)],
            "20 questions": [(site, 20)],
            "Skewed": [(episodes.skew(site, random), len(site)) for _ in range(5)],
            "One tag": [
                (site.with_tags(episodes.few_tags(site, random, 1, 1)), len(site)) for _ in range(10)
            ],
            "3 to 6 tags": [
                (site.with_tags(episodes.few_tags(site, random, 3, 6)), len(site)) for _ in range(10)
            ],
        }
        row: Row = {"Data set": name}
        for case, variants in cases.items():
            applied = right = true = 0
            for variant, size in variants:
                history, new = variant.halves()
                scores = score(fit_site(history[:size], NO_ROWS), new)
                hits = pick(new.truth, scores.tags)[scores.confidence >= APPLY_THRESHOLD]
                applied, right, true = applied + len(hits), right + hits.sum(), true + new.truth.sum()
            row[case] = f"{right / max(applied, 1):.2f} ({right / true:.2f})"
        yield row


def strangers(data: Path) -> Iterator[Row]:
    """The share of off-topic questions, and of gibberish, that gets any tag applied."""
    for name in ENGLISH:
        history = _halves(data, name)[0]
        texts = {
            "Off topic": episodes.off_topic(data, history, unseen=True),
            "Gibberish": episodes.gibberish(history.encoder, seed=1),
        }
        row: Row = {"Data set": name}
        for labels, rows in (("no labels", NO_ROWS), ("all labels", np.arange(len(history)))):
            model = fit_site(history, rows)
            for kind, questions in texts.items():
                best = score(model, replace(history, questions=questions)).confidence[:, 0]
                row[f"{kind}, {labels}"] = float((best >= APPLY_THRESHOLD).mean())
        yield row


def gaps(data: Path) -> Iterator[Row]:
    """The share of questions whose subject has no tag that get one applied, without the doubt and with it."""
    for name in ENGLISH:
        random = np.random.default_rng(0)
        sites = [episodes.with_gaps(corpus.load(data, name)[:3_000], random).halves() for _ in range(5)]
        row: Row = {"Data set": name}
        for count in (0, 100):
            best: list[list[float]] = [[], []]
            for history, new in sites:
                tagged = np.flatnonzero(history.truth.any(axis=1))
                model, orphans = (
                    fit_site(history, tagged[spaced(len(tagged), count)]),
                    new[np.flatnonzero(~new.truth.any(axis=1))],
                )
                for found, variant in zip(best, [replace(model, usual_match=_NO_DOUBT), model], strict=True):
                    found += score(variant, orphans).confidence[:, :1].ravel().tolist()
            shares = [f"{np.mean(np.array(found) >= APPLY_THRESHOLD):.2f}" for found in best if found]
            row[f"{count} labels"] = " → ".join(shares)
        if shares:
            yield row


EXPERIMENTS: list[Callable[[Path], Iterator[Row]]] = [
    active,
    reviews,
    unlabelled,
    small_sites,
    strangers,
    gaps,
]


def main() -> None:
    by_name = {experiment.__name__: experiment for experiment in EXPERIMENTS}
    parser = corpus.parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=by_name, default=list(by_name))
    arguments = parser.parse_args()
    for name in arguments.only:
        print(f"\n{by_name[name].__doc__}\n")
        for number, row in enumerate(by_name[name](arguments.data)):
            if not number:
                print("|", " | ".join(row), "|\n" + "|---" * len(row) + "|")
            cells = (value if isinstance(value, str) else f"{value:.3f}" for value in row.values())
            print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
