"""Fit the coefficients that ship in tagger/scoring/prior.json."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.quality import corpus, episodes
from benchmarks.quality.corpus import Corpus
from benchmarks.quality.figures import fit_site, score
from benchmarks.quality.training import Examples, train
from tagger import scoring
from tagger.scoring import Labels, Model
from tagger.scoring.appraisal import Verdict
from tagger.scoring.arrays import Array, pick
from tagger.scoring.fitting import appraise, guess, teach
from tagger.scoring.network import Network, Prior, stack
from tagger.scoring.supervised import trust


def _signs(rising: str, free: str) -> dict[str, int]:
    return dict.fromkeys(rising.split(), 1) | dict.fromkeys(free.split(), 0)


# More of a rising feature never lowers a confidence, which keeps the networks sane on unfamiliar sites.
SIMILARITY = _signs(
    rising="plain name topic theme in_title anywhere whole_in_title whole_anywhere repeats topic_lead name_lead "
    "theme_lead blend_lead blend_margin reference_lead belonging",
    free="won mentioned titled agreement site_fit breadth name_words cohesion reference_spread tags_named "
    "typicality length tag_count sample_size",
)
SUPERVISED = _signs(
    rising="ridge ridge_root correction corrected vote vote_root ridge_lead corrected_lead surprise "
    "surprise_when_sure surprise_when_named",
    free="logit chance examples rate judged total nearness generosity topic in_title anywhere belonging plain",
)
SITES = 60  # of each family
LABELLED_SITES = 30
_EASY_SHARE = 0.1


def _examples(verdict: Verdict, truth: Array, signs: dict[str, int], hard: Array) -> Examples:
    """Each site weighs the same. Most plainly wrong pairs are dropped, and the rest weigh more."""
    right = pick(truth, verdict.columns)
    share = np.where(right | hard, 1, _EASY_SHARE)
    kept = np.random.default_rng(0).random(share.shape) < share
    inputs = stack(verdict.features, list(signs))[:, kept].T
    base, scale = np.zeros(len(inputs)), np.ones(len(inputs))
    if signs is SUPERVISED:
        base, scale = verdict.similarity_logits[kept], trust(verdict.features)[kept]
    return Examples(inputs, base, scale, right[kept], 1 / share[kept] / len(truth))


def _blank(signs: dict[str, int]) -> Network:
    return Network.from_json({"weights": {name: [0] for name in signs}, "biases": [0], "output": [0]})


def _verdict(model: Model, site: Corpus) -> Verdict:
    [(_, appraisal)] = appraise(model, site.questions)
    return appraisal.own


@cache
def _unlabelled_sites(data: Path, family: str) -> list[tuple[Corpus, Corpus, Model]]:
    blank = Prior(_blank(SIMILARITY), _blank(SUPERVISED))
    sites = episodes.sites(data, family, SITES)
    return [(past, new, fit_site(past, np.arange(0), blank)) for past, new in sites]


@cache
def similarity_examples(data: Path, family: str) -> list[Examples]:
    verdicts = [(_verdict(model, new), new.truth) for _, new, model in _unlabelled_sites(data, family)]
    return [_examples(v, truth, SIMILARITY, hard=v.features["blend_lead"] > -1.2) for v, truth in verdicts]


def supervised_examples(data: Path, family: str, similarity: Network) -> Iterator[Examples]:
    random = np.random.default_rng(1)
    sites = [site for site in _unlabelled_sites(data, family) if len(site[0])]
    for turn, (past, new, model) in enumerate(sites[:LABELLED_SITES]):
        model = replace(model, networks=Prior(similarity, _blank(SUPERVISED)))
        size = [100, 4_000, 10, 300, 1_000, 40, 2][turn % 7]
        labelled = past[np.sort(random.permutation(len(past))[:size])]
        labels = labelled.labels()
        if turn % 4 == 3:
            labels = episodes.review(score(model, labelled), labelled.truth)
        elif turn % 8 == 1:  # a fifth of the tags were created late
            late = np.arange(len(labelled)) >= 0.97 * len(labelled)
            known = np.where(late, len(past.tags), max(1, len(past.tags) * 4 // 5))
            labels = Labels(labels.marks.multiply(np.arange(len(past.tags)) < known[:, None]), known)
        verdict = _verdict(teach(model, labelled.questions, labels, guess(model, labelled.questions)), new)
        hard = np.max([verdict.features[name] for name in ("chance", "ridge", "vote")], axis=0) > 0.12
        yield _examples(verdict, new.truth, SUPERVISED, hard)


def fit_prior(data: Path, families: list[str]) -> dict[str, Any]:
    parts = [part for family in families for part in similarity_examples(data, family)]
    similarity = train(parts, SIMILARITY, hidden=8, decay=1e-4)
    network = Network.from_json(similarity)
    parts = [part for family in families for part in supervised_examples(data, family, network)]
    return {"similarity": similarity, "supervised": train(parts, SUPERVISED, hidden=8, decay=1e-4)}


def main() -> None:
    prior = fit_prior(corpus.parser(__doc__).parse_args().data, list(corpus.FAMILIES))
    one_line_a_list = re.sub(
        r"\[[^]]*]", lambda found: json.dumps(json.loads(found[0])), json.dumps(prior, indent=2)
    )
    Path(scoring.__file__).with_name("prior.json").write_text(one_line_a_list + "\n")


if __name__ == "__main__":
    main()
