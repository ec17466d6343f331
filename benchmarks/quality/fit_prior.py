"""Fit the shipped prior, and those for `measure --leave-out`, which each lack some families of sites."""

import json
from collections.abc import Callable, Collection, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.quality import corpus, episodes
from benchmarks.quality.corpus import FOLDS, RIGHT, Corpus, fold_of, in_parallel
from benchmarks.quality.figures import fit_site
from benchmarks.quality.network_training import Examples, Recipe, loss_of, train
from tagger.ml.scoring import Model, features
from tagger.ml.scoring.arrays import Array, pick, top
from tagger.ml.scoring.confidence import doubt_of, pick_logits
from tagger.ml.scoring.fitting import fit_without_labels, guess, own_pairs
from tagger.ml.scoring.network import PRIOR_FILE, Network, Prior
from tagger.ml.scoring.supervised import learn

EPISODES = len(episodes.KINDS)
LABEL_COUNTS = [3, 10, 30, 30, 100, 100, 300, 1_000, 10_000, 10_000]
#: Most candidates are plainly wrong. Of those past a question's best few, one in this many stands for all.
THINNING, BEST_FEW = 4, 6
#: About the chance of a pick from which a tag is suggested.
OFFERED = 0.15
#: Of each graded question's tags, this many of the best teach acceptance.
GRADED_TAGS = 12
RECIPES = {
    "similarity": Recipe(decay=2e-4),
    "supervised": Recipe(decay=1e-4),
    "acceptance": Recipe(units=4, steps=800, decay=1e-3),
}
#: For each network that is fitted: one without each fold, and then one with all.
Fitted = dict[str, list[Network]]


def _prior(data: Path, fitted: Fitted, name: str) -> Prior:
    """Of networks that have not seen the site, as on a real one. Those not yet fitted give 0."""

    def blank(table: dict[str, features.Feature]) -> Network:
        zeros = np.zeros(len(table), np.float32)
        return Network(np.array(list(table)), zeros, zeros, zeros[None], zeros[:1], zeros[:0])

    own = {stage: networks[fold_of(data, name)] for stage, networks in fitted.items()}
    return Prior(**{stage: blank(table) for stage, table in features.TABLES.items()} | own)


def _pick_examples(model: Model, new: Corpus, random: np.random.Generator) -> list[Examples]:
    found = []
    for rows, pairs in own_pairs(model, new.questions):
        table, rough = features.SIMILARITY, pairs.gather(pairs.block.blend)
        offset, gate = np.zeros_like(rough), np.ones_like(rough)
        if model.supervised:
            offset = pairs.similarity = model.prior.similarity(features.stack(table, pairs))
            table, gate = features.SUPERVISED, pairs.supervised_weight
            rough = offset + 15 * table["ridge"].compute(pairs)
        right = pick(new.truth[rows], pairs.columns)
        is_sure = right | ((-rough).argsort(axis=1).argsort(axis=1) < BEST_FEW)
        kept = is_sure | (random.random(right.shape) < 1 / THINNING)
        weight = np.where(is_sure, 1, THINNING) * _site_weight(new.truth) / EPISODES
        inputs = features.stack(table, pairs)[:, kept].T
        found.append(Examples(inputs, right[kept], weight[kept], offset[kept], gate[kept]))
    return found


def _site_weight(right: Array) -> float:
    """Each site counts about alike, however many questions it has, and tags on each."""
    return float(1 / len(right) / np.sqrt(max(right.sum() / len(right), 1)))


def similarity_examples(data: Path, prior: Prior, name: str, seed: int) -> list[Examples]:
    random, found = np.random.default_rng(seed), []
    for past, new in episodes.sites(data, name, EPISODES, seed=2 * seed):
        model = fit_without_labels(past.tags, past.tag_vectors, past.questions, past.language, prior)
        found += _pick_examples(model, new, random)
    return found


