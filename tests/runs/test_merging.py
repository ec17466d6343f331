import pytest
from django.forms import modelform_factory

import tagger
from tagger import signals
from tagger.forms import TagDecisionsMixin
from tagger.ledger.vocabulary import get_vocabulary
from tagger.models import Run
from tagger.sources import get_source
from tagger.testing import settle
from tagger.worker.maintenance import clean_up
from tests.admin.moderators import Admin, ask, make_user, tag_id
from tests.hosts.desk.models import TicketLabel
from tests.hosts.drivers import HOSTS, stocked
from tests.hosts.forum.models import Post


def test_links_decisions_and_the_name_move(host):
    cases = [
        ({"Bitcoin": "given"}, "given"),
        ({"Bitcoin": "applied"}, "applied"),
        ({"Bitcoin": "rejected", "Volcano": "applied"}, "applied"),
        ({"Bitcoin": "applied", "Volcano": "suggested"}, "applied"),
        ({"Bitcoin": "accepted", "Volcano": "rejected"}, "accepted"),
        ({"Bitcoin": "applied", "Volcano": "rejected"}, "rejected"),
        ({"Bitcoin": "accepted", "Volcano": "applied"}, "accepted"),
        ({"Bitcoin": "suggested"}, "suggested"),
    ]
    questions = [ask(host, f"Number {n}", assignments) for n, (assignments, _) in enumerate(cases)]
    (archived,) = host.ask_silently(["Old"])
    host.source.relation.add(host.source.db, [(archived.pk, host.tag("Bitcoin").pk)])
    tagger.configure_tag(host.tag("Bitcoin"), keywords=["BTC", "volcano"])

    assert tagger.merge_tags("Bitcoin", "Volcano", source=host.source)

    for question, (_, state) in zip([*questions, archived], [*cases, ({}, "given")], strict=True):
        assert host.states(question) == {"Volcano": state}
        assert host.names(question) == (set() if state in ("rejected", "suggested") else {"Volcano"})
    vocabulary = get_vocabulary(host.source)
    assert (vocabulary.find("Bitcoin").name, vocabulary.find("Volcano").keywords) == ("Volcano", ("BTC",))
    assert "Bitcoin" not in {tag.name for tag in vocabulary.tags}
    settle()
    tagger.retag(host.source, inline=True)
    assert [host.names(questions[n]) for n in (0, 1, 3)] == [{"Volcano"}] * 3


STATES = [None, "suggested", "applied", "given", "accepted", "rejected", "conflict"]


@pytest.mark.parametrize("shape", ["demo", "taggit", "text-keyed tags", "projects"])
def test_an_undo_restores_every_pair_of_states_and_both_tags(db, shape):
    host = stocked(HOSTS[shape])
    pairs = [{n: s for n, s in (("Bitcoin", a), ("Volcano", b)) if s} for a in STATES for b in STATES]
    questions = [ask(host, "One", states) for states in pairs]
    tagger.configure_tag(
        host.tag("Bitcoin"), description="Coins", keywords=["BTC"], negative_keywords=["lava", "toss"]
    )
    tagger.configure_tag(
        host.tag("Volcano"), description="Hills", keywords=["lava"], negative_keywords=["btc"]
    )

    def everything():
        return [(host.states(q), host.names(q)) for q in questions], get_vocabulary(host.source).tags

    before = everything()
    assert tagger.merge_tags("Bitcoin", "Volcano", source=host.source)
    volcano = get_vocabulary(host.source).find("Volcano")
    assert volcano[3:6] == ("Hills\nCoins", ("lava", "BTC"), ("toss",))
    clean_up(host.source)
    tagger.undo(Run.objects.using(host.source.db).get(), inline=True)
    assert everything() == before


def test_rejecting_the_old_tag_was_no_rejection_of_the_new(site):
    question = ask(site, "One", {"Bitcoin": "suggested", "Volcano": "applied"})
    tagger.reject(question, "Bitcoin", "moderator")
    tagger.merge_tags("Bitcoin", "Volcano", source=site.source)
    assert site.names(question) == {"Volcano"}
    assert [row for row in Admin(site).get("history").context["rows"] if "decision" in row] == []


