import subprocess
import sys

import pytest
from django.test import Client

import tagger
from tagger.ml.encoders import EncoderError
from tagger.views.protocol import MAX_REQUEST_BYTES
from tests.admin.moderators import ask, make_user
from tests.hosts.drivers import HOSTS, stocked
from tests.hosts.forum.models import Post


class Api:
    def __init__(self, host, *permissions, name="member"):
        self.source, self.client = host.source.name, Client()
        self.client.force_login(make_user(name, *permissions, staff=bool(permissions)))

    def post(self, name, **data):
        return self.client.post(f"/tagger/{name}/", {"source": self.source, **data}, "application/json")

    def list(self, **query):
        return self.client.get("/tagger/suggestions/", {"source": self.source, **query})


def test_a_draft_gets_tags_and_similar_questions(site):
    earlier = ask(site, "Volcano")
    ask(site, "Bitcoin price")
    answer = Api(site).post("suggest", title="Volcano").json()
    best = answer["tags"][0]
    assert (best["id"], best["name"], best["action"]) == (str(site.tag("Volcano").pk), "Volcano", "apply")
    assert answer["similar"] == [
        {"id": str(earlier.pk), "title": "Volcano", "url": earlier.get_absolute_url(), "score": 1}
    ]


def test_a_question_is_not_similar_to_itself(site):
    question = ask(site, "Volcano")
    assert Api(site).post("suggest", title="Volcano", question=question.pk).json()["similar"] == []


def test_similar_questions_are_public_ones(forum):
    api, notes = Api(forum), stocked(HOSTS["taggit"])
    ask(forum, "Volcano")
    ask(notes, "Volcano")
    assert len(api.post("suggest", title="Volcano").json()["similar"]) == 1
    Post.objects.update(is_draft=True)
    assert api.post("suggest", title="Volcano").json()["similar"] == []
    assert api.post("suggest", title="Volcano", source=notes.source.name).json()["similar"] == []


def test_authors_get_nothing_in_shadow_mode(site, configure):
    configure(MODE="shadow")
    assert Api(site).post("suggest", title="Volcano").json() == {"tags": [], "similar": [], "machine": []}


def test_a_missing_encoder_is_a_503_that_names_no_path(site, monkeypatch):
    def fail(source):
        raise EncoderError("/private/folder")

    monkeypatch.setattr("tagger.tagging.drafts.read_only_predictor", fail)
    response = Api(site).post("suggest", title="Volcano")
    assert response.status_code == 503
    assert "private" not in response.text


def test_list_decide_and_undo(host):
    question = ask(host, "One", {"Volcano": "suggested"})
    api = Api(host, "change_assignment", f"view_{host.source.model._meta.model_name}")
    (listed,) = api.list(question=question.pk, tag=host.tag("Volcano").pk).json()["results"]
    assert (listed["question"]["title"], listed["tag"]["name"], listed["confidence"]) == (
        "One",
        "Volcano",
        0.6,
    )
    pair = {"question": listed["question"]["id"], "tag": listed["tag"]["id"]}
    decision = api.post("decide", **pair, decision="accept").json()["decision"]
    assert host.names(question) == {"Volcano"}
    assert api.list(state="accepted").json()["results"][0]["decided_by"] == "member"
    assert api.post("undo", decision=decision).json() == {"state": "suggested"}
    assert api.post("undo", decision=decision).status_code == 422


def test_overruling_a_person_takes_naming_their_decision(site):
    question, api = ask(site, "One"), Api(site, "change_assignment")
    tagger.reject(question, "Volcano", "colleague")
    request = {"question": question.pk, "tag": site.tag("Volcano").pk, "decision": "accept"}
    conflict = api.post("decide", **request)
    assert (conflict.status_code, conflict.json()["decided_by"]) == (409, "colleague")
    assert api.post("decide", **request, seen=conflict.json()["state"]).status_code == 200


def test_the_list_comes_in_pages(site, monkeypatch):
    monkeypatch.setattr("tagger.review.filters.PAGE", 2)
    ask(site, "One", dict.fromkeys(["Volcano", "Bitcoin", "Football"], "suggested"))
    api = Api(site, "view_assignment")
    first = api.list().json()
    second = api.list(after=first["next"]).json()
    assert (len(first["results"]), len(second["results"]), second["next"]) == (2, 1, None)
    assert {row.name for row in tagger.list_suggestions(source=site.source)} == {
        "Volcano",
        "Bitcoin",
        "Football",
    }


def test_a_hidden_question_is_not_listed_or_decided(forum):
    draft, api = ask(forum, "One", {"Volcano": "suggested"}, is_draft=True), Api(forum, "change_assignment")
    assert api.list().json()["results"] == []
    assert api.list(question=draft.pk).status_code == 404
    assert (
        api.post("decide", question=draft.pk, tag=forum.tag("Volcano").pk, decision="accept").status_code
        == 404
    )


def test_it_needs_a_user_a_permission_and_the_csrf_token(site, settings):
    assert Client().post("/tagger/suggest/", {}, "application/json").status_code == 401
    api = Api(site)
    decide = api.post("decide", question=site.ask("One").pk, tag=site.tag("Volcano").pk, decision="accept")
    assert [r.status_code for r in (api.list(), decide, api.post("undo", decision=1))] == [403] * 3
    assert api.client.get("/tagger/suggest/").status_code == 405
    settings.MIDDLEWARE = [name for name in settings.MIDDLEWARE if "csrf" not in name]
    strict = Api(site, name="other")
    strict.client.handler.enforce_csrf_checks = True
    assert strict.post("suggest", title="Volcano").status_code == 403


def test_each_user_has_an_allowance_a_minute(site, configure, monkeypatch):
    configure(API_REQUESTS_PER_MINUTE=2)
    clock = type("Clock", (), {"now": 6015, "time": lambda self: self.now})()
    monkeypatch.setattr("tagger.views.protocol.time", clock)
    api = Api(site)
    responses = [api.post("suggest") for _ in range(3)]
    assert [response.status_code for response in responses] == [200, 200, 429]
    assert responses[-1]["Retry-After"] == "45"
    assert Api(site, name="other").post("suggest").status_code == 200
    clock.now += 45
    assert api.post("suggest").status_code == 200


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        pytest.param("{", 400, "not JSON", id="broken"),
        pytest.param("[" * 200_000, 400, "not JSON", id="deep"),
        pytest.param("[]", 400, "object", id="list"),
        pytest.param('{"title": ["x"]}', 400, "title", id="wrong type"),
        pytest.param('{"source": "nowhere"}', 400, "source", id="unknown source"),
        pytest.param(" " * (MAX_REQUEST_BYTES + 1), 413, "1,000,000 bytes", id="large"),
    ],
)
def test_bad_requests_name_their_cause(site, body, status, cause):
    response = Api(site).client.post("/tagger/suggest/", body, "application/json")
    assert response.status_code == status
    assert cause in response.json()["error"]


def test_odd_text_is_no_error(site):
    ask(site, "Volcano")
    response = Api(site).post("suggest", title="Volcano\0 \ud800", body="x " * 300_000, question="\ud800")
    assert response.json()["tags"][0]["name"] == "Volcano"


def test_loading_the_urls_and_the_admin_imports_nothing_heavy():
    script = (
        "import sys, django; sys.path.append('platform'); django.setup(); import config.urls, tagger.widgets;"
        "print(*{'torch', 'onnxruntime', 'scipy', 'sklearn', 'gensim'} & set(sys.modules))"
    )
    assert (
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
        == "\n"
    )
