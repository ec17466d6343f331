"""Train and time Annif's Omikuji and MLLM ensemble. Run by the Python of Annif's own environment.

Arguments: a work folder that holds tags.jsonl, history.jsonl and questions.jsonl, then "train" or "suggest",
then the language's code.
"""

import json
import os
import sys
import time
from importlib import import_module
from pathlib import Path
from typing import Any

SNOWBALL = {
    "de": "german",
    "en": "english",
    "fi": "finnish",
    "fr": "french",
    "pt": "portuguese",
    "ru": "russian",
}
PROJECTS = """
[omikuji]
language={code}
backend=omikuji
analyzer=snowball({name})
vocab=tags
ngram=2
cluster_balanced=False
cluster_k=100
max_depth=3

[mllm]
language={code}
backend=mllm
analyzer=snowball({name})
vocab=tags

[ensemble]
language={code}
backend=ensemble
vocab=tags
sources=omikuji:3,mllm:1
"""


def rows(name: str) -> list[dict[str, Any]]:
    return [json.loads(line) for line in Path(name).read_text(encoding="utf-8").split("\n") if line]


def text_of(row: dict[str, Any]) -> str:
    return " ".join(f"{row['title']} {row['body']}".split())


def train(app: Any) -> float:
    uris = {tag["name"]: f"<urn:tag:{number}>" for number, tag in enumerate(rows("tags.jsonl"))}
    Path("tags.tsv").write_text("".join(f"{uri}\t{name}\n" for name, uri in uris.items()), encoding="utf-8")
    lines = (
        f"{text_of(row)}\t{' '.join(map(uris.__getitem__, row['tags']))}\n" for row in rows("history.jsonl")
    )
    Path("history.tsv").write_text("".join(lines), encoding="utf-8")
    cli = import_module("annif.cli").cli
    runner = app.test_cli_runner()
    runner.invoke(
        cli, ["load-vocab", "--language", sys.argv[3], "--force", "tags", "tags.tsv"], catch_exceptions=False
    )
    started = time.perf_counter()
    for project in ("omikuji", "mllm"):
        result = runner.invoke(cli, ["train", project, "history.tsv"], catch_exceptions=False)
        if result.exit_code:
            sys.exit(result.output)
    return time.perf_counter() - started


def suggest(app: Any) -> float:
    """Questions a second, once the models are loaded."""
    document = import_module("annif.corpus").Document
    documents = [document(text=text_of(row)) for row in rows("questions.jsonl")]
    with app.app_context():
        project = import_module("annif.registry").get_project("ensemble")
        project.suggest(documents[:32])
        started = time.perf_counter()
        for start in range(0, len(documents), 32):
            project.suggest(documents[start : start + 32])
    return len(documents) / (time.perf_counter() - started)


if __name__ == "__main__":
    os.chdir(sys.argv[1])
    Path("projects.cfg").write_text(PROJECTS.format(code=sys.argv[3], name=SNOWBALL[sys.argv[3]]))
    # Empty files give NLTK's untrained sentence splitter, which needs no download.
    punkt = Path("nltk", "tokenizers", "punkt_tab", "english")
    punkt.mkdir(parents=True, exist_ok=True)
    for name in ("collocations.tab", "sent_starters.txt", "abbrev_types.txt", "ortho_context.tab"):
        (punkt / name).touch()
    os.environ["NLTK_DATA"] = str(Path("nltk").resolve())
    print({"train": train, "suggest": suggest}[sys.argv[2]](import_module("annif").create_flask_app()))
