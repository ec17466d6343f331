from __future__ import annotations

import argparse
import json
import os
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser

from tagger.advisor.backends import get_backend
from tagger.advisor.comparison import compare
from tagger.management.base import SourceCommand, whole_number
from tagger.ml.evaluation import report, summary
from tagger.ml.evaluation.results import Results
from tagger.ml.evaluation.summary import decimal
from tagger.sources import get_source
from tagger.training.evaluation import evaluate
from tagger.training.time_split import CannotEvaluate, split_by_time

TAGS_IN_TABLE = 15


def share(value: str) -> float:
    if not 0 < float(value) <= 1:
        raise argparse.ArgumentTypeError(f"{value} is not above 0 and at most 1, as 0.9 is")
    return float(value)


class Command(SourceCommand):
    help = "Measure the tagger on this site's own history, split by time. Writes a report, and no tags."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--format", choices=["table", "json"], default="table")
        parser.add_argument(
            "--report",
            default="tagger-evaluation.html",
            metavar="PATH",
            help="Where the HTML report goes (default: %(default)s).",
        )
        parser.add_argument(
            "--precision",
            type=share,
            default=0.9,
            help="Find the apply threshold that gives this precision (default: %(default)s).",
        )
        parser.add_argument(
            "--ask",
            type=whole_number,
            nargs="?",
            const=100,
            metavar="N",
            help="Also compare with and without the advisor, on N test questions (default: %(const)s).",
        )

    def handle(self, *args: Any, **options: Any) -> None:
        source, path = get_source(options["source"]), Path(options["report"]).absolute()
        # Checked first, since the evaluation can take minutes.
        if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
            raise CommandError(f"Can't write {path}. Give --report a file in a folder that you may write to.")
        if options["ask"]:
            get_backend()
        try:
            with self.progress_bar("Embedding") as progress:
                split = split_by_time(source, progress)
        except CannotEvaluate as error:
            raise CommandError(str(error)) from error
        with self.progress_bar("Evaluating") as progress:
            results = evaluate(split, options["precision"], progress)
        if options["ask"]:
            with self.progress_bar("Asking") as progress:
                comparison, tally = compare(split, options["ask"], options["precision"], progress)
            notes = (
                [] if comparison else ["The advisor answered none of the test questions that it may be sent."]
            )
            results = replace(results, advisor=comparison, notes=results.notes + notes)

        if options["format"] == "json":
            self.stdout.write(json.dumps(asdict(results), allow_nan=False))
        else:
            self._tables(results)
        try:
            path.write_text(report.render(results), encoding="utf-8", errors="replace")
        except OSError as error:
            raise CommandError(f"Can't write {path}: {error.strerror}.") from error
        if self.verbosity:
            self.stderr.write(f"The full report is in {path}", style_func=str)
        if options["ask"]:
            self.report_asking(tally)

    def _tables(self, results: Results) -> None:
        self.stdout.write(f"{results.setup.source}: {summary.method(results.setup)}\n\n")
        self.stdout.write(
            f"{summary.answer(results)}\n{summary.review(results)}\n{summary.advice(results)}\n\n"
        )
        columns = summary.columns(results)
        rows = [(method.name, method.figures) for method in (results.tagger, *results.baselines)]
        rows += [(f"Tagger, {step.labelled:,} labels", step.figures) for step in results.learning_curve[:-1]]
        self.table(
            ["Method", *columns.values()],
            [[name, *(decimal(getattr(figures, column)) for column in columns)] for name, figures in rows],
        )
        self.stdout.write("")
        if results.advisor:
            headings, *trials = summary.comparison(results.advisor)
            self.table(headings, trials)
            self.stdout.write("")
        self.table(
            ["Most used tags", "In history", "In test", "Precision", "Recall", "F1", "Coverage", "AUC"],
            [
                [
                    t.name,
                    t.examples,
                    t.support,
                    *map(decimal, (t.precision, t.recall, t.f1, t.coverage, t.auc)),
                ]
                for t in results.tags[:TAGS_IN_TABLE]
            ],
        )
        self.stdout.write("")
        for note in results.notes:
            self.stdout.write(f"Note: {note}")
