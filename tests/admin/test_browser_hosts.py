"""The admin in a browser, on a site with a limit on tags, hidden questions and two sources."""

import pytest
from playwright.sync_api import expect

import tagger
from tagger.models import Advice, Run
from tagger.testing import settle
from tests.admin.moderators import Admin, ask, make_user, tag_id
from tests.advisor import stand_in

pytestmark = pytest.mark.browser


def press(page, keys):
    for key in keys:
        page.keyboard.press(key)
    expect(page.locator(".tagger-review")).to_have_attribute("data-unsent", "0", timeout=30_000)


def review(page, host, user=None):
    admin = Admin(host, user)
    admin.open(page, admin.url("review"))
    expect(page.locator(".tagger-card:visible")).to_have_count(1)
    return admin


def test_an_undo_takes_back_one_key(page, site):
    question = ask(site, "One", {"Volcano": "suggested", "Bitcoin": "applied"})
    review(page, site)
    press(page, "cbcu")
    assert site.states(question) == {"Volcano": "rejected", "Bitcoin": "accepted"}
    press(page, "u")
    expect(page.locator("[data-state=suggested].tagger-row")).to_be_visible()
    assert site.states(question) == {"Volcano": "suggested", "Bitcoin": "applied"}


def test_a_name_typed_after_the_last_question_is_no_keys(page, site):
    site.make_tag("Courts")
    tagger.configure_tag(site.tag("Courts"), parent="Election")
    question = ask(site, "One", {"Volcano": "suggested"})
    review(page, site)
    press(page, "a")
    expect(page.get_by_text("All clear")).to_be_visible()
    press(page, [*"tcourts", "Enter"])
    expect(page.get_by_text("Applied: implied")).to_be_visible()
    assert site.states(question) == {"Volcano": "accepted", "Courts": "accepted", "Election": "applied"}


def test_cancel_keeps_its_focus_while_the_page_follows_a_run(page, site):
    site.ask_silently(["Volcano"])
    run, admin = tagger.retag(site.ref), Admin(site)
    admin.open(page, admin.url("run", run.pk))
    page.get_by_role("button", name="Cancel").focus()
    for _poll in range(2):
        with page.expect_response("**/state/*"):
            pass
    expect(page.get_by_role("button", name="Cancel")).to_be_focused()


def test_review_merge_and_run_with_a_limit_hidden_questions_and_two_sources(page, forum):
    full = ask(
        forum, "Full", {"Bitcoin": "given", "Vaccine": "given", "Election": "given", "Volcano": "suggested"}
    )
    hidden = ask(forum, "Secret", {"Bitcoin": "given", "Volcano": "suggested"}, is_draft=True)
    admin = review(page, forum, make_user("ada", "tagger", "delete_project"))
    press(page, "a")
    expect(page.get_by_text("at most 3 tags")).to_be_visible()
    expect(page.get_by_text("Secret")).to_have_count(0)

    page.goto(admin.url("tag_merge", tag_id(forum, "Bitcoin"), into="Vaccine"))
    page.locator("form[method=post] button.default").click()
    expect(page.get_by_text("shows no counts")).to_be_visible()
    assert (forum.names(full), forum.names(hidden)) == ({"Vaccine", "Election"}, {"Vaccine"})

    new, secret = forum.ask_silently(["Volcano", "Volcano"])
    type(secret).objects.filter(pk=secret.pk).update(is_draft=True)
    page.goto(admin.url("runs"))
    page.get_by_role("button", name="Dry run").click()
    page.wait_for_url("**/run/*/*/")
    settle()
    page.get_by_role("button", name="Run it for real").click()
    expect(page.get_by_role("heading", name="Retag")).to_be_visible()
    settle()
    assert (forum.names(new), forum.names(secret)) == ({"Volcano"}, set())
    page.get_by_label("Source").select_option(label="Posts: topics")
    page.wait_for_url("**/run/topics/")
    expect(page.get_by_role("link", name=str(Run.objects.latest("pk")))).to_have_count(0)


def test_keys_decide_nothing_in_shadow_mode(page, site, configure):
    question = ask(site, "One", {"Volcano": "suggested"})
    configure(MODE="shadow")
    review(page, site)
    press(page, "arc")
    expect(page.get_by_text("Shadow mode")).to_be_visible()
    assert site.states(question) == {"Volcano": "suggested"}


def test_the_reasons_show_the_advisors_answer(page, site, configure):
    stand_in.function.__init__()
    configure(ADVISOR="python:tests.advisor.stand_in.function")
    tagger.configure_tag(site.tag("Volcano"), mode="suggest")
    site.ask("Volcano lava")
    settle()
    assert Advice.objects.answered(site.source).exists()
    review(page, site)
    expect(page.locator(".tagger-why")).to_contain_text("It gives this tag 97%")
