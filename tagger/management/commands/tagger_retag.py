from __future__ import annotations

import warnings
from typing import Any

from django.core.exceptions import FieldError, ValidationError
from django.core.management.base import CommandError, CommandParser
from django.db.models import QuerySet

from tagger.management.base import SourceCommand, printable, typed_text, whole_number
from tagger.models import Run
from tagger.runs import batches, lifecycle
from tagger.runs.reports import SKIP_REASONS, Report, asking_in_words, headings, report_of
from tagger.sources import Source, get_source, read_texts

TAGS_SHOWN = 40


class Command(SourceCommand):
    help = "Retag questions in bulk. People's decisions always stand."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--inline", action="store_true", help="Work in this process, not on the workers.")
        parser.add_argument(
            "--dry-run", action="store_true", help="Report what would change, and change no tag."
        )
        parser.add_argument("--untagged", action="store_true", help="Only questions that have no tag.")
        parser.add_argument(
            "--tag", type=typed_text, action="append", metavar="NAME", help="Only this tag. Repeatable."
        )
        parser.add_argument(
            "--filter",
            type=typed_text,
            action="append",
            default=[],
            metavar="LOOKUP=VALUE",
            help="Only questions that match, as in created__gte=2026-01-01. Repeatable.",
        )
        parser.add_argument(
            "--ask",
            type=whole_number,
            default=0,
            metavar="N",
            help="First ask the advisor about the N most doubtful questions. A dry run only counts the cost.",
        )
        instead = parser.add_mutually_exclusive_group()
        instead.add_argument("--list", action="store_true", help="List the recent runs.")
        for action in ("show", "cancel", "resume", "undo"):
            instead.add_argument(f"--{action}", type=int, metavar="RUN", help=f"{action.capitalize()} a run.")

    def handle(self, *args: Any, **options: Any) -> None:
        sources, wake = self.sources(options["source"]), not options["inline"]
        action = next(
            (name for name in ("show", "cancel", "resume", "undo") if options[name] is not None), None
        )
        if (action or options["list"]) and any(
            options[name] for name in ("dry_run", "untagged", "tag", "filter", "ask")
        ):
            raise CommandError("--dry-run, --untagged, --tag, --filter and --ask only go with a new run.")
        if options["list"]:
            recent = [run for source in sources for run in Run.objects.of(source).order_by("-pk")[:20]]
            rows = [
                [r.pk, r.source, r.kind, r.status, r.total, f"{r.created_at:%Y-%m-%d %H:%M}"] for r in recent
            ]
            self.table(["Run", "Source", "Kind", "Status", "Questions", "Started"], rows)
        elif action:
            run = self._find(sources, options[action])
            if action == "cancel":
                if not run.is_active:
                    self.stdout.write(f"Nothing was cancelled: run {run.pk} had already ended.")
                lifecycle.cancel(run)
            elif action == "resume":
                lifecycle.resume(run, wake=wake)
            elif action == "undo":
                run = lifecycle.start_undo(run, wake=wake)
            self._follow(run, inline=options["inline"] and action in ("resume", "undo"))
        else:
            for source in [get_source(options["source"])] if options["tag"] or options["filter"] else sources:
                run = lifecycle.start_retag(
                    source,
                    questions=self._matching(source, options["filter"]),
                    untagged=options["untagged"],
                    tags=options["tag"],
                    dry_run=options["dry_run"],
                    ask=options["ask"],
                    scope=", ".join(options["filter"]),
                    wake=wake,
                )
                self._follow(run, inline=options["inline"])

    def _find(self, sources: list[Source], pk: int) -> Run:
        found = [run for source in sources for run in Run.objects.of(source).filter(pk=pk)]
        if len(found) != 1:
            raise CommandError(
                f"Name the source of run {pk} with --source." if found else f"There is no run {pk}."
            )
        return found[0]

    def _matching(self, source: Source, filters: list[str]) -> QuerySet[Any] | None:
        questions = source.questions()
        for text in filters:
            lookup, equals, value = text.partition("=")
            if not equals:
                raise CommandError(f"--filter takes LOOKUP=VALUE, not {text!r}.")
            parsed: Any = {"True": True, "False": False}.get(value, value)
            try:
                with warnings.catch_warnings():
                    # Django reads a typed time without a zone in the site's, which is what is meant.
                    warnings.filterwarnings("ignore", "DateTimeField .* naive datetime", RuntimeWarning)
                    questions = questions.filter(
                        **{lookup: value.split(",") if lookup.endswith("__in") else parsed}
                    )
            except (FieldError, ValidationError, ValueError) as error:
                raise CommandError(f"--filter {text}: {error}") from error
        return questions if filters else None

    def _follow(self, run: Run, *, inline: bool) -> None:
        if inline:
            try:
                bar = self.progress_bar
                with bar("Embedding") as embedding, bar("Asking") as asking, bar("Tagging") as progress:
                    batches.run_inline(run, progress, embedding, asking)
            except BaseException:
                self.stderr.write(f"Stopped. To go on: tagger_retag --resume {run.pk} --inline")
                raise
        report = report_of(run)
        self._report(run, report)
        if inline and report.skipped["failed"]:
            raise CommandError(f"{report.skipped['failed']} questions failed. tagger_status has the errors.")

    def _report(self, run: Run, report: Report) -> None:
        left = "" if report.seconds_left is None else f", about {report.seconds_left:.0f} s left"
        status = run.get_status_display().lower()
        self.stdout.write(f"{run} of {run.source}: {status}, {report.done} of {run.total} questions{left}.")
        if run.ask:
            self.stdout.write(printable(asking_in_words(run), 800))
        if report.error:
            self.stdout.write(f"Waiting: {printable(report.error)}")
        if run.is_active:
            self.stdout.write(f"The workers have it. To follow it: tagger_retag --show {run.pk}")
        if not report.done:
            return
        kinds = headings(run, report)
        shown = [tag for tag in report.tags[:TAGS_SHOWN] if any(tag.counts[kind] for kind in kinds)]
        examples = [
            next(((k, t.examples[k][0]) for k in kinds if t.examples.get(k)), ("", "")) for t in shown
        ]
        texts = read_texts(get_source(run.source), [key for _, key in examples if key]).found
        rows = [
            [
                tag.name,
                *(tag.counts[k] for k in kinds),
                f"{kind}: {printable(texts[key].title, 70)}" if key in texts else "",
            ]
            for tag, (kind, key) in zip(shown, examples, strict=True)
        ]
        rows.append(["All tags", *(report.totals[kind] for kind in kinds), ""])
        self.table(["Tag", *map(str, kinds.values()), "Example"], rows)
        if unproven := [printable(tag.name) for tag in report.tags if tag.is_unproven][:TAGS_SHOWN]:
            self.stdout.write(f"Unproven, since people have hardly ever given them: {', '.join(unproven)}.")
        for reason, count in report.skipped.most_common():
            self.stdout.write(f"Skipped {count}: {SKIP_REASONS[reason]}")
        if run.kind in (Run.Kind.RETAG, Run.Kind.MERGE) and run.status == Run.Status.FINISHED and report.tags:
            self.stdout.write(f"To revert it: tagger_retag --undo {run.pk}")
