"""Time `tagger_topics` on a fresh site: beside Turftopic, or on many questions whose vectors are stored."""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from sklearn.metrics import normalized_mutual_info_score

from benchmarks.discovery import sites
from benchmarks.quality import corpus
from benchmarks.speed.scratch import read_rows
from tagger.ml import encoders

ROOT = Path(__file__).parents[2]
COUNT = "20"
DATA_SETS = ["sib200-zho", "sib200-eng"]
Row = dict[str, Any]


class Done(NamedTuple):
    lines: list[str]
    seconds: float
    megabytes: int


def run(*command: object, environment: dict[str, str] | None = None) -> Done:
    """The time is the whole process's, and the memory that of the largest process that it ran."""
    started = time.perf_counter()
    with subprocess.Popen(
        list(map(str, command)), stdout=subprocess.PIPE, text=True, env=environment
    ) as process:
        assert process.stdout
        lines = process.stdout.read().strip().split("\n")
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed.")
    return Done(lines, time.perf_counter() - started, usage.ru_maxrss // 1024)


class Site(NamedTuple):
    environment: dict[str, str]

    def manage(self, *arguments: object) -> Done:
        return run(sys.executable, ROOT / "manage.py", *arguments, "-v0", environment=self.environment)


@contextmanager
def site_of(rows: Iterable[Row], language: str) -> Iterator[Site]:
    """With these questions, no tags and no vectors. The encoder is compiled."""
    encoders.load(encoders.EncoderSpec(encoders.default_model(language), corpus.MAX_TOKENS))
    with tempfile.TemporaryDirectory() as scratch:
        own = {
            name: value
            for name, value in os.environ.items()
            if not name.endswith(("DATABASE_URL", "BROKER_URL"))
        }
        site = Site({**own, "PLATFORM_DATA_DIR": f"{scratch}/site", "PLATFORM_LANGUAGE": language})
        file = Path(scratch, "questions.jsonl")
        file.write_text("".join(json.dumps({**row, "tags": []}) + "\n" for row in rows))
        site.manage("migrate")
        site.manage("import_questions", file)
        yield site


def beside_turftopic(data: Path, python: str) -> None:
    table = []
    for name in DATA_SETS:
        rows, language = read_rows(data / name / "questions.jsonl"), corpus.LANGUAGES.get(name, "en")
        with site_of(rows, language.replace("zh", "zh-hans")) as site:
            ours = site.manage("tagger_topics", "--count", COUNT, "--format", "jsonl")
        topic_of = {key: n for n, line in enumerate(ours.lines) for key in json.loads(line)["questions"]}
        script = Path(__file__).with_name("turftopic_keynmf.py")
        theirs = run(
            python, script, data / name / "questions.jsonl", encoders.default_model(language), language, COUNT
        )
        answer, truth = json.loads(theirs.lines[-1]), [row["tags"][0] for row in rows]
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
    with site_of(rows, "en") as site:
        site.manage("tagger_train")
        done = site.manage("tagger_topics", "--count", COUNT, "--format", "jsonl")
    assigned = sum(len(json.loads(line)["questions"]) for line in done.lines)
    sites.print_table(
        ["Questions assigned", "Seconds", "Peak MB"], [[assigned, round(done.seconds), done.megabytes]]
    )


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
