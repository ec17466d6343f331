"""Simulate moderators and unusual sites, each with the prior that has not seen its family."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.quality import corpus, episodes
from benchmarks.quality.corpus import Corpus
from benchmarks.quality.figures import Figures, figures, fit_site, mean_of, measure, score
from tagger.ml.scoring import pick_varied, teaching_value
from tagger.ml.scoring.arrays import Array, pick, spaced
from tagger.ml.scoring.lexicon import WHOLE, Lexicon
from tagger.ml.scoring.network import Prior
from tagger.ml.scoring.terms import Terms

Results = dict[str, Figures]
NO_ROWS = np.arange(0)
GUIDED, REVIEWED, ROUND, POOL = 30, 100, 25, 600


def _random_rows(site: Corpus, count: int) -> Array:
    return np.sort(np.random.default_rng(0).permutation(len(site))[:count])


def guided(site: Corpus, prior: Prior) -> Results:
    """A moderator fully tags the 30 questions of the guided start, or 30 at random."""
    history, new = site.halves()
    sample = spaced(len(history), 1_500)
    rows = np.sort(sample[pick_varied(history.questions.vectors[sample], np.ones(len(sample)), GUIDED)])
    cases = {"guided": rows, "random": _random_rows(history, GUIDED)}
    return {case: figures(fit_site(history, rows, prior), new) for case, rows in cases.items()}


def queue(site: Corpus, prior: Prior) -> Results:
    """A moderator fully tags 100 questions from the head of the review queue, or 100 at random."""
    history, new = site.halves()
    history, rows = history[-2_000:], NO_ROWS
    while len(rows) < REVIEWED:
        values = teaching_value(score(fit_site(history, rows, prior), history))
        order = np.random.default_rng(1).permutation(len(history))
        pool = order[~np.isin(order, rows)][:POOL]
        rows = np.union1d(rows, pool[pick_varied(history.questions.vectors[pool], values[pool], ROUND)])
    cases = {"queue": rows, "random": _random_rows(history, REVIEWED)}
    return {case: figures(fit_site(history, rows, prior), new) for case, rows in cases.items()}


def reviews(site: Corpus, prior: Prior) -> Results:
    """The only labels are accepts and rejects of what was applied or suggested on 200 questions."""
    history, new = site.halves()
    rows = _random_rows(history, 200)
    labels = episodes.review(score(fit_site(history, NO_ROWS, prior), history[rows]), history.truth[rows])
    return {"reviews": figures(fit_site(history, rows, prior, labels), new)}


def descriptions(site: Corpus, prior: Prior) -> Results:
    """No labels. Tags have names alone, or descriptions and keywords too."""
    described = corpus.described(site)
    if not any(tag.keywords for tag in described.tags):
        return {}
    bare = replace(site, tags=[replace(tag, description="") for tag in site.tags])
    return {"names": measure(bare, 0, prior), "described": measure(described, 0, prior)}


def new_subject(site: Corpus, prior: Prior) -> Results:
    """All labels, and nothing on three subjects. The share of new titles that name one, and get its tag."""
    history, new = site.halves()
    names = Lexicon.build([[tag.name] for tag in site.tags], site.language, Terms.unpack([]))
    named = (names.shares(Terms.unpack(new.questions.terms))[0] > WHOLE) & new.truth
    columns = np.argsort(-named.sum(axis=0))[1:4]
    if len(site.tags) < 15 or named[:, columns].sum() < 10:
        return {}
    history = history[-2_000:]
    is_about = history.truth | (names.shares(Terms.unpack(history.questions.terms))[1] > WHOLE)
    history = history[np.flatnonzero(~is_about[:, columns].any(axis=1))]
    model = fit_site(history, np.arange(len(history)), prior)
    scores = score(model, new)
    found = scores.confidence[pick(named, scores.tags) & np.isin(scores.tags, columns)]
    thresholds = {"offered": model.thresholds.suggest_at, "applied": model.thresholds.apply_at()}
    return {"new": {name: (found >= at).sum() / named[:, columns].sum() for name, at in thresholds.items()}}


def small_sites(site: Corpus, prior: Prior) -> Results:
    """No labels, on a site with no questions, with three to six tags, and with subjects that lack one."""
    random, site = np.random.default_rng(0), site[-3_000:]
    few = site.with_tags(episodes.few_tags(site, random, 3, 6))
    return {
        "no questions": figures(fit_site(site[:0], NO_ROWS, prior), site.halves()[1]),
        "few tags": measure(few, 0, prior),
        "gaps": measure(episodes.with_gaps(site, random), 0, prior),
    }


EXPERIMENTS: list[Callable[[Corpus, Prior], Results]] = [
    guided,
    queue,
    reviews,
    descriptions,
    new_subject,
    small_sites,
]


def _run(data: Path, experiment: Callable[[Corpus, Prior], Results], name: str) -> Results:
    return experiment(corpus.load(data, name), corpus.prior_without(data, name))


def main() -> None:
    by_name = {experiment.__name__: experiment for experiment in EXPERIMENTS}
    parser = corpus.parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=by_name, default=list(by_name))
    parser.add_argument("--each", action="store_true", help="also print each site's F1")
    arguments = parser.parse_args()
    names = corpus.suite(arguments.data)
    for name in names:  # once, before the processes fork
        corpus.described(corpus.load(arguments.data, name))
    for experiment in map(by_name.__getitem__, arguments.only):
        found = dict(
            zip(names, corpus.in_parallel(partial(_run, arguments.data, experiment), names), strict=True)
        )
        results = [each for each in found.values() if each]
        print(f"\n{experiment.__doc__} {len(results)} sites.")
        for name, cases in found.items() if arguments.each else ():
            print(name, {case: row.get("f1") for case, row in cases.items()})
        for case in results[0]:
            print(case, mean_of([each[case] for each in results]), flush=True)


if __name__ == "__main__":
    main()
