"""Each command as a whole process, and a worker's saves, on one data set."""

from __future__ import annotations

import argparse
import os
from pathlib import Path

from benchmarks.speed.peers import write_split
from benchmarks.speed.scratch import celery_worker, manage, scratch_site, show


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path, help="A folder with questions.jsonl and tags.jsonl.")
    dataset = parser.parse_args().dataset.resolve()
    with scratch_site():
        from benchmarks.speed import runs

        work = Path(os.environ["PLATFORM_DATA_DIR"])
        rows = write_split(dataset, work)
        commands: dict[str, list[object]] = {
            "import_tags": [work / "tags.jsonl"],
            "import_questions": [work / "questions.jsonl"],
            "tagger_train": [],
            "tagger_retag --inline": [],
            "tagger_suggest --text": [rows[0]["title"]],
            "tagger_suggest": [work / "questions.jsonl"],
            "tagger_status": [],
            "tagger_evaluate": ["--report", work / "report.html"],
            "tagger_topics": [],
            "tagger_map": [],
            "tagger_keywords": [rows[0]["tags"][0]],
            "tagger_audit": [],
            "export_questions": [],
        }
        for command, arguments in commands.items():
            done = manage(*command.split(), *arguments)
            show(command, f"{done.seconds:.1f} s, {done.peak_megabytes:.0f} MB")
        with celery_worker(1) as peak:
            runs.wait_until_idle()
            median, p95 = runs.save_to_tag(rows[:60], 0.02)
            show(
                "Save to tag, and the worker's memory", f"{median:.0f} ms, p95 {p95:.0f} ms, {peak():.0f} MB"
            )


if __name__ == "__main__":
    main()
