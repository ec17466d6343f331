"""Each fault in the form that OpenAI's API, llama.cpp, vLLM or Ollama gives it."""

import logging
import time
from contextlib import suppress
from datetime import timedelta
from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.db.models.functions import Now
from django.utils import timezone
from django.utils.http import http_date

import tagger
from tagger import conf
from tagger.advisor import usage
from tagger.advisor.consultation import MOST_TRIES
from tagger.models import Advice
from tagger.testing import settle
from tagger.worker.status import status_of
from tests.admin.moderators import Admin
from tests.advisor.stand_in import answering, completion, error, listing, title_in

VOLCANO = listing({"Volcano": 0.97})


def later():
    """As if every wait had passed."""
    Advice.objects.update(due_at=Now())
    usage.resume()
    tagger.sweep()
    settle()


def test_a_request_has_the_key_the_schema_and_the_fixed_part_first(site, server):
    tagger.configure_tag(site.tag("Volcano"), description="Mountains that erupt")
    question = site.ask("lava")
    settle()
    (request,) = server.requests
    assert (site.names(question), server.keys) == ({"Volcano"}, ["Bearer sk-secret-key"])
    assert request["response_format"]["json_schema"]["strict"]
    assert '"Volcano" 0 "Mountains that erupt"' in request["messages"][0]["content"]
    row = Advice.objects.get()
    assert [row.system_prompt.text, row.user_prompt] == [
        message["content"] for message in request["messages"]
    ]
    assert status_of(site.source).advisor.tokens == 110


def test_nothing_of_openais_variables_goes_to_another_server(site, server, monkeypatch):
    monkeypatch.delenv("TAGGER_ADVISOR_KEY")
    for name in ("API_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "other")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: other")
    site.ask("lava")
    settle()
    (headers,) = server.headers
    assert (headers["Authorization"], "other" in str(headers)) == (None, False)


@pytest.mark.parametrize("ending", ["", "/chat/completions"])
def test_an_address_of_azure(site, server, configure, ending):
    configure(ADVISOR=f"{server.setting}/deployments/d{ending}?api-version=2024-10-21")
    question = site.ask("lava")
    settle()
    assert server.paths == ["/v1/deployments/d/chat/completions?api-version=2024-10-21"]
    assert (server.headers[0]["api-key"], site.names(question)) == ("sk-secret-key", {"Volcano"})


@pytest.mark.parametrize(
    ("response", "tries", "said"),
    [
        (error(500, "The server had an error"), MOST_TRIES, "HTTP 500"),
        ((502, "<html>Bad gateway</html>", {}), MOST_TRIES, "HTTP 502"),
        ((200, "<html>Welcome</html>", {}), MOST_TRIES, "not a chat completion"),
        ((200, {"choices": []}, {}), MOST_TRIES, "not a chat completion"),
        (error(400, "Invalid prompt: flagged", code="invalid_prompt"), 1, "HTTP 400"),
        (error(403, "This input was flagged by moderation"), 1, "refused this question"),
        (error(400, "Bad\0 \ud800input"), 1, "Bad ?input"),
        (error(200, "Provider returned error", code=502), MOST_TRIES, "Provider returned error"),
        ((200, {"choices": [{"error": {"message": "No\0pe", "code": 400}}]}, {}), 1, "Nope"),
        (completion(f"<think>Perhaps {VOLCANO}, or", "length"), 1, "cut off"),
        (completion(f"Perhaps {VOLCANO}, or", "length"), 1, "cut off"),
        (completion(None, refusal="I can't help with that."), 1, "refused to answer"),
        (completion("", "content_filter"), 1, "refused to answer"),
        (completion(VOLCANO[:-9], "length"), 1, "cut off"),
        (completion("Volcano, I think"), 1, "not JSON"),
        (completion('{"tags": ' + "[" * 100_000), 1, "not JSON"),
        (completion('{"tags": ["Volcano"]}'), 1, "another shape"),
    ],
    ids=lambda value: str(value)[:25],
)
def test_a_failing_question_is_tried_a_few_times_and_blocks_nothing(site, server, response, tries, said):
    server.respond = lambda request: response if "Bitcoin" in title_in(request) else answering(request)
    good, bad = site.ask("lava"), site.ask("Bitcoin")
    settle()
    assert (site.names(good), site.names(bad), usage.pause()) == ({"Volcano"}, {"Bitcoin"}, None)
    assert not tagger.is_pending(bad)
    for _ in range(MOST_TRIES + 1):
        later()
    status = status_of(site.source).advisor
    assert (status.calls, status.failures, status.waiting) == (1 + tries, tries, 0)
    assert said in status.failed[0].error
    server.respond = answering
    assert said in Admin(site).text("overview")
    Admin(site).submit("advisor_retry")
    settle()
    assert Advice.objects.answered(site.source).count() == 2


