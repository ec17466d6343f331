import pytest
from playwright.sync_api import expect

import tagger
from questions.models import Question, Tag

pytestmark = pytest.mark.browser


def sign_up(page):
    page.goto("/accounts/signup/")
    fill_in_sign_up(page)


def fill_in_sign_up(page):
    page.get_by_label("Username").fill("forecaster")
    page.get_by_label("Password", exact=True).fill("a long enough phrase")
    page.get_by_label("Password confirmation").fill("a long enough phrase")
    page.get_by_role("button", name="Create account").click()


def test_from_signing_up_to_removing_a_tag(page, tags):
    sign_up(page)
    page.get_by_role("link", name="Ask a question").click()
    page.get_by_label("Question", exact=True).fill("Will it happen?")
    page.get_by_role("button", name="Ask", exact=True).click()
    expect(page.locator("#tags")).to_contain_text("Finding tags")

    page.evaluate("window.notReloaded = true")
    question = Question.objects.get()
    tagger.import_tags(Question, people={}, machine={question.pk: [tags["Space"].pk]})
    expect(page.locator("#tags .chip.machine")).to_have_text("Space")
    assert page.evaluate("window.notReloaded")

    page.get_by_label("Probability slider").fill("73")
    page.get_by_role("button", name="Save forecast").click()
    expect(page.locator(".score strong")).to_have_text("73%")

    page.get_by_role("link", name="Edit").click()
    page.get_by_role("checkbox", name="Space").uncheck()
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.locator("#tags")).to_contain_text("Finding tags")
    tagger.drain()
    expect(page.locator("#tags")).to_have_text("No tags")

    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("link", name="Sign in")).to_be_visible()


def test_a_draft_survives_signing_up_and_an_error_is_in_view(page, tags):
    page.goto("/ask/")
    page.get_by_role("link", name="Create an account").click()
    fill_in_sign_up(page)
    page.get_by_label("Question", exact=True).fill("Will it happen?")
    page.get_by_label("Close date").fill("2001-01-01")
    page.get_by_role("checkbox", name="Space").check()
    page.context.clear_cookies(name="sessionid")
    page.get_by_role("button", name="Ask", exact=True).click()
    page.get_by_label("Username").fill("forecaster")
    page.get_by_label("Password").fill("a long enough phrase")
    page.get_by_role("button", name="Sign in").click()
    expect(page.get_by_label("Question", exact=True)).to_have_value("Will it happen?")
    expect(page.get_by_role("checkbox", name="Space")).to_be_checked()
    expect(page.get_by_role("alert").filter(has_text="close in the past")).to_be_in_viewport()


def test_a_list_of_tags_can_be_filtered(page):
    Tag.objects.bulk_create(Tag(name=f"Topic {number}") for number in range(25))
    sign_up(page)
    page.get_by_role("link", name="Ask a question").click()
    page.get_by_role("checkbox", name="Topic 11").check()
    page.get_by_label("Filter tags").fill("topic 22")
    expect(page.locator("#tag-choices label:visible")).to_have_text(["Topic 11", "Topic 22"])
