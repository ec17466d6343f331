from __future__ import annotations

from typing import Any

from django.core.management.base import CommandError, CommandParser

from tagger.ledger.rules import HUMAN_STATES, LINKED
from tagger.ledger.visibility import Viewer
from tagger.management.base import printable, whole_number
from tagger.management.vocabulary import VocabularyCommand, public_ids
from tagger.models import Topic
from tagger.queue import jobs
from tagger.sources import get_source
from tagger.topics import topic_queries
from tagger.topics.discovery import find_names, find_topics
from tagger.topics.results import MAX_TOPICS, METHODS
from tagger.training import dataset


class Command(VocabularyCommand):
    help = "Find the site's topics, and propose those that its tags don't cover."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument(
            "--count",
            type=whole_number,
            help="Divide all questions into this many topics. Where people have tagged some, and without"
            " --all: print at most this many proposals.",
        )
        parser.add_argument("--all", action="store_true", help="Print the topics that need no new tag too.")
        parser.add_argument("--names", action="store_true", help="Propose the names in titles, not clusters.")
        parser.add_argument("--method", choices=METHODS, default=METHODS[0])

    def handle(self, *args: Any, **options: Any) -> None:
        source, count = get_source(options["source"]), options["count"]
        if count is not None and not 1 <= count <= MAX_TOPICS:
            raise CommandError(f"--count must be from 1 to {MAX_TOPICS}.")
        viewer = Viewer(source)
        if options["names"]:
            self._names(viewer, options)
            return
        dataset.catch_up(source)
        is_tagged = viewer.assignments().filter(state__in=HUMAN_STATES & LINKED).exists()
        everything = options["all"] or (count is not None and not is_tagged)
        search = {"count": count if everything else None, "method": options["method"]}
        if options["queue"]:
            self.queue(source, jobs.TOPICS, **search)
            return
        with self.progress_bar("Reading") as progress:
            find_topics(source, **search, progress=progress)
        topics = list(topic_queries.current_topics(viewer))
        chosen = topics if everything else [t for t in topics if t.status == Topic.Status.PROPOSED][:count]
        if not topics:
            self.note("There are no questions with text.")
        elif not everything:
            self.note(f"Proposing {len(chosen)} of {len(topics)} topics. --all prints every one.")
        self._write(viewer, topics, chosen, options["format"])

    def _names(self, viewer: Viewer, options: dict[str, Any]) -> None:
        if options["queue"]:
            self.queue(viewer.source, jobs.NAMES)
            return
        find_names(viewer.source)
        names = list(topic_queries.current_topics(viewer, Topic.Kind.NAME))
        if not (proposed := [name for name in names if name.status == Topic.Status.PROPOSED]):
            self.note("No name is in several titles and without a tag.")
        self._write(viewer, names, proposed[: options["count"]], options["format"])

    def _write(self, viewer: Viewer, topics: list[Topic], chosen: list[Topic], form: str) -> None:
        current = topic_queries.show(viewer, topics)
        shown, growth = [each for each in current if each.topic in chosen], topic_queries.growth(current)
        titles = topic_queries.examples(viewer, chosen)
        for each in shown:
            write = self._write_line if form == "jsonl" else self._write_text
            write(viewer, each, list(titles[each.topic.pk].values()), growth[each.topic.pk])

    def _write_line(
        self,
        viewer: Viewer,
        shown: topic_queries.VisibleTopic,
        titles: list[str],
        growth: topic_queries.Growth,
    ) -> None:
        members = topic_queries.members_of(viewer, [shown.topic]).order_by("-closeness", "question")
        keys = list(members.values_list("question__key", flat=True))
        ids = public_ids(viewer.source, keys)
        self.line(
            name=shown.name,
            keywords=shown.keywords,
            questions=[ids[key] for key in keys if key in ids],
            proposed=shown.topic.status == Topic.Status.PROPOSED,
            size=shown.size,
            nearest_tag=shown.tag and shown.tag.name,
            examples=titles,
            growth=growth.ratio and round(growth.ratio, 2),
            periods=[{"from": day.isoformat(), "questions": count} for day, count in growth.periods],
        )

    def _write_text(
        self,
        viewer: Viewer,
        shown: topic_queries.VisibleTopic,
        titles: list[str],
        growth: topic_queries.Growth,
    ) -> None:
        facts = [f"{shown.size} questions", shown.topic.get_status_display().lower()]
        facts += [f"growth {growth.ratio:.1f}x"] if growth.ratio else []
        facts += [f"nearest tag: {printable(shown.tag.name)}"] if shown.tag else []
        self.stdout.write(f"{self.style.MIGRATE_HEADING(printable(shown.name))} ({', '.join(facts)})")
        self.stdout.write(f"  {printable(', '.join(shown.keywords))}")
        for title in titles:
            self.stdout.write(f"  - {printable(title, 110)}")
        self.stdout.write("")
