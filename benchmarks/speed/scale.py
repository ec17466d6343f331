"""Bulk runs on large synthetic sites, against the tagger's own cold rate in the same run."""

from __future__ import annotations

import argparse
import os
import time
from pathlib import Path
from typing import Any

from benchmarks.speed.scratch import celery_worker, manage, read_rows, scratch_site, seconds_of, show

CORES = os.cpu_count() or 1
Rows = list[dict[str, Any]]


def cold_rate(rows: Rows, tags: int) -> float:
    import tagger
    from benchmarks.speed import runs, synthetic

    synthetic.add_tags(rows, tags)
    training = manage("tagger_train")
    tagger.suggest("Loads the new model")
    runs.forget_machine_tags(and_vectors=True)
    rate = runs.inline_rate()
    first = f"(first training: {training.seconds:.0f} s, {training.peak_megabytes:.0f} MB)"
    show(f"No vectors stored, {len(rows):,} questions, {tags:,} tags", f"{rate:,.0f} questions/s {first}")
    return rate


def stored_vectors(rows: Rows, size: int, cold: float) -> None:
    import tagger
    from benchmarks.speed import runs, synthetic
    from questions.models import Question
    from tagger.models import Assignment, Run

    def report(label: str, rate: float) -> None:
        show(label, f"{rate:,.0f} questions/s ({rate / cold:.1f}x cold)")

    synthetic.grow(len(rows), size)
    tagger.train()
    runs.forget_machine_tags(and_vectors=False)
    report(f"Stored vectors, {size:,} questions, every tag still to write", runs.inline_rate())
    show(
        "  rows written",
        f"{Assignment.objects.count():,} entries, {Question.tags.through.objects.count():,} links",
    )
    runs.sql("VACUUM ANALYZE")
    report("The same again, when nothing changes", runs.inline_rate())
    first = Run.objects.order_by("-pk")[1]
    report("Undoing the first run", size / seconds_of(lambda: tagger.undo(first, inline=True)))
    runs.sql("VACUUM ANALYZE")
    report("A dry run", runs.inline_rate(dry_run=True))
    with celery_worker(CORES):
        runs.wait_until_idle()
        runs.celery_rate(questions=Question.objects.filter(pk__lte=len(rows)), dry_run=True)
        report("Through Celery, every tag still to write", runs.celery_rate())
        report("Through Celery, when nothing changes", runs.celery_rate())


