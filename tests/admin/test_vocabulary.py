import html
import re

import pytest
from django.urls import reverse

import tagger
from tagger.models import ModelVersion, Run, TagProfile
from tagger.testing import settle
from tests.admin.moderators import Admin, ask, make_user, tag_id
from tests.hosts.drivers import execute


def test_editing_a_tag_saves_it_and_offers_the_backfill(host):
    admin, tag = Admin(host), tag_id(host, "Volcano")
    question = ask(host, "Volcano")
    edit = {
        "keywords": "lava, ash cloud",
        "add_keywords": ["magma"],
        "mode": "suggest",
        "suggest_threshold": "25",
    }
    assert "Backfill existing questions" in admin.submit("tag", tag, **edit).text
    profile = TagProfile.objects.using(host.source.db).get(pk=tag)
    assert (profile.keywords, profile.suggest_threshold) == (["lava", "ash cloud", "magma"], 0.25)
    assert 'value="25"' in admin.text("tag", tag)
    admin.submit("backfill", tag)
    settle()
    assert host.states(question) == {"Volcano": "suggested"}


@pytest.mark.parametrize("keywords", [["lava", "ash cloud"], ["Etna, Sicily"], ["Etna, Sicily", "lava"]])
def test_saving_the_page_as_it_is_keeps_the_keywords(site, admin, keywords):
    tagger.configure_tag(site.tag("Volcano"), keywords=keywords)
    tag = tag_id(site, "Volcano")
    admin.submit(
        "tag", tag, keywords=admin.get("tag", tag).context["form"]["keywords"].value(), mode="automatic"
    )
    assert TagProfile.objects.get(pk=tag).keywords == keywords


def test_a_page_that_was_opened_earlier_saves_only_its_own_changes(site, admin):
    tagger.configure_tag(site.tag("Volcano"), keywords=["lava", "ash", "smoke"])
    tag = tag_id(site, "Volcano")
    shown = admin.get("tag", tag).context["form"]["shown"].value()
    tagger.configure_tag(
        site.tag("Volcano"), keywords=["lava", "ash", "magma"], mode="suggest", description="Hot"
    )
    admin.submit(
        "tag", tag, shown=shown, keywords="lava, smoke, crater", mode="automatic", apply_threshold="90"
    )
    profile = TagProfile.objects.get(pk=tag)
    assert profile.keywords == ["lava", "crater", "magma"]
    assert (profile.mode, profile.description, profile.apply_threshold) == ("suggest", "Hot", 0.9)


def test_a_tags_count_of_peoples_uses_opens_as_many(site, admin):
    for state in ("given", "accepted"):
        ask(site, state, {"Volcano": state})
    (link,) = re.findall(r'href="([^"]*)">By people<strong>2<', admin.text("tag", tag_id(site, "Volcano")))
    assert admin.client.get(html.unescape(link)).context["count"] == 2


def test_a_form_that_is_sent_twice_starts_one_run(site, admin):
    site.ask_silently(["Volcano"])
    first, again, other = (admin.submit("runs", csrfmiddlewaretoken=page).redirect_chain for page in "112")
    assert first == again != other
    settle()
    dry_run = Run.objects.latest("pk")
    for moderator in (admin, Admin(site)):
        moderator.submit("run_action", dry_run.pk, "repeat")
    assert Run.objects.filter(kind="retag").count() == 1


def test_thresholds_in_the_wrong_order_are_refused(site, admin):
    edit = {"mode": "automatic", "suggest_threshold": "80", "apply_threshold": "60"}
    assert "must not exceed" in admin.submit("tag", tag_id(site, "Volcano"), **edit).text
    assert not TagProfile.objects.exclude(apply_threshold=None).exists()


def test_the_preview_shows_gains_and_losses_and_saves_nothing(site, admin):
    lava, kept = ask(site, "Lava"), ask(site, "Volcano chosen", {"Volcano": "given"})
    applied, tag = ask(site, "Volcano", {"Volcano": "applied"}), tag_id(site, "Volcano")
    gains = admin.submit("tag_preview", tag, keywords="lava", mode="automatic", apply_threshold="20").context
    assert [example.title for example in gains["preview"].moves["added"].examples] == ["Lava"]
    losses = admin.submit("tag_preview", tag, mode="off").context["preview"]
    assert [example.title for example in losses.moves["dropped"].examples] == ["Volcano"]
    assert [site.names(question) for question in (lava, kept, applied)] == [set(), {"Volcano"}, {"Volcano"}]
    assert TagProfile.objects.get(pk=tag).keywords == []


def test_a_large_site_is_previewed_on_its_likeliest_questions(site, admin, monkeypatch):
    monkeypatch.setattr("tagger.review.preview.QUESTIONS_CHECKED", 4)
    for title in ["One", "Two", "Three", "Four", "Five", "Six", "Lava"]:
        ask(site, title)
    edit = {"keywords": "lava", "mode": "automatic", "apply_threshold": "20"}
    text = admin.submit("tag_preview", tag_id(site, "Volcano"), **edit).text
    assert "Lava" in text
    assert "4 likeliest of 7" in text


def test_a_paused_tag_says_so_and_resumes(site, admin):
    tag = tag_id(site, "Volcano")
    TagProfile.objects.filter(pk=tag).update(paused=True)
    assert "keep rejecting" in admin.text("overview")
    assert "keep rejecting" not in admin.submit("tag_resume", tag).text


