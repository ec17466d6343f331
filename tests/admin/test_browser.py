import pytest
from django.urls import reverse
from playwright.sync_api import expect

import tagger
from tagger.models import Item
from tagger.testing import settle
from tests.admin.moderators import ask, tag_id

pytestmark = pytest.mark.browser

# The clean-up turns these entities into markup, so it reaches the templates.
MARKUP = "<img src=x onerror=alert(1)>"
ESCAPED = "&lt;img src=x onerror=alert(1)&gt;"


def press(page, keys):
    """As fast as keys can come. Returns once the server has heard of them all."""
    page.keyboard.type(keys)
    expect(page.locator(".tagger-review")).to_have_attribute("data-unsent", "0")


def current(page):
    return page.locator(".tagger-row[aria-current] .tagger-name")


@pytest.fixture
def three(site):
    """Questions in the order of the queue."""
    entries = {"Volcano": "suggested", "Football": "suggested"}
    questions = [ask(site, f"Volcano {word}", entries) for word in ("alpha", "beta", "gamma")]
    for question, priority in zip(questions, (1000, 1, 0.001), strict=True):
        Item.objects.filter(key=question.pk).update(priority=priority)
    return questions


def test_the_queue_is_cleared_by_keyboard_with_no_page_load(page, site, admin, three):
    admin.open(page, admin.url("review"))
    expect(page.locator(".tagger-card:visible mark")).to_have_text("Volcano")
    page.evaluate("window.isSamePage = true")
    press(page, "ar" + "s" + "jra")
    assert [site.states(question) for question in three] == [
        {"Volcano": "accepted", "Football": "rejected"},
        {"Volcano": "suggested", "Football": "suggested"},
        {"Volcano": "accepted", "Football": "rejected"},
    ]
    expect(page.get_by_text("All clear")).to_be_visible()
    expect(page.locator(".tagger-tally")).to_contain_text("4 decided · 2 waiting")
    assert page.evaluate("window.isSamePage")


def test_undo_walks_back_across_questions(page, site, admin, three):
    admin.open(page, admin.url("review"))
    expect(current(page)).to_have_text("Volcano")
    press(page, "aaa" + "uu")
    expect(current(page)).to_have_text("Football")
    expect(page.locator(".tagger-card:visible")).to_contain_text("alpha")
    press(page, "r")
    assert site.states(three[0]) == {"Volcano": "accepted", "Football": "rejected"}
    assert site.names(three[1]) == set()


def test_a_slip_is_corrected_without_waiting(page, site, admin, three):
    admin.open(page, admin.url("review"))
    expect(current(page)).to_have_text("Volcano")
    press(page, "aa" + "uu" + "rr")
    assert set(site.states(three[0]).values()) == {"rejected"}
    expect(page.locator(".tagger-card:visible")).to_contain_text("beta")
    expect(page.locator(".tagger-tally")).to_contain_text("2 decided · 4 waiting")


def test_another_tag_is_added_or_asked_about(page, site, admin, three):
    admin.open(page, admin.url("review"))
    expect(current(page)).to_have_text("Volcano")
    page.keyboard.type("tsatel\n")
    expect(page.locator(".tagger-row:visible", has_text="Satellite")).to_contain_text("Accepted")
    expect(current(page)).to_have_text("Volcano")
    page.keyboard.type("tbitc")
    page.keyboard.press("Shift+Enter")
    expect(page.locator(".tagger-why")).to_contain_text("below the suggest threshold")
    assert site.names(three[0]) == {"Satellite"}


def test_needs_no_other_tag_is_one_step(page, site, admin, three):
    admin.open(page, admin.url("review"))
    expect(current(page)).to_have_text("Volcano")
    item = Item.objects.filter(key=three[0].pk)
    press(page, "ac")
    assert site.states(three[0]) == {"Volcano": "accepted", "Football": "rejected"}
    assert item.get().complete_through
    press(page, "u")
    assert site.states(three[0]) == {"Volcano": "accepted", "Football": "suggested"}
    assert item.get().complete_through is None


def test_a_conflict_is_shown_and_overwrites_nothing(page, site, admin, three):
    admin.open(page, admin.url("review"))
    expect(current(page)).to_have_text("Volcano")
    tagger.reject(three[0], "Volcano", "colleague")
    press(page, "aa")
    expect(page.get_by_role("alert")).to_contain_text("colleague has already rejected")
    assert site.names(three[0]) == {"Football"}
    page.get_by_role("button", name="Show it").click()
    expect(page.locator(".tagger-row[aria-current]")).to_contain_text("Rejected")
    press(page, "a")
    assert site.names(three[0]) == {"Football", "Volcano"}


