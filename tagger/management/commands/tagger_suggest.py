from __future__ import annotations

import json
from typing import Any

from django.core.management.base import CommandError, CommandParser
from more_itertools import chunked

from tagger.advisor.cases import Question
from tagger.advisor.consultation import Consultation
from tagger.batching import QUESTIONS_PER_STEP
from tagger.files import add_file_arguments, file_options, read_questions
from tagger.management.base import SourceCommand, printable, typed_text, whole_number
from tagger.sources import Text, get_source
from tagger.tagging.drafts import Suggestion, suggest_many


class Command(SourceCommand):
    help = "Print the tags that questions would get. Stores no question."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("file", nargs="?", help="Questions as CSV, TSV, JSON, JSON Lines or xlsx.")
        parser.add_argument(
            "--text", type=typed_text, help="One question instead of a file. Its first line is the title."
        )
        parser.add_argument("--top", type=whole_number, default=5, help="Show at least this many tags.")
        parser.add_argument("--format", choices=["table", "jsonl"], default="table")
        parser.add_argument("--ask", action="store_true", help="Consult the advisor on each question.")
        add_file_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        if (options["file"] is None) == (options["text"] is None):
            raise CommandError("Give either a file or --text.")
        source = get_source(options["source"])
        if options["file"] is None:
            title, _, body = options["text"].partition("\n")
            questions: Any = [("1", Text.of(title, body))]
        else:
            rows = read_questions(options["file"], text_only=True, **file_options(options))
            questions = ((row.id or str(row.line), Text.of(row.title, row.body)) for row in rows)
        consultation = Consultation(source) if options["ask"] else None
        for part in chunked(questions, QUESTIONS_PER_STEP):
            if consultation:
                consultation.ask(Question(f"file row {printable(key)}", key, text) for key, text in part)
            answers = suggest_many([text for _, text in part], source=source, top=options["top"])
            for (key, text), suggestions in zip(part, answers, strict=True):
                if options["format"] == "jsonl":
                    tags = [
                        {"name": s.name, "confidence": s.confidence, "action": s.action} for s in suggestions
                    ]
                    self.stdout.write(json.dumps({"id": key, "tags": tags}, ensure_ascii=False))
                else:
                    self._show(key, text, suggestions)
        if consultation:
            self.report_asking(consultation.tally)

    def _show(self, key: str, text: Text, suggestions: list[Suggestion]) -> None:
        self.stdout.write(self.style.MIGRATE_HEADING(f"{printable(key)}: {printable(text.title, 100)}"))
        if suggestions:
            self.table(
                ["  Tag", "Confidence", "Action"],
                [[f"  {s.name}", f"{s.confidence:.0%}", s.action] for s in suggestions],
            )
        else:
            self.stdout.write("  No tags.")
        self.stdout.write("")
