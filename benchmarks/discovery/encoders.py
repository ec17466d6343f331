"""Print each encoder's tagging quality, or with --speed how fast it encodes on one core."""

import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.discovery import sites
from benchmarks.quality import corpus
from benchmarks.quality.figures import measure
from tagger.ml import encoders
from tagger.ml.encoders.trained import TRAINED
from tagger.ml.encoders.wordvectors import WordVectorEncoder
from tagger.ml.scoring import MAX_LABELLED, Questions, all_phrases

WORD_VECTORS = "word-vectors:"
LABEL_COUNTS = [0, 100, MAX_LABELLED]
TIMED_QUESTIONS = 500


def open_encoder(name: str, texts: Sequence[str], language: str) -> encoders.Encoder:
    """One that is fitted on the site sees the history only."""
    if name in TRAINED:
        return TRAINED[name].fit(texts[: int(corpus.HISTORY_SHARE * len(texts))], language)
    if name.startswith(WORD_VECTORS):
        return WordVectorEncoder(name.removeprefix(WORD_VECTORS), language)
    model = encoders.default_model(language) if name == "default" else name
    return encoders.load(encoders.EncoderSpec(model, encoders.MAX_TOKENS))


def texts_of(folder: Path) -> list[str]:
    return [f"{title}\n{body}" for title, body in sites.read_texts(folder)]


def quality(folder: Path, data_set: str, name: str) -> str:
    if name in TRAINED or name.startswith(WORD_VECTORS):
        data, texts = corpus.load(folder, data_set), texts_of(folder / data_set)
        encoder, phrases = open_encoder(name, texts, data.language), all_phrases(data.tags)
        data = replace(
            data,
            questions=Questions(encoder.encode_questions(texts).vectors, data.questions.terms),
            tag_vectors=dict(zip(phrases, encoder.encode_tags(phrases), strict=True)),
        )
    else:
        data = corpus.load(folder, data_set, None if name == "default" else name)
    return " / ".join(f"{measure(data, count)['f1']:.2f}" for count in LABEL_COUNTS)


def speed(folder: Path, data_set: str, name: str) -> str:
    texts, started = texts_of(folder / data_set), time.perf_counter()
    encoder = open_encoder(name, texts, corpus.listings(folder)[data_set].language)
    ready, timed = time.perf_counter(), texts[-TIMED_QUESTIONS:]
    encoder.encode_questions(timed)
    return f"{len(timed) / (time.perf_counter() - ready):,.0f} a second, after {ready - started:.1f} s"


def main() -> None:
    parser = corpus.parser(__doc__)
    parser.add_argument("encoders", nargs="+", help='values of ENCODER, or "default"')
    parser.add_argument("--sets", nargs="+", default=["gjopen", "se-robotics", "sib200-eng", "sib200-zho"])
    parser.add_argument("--speed", action="store_true", help="also prints the time to load or fit")
    arguments = parser.parse_args()
    threadpool_limits(1)
    cell = speed if arguments.speed else quality
    rows = [[name, *(cell(arguments.data, s, name) for s in arguments.sets)] for name in arguments.encoders]
    sites.print_table(["Encoder", *arguments.sets], rows)


if __name__ == "__main__":
    main()
