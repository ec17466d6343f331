"""Print what accepting all of every tag's proposed keywords, unseen, does to quality with no labels."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.discovery import sites
from benchmarks.quality import corpus
from benchmarks.quality.figures import decide, fit_site, measure
from tagger.ml.discovery.expansion import Expander
from tagger.ml.encoders.wordvectors import read_word_vectors
from tagger.ml.scoring import all_phrases

DATA_SETS = """gjopen huffpost-3 sib200-eng sib200-zho sib200-jpn se-robotics kickstarter us-bills netflix
    reddit-askscience wethepeople agnews""".split()
FIGURES = ["p_at_1", "f1", "best_f1"]


def main() -> None:
    parser = corpus.parser(__doc__)
    parser.add_argument("--word-vectors", type=Path, help="a file to use in place of trained vectors")
    arguments = parser.parse_args()
    rows, figures = [], []
    for name in DATA_SETS:
        site = sites.load(arguments.data, name)
        data, history = site.data, site.data.halves()[0]
        given = arguments.word_vectors and read_word_vectors(arguments.word_vectors, data.language)
        texts, vectors = site.texts[: len(history)], history.questions.vectors
        expander = Expander.build(texts, vectors, site.meanings(), given)
        confidence, actions = decide(fit_site(history, np.zeros(0, int), None), history)
        is_best = (confidence >= confidence.max(axis=1, keepdims=True)) & (actions > 0)
        row: list[str] = [name]
        for has_tag in (np.zeros_like(is_best), is_best, history.truth):
            proposed = [expander.expand(tag.name, has_tag[:, place]) for place, tag in enumerate(data.tags)]
            tags = [
                replace(t, keywords=tuple(k.text for k in own))
                for t, own in zip(data.tags, proposed, strict=True)
            ]
            phrases = all_phrases(tags)
            tag_vectors = dict(zip(phrases, site.encode(phrases), strict=True))
            found = measure(replace(data, tags=tags, tag_vectors=tag_vectors), 0)
            row.append(" / ".join(f"{found[figure]:.3f}" for figure in FIGURES))
            figures.append([found[figure] for figure in FIGURES])
        rows.append(row)
    means = np.reshape(figures, (len(rows), -1, len(FIGURES))).mean(axis=0)
    rows.append(["Mean", *(" / ".join(f"{value:.3f}" for value in own) for own in means)])
    sites.print_table(
        [" / ".join(FIGURES), "Names alone", "Proposed with no labels", "Proposed with labels"], rows
    )


if __name__ == "__main__":
    main()
