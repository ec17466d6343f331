"""Print what accepting every tag's first proposed keywords, unseen, does to quality with no labels."""

from dataclasses import replace
from pathlib import Path

from benchmarks.discovery import sites
from benchmarks.quality import corpus
from benchmarks.quality.figures import measure
from tagger.ml.discovery.expansion import Expander
from tagger.ml.encoders.wordvectors import read_word_vectors
from tagger.ml.scoring import all_phrases

DATA_SETS = ["gjopen", "huffpost-3", "sib200-eng", "sib200-zho", "sib200-jpn", "se-robotics"]
FIGURES = ["p_at_1", "f1"]
#: A moderator is taken to tick a keyword if this share of the history's questions that hold it have the tag.
GOOD_KEYWORD = 0.6
FIRST = 5


def main() -> None:
    parser = corpus.parser(__doc__)
    parser.add_argument("--word-vectors", type=Path, help="a file to use in place of trained vectors")
    parser.add_argument("--show", action="store_true", help="print the keywords too")
    arguments = parser.parse_args()
    rows = []
    for name in DATA_SETS:
        site = sites.load(arguments.data, name)
        data, history = site.data, site.data.halves()[0]
        given = arguments.word_vectors and read_word_vectors(arguments.word_vectors, data.language)
        texts, vectors = site.texts[: len(history)], history.questions.vectors
        expander = Expander.build(texts, vectors, site.meanings(), given)
        proposed = [expander.expand(tag.name) for tag in data.tags]
        if arguments.show:
            words = [", ".join(keyword.text for keyword in own) for own in proposed]
            sites.print_table(
                [name, "Keywords"], list(zip([t.name for t in data.tags], words, strict=True))[:20]
            )
        ticked = [
            [k for k in own if k.sources is not None and history.truth[k.sources, tag].mean() >= GOOD_KEYWORD]
            for tag, own in enumerate(proposed)
        ]
        row = [name]
        for chosen in ([own[:0] for own in proposed], [own[:FIRST] for own in proposed], ticked):
            tags = [
                replace(t, keywords=tuple(k.text for k in own))
                for t, own in zip(data.tags, chosen, strict=True)
            ]
            phrases = all_phrases(tags)
            tag_vectors = dict(zip(phrases, site.encode(phrases), strict=True))
            found = measure(replace(data, tags=tags, tag_vectors=tag_vectors), 0)
            row.append(" / ".join(f"{found[figure]:.3f}" for figure in FIGURES))
        rows.append(row)
    sites.print_table(
        ["Data set (p_at_1 / f1)", "Names alone", f"First {FIRST}, unseen", "Those that fit"], rows
    )


if __name__ == "__main__":
    main()
