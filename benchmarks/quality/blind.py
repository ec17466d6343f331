"""Two advisors that let a model answer the shipped prompts through files, in the folder that PROMPTS names.

Run `tagger_evaluate --ask` with `write_prompts`, have a model write answers*.jsonl, whose lines hold an `id`
and the reply's `tags`, and run it again with `read_answers`.
"""

import json
import os
from pathlib import Path

from tagger.advisor.protocol import Case


def write_prompts(cases: list[Case]) -> list[None]:
    folder = Path(os.environ["PROMPTS"])
    with (folder / "prompts.txt").open("a", encoding="utf-8") as prompts:
        for case in cases:
            (folder / "system.txt").write_text(case.prompt.system, encoding="utf-8")
            prompts.write(f"## {case.id}\n{case.prompt.user}\n\n")
    return [None] * len(cases)


def read_answers(cases: list[Case]) -> list[dict[str, float] | None]:
    files = Path(os.environ["PROMPTS"]).glob("answers*.jsonl")
    rows = [json.loads(line) for file in files for line in file.read_bytes().splitlines() if line.strip()]
    answers = {row["id"]: {tag["name"]: tag["probability"] for tag in row["tags"]} for row in rows}
    return [answers.get(case.id) for case in cases]
