"""The configured advisor: a server, or a function of the host's."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from typing import TYPE_CHECKING, Protocol

from django.utils.module_loading import import_string
from django.utils.translation import gettext as _

from tagger.advisor.protocol import WRONG_SHAPE, Case, Fault, Reply
from tagger.conf import PYTHON, Settings, get_settings
from tagger.ledger.decisions import Refused

if TYPE_CHECKING:
    from tagger.advisor.server import Server

logger = logging.getLogger(__name__)


class Backend(Protocol):
    @property
    def batch_size(self) -> int: ...

    @property
    def prompt_tokens(self) -> int: ...

    def answer(self, cases: Sequence[Case]) -> list[Reply | Fault]:
        """A reply's content should map tags' names to probabilities."""


class FunctionBackend:
    batch_size = 32

    def __init__(self, options: Settings) -> None:
        self._function = import_string(options.advisor_name.removeprefix(PYTHON))
        self.prompt_tokens = options.ADVISOR_PROMPT_TOKENS

    def answer(self, cases: Sequence[Case]) -> list[Reply | Fault]:
        if not cases:
            return []
        try:
            return [Reply(answer) for answer, _ in zip(self._function(list(cases)), cases, strict=True)]
        except Exception as error:
            if len(cases) > 1:
                return [reply for case in cases for reply in self.answer([case])]
            logger.warning("The advisor failed on question %s.", cases[0].id, exc_info=error)
            # Its message may hold the host's secrets, so only the host's log gets it.
            return [Fault(f"The function raised {type(error).__name__}. See the log.", retry=True)]


class ServerBackend:
    def __init__(self, options: Settings) -> None:
        from tagger.advisor.server import Server

        url = str(options.ADVISOR).removeprefix(f"{options.advisor_name}@")
        self.server = Server(
            options.advisor_name, url, options.ADVISOR_TIMEOUT, options.ADVISOR_PROMPT_TOKENS
        )
        self.batch_size = options.ADVISOR_CONCURRENCY

    @property
    def prompt_tokens(self) -> int:
        return self.server.prompt_tokens

    def answer(self, cases: Sequence[Case]) -> list[Reply | Fault]:
        """A call for each, so that no question's text can touch another's answer."""
        with ThreadPoolExecutor(self.batch_size) as pool:
            return list(pool.map(self._answer, cases))

    def _answer(self, case: Case) -> Reply | Fault:
        reply = self.server.complete(case.prompt)
        if isinstance(reply, Fault):
            return reply
        try:
            return reply._replace(content={tag["name"]: tag["probability"] for tag in reply.content["tags"]})
        except (KeyError, TypeError):
            return Fault(WRONG_SHAPE, spent=reply)


def get_backend() -> Backend:
    if not get_settings().ADVISOR:
        raise Refused(_("No advisor is configured. Set TAGGER['ADVISOR']."))
    return _load(get_settings())


def get_server() -> Server:
    backend = get_backend()
    if not isinstance(backend, ServerBackend):
        raise Refused(_("This needs an advisor that is a server. A function only tags questions."))
    return backend.server


@lru_cache(maxsize=1)
def _load(options: Settings) -> Backend:
    return ServerBackend(options) if options.has_advisor_server else FunctionBackend(options)
