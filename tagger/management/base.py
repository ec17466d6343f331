"""What the tagger's commands share."""

from __future__ import annotations

import argparse
import io
import logging
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.db import ProgrammingError
from tqdm import tqdm

from tagger import conf
from tagger.batching import Progress
from tagger.checks import check_search_path
from tagger.embeddings.loading import limit_threads
from tagger.files import FileError
from tagger.ledger.decisions import Refused
from tagger.ml.encoders import EncoderError
from tagger.sources import Source, all_sources, get_source, sources_of

if TYPE_CHECKING:
    from tagger.advisor.consultation import Tally

# What a shell reports for a program that SIGPIPE ended.
BROKEN_PIPE_STATUS = 141


class PipedCommand(BaseCommand):
    """Writes UTF-8 in any locale, and ends quietly when its reader, such as `head`, has had enough."""

    def run_from_argv(self, argv: list[str]) -> None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
        try:
            super().run_from_argv(argv)
            sys.stdout.flush()
        except BrokenPipeError:
            # Python flushes once more as it exits, which would fail too.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(BROKEN_PIPE_STATUS)


class SourceCommand(PipedCommand):
    """Adds --source, and turns the errors that a user can cure into one line."""

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--source", help="The name of a registered source, where there are several.")

    def execute(self, *args: Any, **options: Any) -> Any:
        self.verbosity, self._progress_stream = (
            options.get("verbosity", 1),
            options.get("stderr") or sys.stderr,
        )
        try:
            with self._first_start_notice():
                if not conf.problems():
                    limit_threads()
                return super().execute(*args, **options)
        except (EncoderError, FileError, Refused) as error:
            raise CommandError(str(error)) from error
        except LookupError as error:
            if type(error) is not LookupError:  # KeyError and IndexError are bugs
                raise
            raise CommandError(str(error)) from error
        except ProgrammingError as error:
            if "does not exist" not in str(error):
                raise
            hidden = check_search_path(databases={source.db for source in all_sources()})
            cure = f"{hidden[0].msg} {hidden[0].hint}" if hidden else "Run `manage.py migrate` first."
            raise CommandError(f"{str(error).splitlines()[0]}. {cure}") from error

    def sources(self, name: str | None) -> list[Source]:
        return sources_of(name) or [get_source(name)]

    @contextmanager
    def progress_bar(self, label: str) -> Iterator[Progress]:
        """On standard error, and shown from its first report on."""
        bars: list[Any] = []

        def report(done: int, total: int) -> None:
            if not bars:
                interval = 0.1 if sys.stderr.isatty() else 5
                options = {
                    "disable": not self.verbosity,
                    "mininterval": interval,
                    "file": self._progress_stream,
                }
                bars.append(tqdm(desc=label, total=total, unit=" questions", **options))
            bars[0].update(max(0, done - bars[0].n))
            if done >= total:
                bars[0].close()

        try:
            yield report
        finally:
            for bar in bars:
                bar.close()

    def report_asking(self, tally: Tally) -> None:
        """Call it last: it fails the command if the advisor gave nothing but faults."""
        if self.verbosity:
            counts = f"{tally.answered} new answers, {tally.declined} declined, {tally.failed} failed"
            self.stderr.write(f"Advisor: {counts}, {tally.tokens} tokens.", style_func=str)
        if tally.error and not tally.answered:
            raise CommandError(printable(tally.error, 500))
        if tally.failed or tally.is_stopped:
            self.stderr.write(printable(tally.error, 500))

    def table(self, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
        cells = [list(header), *([printable(cell) for cell in row] for row in rows)]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        for row in cells:
            self.stdout.write(
                "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()
            )

    @contextmanager
    def _first_start_notice(self) -> Iterator[None]:
        """Downloading a model takes a while, which the user should hear of whatever the site's logging."""
        logger, handler = logging.getLogger("tagger.ml.encoders.loading"), logging.StreamHandler()
        level, propagate = logger.level, logger.propagate
        logger.setLevel(logging.INFO if self.verbosity else logging.WARNING)
        logger.addHandler(handler)
        logger.propagate = False
        try:
            yield
        finally:
            logger.removeHandler(handler)
            logger.setLevel(level)
            logger.propagate = propagate


def printable(value: object, limit: int = 200) -> str:
    """Users' text without the control characters that a terminal would obey."""
    text = "".join(character if character.isprintable() else " " for character in str(value)[: limit + 1])
    return text if len(text) <= limit else f"{text[: limit - 1]}…"


def typed_text(value: str) -> str:
    """In an ASCII locale, Python leaves an argument's other bytes undecoded."""
    return value.encode(errors="surrogateescape").decode(errors="replace")


def whole_number(value: str) -> int:
    if not value.isdecimal():
        raise argparse.ArgumentTypeError(f"{value!r} is not a whole number")
    return int(value)
