"""An OpenAI-compatible server. Servers word their errors freely, so only what they do is believed."""

from __future__ import annotations

from typing import Any, NamedTuple

from tagger.advisor import completions
from tagger.advisor.cases import sample_case
from tagger.advisor.completions import CutOff, Refusal
from tagger.advisor.protocol import Fault, Prompt, Reply
from tagger.advisor.transport import KEY_VARIABLE, PAUSE_SECONDS, SETUP_PAUSE_SECONDS, Transport

#: A model's thoughts count too, so one that is cut off gets the second.
ANSWER_TOKENS, THINKING_TOKENS = 2_000, 16_000
SHORTEST_PROMPT = 500
#: Statuses that may be about the call's form, its question or the server. llama.cpp uses 500 for all three.
_UNCLEAR = (400, 403, 413, 415, 422, 500, 501)


class Form(NamedTuple):
    """A way to make the call."""

    reply_format: str = ""
    #: OpenAI's reasoning models refuse `max_tokens` and a temperature, and Ollama knows no other limit.
    limit: str = ""
    has_list_limits: bool = False


#: The plainest last.
FORMS = (
    Form("json_schema", "max_tokens", has_list_limits=True),
    Form("json_schema", "max_tokens"),
    Form("json_schema", "max_completion_tokens"),
    Form("json_object", "max_tokens"),
    Form("", "max_tokens"),
    Form(),
)


class Server:
    """Remembers what has worked, so each process meets a refusal once."""

    def __init__(self, model: str, url: str, timeout: float, prompt_tokens: int) -> None:
        self.model, self.prompt_tokens, self._transport = model, prompt_tokens, Transport(url, timeout)
        self._form: Form | None = None
        self._answer_tokens = ANSWER_TOKENS

    @property
    def has_schemas(self) -> bool:
        return (self._form or FORMS[0]).reply_format == "json_schema"

    def complete(self, prompt: Prompt) -> Reply | Fault:
        outcome = self._in_any_form(prompt)
        if isinstance(outcome, Refusal):
            return self._diagnose(prompt, outcome)
        if isinstance(outcome, CutOff) and self._form and self._answer_tokens < THINKING_TOKENS:
            again = self._call(prompt, self._form, THINKING_TOKENS)
            if isinstance(again, Reply):
                self._answer_tokens = THINKING_TOKENS
            return outcome if isinstance(again, Refusal) else _with_cost(again, outcome)
        return outcome

    def _in_any_form(self, prompt: Prompt) -> Reply | Fault | Refusal:
        """Once a form has worked, only it and the plainest are tried."""
        refusals: list[Refusal] = []
        for form in dict.fromkeys([self._form, FORMS[-1]] if self._form else FORMS):
            outcome = self._call(prompt, form, self._answer_tokens)
            if not isinstance(outcome, Refusal):
                if isinstance(outcome, Reply) or outcome.spent.prompt_tokens:
                    # Where the known form was refused, the server may have changed.
                    self._form = None if refusals and self._form else form
                return outcome
            refusals.append(outcome)
        return refusals[-1]

    def _call(self, prompt: Prompt, form: Form, answer_tokens: int) -> Reply | Fault | Refusal:
        request: dict[str, Any] = {"model": self.model, "messages": prompt.messages}
        if form.limit:
            request[form.limit] = answer_tokens
        if form.limit == "max_tokens":
            request["temperature"] = 0
        if form.reply_format:
            request["response_format"] = {"type": form.reply_format}
        if form.reply_format == "json_schema":
            schema = prompt.schema if form.has_list_limits else _without_list_limits(prompt.schema)
            request["response_format"]["json_schema"] = {"name": "reply", "strict": True, "schema": schema}
        response = self._transport.post(request)
        if isinstance(response, Fault):
            return response
        if not (refusal := completions.refusal_in(response)):
            return completions.read(response.body, prompt)
        refusal = refusal._replace(said=" ".join(self._transport.without_key(refusal.said).split())[:300])
        return refusal if refusal.status in _UNCLEAR else _fault_of(refusal)

    def _diagnose(self, prompt: Prompt, refusal: Refusal) -> Reply | Fault:
        """A made-up question tells whose fault it is: first one as long as this prompt, then a short one."""
        for tokens in (prompt.tokens * 5 // 4, 0):
            outcome = self._call(sample_case(tokens).prompt, self._form or FORMS[-1], self._answer_tokens)
            if isinstance(outcome, Refusal):
                continue
            if isinstance(outcome, Fault) and outcome.retry:
                return outcome
            if tokens:
                message = f"The server refused this question (HTTP {refusal.status}): {refusal.said}"
                return _with_cost(Fault(message, retry=refusal.status >= 500), outcome)
            self.prompt_tokens = max(min(self.prompt_tokens, prompt.tokens * 3 // 5), SHORTEST_PROMPT)
            message = (
                "The prompt was too long for the model. Lower ADVISOR_PROMPT_TOKENS, or raise its context."
            )
            return _with_cost(Fault(message, retry=prompt.tokens > SHORTEST_PROMPT), outcome)
        assert isinstance(outcome, Refusal)
        pause = outcome.wait or (PAUSE_SECONDS if outcome.status >= 500 else SETUP_PAUSE_SECONDS)
        return Fault(
            f"The server refuses every question (HTTP {outcome.status}): {outcome.said}", pause=pause
        )


def _fault_of(refusal: Refusal) -> Fault:
    status, said, code, wait = refusal
    if status == 401:  # its own words may quote a part of the key
        return Fault(
            f"The server refused the key (HTTP 401). Check {KEY_VARIABLE}.", pause=SETUP_PAUSE_SECONDS
        )
    if status == 402 or code == "insufficient_quota":
        return Fault(f"The account has no credit left (HTTP {status}): {said}", pause=SETUP_PAUSE_SECONDS)
    if status == 429:
        return Fault("The server's rate limit was reached (HTTP 429).", pause=wait or PAUSE_SECONDS)
    if status < 400 or status in (404, 405, 410):
        return Fault(
            f"The server has no such model or address (HTTP {status}): {said}", pause=SETUP_PAUSE_SECONDS
        )
    return Fault(f"The server answered HTTP {status}: {said}", retry=True, pause=wait)


def _with_cost(outcome: Reply | Fault, other: Reply | Fault) -> Reply | Fault:
    """Adds the tokens of another call that was made for the same question."""
    ours, theirs = (each.spent if isinstance(each, Fault) else each for each in (outcome, other))
    spent = Reply(
        ours.content, ours.prompt_tokens + theirs.prompt_tokens, ours.answer_tokens + theirs.answer_tokens
    )
    if isinstance(outcome, Fault):
        outcome.spent = spent
        return outcome
    return spent


def _without_list_limits(schema: Any) -> Any:
    if not isinstance(schema, dict):
        return schema
    return {name: _without_list_limits(value) for name, value in schema.items() if name != "maxItems"}