def test_a_decision_after_the_session_has_ended_stays_open(page, site, admin, three):
    admin.open(page, admin.url("review"))
    expect(current(page)).to_have_text("Volcano")
    page.context.clear_cookies()
    press(page, "a")
    expect(page.get_by_role("alert")).to_contain_text("did not reach the server")
    expect(page.locator(".tagger-card:visible [data-open]")).to_have_count(2)


def test_a_long_queue_refills(page, site, admin, monkeypatch):
    monkeypatch.setattr("tagger.pipeline.moderation.queue.BATCH", 2)
    questions = [ask(site, f"Number {n}", {"Volcano": "suggested"}) for n in range(7)]
    admin.open(page, admin.url("review"))
    for _ in questions:
        expect(current(page)).to_be_visible()
        press(page, "a")
    expect(page.get_by_text("All clear")).to_be_visible()
    assert all(site.names(question) == {"Volcano"} for question in questions)


def test_review_by_tag_then_the_rest_in_bulk(page, site, admin, three):
    admin.open(page, admin.url("review_by_tag"))
    page.get_by_role("link", name="Football").click()
    expect(page.locator(".tagger-why")).to_contain_text("Football")
    press(page, "sa")
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Reject all").click()
    expect(page.get_by_role("button", name="Undo this run")).to_be_visible()
    assert [site.states(question)["Football"] for question in three] == ["rejected", "accepted", "rejected"]


def test_the_panel_and_the_hosts_form_agree(page, site, admin):
    question = ask(site, "One", {"Volcano": "suggested", "Football": "applied"})
    admin.open(page, reverse("admin:questions_question_change", args=[question.pk]))
    page.locator("#id_title").press_sequentially("a rat")
    assert site.states(question) == {"Volcano": "suggested", "Football": "applied"}
    page.locator(".tagger-name", has_text="Volcano").click()
    press(page, "ar")
    expect(page.locator(".field-tags .select2-selection__choice")).to_have_text(["×Volcano"])
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.locator(".messagelist")).to_be_visible()
    assert site.states(question) == {"Volcano": "accepted", "Football": "rejected"}


def test_an_edit_is_previewed_then_backfilled_with_live_progress(page, site, admin):
    question = ask(site, "Lava")
    admin.open(page, admin.url("tag", tag_id(site, "Volcano")))
    page.get_by_label("Apply from").fill("20")
    page.get_by_label("Keywords", exact=True).fill("lava")
    expect(page.locator("[data-kind=added]")).to_contain_text("Lava")
    page.get_by_role("button", name="Save").click()
    page.get_by_role("button", name="Backfill existing questions").click()
    expect(page.get_by_role("button", name="Cancel")).to_be_visible()
    settle()
    expect(page.get_by_role("button", name="Undo this run")).to_be_visible()
    assert site.names(question) == {"Volcano"}


def test_markup_in_questions_and_tags_stays_text(page, site, admin):
    site.make_tag(MARKUP)
    tagger.configure_tag(site.tag(MARKUP), description=MARKUP, keywords=[MARKUP])
    ask(site, f"Other {ESCAPED}", {MARKUP: "given"})
    question, tag = ask(site, ESCAPED, {MARKUP: "suggested"}, body=ESCAPED), tag_id(site, MARKUP)
    run = tagger.retag(site.source, dry_run=True, inline=True)

    def check(selector):
        expect(page.locator(selector).first).to_contain_text(MARKUP)
        expect(page.locator("img[src=x]")).to_have_count(0)

    admin.open(page, admin.url("review"))
    check(".tagger-why .tagger-list")
    page.keyboard.type("timg")
    check(".tagger-picker li")
    page.keyboard.press("Escape")
    tagger.reject(question, MARKUP, MARKUP)
    press(page, "a")
    check(".tagger-alerts")
    for name, *arguments in [("history",), ("tags",), ("tag", tag), ("tag_merge", tag), ("run", run.pk)]:
        page.goto(admin.url(name, *arguments))
        check(".tagger")
    page.goto("/ask/")
    page.get_by_label("Question").fill(ESCAPED)
    check(".tagger-suggested")
    check(".tagger-similar")


def test_the_backfill_button_waits_for_a_save_and_starts_dry(page, site, admin):
    ask(site, "Volcano")
    admin.open(page, admin.url("tag", tag_id(site, "Volcano")))
    backfill = page.get_by_role("button", name="Backfill…")
    page.get_by_label("Keywords", exact=True).fill("lava")
    expect(backfill).to_be_disabled()
    page.get_by_label("Keywords", exact=True).fill("")
    backfill.click()
    expect(page.get_by_role("button", name="Cancel")).to_be_visible()
    settle()
    expect(page.locator(".tagger-stats")).to_contain_text("Would add")
