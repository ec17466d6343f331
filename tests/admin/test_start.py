"""The guided start, and what the overview says about precision."""

import pytest
from playwright.sync_api import expect

import tagger
from tagger.models import ModelVersion, QuestionRecord, Run
from tagger.review import guided_start
from tagger.testing import settle
from tests.admin.moderators import Admin, ask, make_user, spot_check
from tests.admin.test_browser import press
from tests.discovery.subjects import WORDS, titles


@pytest.fixture
def archive(site):
    return site.ask_silently([title for subject in WORDS for title in titles(subject, 12)])


def test_the_start_waits_for_a_worker_to_read_the_archive(site, admin, archive):
    assert "Guided start" in admin.text("overview")
    assert "A worker has yet to read the questions" in admin.submit("start_begin").text
    settle()
    admin.submit("start_begin")
    assert admin.call("start_cards").json()["html"].count("<article") == guided_start.QUESTIONS


def test_only_those_who_may_decide_are_offered_it(site, archive):
    viewer = Admin(site, make_user("viewer", "view_assignment", "view_question"))
    assert "Guided start" not in viewer.text("overview")
    assert viewer.submit("start_begin").status_code == 403


@pytest.mark.browser
def test_a_moderator_checks_trains_sees_the_change_and_previews_the_backfill(page, site, admin, archive):
    tagger.train(site.source)
    admin.open(page, admin.url("overview"))
    page.get_by_role("button", name="Guided start").click()
    expect(page.locator(".tagger-tally")).to_contain_text("30 waiting")
    expect(page.locator(".tagger-card:visible")).to_have_count(1)
    press(page, "a")
    expect(page.locator(".tagger-tally")).to_contain_text(
        "30 waiting"
    )  # until its tags are said to be complete
    press(page, "c" * 10)
    page.reload()
    expect(page.locator(".tagger-tally")).to_contain_text("20 waiting")
    expect(page.locator(".tagger-card:visible")).to_have_count(1)
    press(page, "c" * 20)
    page.get_by_role("button", name="Train, and see what changed").click()
    expect(page.get_by_text("A worker is learning")).to_be_visible()
    settle()
    page.get_by_role("button", name="Preview the backfill").click()
    expect(page.get_by_text("A dry run changes nothing")).to_be_visible()
    assert QuestionRecord.objects.exclude(newest_tag_when_completed=None).count() == 30
    assert (ModelVersion.objects.live(site.source).labelled, Run.objects.get().kind) == (30, "dry_run")
    assert "Guided start" not in admin.text("overview")


def test_a_sites_first_checks_always_take_effect(site, archive):
    tagger.train(site.source)
    for number, question in enumerate(archive[:30]):
        tagger.accept(question, ["Election", "Satellite", "Vaccine"][number % 3])
    version = tagger.train(site.source)
    assert (version.live, version.verdict) == (True, "Too few new labels for a comparison.")


def test_the_overview_gives_the_aim_and_what_was_measured(site, admin, configure):
    configure(PRECISION=0.9)
    assert "nothing is measured yet" in admin.text("overview")
    assert "the aim is 90%" in admin.text("overview")
    for number in range(10):
        question = ask(site, f"Volcano {number}", {"Volcano": spot_check()})
        admin.decide(question, "Volcano", "accepted" if number else "rejected", seen="applied")
    assert "likely 60% to 98%" in admin.text("overview")
    configure(APPLY_THRESHOLD=0.5)
    assert "50% confidence, fixed in the settings" in admin.text("overview")


def test_the_aim_moves_what_is_applied_and_a_fixed_threshold_wins(site, configure):
    def action(**options):
        configure(**options)
        return tagger.suggest("Volcano news today", source=site.source)[0].action

    assert [action(), action(PRECISION=0.9999), action(PRECISION=0.9999, APPLY_THRESHOLD=0.5)] == [
        "apply",
        "suggest",
        "apply",
    ]


def test_a_dry_run_points_out_unproven_tags(site, admin, archive):
    for question in archive[:3]:
        tagger.accept(question, "Bitcoin")
    site.ask_silently(titles("Bitcoin", 30)[12:])
    run = tagger.retag(site.source, dry_run=True, inline=True)
    assert {tag.name for tag in tagger.report_of(run).tags if tag.is_unproven} == {
        "Football",
        "Volcano",
        "Vaccine",
    }
    assert "3 tags would be applied widely" in admin.text("run", run.pk)
