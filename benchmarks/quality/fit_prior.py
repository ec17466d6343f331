"""Fit the shipped prior, and those for `measure --leave-out`, which each lack some families of sites."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.quality import corpus, episodes
from benchmarks.quality.corpus import FOLDS, Corpus, fold_of, in_parallel
from benchmarks.quality.figures import score
from benchmarks.quality.network_training import Examples, loss_of, train
from tagger.ml.scoring import Model, features
from tagger.ml.scoring.arrays import pick, spaced
from tagger.ml.scoring.fitting import fit_without_labels, guess, own_pairs
from tagger.ml.scoring.network import PRIOR_FILE, Network, Prior
from tagger.ml.scoring.scorer import how_judged
from tagger.ml.scoring.supervised import learn

EPISODES = len(episodes.KINDS)
LABEL_COUNTS = [3, 10, 30, 30, 100, 100, 300, 1_000, 10_000, 10_000]
#: Most candidates are plainly wrong. Of those past a question's best few, one in this many stands for all.
THINNING, BEST_FEW = 4, 6
Table = dict[str, features.Feature]


def _examples(model: Model, new: Corpus, table: Table, random: np.random.Generator) -> list[Examples]:
    found = []
    for rows, pairs in own_pairs(model, new.questions):
        rough = pairs.of(pairs.block.blend)
        offset, gate = np.zeros_like(rough), np.ones_like(rough)
        if model.supervised:
            offset = pairs.similarity = model.prior.similarity(features.stack(features.SIMILARITY, pairs))
            rough, gate = offset + 15 * features.SUPERVISED["ridge"].compute(pairs), how_judged(pairs)
        right = pick(new.truth[rows], pairs.columns)
        is_sure = right | ((-rough).argsort(axis=1).argsort(axis=1) < BEST_FEW)
        kept = is_sure | (random.random(right.shape) < 1 / THINNING)
        # Each site counts alike, however many tags its questions have.
        weight = np.where(is_sure, 1, THINNING) / len(new) / np.sqrt(max(new.truth.sum() / len(new), 1))
        found.append(
            Examples(
                features.stack(table, pairs)[:, kept].T, right[kept], weight[kept], offset[kept], gate[kept]
            )
        )
    return found


def _unlabelled(past: Corpus, prior: Any) -> Model:
    return fit_without_labels(past.tags, past.tag_vectors, past.questions, past.language, prior)


def similarity_examples(data: Path, name: str) -> list[Examples]:
    random, sites = np.random.default_rng(0), episodes.sites(data, name, EPISODES, seed=0)
    return [
        e for past, new in sites for e in _examples(_unlabelled(past, None), new, features.SIMILARITY, random)
    ]


def supervised_examples(data: Path, similarity: Sequence[Network], name: str) -> list[Examples]:
    """They build on a network that has not seen the site, as on a real one."""
    network, found = similarity[fold_of(data, name)], []
    random = np.random.default_rng(list(name.encode()))
    for past, new in episodes.sites(data, name, EPISODES, seed=1):
        tagged = np.flatnonzero(past.truth.any(axis=1))
        seen = past[tagged[spaced(len(tagged), random.choice(LABEL_COUNTS))]]
        if len(seen):
            model, labels = _unlabelled(past, Prior(network, network)), seen.labels()
            if random.random() < 0.15:
                labels = episodes.review(score(model, seen), seen.truth)
            learnt = learn(model.corpus, seen.questions, labels, guess(model, seen.questions))
            found += _examples(replace(model, supervised=learnt), new, features.SUPERVISED, random)
    return found


def _train_fold(
    data: Path, by_site: dict[str, list[Examples]], table: Table, without: list[int], fold: int
) -> Network:
    parts = [each for name, own in by_site.items() if fold_of(data, name) != fold for each in own]
    return train(parts, [feature.is_rising for feature in table.values()], without)


def fit_folds(
    data: Path,
    by_site: dict[str, list[Examples]],
    table: Table,
    without: Sequence[str] = (),
    count: int = FOLDS + 1,
) -> tuple[list[Network], float]:
    """A network without each fold and then one with all; and the mean loss on sites that were left out."""
    places = [list(table).index(name) for name in without]
    networks = in_parallel(partial(_train_fold, data, by_site, table, places), range(count))
    losses = [sum(loss_of(networks[fold_of(data, name)], e) for e in own) for name, own in by_site.items()]
    return networks, float(np.mean(losses)) / EPISODES


def _stage(data: Path, make: Callable[[str], list[Examples]], table: Table, ablate: bool) -> list[Network]:
    by_site = dict(zip(corpus.suite(data), in_parallel(make, corpus.suite(data)), strict=True))
    networks, loss = fit_folds(data, by_site, table)
    print(f"Loss on sites left out: {loss:.4f}", flush=True)
    for name in table if ablate else ():
        print(
            f"  without {name}: {fit_folds(data, by_site, table, [name], FOLDS)[1] / loss - 1:+.2%}",
            flush=True,
        )
    return networks


def write(prior: Prior, path: Path) -> None:
    def short(values: Any) -> Any:
        return [short(value) for value in values] if np.ndim(values) else float(f"{values:.5g}")

    networks = {
        name: {key: short(value) for key, value in each.items()} for name, each in asdict(prior).items()
    }
    path.write_text(json.dumps(networks, separators=(",", ":")) + "\n", encoding="utf-8")


def main() -> None:
    parser = corpus.parser(__doc__)
    parser.add_argument("--ablate", action="store_true", help="also print the loss without each feature")
    arguments = parser.parse_args()
    data = arguments.data
    for name in corpus.suite(data):  # once, before the processes fork
        corpus.described(corpus.load(data, name))
    similarity = _stage(data, partial(similarity_examples, data), features.SIMILARITY, arguments.ablate)
    supervised = _stage(
        data, partial(supervised_examples, data, similarity), features.SUPERVISED, arguments.ablate
    )
    paths = [*map(corpus.fold_prior_file, range(FOLDS)), PRIOR_FILE]
    for path, *networks in zip(paths, similarity, supervised, strict=True):
        write(Prior(*networks), path)


if __name__ == "__main__":
    main()
