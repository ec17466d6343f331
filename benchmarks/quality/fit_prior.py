"""Fit the coefficients that ship in tagger/ml/scoring/prior.json."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.quality import corpus, episodes, recipes
from benchmarks.quality.corpus import Corpus
from benchmarks.quality.figures import fit_site, score
from benchmarks.quality.training import Examples, Recipe, train
from tagger.ml import scoring
from tagger.ml.scoring import Labels, Model
from tagger.ml.scoring.appraisal import Verdict, appraise
from tagger.ml.scoring.arrays import Array, pick
from tagger.ml.scoring.coverage import apply_prior, coverage_features
from tagger.ml.scoring.fitting import adapt_similarity, guess, teach
from tagger.ml.scoring.network import Prior, stack

SITES = 70  # of each family and kind
LABELLED_SITES = {True: 63, False: 14}  # by whether the tags cover the site
LABEL_COUNTS = [100, 4_000, 10, 300, 1_000, 40, 2]
_EASY_SHARE = 0.1
_BLANK = {"weights": {"plain": [0]}, "biases": [0], "output": [1]}


class Episode(NamedTuple):
    past: Corpus
    new: Corpus
    model: Model  # without labels, and with networks that say nothing
    verdict: Verdict


def fit_prior(data: Path, families: list[str]) -> dict[str, Any]:
    covered, uncovered = (
        [e for family in families for e in _episodes(data, family, kind)] for kind in (True, False)
    )
    networks = {
        "covering": train([_similarity_examples(e, recipes.COVERING) for e in covered], recipes.COVERING),
        "standalone": train(
            [_similarity_examples(e, recipes.STANDALONE) for e in uncovered], recipes.STANDALONE
        ),
        "coverage": train([_coverage_example(e) for e in covered + uncovered], recipes.COVERAGE),
    }
    prior = Prior.from_json(networks | {"supervised": _BLANK})
    parts = [part for family in families for part in _supervised_examples(data, family, prior)]
    return networks | {"supervised": train(parts, recipes.SUPERVISED)}


@cache
def _episodes(data: Path, family: str, covered: bool) -> list[Episode]:
    networks = dict.fromkeys(["covering", "standalone", "supervised"], _BLANK)
    blank = Prior.from_json(
        networks | {"coverage": {"weights": {"lone": [0]}, "biases": [-9], "output": [1]}}
    )
    sites = episodes.sites(data, family, SITES, covered)
    fitted = [(past, new, fit_site(past, np.arange(0), blank)) for past, new in sites]
    return [Episode(past, new, model, _verdict(model, new)) for past, new, model in fitted]


def _verdict(model: Model, site: Corpus) -> Verdict:
    [(_, appraisal)] = appraise(model, site.questions)
    return appraisal.own


def _similarity_examples(episode: Episode, recipe: Recipe) -> Examples:
    hard = episode.verdict.features["blend_lead"] > -1.2
    if recipe is recipes.STANDALONE:
        hard = episode.verdict.features["blend"] > 0.5
    return _examples(episode.verdict, episode.new.truth, recipe, hard)


def _coverage_example(episode: Episode) -> Examples:
    inputs = stack(coverage_features(episode.model), recipes.COVERAGE.features)[None]
    covered = episode.new.truth.any(axis=1).mean() > 0.7
    return Examples(inputs, np.zeros(1), np.ones(1), np.array([covered]), np.ones(1))


def _supervised_examples(data: Path, family: str, prior: Prior) -> Iterator[Examples]:
    random = np.random.default_rng(1)
    for covered, count in LABELLED_SITES.items():
        sites = [episode for episode in _episodes(data, family, covered) if len(episode.past)]
        for turn, (past, new, model, _) in enumerate(sites[:count]):
            model = apply_prior(replace(model, supervised_network=prior.supervised), prior, past.questions)
            labelled = past[np.sort(random.permutation(len(past))[: LABEL_COUNTS[turn % len(LABEL_COUNTS)]])]
            labels = labelled.labels()
            if turn % 4 == 3:
                labels = episodes.review(score(model, labelled), labelled.truth)
            elif turn % 8 == 1:
                labels = _with_late_tags(labels)
            model = adapt_similarity(model, labelled.questions, labels)
            verdict = _verdict(
                teach(model, labelled.questions, labels, guess(model, labelled.questions)), new
            )
            hard = np.max([verdict.features[name] for name in ("chance", "ridge", "vote")], axis=0) > 0.12
            yield _examples(verdict, new.truth, recipes.SUPERVISED, hard)


def _with_late_tags(labels: Labels) -> Labels:
    """The last fifth of the tags did not exist until the newest few questions."""
    count, tag_count = labels.marks.shape
    known = np.where(np.arange(count) >= 0.97 * count, tag_count, max(1, tag_count * 4 // 5))
    return Labels(labels.marks.multiply(np.arange(tag_count) < known[:, None]), known)


def _examples(verdict: Verdict, truth: Array, recipe: Recipe, hard: Array) -> Examples:
    """Each site weighs about the same. Most plainly wrong pairs are dropped, and the rest weigh more."""
    right = pick(truth, verdict.columns)
    share = np.where(right | hard, 1, _EASY_SHARE)
    kept = np.random.default_rng(0).random(share.shape) < share
    inputs = stack(verdict.features, recipe.features)[:, kept].T
    base = verdict.similarity_logits[kept]
    return Examples(
        inputs, base, verdict.trust[kept], right[kept], 1 / share[kept] / max(truth.sum(), len(truth))
    )


def main() -> None:
    prior = fit_prior(corpus.parser(__doc__).parse_args().data, list(corpus.FAMILIES))
    # Each list of numbers goes on one line.
    text = re.sub(r"\[[^]]*]", lambda found: json.dumps(json.loads(found[0])), json.dumps(prior, indent=2))
    Path(scoring.__file__).with_name("prior.json").write_text(text + "\n")


if __name__ == "__main__":
    main()