def test_a_timeout_is_tried_again(site, server, configure):
    configure(ADVISOR_TIMEOUT=1)
    server.respond = lambda request: time.sleep(1.5) or answering(request)
    question = site.ask("lava")
    settle()
    assert "within 1 seconds" in Advice.objects.get().error
    server.respond = answering
    later()
    assert site.names(question) == {"Volcano"}


@pytest.mark.parametrize(
    ("respond", "seconds", "said"),
    [
        (lambda _: error(429, "Rate limit reached", {"Retry-After": "90"}), 90, "rate limit"),
        (lambda _: error(429, "Slow down", {"Retry-After": http_date(time.time() + 200)}), 200, "rate limit"),
        (lambda _: error(429, "Slow down", {"Retry-After": "1e99"}), 3_600, "rate limit"),
        (lambda _: error(429, "You exceeded your quota", code="insufficient_quota"), 300, "no credit"),
        (lambda _: error(429, "Slow down", {"retry-after-ms": "50000"}), 50, "rate limit"),
        (lambda _: error(400, "Your credit balance is too low"), 300, "credit balance"),
        (lambda _: error(400, "API key sk-secret-key not valid"), 300, "not valid"),
        (lambda _: error(200, "Insufficient credits", code=402), 300, "no credit"),
        (lambda _: error(503, "Loading model", {"Retry-After": "40"}), 40, "Loading model"),
        (lambda _: error(401, "Incorrect API key provided: sk-secret-key"), 300, "refused the key"),
        (lambda _: error(404, "No model for key sk-secret-key"), 300, "no such model"),
        (lambda _: 1 / 0, 20, "Could not connect"),
    ],
)
def test_a_fault_of_the_whole_server_pauses_all_calls(site, server, caplog, respond, seconds, said):
    caplog.set_level(logging.DEBUG)
    server.respond = respond
    first = site.ask("lava")
    settle()
    server.requests.clear()
    second = site.ask("Bitcoin orbit")
    settle()
    assert (server.requests, site.names(second), tagger.is_pending(second)) == ([], {"Bitcoin"}, False)
    assert status_of(site.source).advisor.calls_today == 0
    assert abs(usage.pause().paused_until - timezone.now() - timedelta(seconds=seconds)) < timedelta(
        seconds=10
    )
    page = Admin(site).text("overview")
    assert said in page
    assert "sk-secret" not in page + caplog.text
    server.respond = answering
    assert "End the pause" in page
    Admin(site).submit("advisor_retry")
    settle()
    assert "Volcano" in site.names(first)
    assert "Satellite" in site.states(second)


@pytest.mark.parametrize(
    "response",
    [
        error(400, "This model's maximum context length is 2048 tokens.", code="context_length_exceeded"),
        error(
            400, "request (4390 tokens) exceeds the available context size", type="exceed_context_size_error"
        ),
        error(500, "Context size has been exceeded.", type="server_error"),
        (
            400,
            {"object": "error", "message": "The decoder prompt is longer than the maximum model length"},
            {},
        ),
    ],
)
def test_a_prompt_that_is_too_long_is_shortened(site, server, response):
    for number in range(300):
        site.make_tag(f"a long filler name {number}")
    server.respond = lambda request: response if len(str(request["messages"])) > 5_000 else answering(request)
    question = site.ask("lava")
    settle()
    later()
    later()
    assert site.names(question) == {"Volcano"}


@pytest.mark.parametrize(
    "wrapped", [VOLCANO, f"```json\n{VOLCANO}\n```", f"<think>{{lava}}</think>Sure! {VOLCANO} Anything else?"]
)
def test_options_that_a_server_refuses_are_dropped_once(site, server, wrapped):
    refusals = {
        "max_tokens": "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.",
        "temperature": "'temperature' does not support 0 with this model.",
        "response_format": "'response_format' of this type is not supported with this model.",
    }
    server.respond = lambda request: next(
        (error(400, message) for name, message in refusals.items() if name in request), completion(wrapped)
    )
    for title in ("one", "two"):
        question = site.ask(title)
        settle()
        assert site.names(question) == {"Volcano"}
    assert len(server.about("two")) == 1
    assert server.requests[-1].keys() == {"model", "messages"}


