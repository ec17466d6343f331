from __future__ import annotations

import time
from typing import Any

from django.core.management.base import CommandError

from tagger.advisor import usage
from tagger.advisor.backends import ServerBackend, get_backend
from tagger.advisor.cases import SAMPLE_TAG, sample_case
from tagger.advisor.protocol import Fault
from tagger.conf import get_settings
from tagger.ledger.visibility import AdvisorViewer
from tagger.management.base import SourceCommand, printable


class Command(SourceCommand):
    help = "Check the connection to the advisor, with one made-up question. Sends none of the site's."

    def handle(self, *args: Any, **options: Any) -> None:
        backend, started = get_backend(), time.monotonic()
        with usage.reserve(1) as allowance:
            (reply,) = allowance.outcomes = backend.answer([sample_case()])
        if isinstance(reply, Fault):
            raise CommandError(printable(reply, 500))
        usage.resume()
        rows = [
            ["Answer", "declined" if reply.content is None else reply.content],
            ["Time", f"{time.monotonic() - started:.1f} s"],
        ]
        if isinstance(backend, ServerBackend):
            if SAMPLE_TAG not in reply.content:
                rows.append(
                    ["Warning", f"It missed the tag {SAMPLE_TAG}, so the model may be too weak to help."]
                )
            rows.append(["Tokens", f"{reply.prompt_tokens} in, {reply.answer_tokens} out"])
            rows.append(["JSON schema", "accepted" if backend.server.has_schemas else "refused, so not sent"])
        rows.append(["Calls left today", usage.calls_left()])
        for source in self.sources(options["source"]):
            sendable, total = AdvisorViewer(source).questions().count(), source.questions().count()
            rows.append(["May be sent", f"{sendable} of the {total} questions of {source.name}"])
        self.table(["Advisor", get_settings().advisor_name], rows)
