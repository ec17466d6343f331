"""The tagger beside plain sentence-transformers and Annif, on one data set, in one run."""

from __future__ import annotations

import argparse
import json
import os
import shutil
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.speed.scratch import celery_worker, manage, read_rows, run, scratch_site, seconds_of, show

HISTORY_SHARE = 0.7
CORES = os.cpu_count() or 1
PLAIN_SCRIPT = """
import json, sys
from sentence_transformers import SentenceTransformer
rows = [json.loads(line) for line in open(sys.argv[1], encoding="utf-8")]
SentenceTransformer(sys.argv[2]).encode([row["title"] + "\\n" + row["body"] for row in rows])
"""


def write_split(dataset: Path, work: Path) -> list[dict[str, Any]]:
    """The history keeps its tags, and the newer questions have none."""
    rows = read_rows(dataset / "questions.jsonl")
    cut = int(HISTORY_SHARE * len(rows))
    site = rows[:cut] + [{**row, "tags": []} for row in rows[cut:]]
    for name, part in {"history.jsonl": rows[:cut], "questions.jsonl": site}.items():
        (work / name).write_text("".join(json.dumps(row) + "\n" for row in part))
    shutil.copyfile(dataset / "tags.jsonl", work / "tags.jsonl")
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path, help="A folder with questions.jsonl and tags.jsonl.")
    parser.add_argument("--annif", type=Path, help="The Python of an environment with annif[omikuji].")
    parser.add_argument("--skip-plain", action="store_true", help="Leave out the slow plain script.")
    parser.add_argument("--language", default="en", help="The site's, as a code.")
    parser.add_argument("--repeats", type=int, default=3, help="Each figure is the median of this many.")
    options = parser.parse_args()
    os.environ["PLATFORM_LANGUAGE"] = options.language
    repeats = range(options.repeats)
    with scratch_site() as services:
        import tagger
        from benchmarks.speed import runs
        from questions.models import Question

        work = Path(os.environ["PLATFORM_DATA_DIR"])
        rows = write_split(options.dataset.resolve(), work)
        manage("import_tags", work / "tags.jsonl")
        manage("import_questions", work / "questions.jsonl")
        manage("tagger_suggest", "--text", "Compiles the encoder, which happens once on a machine")

        def cold_process() -> float:
            runs.forget_machine_tags(and_vectors=True)
            runs.sql("TRUNCATE tagger_modelversion, tagger_tagvector")
            return manage("tagger_retag", "--inline").seconds

        whole = median(cold_process() for _ in repeats)
        show("tagger_retag --inline, no vectors and no model, whole process", f"{whole:.1f} s")
        if not options.skip_plain:
            model = (
                "all-MiniLM-L6-v2" if options.language == "en" else "paraphrase-multilingual-MiniLM-L12-v2"
            )
            plain = run(sys.executable, "-c", PLAIN_SCRIPT, work / "questions.jsonl", model).seconds
            show("Plain sentence-transformers, whole process", f"{plain:.1f} s ({plain / whole:.1f}x)")

        def cold(rate: Any) -> float:
            runs.forget_machine_tags(and_vectors=True)
            return float(rate())

        inline = median(cold(runs.inline_rate) for _ in repeats)
        show(f"Steady state, inline, {CORES} cores", f"{inline:.0f} questions/s")
        training = median(seconds_of(tagger.train) for _ in repeats)
        process = manage("tagger_train")
        show("Training from stored vectors", f"{training:.2f} s")
        show(
            "The same as tagger_train, whole process",
            f"{process.seconds:.2f} s, {process.peak_megabytes:.0f} MB",
        )
        with celery_worker(CORES) as peak:
            runs.forget_machine_tags(and_vectors=False)
            runs.wait_until_idle()
            runs.celery_rate(dry_run=True)
            celery = median(cold(runs.celery_rate) for _ in repeats)
            show(f"Steady state, Celery, {CORES} processes", f"{celery:.0f} questions/s")
            show(
                "Save to tag on a warm worker",
                "{:.0f} ms, p95 {:.0f} ms".format(*runs.save_to_tag(rows[:100], 0.02)),
            )
            show("Largest worker process", f"{peak():.0f} MB")

        def slowest_save() -> str:
            return f"{1000 * max(seconds_of(Question(title=row['title']).save) for row in rows[:100]):.0f} ms"

        show("Slowest of 100 saves", slowest_save())
        broker = services.broker_pid
        assert broker
        os.kill(broker, signal.SIGSTOP)
        show("The same with the broker frozen", slowest_save())
        os.kill(broker, signal.SIGCONT)
        services.stop_broker()
        show("The same with the broker stopped", slowest_save())

        if options.annif:

            def annif(step: str) -> float:
                script = Path(__file__).with_name("annif_peer.py")
                return float(run(options.annif, script, work, step, options.language).output.split()[-1])

            seconds = annif("train")
            show("Annif's training, without its start-up", f"{seconds:.1f} s ({seconds / training:.1f}x)")
            with ThreadPoolExecutor(CORES) as pool:
                rates = {1: annif("suggest"), CORES: sum(pool.map(annif, ["suggest"] * CORES))}
            for count, rate in rates.items():
                ratios = f"inline {inline / rate:.1f}x, Celery {celery / rate:.1f}x"
                show(f"Annif's ensemble, processes: {count}", f"{rate:.0f} questions/s ({ratios})")


if __name__ == "__main__":
    main()
