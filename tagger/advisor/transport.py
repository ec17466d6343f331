"""One HTTP request to the advisor's server, within a deadline."""

from __future__ import annotations

import json
import math
import os
import threading
import time
from concurrent.futures import Future
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import httpx2
from django.utils.http import parse_http_date_safe

from tagger.advisor.protocol import Fault

KEY_VARIABLE = "TAGGER_ADVISOR_KEY"
PAUSE_SECONDS, SETUP_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 20, 300, 3_600
MAX_REPLY_BYTES = 4_000_000


class Response(NamedTuple):
    status: int
    #: Its JSON, or else its text.
    body: Any
    #: The seconds that the server asks to be left alone.
    wait: float


class Transport:
    def __init__(self, url: str, timeout: float) -> None:
        parts = urlsplit(url)
        path = f"{parts.path.rstrip('/').removesuffix('/chat/completions')}/chat/completions"
        self.url, self._timeout = parts._replace(path=path).geturl(), timeout
        # OpenAI's own variable is often set for other uses, and must reach no other server.
        is_openai = parts[:2] == ("https", "api.openai.com")
        key = os.environ.get(KEY_VARIABLE) or (os.environ.get("OPENAI_API_KEY") if is_openai else "")
        self._key = (key or "").strip()
        # An address with a version is one of Azure's deployments, which have a header of their own.
        self._headers = {"api-key": self._key} if parts.query else {"Authorization": f"Bearer {self._key}"}
        self._client = httpx2.Client(timeout=timeout)

    def without_key(self, text: str) -> str:
        return text.replace(self._key, "[key]") if self._key else text

    def post(self, request: dict[str, Any]) -> Response | Fault:
        """The client's timeout is for each read, so the wait is for a thread that may be left behind."""
        if not (self._key.isascii() and self._key.isprintable()):
            return Fault(f"{KEY_VARIABLE} holds characters that no key has.", pause=SETUP_PAUSE_SECONDS)
        outcome: Future[Response | Fault] = Future()
        threading.Thread(target=lambda: outcome.set_result(self._exchange(request)), daemon=True).start()
        try:
            return outcome.result(self._timeout)
        except TimeoutError:
            return self._late()

    def _exchange(self, request: dict[str, Any]) -> Response | Fault:
        """A fault is returned, never raised, so that no traceback holds the key."""
        deadline, data = time.monotonic() + self._timeout, bytearray()
        headers = {"Content-Type": "application/json", **(self._headers if self._key else {})}
        try:
            with self._client.stream("POST", self.url, content=json.dumps(request), headers=headers) as reply:
                for chunk in reply.iter_bytes():
                    data += chunk
                    if time.monotonic() > deadline:
                        return self._late()
                    if len(data) > MAX_REPLY_BYTES:
                        return Fault(f"The reply is longer than {MAX_REPLY_BYTES:,} bytes.")
        except (httpx2.ReadTimeout, httpx2.WriteTimeout):
            return self._late()
        except (httpx2.HTTPError, httpx2.InvalidURL):
            return Fault(f"Could not connect to {self.url}.", pause=PAUSE_SECONDS)
        text = data.decode(errors="replace")
        try:
            body = json.loads(text)
        except (RecursionError, ValueError):
            body = text
        return Response(reply.status_code, body, _wait(reply.headers))

    def _late(self) -> Fault:
        return Fault(f"No answer came within {self._timeout} seconds.", retry=True)


def _wait(headers: httpx2.Headers) -> float:
    """`Retry-After` holds seconds or a date."""
    header, unit = (
        (headers["retry-after-ms"], 0.001)
        if "retry-after-ms" in headers
        else (headers.get("retry-after", ""), 1)
    )
    try:
        seconds = float(header) * unit
    except ValueError:
        seconds = (parse_http_date_safe(header) or 0) - time.time()
    return min(seconds, LONGEST_PAUSE_SECONDS) if math.isfinite(seconds) and seconds > 0 else 0
