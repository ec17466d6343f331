from __future__ import annotations

from typing import Any

from tagger.embeddings import index
from tagger.management.base import SourceCommand
from tagger.models import Job
from tagger.queue import jobs


class Command(SourceCommand):
    help = "Build the index of similar questions, where the workers' database role may not."

    def handle(self, *args: Any, **options: Any) -> None:
        for source in self.sources(options["source"]):
            index.update_indexes(source)
            Job.objects.of(source).filter(kind=jobs.INDEX).update(requested_at=None, error="")
            self.stdout.write(f"{source.name}: no index is left to build or drop just now.")
