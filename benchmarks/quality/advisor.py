"""Measure the advisor on recorded answers, with weights that were fitted without each site, and print the
weights for all sites.
"""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np

from benchmarks.quality import corpus
from benchmarks.quality.corpus import Corpus
from benchmarks.quality.figures import Figures, figures, fit_site, mean_of, score
from tagger.ml.scoring import Advised, Answers, Model, Trust, add_advisor, advice
from tagger.ml.scoring.advice import usual_weights
from tagger.ml.scoring.arrays import Array, logit, pick
from tagger.ml.scoring.calibration import HeldOut, fit_calibration
from tagger.ml.scoring.hyperparameters import SETTINGS

FILE = "model-labelled.jsonl"
#: The answers from names alone are plain lists, and about this share of their tags are right.
LISTED = 0.7
#: Answers to a prompt with guesses and examples are few, and are what the product asks for.
WEIGHT_WITH_EXAMPLES = 6


class Recorded(NamedTuple):
    rows: Array
    answers: Answers


class Site(NamedTuple):
    history: Corpus
    new: Corpus
    old_answers: Recorded
    #: To the same new questions.
    from_names: Recorded
    with_examples: Recorded


def load(data: Path, name: str) -> Site:
    site = corpus.load(data, name)
    history, new = site.halves()
    places = {
        row["id"]: place for place, row in enumerate(corpus.read_lines(data / name / "questions.jsonl"))
    }
    columns = {tag.key: column for column, tag in enumerate(site.tags)}
    recorded = sorted(corpus.read_lines(data / name / FILE), key=lambda row: places[row["id"]])

    def answers(is_new: bool, field: str) -> Recorded:
        rows = [row for row in recorded if ("with_examples" in row) == is_new]
        said = [dict.fromkeys(r[field], LISTED) if field == "from_names" else r[field] for r in rows]
        listed = [
            {columns[t.casefold()]: p for t, p in each.items() if t.casefold() in columns} for each in said
        ]
        at = np.array([places[row["id"]] for row in rows]) - is_new * len(history)
        return Recorded(at, Answers.of(listed, [len(columns)] * len(rows), len(columns)))

    kinds = (False, "from_names"), (True, "from_names"), (True, "with_examples")
    return Site(history, new, *(answers(*kind) for kind in kinds))


def _noise(like: Recorded) -> Recorded:
    random, count = np.random.default_rng(len(like.rows)), like.answers.chances.shape[1]
    rows = [dict.fromkeys(random.permutation(count)[:2].tolist(), 0.95) for _ in like.rows]
    return Recorded(like.rows, Answers.of(rows, [count] * len(rows), count))


def judged_pairs(data: Path, name: str) -> HeldOut:
    site = load(data, name)
    model = fit_site(site.history, np.arange(len(site.history)), corpus.prior_without(data, name))
    model, parts = replace(model, trust=Trust(0, usual_weights(0))), []
    for (rows, answers), weight in ((site.from_names, 1), (site.with_examples, WEIGHT_WITH_EXAMPLES)):
        scores = score(model, site.new[rows], answers)
        logits, right = logit(scores.pick_chance), pick(site.new.truth[rows], scores.tags)
        inputs = answers.inputs(scores.tags, logits).reshape(-1, logits.size)
        parts.append(HeldOut(logits.ravel(), inputs, right.ravel(), np.full(logits.size, weight)))
    return HeldOut.join(parts)


def fit_weights(parts: list[HeldOut]) -> tuple[float, ...]:
    pairs = HeldOut.join(parts)
    return tuple(fit_calibration(pairs, [1.0] * len(pairs.inputs), steps=50).astype(float).round(2).tolist())


def _advised(site: Corpus, rows: Array, model: Model, recorded: Recorded) -> Model:
    """People have labelled `rows`."""
    is_labelled, rest = np.isin(recorded.rows, rows), np.setdiff1d(np.arange(len(site)), rows)
    both, others = np.flatnonzero(is_labelled), np.flatnonzero(~is_labelled)
    advised = Advised(
        np.searchsorted(rows, recorded.rows[both]),
        recorded.answers[both],
        site.questions[recorded.rows[others]],
        recorded.answers[others],
    )
    labelled = site[rows]
    arguments = labelled.questions, labelled.labels(), site.questions[rest], advised
    return add_advisor(model, site.tags, site.tag_vectors, *arguments)


def trials(data: Path, pairs: dict[str, HeldOut], name: str) -> dict[str, Figures]:
    history, new, old, _, (rows, answers) = load(data, name)
    weights = fit_weights([each for other, each in pairs.items() if other != name])
    none, every = np.arange(0), np.arange(len(history))
    some = np.setdiff1d(np.random.default_rng(0).permutation(len(history))[:100], old.rows)
    bare, partly, fully = (
        fit_site(history, r, corpus.prior_without(data, name)) for r in (none, some, every)
    )
    noise = _noise(Recorded(rows, answers)).answers
    with patch.object(advice, "SETTINGS", replace(SETTINGS, answer_weights=weights)):
        taught = _advised(history, none, bare, old)
        return {
            "no labels": figures(bare, new),
            "teacher": figures(taught, new),
            "teacher, then asked": figures(taught, new[rows], answers),
            "noise, no labels": figures(_advised(history, none, bare, _noise(old)), new[rows], noise),
            "100 labels": figures(partly, new),
            "100 labels and teacher": figures(_advised(history, some, partly, old), new),
            "all labels": figures(fully, new[rows]),
            "judge": figures(_advised(history, every, fully, old), new[rows], answers),
            "noise": figures(_advised(history, every, fully, _noise(old)), new[rows], noise),
        }


def main() -> None:
    data = corpus.parser(__doc__).parse_args().data
    names = [name for name in corpus.suite(data) if (data / name / FILE).exists()]
    for name in names:  # once, before the processes fork
        corpus.load(data, name)
    pairs = dict(zip(names, corpus.in_parallel(partial(judged_pairs, data), names), strict=True))
    print("answer_weights", fit_weights(list(pairs.values())))
    results = corpus.in_parallel(partial(trials, data, pairs), names)
    for trial in results[0]:
        print(trial, mean_of([each[trial] for each in results]))


if __name__ == "__main__":
    main()
