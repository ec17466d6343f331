"""What passes between the tagger and an advisor."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from typing import Any, NamedTuple

from tagger.queue.leases import storable

USUAL_ANSWER_TOKENS = 70
WRONG_SHAPE = "The answer is JSON of another shape than was asked for."
# Latin letters, those of other alphabets, or any one other character.
_TOKEN = re.compile(r"[A-Za-z]{1,8}|[\u0080-\u07ff]{1,2}|[^ ]")


class Prompt(NamedTuple):
    #: The same for many questions, so that a server can cache it.
    system: str
    user: str
    #: The JSON schema of the reply.
    schema: dict[str, Any]

    @property
    def messages(self) -> list[dict[str, str]]:
        return [{"role": "system", "content": self.system}, {"role": "user", "content": self.user}]

    @property
    def tokens(self) -> int:
        return count_tokens(self.system) + count_tokens(self.user)


class Example(NamedTuple):
    title: str
    tags: list[str]


@dataclass(frozen=True)
class Case:
    """One question for the advisor. A host's own function gets a list of these."""

    id: str
    title: str
    body: str
    #: The names of all the tags that an answer may use.
    tags: list[str]
    #: The local model's confidences, by name.
    guesses: dict[str, float]
    #: The nearest questions that people have tagged.
    examples: list[Example]
    prompt: Prompt


class Reply(NamedTuple):
    #: None where the advisor declined.
    content: Any
    prompt_tokens: int = 0
    answer_tokens: int = 0


class Fault(Exception):
    """A call that gave no answer. Its message is fit for a page or a log."""

    def __init__(
        self, message: str, *, retry: bool = False, pause: float = 0, spent: Reply | None = None
    ) -> None:
        """`pause` is the seconds for which any call would fail. Such a fault is not the question's."""
        super().__init__(storable(message))
        self.retry, self.pause = retry or pause > 0, pause
        #: The tokens that it cost.
        self.spent = spent or Reply(None)


def count_tokens(text: str) -> int:
    """An estimate, since each model has a tokenizer of its own."""
    return len(_TOKEN.findall(text))


def quote(text: str) -> str:
    """A JSON string in which no chat template finds a control token, such as <|im_end|> or [INST]."""
    quoted = json.dumps(text.encode(errors="replace").decode(), ensure_ascii=False)
    return quoted.replace("<", "\\u003c").replace("[", "\\u005b")


def object_schema(**properties: Any) -> dict[str, Any]:
    """OpenAI's strict mode needs every property required, and no other allowed."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }
