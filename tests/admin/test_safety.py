import pytest

import tagger
from tagger.admin.pages import routes
from tagger.ledger.visibility import Viewer
from tagger.models import OutboxEntry, Run
from tests.admin.moderators import Admin, ask, make_user, spot_check, tag_id
from tests.hosts.drivers import HOSTS, stocked
from tests.hosts.forum.models import Announcement, Post, Project

SAMPLE_ARGUMENTS = {"int": 1, "slug": "cancel", "str": "x"}


@pytest.mark.parametrize("name", routes)
def test_staff_without_permissions_get_no_page(site, name):
    route, admin = routes[name], Admin(site, make_user("staff"))
    arguments = [SAMPLE_ARGUMENTS[part.split(":")[0]] for part in route.path.split("<")[1:]]
    for method in route.methods:
        assert admin.client.generic(method, admin.url(name, *arguments)).status_code == 403


def test_viewing_allows_no_change(site):
    question, tag = ask(site, "One", {"Volcano": "suggested"}), tag_id(site, "Volcano")
    run = tagger.retag(site.source, dry_run=True, inline=True)
    admin = Admin(
        site, make_user("reader", "view_assignment", "view_tagprofile", "view_run", "view_modelversion")
    )
    assert all(admin.text(*page) for page in [("review",), ("tag", tag), ("run", run.pk), ("versions",)])
    refused = [
        admin.decide(question, "Volcano", "accepted"),
        admin.submit("decide_all", kind="accept"),
        admin.submit("tag", tag, mode="off"),
        admin.submit("tag_merge", tag, into="Bitcoin"),
        admin.submit("runs", real="1"),
        admin.submit("run_action", run.pk, "repeat"),
        admin.submit("train"),
    ]
    assert {response.status_code for response in refused} == {403}


def test_decisions_need_the_csrf_token(site, admin):
    question = ask(site, "One", {"Volcano": "suggested"})
    admin.client.handler.enforce_csrf_checks = True
    assert admin.decide(question, "Volcano", "accepted").status_code == 403


@pytest.fixture
def secret(forum):
    """A post that turned private without a save, with every kind of trace in the tagger's tables."""
    home = Project.objects.create(name="Home", type="tournament")
    assignments = {"Football": "suggested", "Bitcoin": "suggested", "Vaccine": spot_check()}
    post = ask(forum, "Volcano secret", assignments, home=home)
    tagger.accept(post, "Volcano", "someone")
    tagger.accept(post, "Vaccine", "someone")
    OutboxEntry.objects.create(source="categories", key=post.pk, error="secret", due_at="2999-01-01T00:00Z")
    return post


def hide(post):
    Project.objects.filter(pk=post.home_id).update(is_private=True)


def test_a_hidden_question_is_in_no_list_count_or_evidence(forum, secret):
    public = ask(forum, "Volcano public", {"Football": "suggested"})
    admin, volcano = Admin(forum, make_user("moderator", "tagger")), tag_id(forum, "Volcano")
    admin.submit("runs", tags="Election")
    run = Run.objects.get()
    run.all_batches.update(
        finished_at=run.created_at, tally={"added": {volcano: [1, str(secret.pk)]}, "skipped": {}}
    )
    Run.objects.update(status="finished")

    def views():
        return [
            admin.cards(),
            admin.text("overview"),
            admin.text("history"),
            admin.text("export"),
            admin.text("run", run.pk),
            admin.text("review_by_tag", tag="Football"),
            admin.why(public, "Volcano").text,
            admin.submit("tag_preview", tag_id(forum, "Football"), mode="off").text,
        ]

    assert all("secret" in text for text in views())
    hide(secret)
    assert not any("secret" in text for text in views())
    overview = admin.get("overview").context
    status = overview["status"]
    assert (status.questions, status.tagged, status.failure_count, status.states) == (
        1,
        0,
        0,
        {"suggested": 1},
    )
    assert (overview["checked"], overview["judged"]) == (0, 0)
    assert sum(row.people + row.suggested for row in admin.get("tags").context["paged"]) == 1
    assert admin.get("review").context["count"] == 1


def test_a_hidden_question_cannot_be_read_or_changed(forum, secret):
    hide(secret)
    admin, before = Admin(forum, make_user("moderator", "tagger")), forum.states(secret)
    theirs, key = tagger.retag("categories", dry_run=True, inline=True), str(secret.pk)
    missing = [
        admin.get("question", key=key),
        admin.why(secret, "Volcano"),
        admin.get("row", key=key, tag=tag_id(forum, "Volcano")),
        admin.decide(secret, "Football", "accepted"),
        admin.call("complete", key=key),
        admin.submit("history_undo", forum.assignments(secret).first().question.decisions.first().pk),
        admin.get("run", theirs.pk),
    ]
    assert {response.status_code for response in missing} == {404}
    admin.decide_all("reject")
    admin.submit("runs", real="1")
    assert [run.total for run in Run.objects.filter(started_by="moderator")] == [0, 0]
    assert forum.states(secret) == before


def test_the_hosts_view_permission_shows_everything(forum, secret):
    hide(secret)
    assert "secret" in Admin(forum, make_user("editor", "tagger", "view_post")).cards()


def test_a_hook_that_returns_a_child_model_shows_only_its_rows(forum, monkeypatch):
    monkeypatch.setattr(forum.source, "get_queryset", Post.objects.all)
    monkeypatch.setattr(forum.source, "public_questions", Announcement.objects.all)
    ask(forum, "Volcano secret", {"Football": "suggested"})
    Announcement.objects.create(title="Volcano public")
    tagger.drain()
    user = make_user("moderator", "tagger")
    assert "secret" not in Admin(forum, user).cards()
    similar = tagger.similar_questions("Volcano secret", user=user, source=forum.source)
    assert "Volcano secret" not in [other.title for other in similar]
    assert [question.title for question in Viewer(forum.source, user).questions()] == ["Volcano public"]


def test_until_the_host_says_nothing_is_public(db):
    notes = stocked(HOSTS["taggit"])
    ask(notes, "One", {"Volcano": "suggested"})
    assert not Viewer(notes.source, make_user("member", "tagger", staff=False)).assignments().exists()


def test_a_question_that_left_the_source_is_gone(forum):
    ask(forum, "One", {"Volcano": "suggested"})
    Post.objects.update(is_deleted=True)
    assert Admin(forum).get("review").context["count"] == 0


def test_keys_of_another_type_in_the_same_table_do_no_harm(forum):
    ask(forum, "One", {"Volcano": "suggested"})
    OutboxEntry.objects.create(source="other", key="not a number")
    viewer = Viewer(forum.source, make_user("moderator"))
    assert not viewer.narrow(OutboxEntry.objects.all(), "").exists()
    assert viewer.visible(["x", "01", "\0", "9" * 30]) == []


def test_a_tag_that_left_the_vocabulary_does_not_show(forum):
    ask(forum, "One", {"Volcano": "suggested"})
    admin, volcano = Admin(forum), tag_id(forum, "Volcano")
    Project.objects.filter(name="Volcano").update(type="tournament")
    assert not admin.cards().strip()
    assert admin.get("overview").context["waiting"] == 0
    assert admin.get("tag", volcano).status_code == 404