def test_merging_takes_the_hosts_permission_too(site):
    question, old = ask(site, "One", {"Bitcoin": "given"}), tag_id(site, "Bitcoin")
    assert Admin(site, make_user("one", "tagger")).submit("tag_merge", old, into="Volcano").status_code == 403
    admin = Admin(site, make_user("two", "tagger", "delete_tag"))
    assert "There is no tag" in admin.submit("tag_merge", old, into="Nothing").text
    assert "is merged into" in admin.submit("tag_merge", old, into="Volcano").text
    assert site.names(question) == {"Volcano"}


def test_a_dry_run_reports_then_runs_for_real_then_is_undone(host):
    admin, (question,) = Admin(host), host.ask_silently(["Volcano"])
    runs = Run.objects.using(host.source.db)
    assert "data-tagger-again" in admin.submit("runs").text
    settle()
    report = admin.text("run_state", runs.get().pk)
    assert "Run it for real" in report
    assert f"key={question.pk}" in report
    assert host.names(question) == set()
    admin.submit("run_action", runs.get().pk, "repeat")
    settle()
    assert host.names(question) == {"Volcano"}
    admin.submit("run_action", runs.get(kind="retag").pk, "undo")
    assert host.names(question) == set()


def test_a_run_is_cancelled_and_resumed(site, admin):
    (question,) = site.ask_silently(["Volcano"])
    admin.submit("runs", real="1")
    assert "Resume" in admin.submit("run_action", Run.objects.get().pk, "cancel").text
    settle()
    assert site.names(question) == set()
    admin.submit("run_action", Run.objects.get().pk, "resume")
    settle()
    assert site.names(question) == {"Volcano"}


@pytest.mark.parametrize(
    ("scope", "total"),
    [({}, 3), ({"untagged": "on"}, 2), ({"having": "Volcano"}, 1), ({"until": "2001-01-01"}, 1)],
)
def test_a_run_covers_its_scope(site, admin, scope, total):
    ask(site, "One", {"Volcano": "given"})
    ask(site, "Two", created="2001-01-01T12:00Z")
    ask(site, "Three")
    admin.submit("runs", **scope)
    assert Run.objects.get().total == total


def test_the_hosts_list_retags_the_chosen_questions(site, admin):
    chosen, other = site.ask_silently(["Volcano", "Bitcoin"])
    action = {"action": "tagger_retag", "_selected_action": [chosen.pk]}
    for _ in range(2):
        admin.client.post(
            reverse("admin:questions_question_changelist"), {**action, "csrfmiddlewaretoken": "a"}
        )
    assert Run.objects.count() == 1
    settle()
    assert (site.names(chosen), site.names(other)) == ({"Volcano"}, set())


def test_adding_a_tag_in_the_hosts_admin_offers_its_backfill(site, admin):
    response = admin.client.post(reverse("admin:questions_tag_add"), {"name": "<Lava>"}, follow=True)
    assert f'<form method="post" action="{admin.url("backfill", tag_id(site, "<Lava>"))}">' in response.text
    assert "<Lava>" not in response.text


def test_a_fault_in_the_tagger_leaves_the_hosts_admin_working(site, admin):
    question = site.ask("One")
    execute("default", "SET CONSTRAINTS ALL IMMEDIATE; ALTER TABLE tagger_tagprofile RENAME TO gone")
    assert admin.client.get(reverse("admin:questions_question_change", args=[question.pk])).status_code == 200
    admin.client.post(reverse("admin:questions_tag_add"), {"name": "Lava"})
    assert site.tag("Lava")


def test_train_now_and_roll_back(site, admin):
    ask(site, "One", {"Volcano": "given"})
    first = tagger.train(site.source)
    assert "data-tagger-again" in admin.submit("train").text
    settle()
    assert ModelVersion.objects.count() == 2
    assert "Roll back" in admin.text("versions")
    admin.submit("version_activate", first.pk)
    admin.submit("train")
    site.make_tag("Glacier")
    tagger.retag(site.source, dry_run=True, inline=True)
    settle()
    assert ModelVersion.objects.live(site.source).pk == first.pk
    assert f"Version {first.pk} is pinned" in admin.text("versions")
    assert "Pinned" in admin.text("overview")
    admin.submit("version_release")
    settle()
    assert ModelVersion.objects.live(site.source) == ModelVersion.objects.latest("pk")


def test_suggesting_above_the_sites_apply_threshold_is_refused(site, admin):
    tag = tag_id(site, "Volcano")
    assert "must not exceed" in admin.submit("tag", tag, mode="automatic", suggest_threshold="99").text
    assert TagProfile.objects.get(pk=tag).suggest_threshold is None
    admin.submit("tag", tag, mode="suggest", suggest_threshold="99")
    assert TagProfile.objects.get(pk=tag).suggest_threshold == 0.99


def test_reversed_ranges_are_refused(site, admin):
    days = {"since": "2030-01-02", "until": "2030-01-01"}
    assert "must not come before" in admin.submit("runs", **days).text
    assert not Run.objects.exists()
    assert "must not come before" in admin.text("review", **days)
    assert "must not come before" in admin.text("review", least=10, most=0)


@pytest.mark.parametrize(("kind", "label"), [("accept", "Accepted"), ("reject", "Rejected")])
def test_a_bulk_decision_reports_its_verdicts(site, admin, kind, label):
    ask(site, "Lava", {"Volcano": "suggested"})
    response = admin.decide_all(kind)
    assert response.context["totals"] == [(label, 1)]
    assert "Lava" in response.text
    assert "Other changes" not in response.text


def test_coverage_is_rounded_down(site, admin):
    for title in ("One", "Two"):
        ask(site, title, {"Volcano": "given"})
    ask(site, "Three")
    assert admin.get("overview").context["coverage"] == 0.66
