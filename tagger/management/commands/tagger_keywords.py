from __future__ import annotations

from typing import Any

from django.core.management.base import CommandError, CommandParser

from tagger.ledger.vocabulary import get_vocabulary
from tagger.management.base import printable, typed_text
from tagger.management.vocabulary import VocabularyCommand
from tagger.models import KeywordProposal
from tagger.queue import jobs
from tagger.sources import get_source
from tagger.topics.keywords import answer_requests
from tagger.topics.results import ask_for_keywords


class Command(VocabularyCommand):
    help = "Propose keywords for tags, to tick on their pages. Changes no tag."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument(
            "tags", type=typed_text, nargs="*", metavar="TAG", help="Tags' names. All tags by default."
        )
        parser.add_argument(
            "--seed",
            type=typed_text,
            action="append",
            default=[],
            metavar="WORD",
            help="A word of the kind wanted. Repeatable.",
        )

    def handle(self, *args: Any, **options: Any) -> None:
        source = get_source(options["source"])
        if options["seed"] and len(options["tags"]) != 1:
            raise CommandError("--seed goes with exactly one tag.")
        vocabulary = get_vocabulary(source)
        tags = list(map(vocabulary.find, options["tags"])) or vocabulary.tags
        for tag in tags:
            ask_for_keywords(source, tag.id, options["seed"])
        if options["queue"]:
            self.queue(source, jobs.KEYWORDS)
            return
        with self.progress_bar("Reading") as progress:
            answer_requests(source, progress)
        proposed = dict(KeywordProposal.objects.of(source).values_list("tag", "keywords"))
        for tag in tags:
            keywords = proposed.get(tag.id) or []
            if options["format"] == "jsonl":
                self.line(tag=tag.name, keywords=keywords)
            else:
                self.stdout.write(f"{printable(tag.name)}: {', '.join(map(printable, keywords))}")