def test_an_undo_keeps_what_people_decided_after_the_merge(site):
    kept, dropped = (ask(site, title, {"Bitcoin": "applied"}) for title in ("One", "Two"))
    moved = tagger.accept(dropped, "Bitcoin", "first")
    tagger.merge_tags("Bitcoin", "Volcano", source=site.source)
    since = tagger.accept(kept, "Volcano", "second")
    tagger.reject(dropped, "Volcano", "second")
    tagger.undo(Run.objects.get(), inline=True)
    assert site.states(kept) == {"Bitcoin": "applied", "Volcano": "accepted"}
    assert site.states(dropped) == {"Bitcoin": "accepted", "Volcano": "rejected"}
    for decision in (moved, since):
        tagger.undo(decision)
    assert [site.names(question) for question in (kept, dropped)] == [{"Bitcoin"}, {"Bitcoin"}]


def test_undoing_an_accept_of_the_new_tag_leaves_what_the_old_one_brought(site):
    question = ask(site, "One", {"Bitcoin": "given"})
    decision = tagger.accept(question, "Volcano", "moderator")
    tagger.merge_tags("Bitcoin", "Volcano", source=site.source)
    tagger.undo(decision)
    assert site.states(question) == {"Volcano": "given"}


def test_undoing_a_run_across_a_merge_says_what_stays(site):
    (question,) = site.ask_silently(["Bitcoin"])
    run = tagger.retag(site.source, inline=True)
    tagger.merge_tags("Bitcoin", "Volcano", source=site.source)
    assert tagger.report_of(tagger.undo(run, inline=True)).skipped == {"merged": 1}
    assert "Partly undone" in Admin(site).text("run", run.pk)
    for each in (Run.objects.get(kind="merge"), run):
        tagger.undo(each, inline=True)
    assert site.names(question) == set()


def test_a_merge_is_not_undone_where_the_old_tag_cannot_be_restored(site):
    tagger.merge_tags("Bitcoin", "Volcano", source=site.source)
    site.make_tag("Bitcoin")
    with pytest.raises(tagger.Refused, match="can't be restored"):
        tagger.undo(Run.objects.get())
    tagger.merge_tags("Volcano", "Vaccine", source=site.source)
    with pytest.raises(tagger.Refused, match="merged since"):
        tagger.undo(Run.objects.earliest("pk"))
    assert set(Run.objects.values_list("status", flat=True)) == {"finished"}


def test_merges_into_one_tag_are_undone_in_reverse_order_and_one_at_a_time(site):
    question = ask(site, "One", {"Bitcoin": "given", "Football": "given"})
    for name in ("Bitcoin", "Football"):
        tagger.merge_tags(name, "Volcano", source=site.source)
    first, second = Run.objects.order_by("pk")
    with pytest.raises(tagger.Refused, match=f"Undo {second} first"):
        tagger.undo(first)
    tagger.undo(second)
    with pytest.raises(tagger.Refused, match="has not finished"):
        tagger.merge_tags("Football", "Vaccine", source=site.source)
    settle()
    tagger.undo(first, inline=True)
    assert site.names(question) == {"Bitcoin", "Football"}


def test_an_undo_keeps_the_hosts_removal_and_restores_the_columns_of_a_dropped_link(db):
    host = stocked(HOSTS["through"])
    ticket = host.fetch(ask(host, "One", {"Bitcoin": "given", "Volcano": "given"}))
    TicketLabel.objects.update(weight=99)
    tagger.merge_tags("Bitcoin", "Volcano", source=host.source)
    host.remove(ticket, "Volcano")
    tagger.undo(Run.objects.using("desk").get(), inline=True)
    assert list(TicketLabel.objects.values_list("label__text", "weight")) == [("Bitcoin", 99)]


def test_a_stale_box_of_names_does_not_create_the_merged_tag_again(db):
    notes = stocked(HOSTS["taggit"])
    note = ask(notes, "One", {"Bitcoin": "given"})
    form_class = modelform_factory(type(note), TagDecisionsMixin, fields=["tags"])
    shown = form_class(instance=note)["tagger_shown"].value()
    tagger.merge_tags("Bitcoin", "Volcano", source=notes.source)
    form_class({"tags": "Bitcoin, New", "tagger_shown": shown}, instance=notes.fetch(note)).save()
    assert notes.names(note) == {"Volcano", "New"}