@pytest.mark.parametrize(
    ("refused", "kept"),
    [
        ("maxItems", "json_schema"),
        ("max_tokens", "json_schema"),
        ("json_schema", "json_object"),
        ("response_format", "max_tokens"),
    ],
)
def test_a_refusal_in_any_words_gets_the_next_plainer_call(site, server, refused, kept):
    server.respond = lambda request: error(400, "No.") if refused in str(request) else answering(request)
    question = site.ask("lava")
    settle()
    assert (site.names(question), kept in str(server.requests[-1])) == ({"Volcano"}, True)


def test_a_thinking_model_gets_more_tokens_and_its_thoughts_are_no_answer(site, server):
    thoughts = {"type": "thinking", "thinking": [{"type": "text", "text": listing({"Bitcoin": 0.9})}]}
    done = completion([thoughts, {"type": "text", "text": VOLCANO}])
    server.respond = lambda request: done if request["max_tokens"] > 5_000 else completion("", "length")
    for title in ("one", "two"):
        question = site.ask(title)
        settle()
        assert site.names(question) == {"Volcano"}
    assert (len(server.requests), status_of(site.source).advisor.tokens) == (3, 330)


@pytest.mark.parametrize(
    ("chances", "stored"),
    [
        ({"Volcano": 1.2, "Bitcoin": 0.4}, [0.4, 1]),
        ({"Volcano": 90, "Bitcoin": 1}, [0.9]),
        ({"Volcano": 0}, []),
    ],
)
def test_odd_numbers_lose_no_answer(site, server, chances, stored):
    status, body, headers = completion(listing(chances))
    server.respond = lambda request: (status, body | {"usage": {"prompt_tokens": 10**30}}, headers)
    site.ask("lava")
    settle()
    assert sorted(Advice.objects.answered(site.source).get().chances.values()) == stored


def test_the_timeout_is_for_the_whole_call(site, server, configure):
    configure(ADVISOR_TIMEOUT=1)
    server.respond = lambda request: (*completion(VOLCANO)[:2], {"Seconds-A-Byte": 0.2})
    site.ask("lava")
    settle()
    assert "within 1 seconds" in Advice.objects.get().error


@pytest.mark.parametrize("command", [["tagger_train"], ["tagger_retag", "--inline"]])
def test_questions_that_always_fail_block_no_later_asking(site, server, command):
    site.ask_silently([*(f"comet n{n}" for n in range(25)), *(f"lava n{n}" for n in range(10))])
    server.respond = lambda request: error(400, "No.") if "comet" in title_in(request) else answering(request)
    for _ in range(2):
        with suppress(CommandError):
            call_command(*command, ask=25, source=site.source.name, stdout=StringIO(), stderr=StringIO())
    assert Advice.objects.answered(site.source).count() == 10


def test_a_command_waits_out_a_short_rate_limit_and_stops_at_a_bad_key(site, server):
    responses = iter([error(429, "Slow down", {"Retry-After": "0.2"}), completion(VOLCANO)])
    server.respond = lambda request: next(responses, error(401, "Bad key"))
    options = {"ask": True, "source": site.source.name, "stdout": (out := StringIO()), "stderr": StringIO()}
    call_command("tagger_suggest", text="lava", **options)
    assert "Volcano  " in out.getvalue().splitlines()[2]
    with pytest.raises(CommandError, match="refused the key"):
        call_command("tagger_suggest", text="Bitcoin", **options)
    assert (len(server.requests), "apply" in out.getvalue().split("1: Bitcoin")[1]) == (3, True)


def test_one_command_checks_the_connection(site, server):
    site.ask("lava")
    server.respond = lambda request: error(401, "Bad key")
    with pytest.raises(CommandError, match="TAGGER_ADVISOR_KEY"):
        call_command("tagger_advisor")
    server.respond = lambda request: completion(listing({"Weather": 0.9}))
    call_command("tagger_advisor", stdout=(out := StringIO()))
    assert all(text in out.getvalue() for text in ("Weather", "accepted", "1 of the 1 questions"))
    assert "lava" not in str(server.requests)
    assert usage.pause() is None


@pytest.mark.parametrize(
    "value",
    ["gpt", "https://host/v1", "m@https://me:sk-secret@host/v1", "m@https://host/v1?key=sk-secret", 5],
)
def test_a_wrong_setting_is_named_and_not_quoted(configure, value):
    configure(ADVISOR=value)
    (problem,) = conf.problems()
    assert "model@https://host/v1" in problem
    assert "sk-secret" not in problem
