import json

import pytest
from django.utils.html import escape

import tagger
from tagger.models import TagProfile, Topic
from tagger.testing import settle
from tests.admin.moderators import Admin, tag_id
from tests.advisor.stand_in import WORDS, completion, error

DRAFT = {
    "name": "Baking & bread",
    "description": 'What "comes" out of ovens.',
    "keywords": ["magma", "ash", 5],
}


def test_a_reason_gives_the_verdict_and_leads_to_what_was_sent(site, server):
    question = site.ask("lava & ash")
    settle()
    admin, reason = Admin(site), tagger.explain(question, "Volcano")
    assert (reason.decider, reason.advisor.probability) == ("advisor", 0.97)
    assert reason.advisor.confidence_without < reason.suggest_at
    assert "It gives this tag 97%" in admin.why(question, "Volcano").json()["html"]
    assert "It left this tag out" in admin.why(question, "Bitcoin").json()["html"]
    page = admin.text("advice", key=question.pk)
    assert all(escape(message["content"]) in page for message in server.requests[0]["messages"])


def test_a_tags_draft_comes_from_public_questions_and_changes_nothing(forum, server):
    for title, is_draft in (("open lava", False), ("secret lava", True)):
        forum.add(forum.ask(title, is_draft=is_draft), "Volcano")
    settle()
    admin, tag = Admin(forum), tag_id(forum, "Volcano")
    for response, shown in (
        (error(500, "Overloaded"), "Overloaded"),
        (completion(json.dumps(DRAFT)), "magma"),
    ):
        server.respond = lambda request, response=response: response
        admin.submit("advisor_retry")  # a server that refuses everything is paused
        admin.submit("tag_draft", tag)
        settle()
        assert shown in admin.text("tag", tag)
    assert json.loads(server.requests[-1]["messages"][1]["content"])["questions"] == ["open lava"]
    assert TagProfile.objects.values_list("description", "keywords").get(pk=tag) == ("", [])


@pytest.mark.browser
def test_a_moderator_takes_a_draft_over(site, server, page):
    server.respond = lambda request: completion(json.dumps(DRAFT))
    admin, tag = Admin(site), tag_id(site, "Volcano")
    admin.open(page, admin.url("tag", tag))
    page.get_by_text("Ask the advisor for a draft").click()
    page.get_by_text("A worker is on it").wait_for()
    settle()
    page.get_by_text("Use as the description").click()
    page.get_by_label("magma").check()
    page.get_by_role("button", name="Save").click()
    page.get_by_text("Saved.").wait_for()
    assert TagProfile.objects.values_list("description", "keywords").get(pk=tag) == (
        DRAFT["description"],
        ["magma"],
    )


def test_a_topic_is_named_for_a_moderator_to_create(site, server):
    subjects = [*(f"{name} {words}" for name, words in WORDS.items()), "sourdough oven flour yeast"]
    site.ask_silently([f"{subject} n{number}" for subject in subjects for number in range(15)])
    admin = Admin(site)
    admin.submit("work_start", "topics", count=7)
    settle()
    server.respond = lambda request: completion(json.dumps(DRAFT))
    admin.submit("work_start", "topic-names")
    settle()
    assert "sourdough" in str(server.requests)
    assert 'value="Baking &amp; bread"' in admin.text("topics")
    assert not site.source.tags().filter(name=DRAFT["name"])
    admin.submit(
        "topic_settle", Topic.objects.filter(status="proposed").first().pk, action="create", name="Bread"
    )
    assert TagProfile.objects.get(name="Bread").description == DRAFT["description"]


def test_without_an_advisor_no_page_offers_one(site):
    admin = Admin(site)
    pages = [admin.text("overview"), admin.text("runs"), admin.text("tag", tag_id(site, "Volcano"))]
    assert not any("advisor" in page.lower() for page in pages)
