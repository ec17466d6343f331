"""What the commands that grow and clean a vocabulary share."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any

from django.core.management.base import CommandParser
from django.db.models import F
from more_itertools import chunked

from tagger.management.base import SourceCommand
from tagger.queue import jobs
from tagger.sources import Source


class VocabularyCommand(SourceCommand):
    """Works in this process, or hands its job to the workers. The admin shows the result either way."""

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--format", choices=["table", "jsonl"], default="table")
        parser.add_argument(
            "--queue", action="store_true", help="Leave it to the workers, and print nothing."
        )

    def queue(self, source: Source, kind: str, **options: Any) -> None:
        jobs.request(source, kind, **options)
        self.note("Queued. The admin shows the result once a worker has finished.")

    def note(self, text: str) -> None:
        if self.verbosity:
            self.stderr.write(text, style_func=str)

    def line(self, **fields: Any) -> None:
        self.stdout.write(json.dumps(fields, ensure_ascii=False))


def public_ids(source: Source, keys: Iterable[str]) -> dict[str, str]:
    """Each question's `id_field` as text. A deleted question has none."""
    rows = source.questions().values_list("pk", F(source.id_field))
    return {
        str(pk): str(own) for part in chunked(keys, 5_000) for pk, own in rows.filter(pk__in=source.pks(part))
    }
