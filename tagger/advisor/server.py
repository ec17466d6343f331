"""An OpenAI-compatible server, and the ways in which such servers differ and fail."""

from __future__ import annotations

import json
import math
import os
import re
import time
from typing import Any
from urllib.parse import urlsplit

import openai
from django.utils.http import parse_http_date_safe

from tagger.advisor.protocol import Fault, Prompt, Reply, count_tokens

KEY_VARIABLE = "TAGGER_ADVISOR_KEY"
#: A reasoning model's thoughts count too. OpenAI's refuse `max_tokens`, and Ollama knows nothing else.
ANSWER_TOKENS, REASONING_TOKENS, TIGHT_ANSWER_TOKENS = 2_000, 8_000, 400
SHORTEST_PROMPT = 500
PAUSE_SECONDS, SETUP_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 20, 300, 3_600
_TOO_LONG = re.compile(r"context[ _](length|size|window)|maximum model length|(prompt|input) is too long")
_THOUGHTS = re.compile(r"\A.*</think>", re.DOTALL)


class Server:
    """Remembers what the server has refused, so each process meets a refusal once."""

    def __init__(self, model: str, url: str, timeout: float, prompt_tokens: int) -> None:
        self.model, self.url, self.prompt_tokens = model, url, prompt_tokens
        # OpenAI's own variable is often set for other uses, and must reach no other server.
        is_openai = urlsplit(url)[:2] == ("https", "api.openai.com")
        key = os.environ.get(KEY_VARIABLE) or (os.environ.get("OPENAI_API_KEY") if is_openai else "")
        self._key = (key or "").strip()
        self._client = openai.OpenAI(
            base_url=url, api_key=self._key or "none", timeout=timeout, max_retries=0
        )
        self._options: dict[str, Any] = {
            "temperature": 0,
            "max_tokens": ANSWER_TOKENS,
            "response_format": "json_schema",
        }

    @property
    def has_schemas(self) -> bool:
        return self._options.get("response_format") == "json_schema"

    def complete(self, prompt: Prompt) -> Reply | Fault:
        """A fault is returned, never raised, so that no traceback holds the client or its key."""
        if not (self._key.isascii() and self._key.isprintable()):
            return _setup_fault(f"{KEY_VARIABLE} holds characters that no key has.")
        options = self._options
        while True:
            try:
                return _read(self._send(prompt, options), prompt)
            except openai.APIStatusError as error:
                said = self._said(error)
                if _TOO_LONG.search(f"{said} {error.code} {error.type}".lower()) or error.status_code == 413:
                    return self._shorten(prompt, said)
                if (plainer := _without_refused(options, said.lower(), error.status_code)) is None:
                    return _fault_of(error, said)
                options = self._options = plainer
            except openai.APITimeoutError:
                return Fault(f"No answer came within {self._client.timeout} seconds.", retry=True)
            except openai.APIConnectionError:
                return Fault(f"Could not connect to {self.url}.", pause=PAUSE_SECONDS)

    def _send(self, prompt: Prompt, options: dict[str, Any]) -> str:
        if kind := options.get("response_format"):
            schema = {"json_schema": {"name": "reply", "strict": True, "schema": prompt.schema}}
            options = options | {"response_format": {"type": kind, **(schema if kind in schema else {})}}
        messages: Any = prompt.messages
        create = self._client.chat.completions.with_raw_response.create
        return create(model=self.model, messages=messages, **options).text

    def _said(self, error: openai.APIStatusError) -> str:
        body = error.body
        text = str(body.get("message") or body if isinstance(body, dict) else body or "")
        return " ".join((text.replace(self._key, "[key]") if self._key else text).split())[:300]

    def _shorten(self, prompt: Prompt, said: str) -> Fault:
        # vLLM counts the room for the answer as well, and says so.
        if "max_tokens" in self._options and re.search("completion|max_tokens|output tokens", said):
            self._options = self._options | {"max_tokens": TIGHT_ANSWER_TOKENS}
        self.prompt_tokens = max(min(self.prompt_tokens, prompt.tokens * 3 // 5), SHORTEST_PROMPT)
        message = "The prompt was too long for the model. Lower ADVISOR_PROMPT_TOKENS, or raise its context."
        return Fault(message, retry=prompt.tokens > SHORTEST_PROMPT)


def _without_refused(options: dict[str, Any], said: str, status: int) -> dict[str, Any] | None:
    """The options without one that the error names, or with its plainer form."""

    def without(name: str, **instead: Any) -> dict[str, Any]:
        return {key: value for key, value in options.items() if key != name} | instead

    if status not in (400, 422, 500, 501):
        return None
    if "max_tokens" in options and "max_completion_tokens" in said:
        return without("max_tokens", max_completion_tokens=REASONING_TOKENS)
    if "response_format" in options and re.search("response.format|schema|json_object|structured", said):
        plainer = {"response_format": "json_object"} if options["response_format"] == "json_schema" else {}
        return without("response_format", **plainer)
    return next((without(name) for name in options if name in said), None)


def _fault_of(error: openai.APIStatusError, said: str) -> Fault:
    status = error.status_code
    if status in (401, 403):  # its own words may quote a part of the key
        return _setup_fault(f"The server refused the key (HTTP {status}). Check {KEY_VARIABLE}.")
    if status == 404:
        return _setup_fault(f"The server has no such model or address (HTTP 404): {said}")
    if status == 402 or error.code == "insufficient_quota":
        return _setup_fault(f"The account has no credit left (HTTP {status}): {said}")
    wait = _retry_after(error.response.headers.get("retry-after", ""))
    if status == 429:
        return Fault("The server's rate limit was reached (HTTP 429).", pause=wait or PAUSE_SECONDS)
    return Fault(
        f"The server answered HTTP {status}: {said}", retry=status >= 500 or status == 408, pause=wait
    )


def _setup_fault(message: str) -> Fault:
    return Fault(message, pause=SETUP_PAUSE_SECONDS)


def _retry_after(header: str) -> float:
    """It holds seconds or a date."""
    try:
        seconds = float(header)
    except ValueError:
        seconds = (parse_http_date_safe(header) or 0) - time.time()
    return min(seconds, LONGEST_PAUSE_SECONDS) if math.isfinite(seconds) and seconds > 0 else 0


def _read(body: str, prompt: Prompt) -> Reply | Fault:
    try:
        completion = json.loads(body)
        choice, usage = completion["choices"][0], completion.get("usage") or {}
        message, ending = choice["message"], choice.get("finish_reason")
        text = _THOUGHTS.sub("", message.get("content") or "")
        spent = Reply(
            None,
            int(usage.get("prompt_tokens") or prompt.tokens),
            int(usage.get("completion_tokens") or count_tokens(text)),
        )
    except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError):
        return Fault("The reply is not a chat completion. Does the address end in /v1?", retry=True)
    if message.get("refusal") or ending == "content_filter":
        fault = Fault("The model refused to answer.")
    else:
        try:  # without a schema, a model may put a code fence or a sentence around its JSON
            return spent._replace(content=json.JSONDecoder().raw_decode(text, text.index("{"))[0])
        except (RecursionError, ValueError):
            fault = Fault("The answer was cut off." if ending == "length" else "The answer is not JSON.")
    fault.spent = spent
    return fault
