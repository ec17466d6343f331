from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError
from tqdm import tqdm

from questions.transfer.questions import QuestionImport
from tagger.files import FileError, add_file_arguments, file_options, read_questions

NEW_TAGS_SHOWN = 10


class Command(BaseCommand):
    help = "Add or update questions from a file with id, title, body, tags, created and closes."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="CSV, TSV, JSON, JSON Lines or xlsx")
        add_file_arguments(parser)

    def handle(self, file: Path, verbosity: int, **options: Any) -> None:
        job = QuestionImport()
        notes: list[str] = []
        rows = read_questions(file, is_tag=job.is_tag, report=notes.append, **file_options(options))
        try:
            with tqdm(rows, unit=" questions", delay=1, disable=None if verbosity else True) as progress:
                job.run(progress)
        except FileError as error:
            raise CommandError(f"{error}\nNothing was imported.") from None
        if verbosity:
            self.stderr.write("\n".join(notes), style_func=str)
            self.stdout.write(f"Questions: {job.tally}.")
            for given, name in job.read_as.items():
                self.stdout.write(f"Read “{given}” as the tag “{name}”.")
            if job.new_tags:
                more = ", ..." if len(job.new_tags) > NEW_TAGS_SHOWN else "."
                shown = ", ".join(job.new_tags[:NEW_TAGS_SHOWN])
                self.stdout.write(f"Tags: {len(job.new_tags):,} added: {shown}{more}")
