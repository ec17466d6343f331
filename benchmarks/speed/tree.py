"""Time a save, a retag and the pages with 20,000 tags: as a flat list, and as a tree five deep."""

from __future__ import annotations

import argparse
from pathlib import Path
from statistics import median

from benchmarks.speed.scratch import manage, read_rows, scratch_site, seconds_of, show

TAGS, CHILDREN, ROUNDS, SAVES = 20_000, 8, 3, 15


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("site", type=Path, help="a folder with questions.jsonl")
    questions = parser.parse_args().site / "questions.jsonl"
    with scratch_site():
        manage("import_questions", questions, "--column", "tags=")
        measure(read_rows(questions))


def measure(rows: list[dict[str, str]]) -> None:
    from django.contrib.auth.models import User
    from django.test import Client
    from django.urls import reverse

    import tagger
    from benchmarks.speed import runs, synthetic
    from questions.models import Question, Tag
    from tagger.sources import get_source

    synthetic.add_tags(rows, TAGS)
    tagger.drain()
    tagger.train()
    # The tags that titles name are leaves, so that each brings four ancestors.
    tags = list(Tag.objects.order_by("-pk"))
    tree = {tag: tags[place // CHILDREN - 1] for place, tag in enumerate(tags) if place >= CHILDREN}
    client = Client(SERVER_NAME="localhost")
    client.force_login(User.objects.create_superuser("admin"))
    pages = {name: reverse(f"admin:tagger_{name}", args=[get_source().name]) for name in ("tags", "review")}

    def save(row: dict[str, str]) -> float:
        return seconds_of(
            lambda: (Question.objects.create(title=row["title"], body=row["body"]), tagger.drain())
        )

    times: dict[str, dict[bool, list[float]]] = {}
    for is_tree in [False, True] * ROUNDS:
        tagger.configure_tags({tag: {"parent": parent if is_tree else None} for tag, parent in tree.items()})
        runs.forget_machine_tags(and_vectors=False)
        found = {
            "A retag, for 1,000 questions": 1_000 / runs.inline_rate(),
            "A save": median(map(save, rows[:SAVES])),
        }
        for name, url in pages.items():
            found[f"The {name} page"] = min(seconds_of(lambda url=url: client.get(url)) for _ in range(2))  # type: ignore[misc]
        for label, seconds in found.items():
            times.setdefault(label, {}).setdefault(is_tree, []).append(1_000 * seconds)
    for label, both in times.items():
        flat, deep = min(both[False]), min(both[True])
        show(label, f"flat {flat:.0f} ms, tree {deep:.0f} ms, ratio {deep / flat:.2f}")


if __name__ == "__main__":
    main()
