"""Read a chat completion, in the shapes that servers give it."""

from __future__ import annotations

import json
import re
from typing import Any, NamedTuple

from tagger.advisor.protocol import Fault, Prompt, Reply, count_tokens
from tagger.advisor.transport import Response

MOST_TOKENS = 10_000_000
# Some chat templates open the thoughts themselves, so the reply only closes them.
_THOUGHTS = re.compile(r"\A.*</think(?:ing)?>|<think(?:ing)?>.*\Z", re.DOTALL)


class CutOff(Fault):
    """The model used up its tokens, as a rule by thinking."""


class Refusal(NamedTuple):
    status: int
    said: str
    #: The error's own code, such as "insufficient_quota".
    code: object
    wait: float


def refusal_in(response: Response) -> Refusal | None:
    """A gateway that has already sent 200 puts the error in the body, or in its first choice."""
    status, body = response.status, response.body
    match body:
        case {"error": error} | {"choices": [{"error": error}, *_]} | [{"error": error}, *_] if error:
            body = error
        case _ if 200 <= status < 300:
            return None
    code, said = (body.get("code"), body.get("message") or body) if isinstance(body, dict) else (None, body)
    if status < 300:
        status = int(str(code)) if re.fullmatch(r"[45][0-9][0-9]", str(code)) else 500
    return Refusal(status, str(said), code, response.wait)


def read(body: Any, prompt: Prompt) -> Reply | Fault:
    try:
        choice, usage = body["choices"][0], body.get("usage") or {}
        message, ending = choice["message"], choice.get("finish_reason")
        text = _text_of(message.get("content"))
        spent = Reply(
            None,
            _count(usage.get("prompt_tokens")) or prompt.tokens,
            _count(usage.get("completion_tokens")) or count_tokens(text),
        )
    except (AttributeError, LookupError, TypeError):
        return Fault("The reply is not a chat completion. Does the address end in /v1?", retry=True)
    if message.get("refusal") or ending == "content_filter":
        return Fault("The model refused to answer.", spent=spent)
    text = _THOUGHTS.sub("", text)
    try:
        if ending == "length":  # any JSON among other words is a draft
            return spent._replace(content={**json.loads(text)})
        # Without a schema, a model may put a code fence or a sentence around its JSON.
        return spent._replace(content=json.JSONDecoder().raw_decode(text, text.index("{"))[0])
    except (RecursionError, TypeError, ValueError):
        if ending == "length":
            return CutOff("The answer was cut off.", spent=spent)
        return Fault("The answer is not JSON.", spent=spent)


def _text_of(content: Any) -> str:
    """It may be a list of parts, of which some are thoughts."""
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part.get("type") == "text")
    return "".join([content or ""])


def _count(tokens: object) -> int:
    return tokens if isinstance(tokens, int) and 0 <= tokens <= MOST_TOKENS else 0
