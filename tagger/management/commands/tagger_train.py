from __future__ import annotations

from typing import Any

from django.core.management.base import CommandParser

from tagger.advisor.teaching import ask_to_learn
from tagger.management.base import SourceCommand, whole_number
from tagger.models import ModelVersion
from tagger.runs import lifecycle
from tagger.sources import Source, get_source
from tagger.training import versions
from tagger.training.schedule import is_pinned
from tagger.training.trainer import train


class Command(SourceCommand):
    help = "Embed what is missing and fit a model on people's labels, or list and switch model versions."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        instead = parser.add_mutually_exclusive_group()
        instead.add_argument(
            "--ask", type=whole_number, metavar="N", help="First get N new answers from the advisor."
        )
        instead.add_argument("--list", action="store_true", help="List the model versions.")
        instead.add_argument(
            "--rollback", action="store_true", help="Return to the version that was live before."
        )
        instead.add_argument("--activate", type=int, metavar="VERSION", help="Put this version live.")
        instead.add_argument("--release", action="store_true", help="Let training choose the version again.")

    def handle(self, *args: Any, **options: Any) -> None:
        if options["rollback"] or options["activate"] is not None:
            source = get_source(options["source"])
            version = (
                versions.roll_back(source)
                if options["rollback"]
                else versions.activate(source, options["activate"])
            )
            self.stdout.write(f"{source.name}: {version} is live, and stays so until --release.")
            return
        act = self._list if options["list"] else self._release if options["release"] else self._train
        tallies = []
        for source in self.sources(options["source"]):
            if options["ask"]:
                with self.progress_bar("Embedding") as embedding, self.progress_bar("Asking") as progress:
                    tallies.append(ask_to_learn(source, options["ask"], progress, embedding))
            act(source)
        for tally in tallies:
            self.report_asking(tally)

    def _release(self, source: Source) -> None:
        outcome = "a worker will train a new version" if versions.release(source) else "no version was pinned"
        self.stdout.write(f"{source.name}: {outcome}.")

    def _train(self, source: Source) -> None:
        with self.progress_bar("Embedding") as progress:
            version = train(source, everything=True, progress=progress)
        lifecycle.release_prepared(source)
        outcome = (
            "is live" if version.live else f"did not hold up (to use it anyway: --activate {version.pk})"
        )
        if is_pinned(live := ModelVersion.objects.live(source)):
            outcome = f"is not live, since {live} is pinned (to end that: --release)"
        answers = f" and {version.answers} answers of the advisor" if version.answers else ""
        self.stdout.write(
            f"{source.name}: {version}, from {version.labelled} labelled questions{answers}, {outcome}."
        )
        self.stdout.write(version.verdict)

    def _list(self, source: Source) -> None:
        self.stdout.write(source.name)
        rows = [
            [
                v.pk,
                "live (pinned)" if v.pinned else "live" if v.live else "",
                f"{v.created_at:%Y-%m-%d %H:%M}",
                v.labelled,
                v.encoder,
                v.verdict,
            ]
            for v in ModelVersion.objects.of(source)
        ]
        self.table(["Version", "", "Trained", "Labelled", "Encoder", "Verdict"], rows)
