import pytest
from django.urls import reverse
from playwright.sync_api import expect

import tagger
from tagger.ledger.rules import AssignmentState
from tagger.models import QuestionRecord, Run
from tagger.testing import settle
from tests.admin.moderators import Admin, ask, tag_id

pytestmark = pytest.mark.browser

# The clean-up turns these entities into markup, so it reaches the templates.
MARKUP = "<img src=x onerror=alert(1)>"
ESCAPED = "&lt;img src=x onerror=alert(1)&gt;"


def press(page, keys):
    """As fast as keys can come. Returns once the server has heard of them all."""
    page.keyboard.type(keys)
    expect(page.locator(".tagger-review")).to_have_attribute("data-unsent", "0", timeout=30_000)


def current(page):
    return page.locator(".tagger-row[aria-current] .tagger-name")


@pytest.fixture
def three(site):
    """Questions in the order of the queue."""
    assignments = {"Volcano": "suggested", "Football": "suggested"}
    questions = [ask(site, f"Volcano {word}", assignments) for word in ("alpha", "beta", "gamma")]
    for question, priority in zip(questions, (1000, 1, 0.001), strict=True):
        QuestionRecord.objects.filter(key=question.pk).update(priority=priority)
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
    question = QuestionRecord.objects.filter(key=three[0].pk)
    press(page, "ac")
    assert site.states(three[0]) == {"Volcano": "accepted", "Football": "rejected"}
    assert question.get().newest_tag_when_completed
    press(page, "u")
    assert site.states(three[0]) == {"Volcano": "accepted", "Football": "suggested"}
    assert question.get().newest_tag_when_completed is None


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


def test_decisions_wait_out_an_ended_session(page, site, admin, three):
    admin.open(page, admin.url("review"))
    expect(current(page)).to_have_text("Volcano")
    page.context.clear_cookies()
    page.keyboard.type("a")
    expect(page.get_by_text("You are signed out")).to_be_visible()
    page.keyboard.type("r")
    other_tab = page.context.new_page()
    Admin(site, admin.user).open(other_tab, "/admin/")
    press(page, "")
    assert site.states(three[0]) == {"Volcano": "accepted", "Football": "rejected"}
    expect(page.locator(".tagger-alerts > :visible")).to_have_count(0)


def test_offline_there_is_one_notice_and_the_queue_goes_on_afterwards(page, site, admin, three, monkeypatch):
    monkeypatch.setattr("tagger.review.queue.BATCH", 1)
    admin.open(page, admin.url("review"))
    expect(current(page)).to_have_text("Volcano")
    page.context.set_offline(True)
    page.keyboard.type("aaaa")
    expect(page.get_by_text("That did not reach the server")).to_be_visible()
    page.keyboard.type("aaaa")
    expect(page.locator(".tagger-alerts > :visible")).to_have_count(1)
    page.context.set_offline(False)
    press(page, "")
    expect(page.locator(".tagger-alerts > :visible")).to_have_count(0)
    while not all(len(site.names(question)) == 2 for question in three):
        expect(current(page)).to_be_visible()
        press(page, "a")
    expect(page.get_by_text("All clear")).to_be_visible()


@pytest.fixture
def slow_desk(page, admin, three):
    admin.open(page, admin.url("review"))
    expect(current(page)).to_have_text("Volcano")
    conditions = {"offline": False, "latency": 300, "downloadThroughput": -1, "uploadThroughput": -1}
    session = page.context.new_cdp_session(page)
    session.send("Network.enable")
    session.send("Network.emulateNetworkConditions", conditions)
    return page


def test_keys_after_the_picker_are_not_typed_into_it(site, three, slow_desk):
    press(slow_desk, "tsat\nj")
    assert site.names(three[0]) == {"Satellite"}
    expect(current(slow_desk)).to_have_text("Football")


def test_a_name_that_is_pointed_at_is_the_one_on_the_screen(site, three, slow_desk):
    slow_desk.keyboard.type("t")
    expect(slow_desk.get_by_role("option").filter(has_text="Election")).to_be_visible()
    slow_desk.keyboard.type("v")
    for key in ("ArrowDown", "Enter"):
        slow_desk.keyboard.press(key)
    press(slow_desk, "")
    assert site.names(three[0]) == {"Election"}


def test_a_key_after_an_undo_acts_on_its_result(site, three, slow_desk):
    press(slow_desk, "auc")
    assert site.states(three[0]) == {"Volcano": "rejected", "Football": "rejected"}


def test_enter_in_an_empty_picker_adds_nothing(page, site, admin, three):
    admin.open(page, admin.url("review"))
    expect(current(page)).to_have_text("Volcano")
    page.keyboard.type("t")
    expect(page.get_by_role("option").filter(has_text="Bitcoin")).to_be_visible()
    press(page, "\n")
    assert site.names(three[0]) == set()
    page.keyboard.press("ArrowDown")
    press(page, "\n")
    assert site.names(three[0]) == {"Bitcoin"}


def test_after_a_failed_undo_the_next_undoes_the_same_decision(page, site, admin, three):
    admin.open(page, admin.url("review"))
    expect(current(page)).to_have_text("Volcano")
    page.route("**/undo/", lambda route: route.abort(), times=1)
    press(page, "aau")
    expect(page.get_by_role("alert")).to_contain_text("Press U")
    press(page, "u")
    assert site.states(three[0]) == {"Volcano": "accepted", "Football": "suggested"}


def test_a_double_click_decides_one_tag(page, site, admin, three):
    admin.open(page, admin.url("review"))
    expect(current(page)).to_have_text("Volcano")
    press(page, "a")
    page.locator(".tagger-row[aria-current] [data-act=accept]").dblclick()
    press(page, "")
    assert [len(site.names(question)) for question in three] == [2, 0, 0]


def test_one_key_too_many_on_a_page_flips_nothing(page, site, admin, three):
    admin.open(page, admin.url("review_by_tag", tag="Volcano"))
    press(page, "aaar")
    assert [site.names(question) for question in three] == [{"Volcano"}] * 3
    press(page, "kr")
    assert site.names(three[2]) == set()


def test_accept_all_takes_the_confidence_as_it_is_typed(page, site, admin, three):
    sure = ask(site, "Sure", {"Volcano": AssignmentState("suggested", confidence=0.9)})
    admin.open(page, admin.url("review_by_tag", tag="Volcano"))
    page.get_by_label("From %").fill("80")
    page.get_by_role("button", name="Accept all").click()
    expect(page.get_by_role("alertdialog")).to_contain_text(
        "Accept 1 tag: Volcano, with a confidence from 80%"
    )
    page.get_by_role("button", name="Yes, accept").dblclick()
    expect(page.get_by_role("button", name="Undo this run")).to_be_visible()
    assert [site.names(question) for question in (sure, three[0])] == [{"Volcano"}, set()]


def test_a_double_click_runs_it_for_real_once(page, site, admin):
    site.ask_silently(["Volcano"])
    admin.open(page, admin.url("run", tagger.retag(site.source, dry_run=True, inline=True).pk))
    page.get_by_role("button", name="Run it for real").dblclick()
    expect(page.get_by_role("button", name="Cancel")).to_be_visible()
    settle()
    expect(page.locator(".tagger-stats")).to_contain_text("Added1")
    assert Run.objects.count() == 2


def test_a_long_queue_refills(page, site, admin, monkeypatch):
    monkeypatch.setattr("tagger.review.queue.BATCH", 2)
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
    page.get_by_role("button", name="Reject all").click()
    page.get_by_role("button", name="Yes, reject").click()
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
    check("tagger-suggestions")
    check(".tagger-chip")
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