def backfill(rows: Rows, size: int) -> None:
    import tagger
    from benchmarks.speed import runs, synthetic
    from questions.models import Question, Tag

    synthetic.grow(len(rows), size)
    tag = Tag.objects.create(name="Space exploration")
    show(f"Training with {size:,} questions", f"{seconds_of(tagger.train):.0f} s")
    with celery_worker(CORES) as peak:
        runs.wait_until_idle()
        runs.celery_rate(questions=Question.objects.filter(pk__lte=size // 10), tags=[tag], dry_run=True)
        early = peak()
        rate = runs.celery_rate(tags=[tag])
        show(f"Backfill of one tag over {size:,} questions, through Celery", f"{rate:,.0f} questions/s")
        show("  largest worker after a tenth of that, and after all", f"{early:.0f} MB, {peak():.0f} MB")


def with_the_index(rows: Rows, size: int, cold: float) -> None:
    """The data set's own questions lose their vectors again, now among `size` that are indexed."""
    import tagger
    from benchmarks.speed import runs, synthetic
    from questions.models import Question
    from tagger.embeddings.index import update_indexes
    from tagger.sources import get_source

    synthetic.grow(len(rows), size)
    tagger.train()
    show(
        f"Building the index over {size:,} vectors",
        f"{seconds_of(lambda: update_indexes(get_source())):.0f} s",
    )
    runs.sql(f"UPDATE questions_question SET body = body || ' edited' WHERE id <= {len(rows)}")
    rate = runs.inline_rate(questions=Question.objects.filter(pk__lte=len(rows)))
    show(
        "No vectors stored, with that index", f"{rate:,.0f} questions/s ({rate / cold:.2f} of the cold rate)"
    )
    with celery_worker(CORES):
        runs.wait_until_idle()
        runs.save_to_tag(rows[:10], 0)
        show(
            "Save to tag, with that index",
            "{:.0f} ms, p95 {:.0f} ms".format(*runs.save_to_tag(rows[:100], 0.02)),
        )


def saves_during_a_run(rows: Rows) -> None:
    import tagger
    from benchmarks.speed import runs

    with celery_worker(1):
        runs.wait_until_idle()
        runs.save_to_tag(rows[:2], 0)
        for label in ("stored vectors", "no vectors stored"):
            run = tagger.retag()
            median, p95 = runs.save_to_tag(rows[:40], 0.05)
            run.refresh_from_db()
            assert run.is_active, "the run ended before the saves did"
            tagger.cancel(run)
            show(f"Save to tag during a run, one worker, {label}", f"{median:.0f} ms, p95 {p95:.0f} ms")
            runs.sql("TRUNCATE tagger_questionvector")


def database_share(rows: Rows, size: int) -> None:
    """The machine's processor time, less this process's, is PostgreSQL's."""
    import tagger
    from benchmarks.speed import runs, synthetic

    def busy() -> float:
        user, nice, system = map(int, Path("/proc/stat").read_text().split()[1:4])
        return (user + nice + system) / os.sysconf("SC_CLK_TCK")

    def measure(label: str, count: int) -> None:
        machine, own = busy(), time.process_time()
        runs.inline_rate()
        own = time.process_time() - own
        show(
            label,
            f"worker {1e6 * own / count:.0f} µs, PostgreSQL {1e6 * (busy() - machine - own) / count:.0f} µs",
        )

    runs.forget_machine_tags(and_vectors=True)
    measure("Processor time a question, no vectors stored", len(rows))
    synthetic.grow(len(rows), size)
    tagger.train()
    runs.forget_machine_tags(and_vectors=False)
    measure("  stored vectors, every tag still to write", size)
    measure("  stored vectors, when nothing changes", size)


def labels(rows: Rows, size: int) -> None:
    """Training as a worker does it, on ten times the labels, and then among `size` questions."""
    import tagger
    from benchmarks.speed import runs
    from questions.models import Question, Tag

    names = sorted({name for row in rows for name in row["tags"]})
    tags = {tag.name: tag.pk for tag in Tag.objects.bulk_create(Tag(name=name) for name in names)}
    pks = list(Question.objects.order_by("pk").values_list("pk", flat=True))
    tagger.train(everything=True)
    for count in (700, 7_000):
        tagger.import_tags(None, {pks[n]: [tags[name] for name in rows[n]["tags"]] for n in range(count)})
        runs.sql("TRUNCATE tagger_outboxentry, tagger_modelversion; ANALYZE")
        show(f"Training on {count:,} labels, vectors stored", f"{seconds_of(tagger.train):.1f} s")
    runs.sql(
        f"""DROP INDEX question_search; TRUNCATE tagger_modelversion;
        INSERT INTO questions_question (public_id, title, body, created, modified)
        SELECT 'copy ' || n || ' ' || id, title, body, created, created
        FROM questions_question, generate_series(1, {size // len(rows)}) AS n; ANALYZE"""
    )
    done = manage("shell", "-c", "import tagger; tagger.train()")
    label = f"The same among {Question.objects.count():,} questions, never read before"
    show(label, f"{done.seconds:.0f} s, {done.peak_megabytes:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["archive", "vocabulary", "database", "index", "labels"])
    parser.add_argument("dataset", type=Path, help="A folder with questions.jsonl.")
    parser.add_argument(
        "--size", type=int, default=100_000, help="Twice this for the index, ten times for a backfill."
    )
    options = parser.parse_args()
    rows = read_rows(options.dataset / "questions.jsonl")
    with scratch_site():
        from questions.models import Question

        Question.objects.bulk_create(Question(title=row["title"], body=row["body"]) for row in rows)
        if options.part == "labels":
            labels(rows, 10 * options.size)
            return
        cold = cold_rate(rows, 200)
        if options.part == "database":
            database_share(rows, options.size)
        elif options.part == "index":
            with_the_index(rows, 2 * options.size, cold)
        elif options.part == "vocabulary":
            show("  share of the rate with 200 tags", f"{cold_rate(rows, 20_000) / cold:.2f}")
        else:
            stored_vectors(rows, options.size, cold)
            backfill(rows, 10 * options.size)
            saves_during_a_run(rows)


if __name__ == "__main__":
    main()
