from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from questions.transfer.tags import import_tags
from tagger.files import FileError, add_file_arguments, file_options, read_tags


class Command(BaseCommand):
    help = (
        "Add or update tags from a file with their names, and any of their descriptions, parents and options."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="CSV, TSV, JSON, JSON Lines or xlsx")
        add_file_arguments(parser)

    def handle(self, file: Path, verbosity: int, **options: Any) -> None:
        notes: list[str] = []
        try:
            tally = import_tags(read_tags(file, report=notes.append, **file_options(options)))
        except FileError as error:
            raise CommandError(f"{error}\nNothing was imported.") from None
        if verbosity:
            self.stderr.write("\n".join(notes), style_func=str)
            self.stdout.write(f"Tags: {tally}.")