def supervised_examples(data: Path, prior: Prior, name: str, seed: int) -> list[Examples]:
    random, found = np.random.default_rng([*name.encode(), seed]), []
    for past, new in episodes.sites(data, name, EPISODES, seed=2 * seed + 1):
        if len(seen := past[past.tagged(int(random.choice(LABEL_COUNTS)))]):
            model = fit_without_labels(past.tags, past.tag_vectors, past.questions, past.language, prior)
            guesses, is_review = guess(model, seen.questions), random.random() < 0.15
            labels = episodes.review(guesses.chances >= OFFERED, seen.truth) if is_review else seen.labels()
            learnt = learn(model.corpus, seen.questions, labels, guesses)
            found += _pick_examples(replace(model, supervised=learnt), new, random)
    return found


def acceptance_examples(data: Path, prior: Prior, name: str, seed: int) -> list[Examples]:
    """A tag without a grade counts as not accepted. Those that a rule doubts are left out."""
    found = []
    for kind, past, asked in episodes.graded_sites(data, name, seed):
        right = asked.grades == RIGHT
        for rows, pairs in own_pairs(fit_site(past, past.tagged(kind.labels), prior), asked.questions):
            pairs.picked, kept = pick_logits(pairs), np.zeros(pairs.columns.shape, bool)
            np.put_along_axis(kept, top(pairs.picked, GRADED_TAGS), True, axis=1)
            kept &= doubt_of(pairs) < 0.5
            inputs, ones = features.stack(features.ACCEPTANCE, pairs)[:, kept].T, np.ones(kept.sum())
            weight = kind.weight / max(int(right.sum()), len(right)) * ones
            found.append(Examples(inputs, pick(right[rows], pairs.columns)[kept], weight, 0 * ones, ones))
    return found


EXAMPLES: dict[str, Callable[[Path, Prior, str, int], list[Examples]]] = {
    "similarity": similarity_examples,
    "supervised": supervised_examples,
    "acceptance": acceptance_examples,
}


def fit_folds(
    data: Path, by_site: dict[str, list[Examples]], stage: str, seed: int, without: Collection[str] = ()
) -> tuple[list[Network], float]:
    """With the mean loss on sites that were left out."""

    def fit_without(fold: int) -> Network:
        parts = [each for name, own in by_site.items() if fold_of(data, name) != fold for each in own]
        return train(parts, features.TABLES[stage], RECIPES[stage]._replace(seed=seed), without)

    networks = in_parallel(fit_without, range(FOLDS + 1))
    losses = [
        sum(loss_of(networks[fold_of(data, name)], e) for e in own) for name, own in by_site.items() if own
    ]
    return networks, float(np.mean(losses))


def _examples(data: Path, fitted: Fitted, stage: str, seed: int, name: str) -> list[Examples]:
    return EXAMPLES[stage](data, _prior(data, fitted, name), name, seed)


def write(networks: Sequence[Network], path: Path) -> None:
    def short(values: Any) -> Any:
        if np.ndim(values):
            return [short(value) for value in values]
        return values if isinstance(values, str) else float(f"{values:.5g}")

    prior = asdict(Prior(*networks))
    plain = {name: {key: short(value) for key, value in each.items()} for name, each in prior.items()}
    path.write_text(json.dumps(plain, separators=(",", ":")) + "\n", encoding="utf-8")


def main() -> None:
    parser = corpus.parser(__doc__)
    parser.add_argument("--ablate", action="store_true", help="also print the loss without each feature")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--folds-only", action="store_true", help="leave the shipped prior as it is")
    arguments = parser.parse_args()
    data, seed, fitted = arguments.data, arguments.seed, Fitted()
    for name in (names := corpus.suite(data)):  # once, before the processes fork
        corpus.described(corpus.load(data, name))
    for stage, table in features.TABLES.items():
        by_site = dict(
            zip(names, in_parallel(partial(_examples, data, fitted, stage, seed), names), strict=True)
        )
        fitted[stage], loss = fit_folds(data, by_site, stage, seed)
        print(f"The {stage} network's loss on sites left out: {loss:.4f}", flush=True)
        for name in table if arguments.ablate else ():
            print(
                f"  without {name}: {fit_folds(data, by_site, stage, seed, [name])[1] / loss - 1:+.2%}",
                flush=True,
            )
    *folds, whole = zip(*fitted.values(), strict=True)
    for fold, networks in enumerate(folds):
        write(networks, corpus.fold_prior_file(fold, seed))
    if not arguments.folds_only:
        write(whole, PRIOR_FILE)


if __name__ == "__main__":
    main()
