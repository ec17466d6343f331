from argparse import ArgumentParser
from typing import Any

from django.db import connection, transaction

from questions.transfer.export import exported_rows, write_csv, write_json_lines
from tagger.management.base import PipedCommand

WRITERS = {"jsonl": write_json_lines, "csv": write_csv}


class Command(PipedCommand):
    help = "Print every question, with its `tags`, `machine_tags`, `rejected_tags` and `removed_tags`."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--format", choices=WRITERS, default="jsonl")

    def handle(self, format: str, **options: Any) -> None:
        if reconfigure := getattr(self.stdout, "reconfigure", None):
            reconfigure(encoding="utf-8")  # a file's encoding shouldn't depend on the terminal's
        outermost = not connection.in_atomic_block
        with transaction.atomic(), connection.cursor() as cursor:
            if (
                outermost
            ):  # one snapshot, or a tag that a worker withdraws meanwhile could pass for a person's
                cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            WRITERS[format](exported_rows(), self.stdout)
