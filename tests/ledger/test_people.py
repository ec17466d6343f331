"""Who moderates a question, and whose word teaches or pauses."""

import pytest
from django.test import Client

import tagger
from tagger.models import Assignment
from tagger.worker.status import status_of
from tests.admin.moderators import make_user
from tests.hosts.forum.tagging import PostTagging


@pytest.fixture
def curator(forum, monkeypatch):
    """Moderates the posts whose title says "ours"."""
    user = make_user("curator", staff=False)
    monkeypatch.setattr(
        PostTagging, "moderates", lambda self, who, post: who == user and "ours" in post.title
    )
    return user


def test_a_curator_is_a_moderator_of_their_own_questions_only(forum, curator):
    ours, other, author = forum.ask("Bitcoin ours"), forum.ask("Bitcoin"), make_user("author", staff=False)
    tagger.drain()
    for post in (ours, other):
        forum.open_form(post)(user=curator)
    assert "A moderator has rejected" in str(forum.open_form(ours)("Bitcoin", user=author))
    with pytest.raises(tagger.Refused):
        tagger.accept(ours, forum.tag("Bitcoin"), author)
    assert forum.names(forum.open_form(other)("Bitcoin", user=author)) == {"Bitcoin"}


def test_a_curator_lists_decides_and_undoes_through_the_api(forum, curator):
    ours, other, client = forum.ask("Bitcoin ours"), forum.ask("Bitcoin"), Client()
    tagger.drain()
    client.force_login(curator)

    def post(path, **data):
        return client.post(
            f"/tagger/{path}/", {"source": "categories", **data}, content_type="application/json"
        )

    choice = {"tag": str(forum.tag("Bitcoin").pk), "decision": "reject"}
    assert post("decide", question=str(other.pk), **choice).status_code == 403
    assert post("undo", decision=tagger.reject(other, forum.tag("Bitcoin")).pk).status_code == 403
    assert post("undo", **post("decide", question=str(ours.pk), **choice).json()).json() == {
        "state": "applied"
    }
    listings = [{"question": ours.pk}, {"question": other.pk}, {}]
    statuses = [
        client.get("/tagger/suggestions/", {"source": "categories", **each}).status_code for each in listings
    ]
    assert statuses == [200, 403, 403]


def test_of_a_draft_only_a_moderators_word_teaches(forum, curator):
    author = make_user("author", staff=False)
    judged, confirmed, _ = drafts = [forum.ask(f"Volcano ours n{n}", is_draft=True) for n in range(3)]
    for draft in drafts:
        tagger.set_tags(draft, [forum.tag("Football")], user=author)
    tagger.drain()

    def labelled():
        return tagger.train(forum.source).labelled

    assert (labelled(), forum.names(judged)) == (0, {"Football", "Volcano"})
    tagger.accept(judged, forum.tag("Football"), curator)
    with pytest.raises(tagger.Refused):
        tagger.confirm(confirmed, author)
    (decision,) = tagger.confirm(confirmed, curator, source=forum.source)
    assert (labelled(), forum.states(confirmed)) == (2, {"Football": "given", "Volcano": "accepted"})
    tagger.undo(decision)
    assert (labelled(), forum.states(confirmed)["Volcano"]) == (1, "applied")


@pytest.mark.parametrize(("people", "paused"), [(1, []), (12, ["Bitcoin"])])
def test_only_several_people_together_pause_a_tag(site, people, paused):
    users = [make_user(f"user{n}", staff=False) for n in range(people)]
    questions = [site.ask(f"Bitcoin n{n}") for n in range(12)]
    tagger.drain()
    for number, question in enumerate(questions):
        site.open_form(question)(user=users[number % people])
    assert status_of(site.source).paused_tags == paused


def test_an_authors_removal_stays_theirs_through_export_and_import(site):
    author, (removed, rejected) = make_user("author", staff=False), (site.ask("Bitcoin") for _ in range(2))
    tagger.drain()
    site.open_form(removed)(user=author)
    tagger.reject(rejected, "Bitcoin", "moderator")
    copies = {
        old.pk: new.pk for old, new in zip((removed, rejected), site.ask_silently(["A", "B"]), strict=True)
    }
    exported = {
        name: {copies[pk]: tags for pk, tags in read(site.source, copies).items()}
        for name, read in {"rejected": tagger.rejected_tags, "removed": tagger.removed_tags}.items()
    }
    tagger.import_tags(site.source, {}, **exported)
    rows = Assignment.objects.filter(question__key__in=map(str, copies.values())).order_by("question__key")
    assert sorted(rows.values_list("question__key", "state", "by_moderator")) == sorted(
        (str(copies[old.pk]), "rejected", old is rejected) for old in (removed, rejected)
    )


def test_copying_writes_no_link_in_shadow_mode(site, configure):
    original, copy = site.ask("Bitcoin"), site.ask("Other")
    tagger.accept(original, "Volcano", "moderator")
    tagger.drain()
    configure(MODE="shadow")
    tagger.copy_tags(original, copy)
    assert (site.names(copy), tagger.confirm(original)) == (set(), [])
