"""Time `tagger_topics` on a fresh site: beside Turftopic, or on many questions whose vectors are stored."""

import json
import os
import random
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from sklearn.metrics import normalized_mutual_info_score

from benchmarks.discovery import sites
from benchmarks.quality import corpus
from benchmarks.speed.scratch import Process, manage, read_rows, run, scratch_site
from tagger.ml import encoders

COUNT = "20"
DATA_SETS = ["sib200-zho", "sib200-eng"]


def find_topics(rows: Iterable[dict[str, Any]], language: str, *, embedded: bool = False) -> Process:
    """On a site with these questions and no tags. The encoder is compiled first."""
    encoders.load(encoders.EncoderSpec(encoders.default_model(language), encoders.MAX_TOKENS))
    os.environ["PLATFORM_LANGUAGE"] = language
    with scratch_site():
        file = Path(os.environ["PLATFORM_DATA_DIR"], "questions.jsonl")
        file.write_text("".join(json.dumps({**row, "tags": []}) + "\n" for row in rows))
        manage("import_questions", file)
        if embedded:
            manage("tagger_train")
        return manage("tagger_topics", "--count", COUNT, "--format", "jsonl")


def beside_turftopic(data: Path, python: str) -> None:
    table = []
    for name in DATA_SETS:
        rows, language = read_rows(data / name / "questions.jsonl"), corpus.listings(data)[name].language
        ours = find_topics(rows, language.replace("zh", "zh-hans"))
        topics = map(json.loads, ours.output.splitlines())
        topic_of = {key: number for number, topic in enumerate(topics) for key in topic["questions"]}
        script = Path(__file__).with_name("turftopic_keynmf.py")
        theirs = run(
            python, script, data / name / "questions.jsonl", encoders.default_model(language), language, COUNT
        )
        answer, truth = json.loads(theirs.output.splitlines()[-1]), [row["tags"][0] for row in rows]
        table.append(
            [
                name,
                f"{ours.seconds:.1f}",
                f"{theirs.seconds:.1f} ({answer['fit_seconds']:.1f})",
                f"{theirs.seconds / ours.seconds:.1f}",
                float(normalized_mutual_info_score(truth, [topic_of[row["id"]] for row in rows])),
                float(normalized_mutual_info_score(truth, answer["groups"])),
            ]
        )
    header = [
        "Data set",
        "tagger, s",
        "Turftopic, s (its fit alone)",
        "Ratio",
        "tagger, NMI",
        "Turftopic, NMI",
    ]
    sites.print_table(header, table)


def at_scale(data: Path, size: int) -> None:
    """Each question is a real one with another's title after its body, so that no two share a vector."""
    real, chance = (
        [
            row
            for name in ("gjopen", "se-robotics", "se-cooking")
            for row in read_rows(data / name / "questions.jsonl")
        ],
        random.Random(0),
    )
    rows = (
        {**row, "id": str(number), "body": f"{row['body']} {chance.choice(real)['title']} {number}"}
        for number, row in enumerate(chance.choices(real, k=size))
    )
    done = find_topics(rows, "en", embedded=True)
    assigned = sum(len(json.loads(line)["questions"]) for line in done.output.splitlines())
    figures = [assigned, round(done.seconds), round(done.peak_megabytes)]
    sites.print_table(["Questions assigned", "Seconds", "Peak MB"], [figures])


def main() -> None:
    parser = corpus.parser(__doc__)
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("--turftopic", metavar="PYTHON", help="an interpreter that has turftopic and jieba")
    what.add_argument("--questions", type=int, help="how many; embedding them first takes most of the run")
    arguments = parser.parse_args()
    if arguments.turftopic:
        beside_turftopic(arguments.data, arguments.turftopic)
    else:
        at_scale(arguments.data, arguments.questions)


if __name__ == "__main__":
    main()
