"""Simulate moderators and unusual sites, each with the prior that has not seen its family."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.quality import corpus, episodes
from benchmarks.quality.corpus import RIGHT, Corpus
from benchmarks.quality.figures import Figures, decide, figures, fit_site, mean_of, measure, score
from tagger.ml.scoring import Labels, Model, fit, pick_varied, teaching_value
from tagger.ml.scoring.arrays import Array
from tagger.ml.scoring.decision import APPLY, SUGGEST
from tagger.ml.scoring.lexicon import Lexicon, phrase_terms
from tagger.ml.scoring.network import Prior
from tagger.ml.scoring.terms import Terms

Results = dict[str, Figures]
NO_ROWS = np.arange(0)
GUIDED, SAMPLES, CHECKS, REVIEWED, ROUND, POOL = 30, 4, 150, 100, 25, 600


def _random_rows(site: Corpus, count: int, seed: int = 0) -> Array:
    return np.sort(np.random.default_rng(seed).permutation(len(site))[:count])


def _completed(model: Model, asked: Corpus) -> Labels:
    """A moderator gives each question its author's tags, and so judges all that were offered."""
    judged = episodes.review((decide(model, asked)[1] >= SUGGEST) | asked.truth, asked.truth)
    return replace(judged, known_tags=asked.labels().known_tags)


def guided(site: Corpus, prior: Prior) -> Results:
    """The guided start's 30 questions get their authors' tags. Four samples of each site."""
    history, new = site.halves()
    before, found = fit_site(history, NO_ROWS, prior), []
    for seed in range(SAMPLES):
        pool = _random_rows(history, min(1_500, len(history) // 2), seed)
        rows = np.sort(pool[pick_varied(history.questions.vectors[pool], np.ones(len(pool)), GUIDED)])
        found.append(figures(fit_site(history, rows, prior, _completed(before, history[rows])), new))
    return {
        "guided": mean_of(found) | {"coverage_range": float(np.ptp([each["coverage"] for each in found]))}
    }


def strict(site: Corpus, prior: Prior) -> Results:
    """Moderators check 150 applied tags, and accept only those that the author gave."""
    history, new = site.halves()
    results = {}
    for count in (0, 100):
        model = fit_site(history, given := history.tagged(count), prior)
        applied = decide(model, history)[1] == APPLY
        applied[given] = False
        checked = np.zeros_like(applied)
        checked.flat[np.random.default_rng(0).permutation(np.flatnonzero(applied))[:CHECKS]] = True
        verdicts, is_given = episodes.review(checked, history.truth), np.isin(np.arange(len(history)), given)
        marks = verdicts.marks + history.labels().marks.multiply(is_given[:, None])
        labels = replace(verdicts, marks=marks, known_tags=is_given * len(site.tags))
        rows = np.flatnonzero(is_given | checked.any(axis=1))
        results[f"{count} labels"] = figures(model, new)
        results[f"{count} labels, checked"] = figures(fit_site(history, rows, prior, labels[rows]), new)
    return results


def usual(site: Corpus, prior: Prior) -> Results:
    """No labels. Moderators judge what is offered on half of the graded questions, as the grades do."""
    history, new = site.halves()
    if not len(new.graded):
        return {}
    checked, rest, before = new[new.graded[::2]], new[new.graded[1::2]], fit_site(history, NO_ROWS, prior)
    labels = episodes.review(decide(before, checked)[1] >= SUGGEST, checked.grades == RIGHT)
    after = fit(
        site.tags, site.tag_vectors, checked.questions, labels, history.questions, site.language, prior
    )
    return {"before": figures(before, rest), "after": figures(after, rest)}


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


def descriptions(site: Corpus, prior: Prior) -> Results:
    """No labels. Tags have names alone, or descriptions and keywords too."""
    described = corpus.described(site)
    if not any(tag.keywords for tag in described.tags):
        return {}
    bare = replace(site, tags=[replace(tag, description="") for tag in site.tags])
    keywords = [replace(tag, description="") for tag in described.tags]
    vectors = site.tag_vectors | corpus.encode_tags([*bare.tags, *keywords], site.encoder, site.language)
    cases = {"names": bare.tags, "keywords": keywords, "described": described.tags}
    return {
        case: measure(replace(site, tags=tags, tag_vectors=described.tag_vectors | vectors), 0, prior)
        for case, tags in cases.items()
    }


def new_tags(site: Corpus, prior: Prior) -> Results:
    """All labels. Three tags come after training. The share of titles that name one rightly, and get it."""
    history, new = site.halves()
    names = Lexicon.build([[tag.name] for tag in site.tags], site.language, Terms.unpack([]), phrase_terms)
    named = (names.hits(Terms.unpack(new.questions.terms).titles()).toarray() > 0) & new.truth
    columns = np.argsort(-named.sum(axis=0))[1:4]
    if len(site.tags) < 15 or named[:, columns].sum() < 10:
        return {}
    history = history[-2_000:].with_tags(np.setdiff1d(np.arange(len(site.tags)), columns))
    models = {
        "labelled site": fit_site(history, history.tagged(len(history)), prior),
        "empty site": fit_site(site[:0], NO_ROWS, prior),
    }
    found = {case: decide(model, new)[1][:, columns][named[:, columns]] for case, model in models.items()}
    return {
        case: {"offered": np.mean(own >= SUGGEST), "applied": np.mean(own == APPLY)}
        for case, own in found.items()
    }


def small_sites(site: Corpus, prior: Prior) -> Results:
    """No labels, and no questions, or only three to six of the tags, or subjects that lack one."""
    random, (history, new) = np.random.default_rng(0), site.halves()

    def with_tags(columns: Array) -> Figures:
        return figures(fit_site(history[-2_000:].with_tags(columns), NO_ROWS, prior), new.with_tags(columns))

    results = {"no questions": figures(fit_site(site[:0], NO_ROWS, prior), new)}
    if len(site.tags) >= 15:
        results["few tags"] = mean_of(
            [with_tags(episodes.few_tags(site, random, 3, 6)) for _ in range(SAMPLES)]
        )
    kept = episodes.with_gaps(history[-2_000:], random).tags
    return results | {"gaps": with_tags(np.flatnonzero([tag in kept for tag in site.tags]))}


EXPERIMENTS: list[Callable[[Corpus, Prior], Results]] = [
    guided,
    strict,
    usual,
    queue,
    descriptions,
    new_tags,
    small_sites,
]


def _run(data: Path, experiment: Callable[[Corpus, Prior], Results], name: str) -> Results:
    return experiment(corpus.load(data, name), corpus.prior_without(data, name))


def main() -> None:
    by_name = {experiment.__name__: experiment for experiment in EXPERIMENTS}
    parser = corpus.parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=by_name, default=list(by_name))
    parser.add_argument("--each", action="store_true", help="also print each site's figures")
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
            print(name, cases)
        for case in dict.fromkeys(case for each in results for case in each):
            print(case, mean_of([each[case] for each in results if case in each]), flush=True)


if __name__ == "__main__":
    main()
