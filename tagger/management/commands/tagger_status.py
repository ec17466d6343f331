from __future__ import annotations

import json
from typing import Any

from django.core.management.base import CommandError, CommandParser
from django.utils import timezone

from tagger.advisor import saves
from tagger.advisor.status import DAYS, AdvisorStatus
from tagger.ledger.auto_pause import measured_precision
from tagger.ledger.vocabulary import get_vocabulary
from tagger.management.base import SourceCommand, printable
from tagger.models import State
from tagger.queue import jobs, outbox
from tagger.worker.status import Status, status_of


class Command(SourceCommand):
    help = "Report each source's encoder, model, backlog and failures."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--check", action="store_true", help="Exit with 1 if anything is wrong.")
        parser.add_argument("--retry", action="store_true", help="Try failed questions and jobs again now.")
        parser.add_argument("--format", choices=["table", "json"], default="table")

    def handle(self, *args: Any, **options: Any) -> None:
        statuses, is_json = [], options["format"] == "json"
        for source in self.sources(options["source"]):
            if options["retry"]:
                jobs.retry(source)
                count = outbox.retry(source) + saves.retry(source)
                (self.stderr if is_json else self.stdout).write(f"Queued {count} failed questions again.")
            statuses.append(status_of(source))
            if not is_json:
                self._show(statuses[-1])
        if is_json:
            self.stdout.write(json.dumps({"sources": [status.as_json() for status in statuses]}))
        problems = [problem for status in statuses for problem in status.problems]
        if options["check"] and problems:
            raise CommandError(printable(problems[0]))

    def _show(self, status: Status) -> None:
        source, version = status.source, status.version
        switching = f" (changing to {status.next_encoder})" if status.next_encoder else ""
        switching += f" ({status.worse_encoder} did worse, so it is not in use)" * bool(status.worse_encoder)
        model = "none yet"
        if version:
            model = f"{version}, {version.created_at:%Y-%m-%d %H:%M}, {version.labelled} labelled questions"
            model += ", pinned" * version.pinned
        age = (
            f", the oldest for {(timezone.now() - status.oldest_queued).total_seconds():.0f} s"
            if status.oldest_queued
            else ""
        )
        states = [f"{status.states.get(state, 0)} {state}" for state in State.values if state != State.NONE]
        names = get_vocabulary(source, store=False).by_id
        rows = [
            ["Mode", source.effective_mode],
            ["Encoder", status.encoder + switching],
            ["Model", model],
            ["Vocabulary", f"{status.tags} tags"],
            ["Questions", f"{status.questions}, of which {status.tagged} have a tag"],
            ["Tags", ", ".join(states)],
            ["Queued", f"{status.backlog}{age}"],
            *(["Run", f"{run}: {run.status}"] for run in status.active_runs),
            *(
                ["Paused", f"{name}: people keep rejecting it, so it is only suggested"]
                for name in status.paused_tags
            ),
            *(
                ["Precision", f"{names[tag].name}: {right} of {checked} spot checks were right"]
                for tag, (right, checked) in measured_precision(source).items()
                if tag in names
            ),
            *(["Failed", f"question {entry.key}: {entry.error}"] for entry in status.failures),
            *(["Failed", f"{j.kind}: {j.error}"] for j in status.failed_jobs if j.kind in jobs.ON_REQUEST),
            *(["Advisor", line] for line in (_advisor(status.advisor) if status.advisor else ())),
            *(["Problem", problem] for problem in status.problems),
        ]
        self.table(["Source", source.name], rows)
        self.stdout.write("")


def _advisor(advisor: AdvisorStatus) -> list[str]:
    agreement = "not measured" if advisor.agreement is None else f"F1 {advisor.agreement:.2f}"
    weight = "" if advisor.trust is None else f", so it weighs {advisor.trust:.0%}"
    return [
        f"{advisor.name}: {advisor.answers} answers, {advisor.waiting} waiting",
        f"{advisor.calls_today} of {advisor.cap} calls today",
        f"{advisor.calls} calls, {advisor.failures} failed, and {advisor.tokens} tokens in {DAYS} days",
        f"agreement with people on {advisor.checked} questions: {agreement}{weight}",
        *(f"question {row.key}: {row.error}" for row in advisor.failed),
    ]
