"""What the sweep costs while nothing changes, and its memory on huge bodies."""

from __future__ import annotations

import argparse
import os
from pathlib import Path

from benchmarks.speed.scratch import manage, read_rows, scratch_site, show

QUESTIONS, SWEEPS = 10_000, 30


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path, help="A folder with questions.jsonl and tags.jsonl.")
    dataset = parser.parse_args().dataset
    rows = read_rows(dataset / "questions.jsonl")
    with scratch_site():
        from django.db import connection
        from django.test import override_settings

        import tagger
        from benchmarks.speed.runs import sql
        from questions.models import Question, Tag
        from tagger.testing import SETTINGS, settle

        override_settings(TAGGER=SETTINGS).enable()  # the sweep encodes nothing
        Tag.objects.bulk_create(Tag(name=row["name"]) for row in read_rows(dataset / "tags.jsonl"))
        texts = (rows[number % len(rows)] for number in range(QUESTIONS))
        Question.objects.bulk_create(Question(title=row["title"], body=row["body"]) for row in texts)
        sql("UPDATE questions_question SET modified = now() - interval '1 day'")
        tagger.retag(inline=True)
        sql("VACUUM ANALYZE")
        for _ in range(12):
            tagger.sweep()
            settle()
        backend = Path(f"/proc/{connection.connection.info.backend_pid}/schedstat")
        before, own = int(backend.read_text().split()[0]), os.times().user
        for _ in range(SWEEPS):
            tagger.sweep()
        database, own = (int(backend.read_text().split()[0]) - before) / 1e6, 1000 * (os.times().user - own)
        label = f"Processor time of an idle sweep, {QUESTIONS:,} questions"
        show(label, f"PostgreSQL {database / SWEEPS:.1f} ms, worker {own / SWEEPS:.1f} ms")

        sql("DROP INDEX question_search")
        sql("UPDATE questions_question SET body = repeat('word ', 400000) WHERE id <= 100")
        done = manage("shell", "-c", "import tagger; [tagger.sweep() for _ in range(6)]")
        show("Memory of a sweep over 100 bodies of 2 MB", f"{done.peak_megabytes:.0f} MB")


if __name__ == "__main__":
    main()