def test_a_large_merge_is_previewed_and_left_to_the_workers(site, monkeypatch):
    monkeypatch.setattr("tagger.runs.batches.INLINE_QUESTIONS", 1)
    cases = [{}, {}, {"Volcano": "given"}, {"Volcano": "rejected"}, {"Bitcoin": "suggested"}]
    questions = [ask(site, "One", {"Bitcoin": "applied", **states}) for states in cases]
    admin, old = Admin(site), tag_id(site, "Bitcoin")
    ((_, counts),) = admin.get("tag_merge", old, into="volcano ").context["counts"]
    assert counts[1:] == (2, 1, 1, 1)
    for _ in range(2):
        assert "workers are merging" in admin.submit("tag_merge", old, into="Volcano").text
    late = site.ask("Late")
    site.add(late, "Bitcoin")
    settle()
    assert tagger.report_of(Run.objects.get()).totals["added"] == 3
    assert site.names(questions[0]) == site.names(late) == {"Volcano"}


def test_hidden_and_soft_deleted_questions_are_merged_but_not_counted(forum):
    posts = [ask(forum, f"Post {n}", {"Bitcoin": "given"}) for n in range(3)]
    Post.objects.filter(pk=posts[1].pk).update(is_draft=True)
    Post.objects.filter(pk=posts[2].pk).update(is_deleted=True)
    admin, old = Admin(forum, make_user("moderator", "tagger", "delete_project")), tag_id(forum, "Bitcoin")
    assert admin.get("tag_merge", old, into="Volcano").context["counts"][0][1].gain == 1
    text = admin.submit("tag_merge", old, into="Volcano").text
    assert "shows no counts" in text
    assert "Post 1" not in text
    assert [forum.names(post) for post in posts] == [{"Volcano"}] * 3


def test_a_moved_decision_keeps_its_author_and_can_be_undone(site, django_capture_on_commit_callbacks):
    question, heard = ask(site, "One", {"Bitcoin": "suggested"}), []
    decision = tagger.accept(question, "Bitcoin", "someone")

    def listen(tag_pks, **kwargs):
        heard.extend(tag_pks)

    signals.tags_applied.connect(listen)
    with django_capture_on_commit_callbacks(execute=True):
        tagger.merge_tags("Bitcoin", "Volcano", source=site.source)
    assert heard == [site.tag("Volcano").pk]
    assert site.assignments(question).get().decided_by == "someone"
    tagger.undo(decision)
    assert site.states(question) == {"Volcano": "suggested"}


def test_a_shared_vocabulary_merges_everywhere_and_links_keep_their_columns(db):
    tickets, articles = stocked(HOSTS["through"]), HOSTS["text hook"]
    ask(tickets, "One", {"Bitcoin": "given"})
    article = ask(articles, "Two", {"Bitcoin": "given"})
    TicketLabel.objects.update(weight=99)
    assert tagger.merge_tags("Bitcoin", "Volcano", source=tickets.source)
    assert list(TicketLabel.objects.values_list("label__text", "weight")) == [("Volcano", 99)]
    assert articles.names(article) == {"Volcano"}
    tagger.undo(Run.objects.using("desk").get(), inline=True)
    assert list(TicketLabel.objects.values_list("label__text", "weight")) == [("Bitcoin", 99)]
    assert articles.states(article) == {"Bitcoin": "given"}


def test_a_tag_that_other_data_refers_to_is_only_turned_off(forum):
    post = ask(forum, "One", {"Bitcoin": "given"}, home=forum.tag("Bitcoin"))
    assert not tagger.merge_tags("Bitcoin", "Volcano", source="categories")
    post.refresh_from_db()
    assert (post.home.name, forum.names(post)) == ("Bitcoin", {"Volcano"})
    assert get_vocabulary(get_source("categories")).find(post.home).mode == "off"
    with pytest.raises(tagger.Refused, match="has been merged"):
        tagger.merge_tags("Vaccine", post.home, source="categories")
    tagger.undo(Run.objects.get(), inline=True)
    assert (forum.names(post), get_vocabulary(forum.source).find("Bitcoin").mode) == (
        {"Bitcoin"},
        "automatic",
    )


def test_refusals(site, configure):
    with pytest.raises(tagger.Refused, match="itself"):
        tagger.merge_tags("Volcano", "volcano", source=site.source)
    configure(MODE="shadow")
    with pytest.raises(tagger.Refused, match="shadow"):
        tagger.merge_tags("Bitcoin", "Volcano", source=site.source)
