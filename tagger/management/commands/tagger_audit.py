from __future__ import annotations

from typing import Any

from django.core.management.base import CommandParser

from tagger.ledger.visibility import Viewer
from tagger.management.base import printable, whole_number
from tagger.management.vocabulary import VocabularyCommand, public_ids
from tagger.ml.discovery.audit import FEWEST_QUESTIONS
from tagger.models import Finding, TagFinding
from tagger.queue import jobs
from tagger.sources import get_source
from tagger.topics.label_audit import run_audit


class Command(VocabularyCommand):
    help = (
        "List likely wrong and missing labels, and duplicate, nested, unused and drifting tags. Changes none."
    )

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--top", type=whole_number, default=100, help="Print this many doubtful labels.")

    def handle(self, *args: Any, **options: Any) -> None:
        source = get_source(options["source"])
        if options["queue"]:
            self.queue(source, jobs.AUDIT)
            return
        with self.progress_bar("Auditing") as progress:
            audited = run_audit(source, progress)
        labelled = audited.labelled
        if labelled < FEWEST_QUESTIONS:
            self.note(
                f"Labels were not checked: that takes {FEWEST_QUESTIONS} labelled questions, "
                f"and there are {labelled}."
            )
        elif audited.skipped_tags:
            self.note(
                f"The labels of {audited.skipped_tags} of the {audited.tags} tags were not checked: "
                f"a tag needs {audited.uses_needed} uses by people."
            )
        columns = ("kind", "question__key", "tag__name", "confidence")
        labels = list(Finding.objects.open(source).values_list(*columns)[: options["top"]])
        ids = public_ids(source, [key for _, key, *_ in labels])
        flaws = TagFinding.objects.of(source).filter(dismissed=False).order_by("kind", "-strength", "pk")
        tags = list(flaws.values_list("kind", "tag__name", "other__name", "strength"))
        if options["format"] == "jsonl":
            for kind, key, tag, confidence in labels:
                self.line(kind=kind, id=ids.get(key), tag=tag, confidence=round(confidence, 4))
            for kind, tag, other, strength in tags:
                self.line(kind=kind, tag=tag, other=other, strength=round(strength, 2))
            return
        titles = Viewer(source).titles(ids)
        if labels:
            self.table(
                ["Label", "Tag", "Confidence", "Question", "Title"],
                [
                    [kind, tag, f"{confidence:.0%}", ids.get(key), printable(titles.get(key), 80)]
                    for kind, key, tag, confidence in labels
                ],
            )
            self.stdout.write("")
        elif labelled >= FEWEST_QUESTIONS and options["top"]:
            self.stdout.write(f"No doubtful label on the {labelled} labelled questions.")
        if tags:
            rows = [[kind, tag, other or ""] for kind, tag, other, _ in tags]
            self.table(["Finding", "Tag", "Other tag"], rows)
        else:
            self.stdout.write("No finding about the tags.")
