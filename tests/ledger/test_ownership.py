"""Whose tag it is in everyday flows, on every shape of host."""

import pytest
from django.core import serializers
from django.core.management import call_command
from django.db.models.signals import m2m_changed

import tagger
from questions.forms import QuestionForm
from tagger.ledger import first_tags
from tagger.ml.scoring import IGNORED, POSITIVE
from tagger.models import Decision, QuestionRecord
from tests.admin.moderators import Admin, make_user
from tests.ledger.test_behaviour import labels, retag, tagged


def test_a_tag_that_an_author_left_to_the_tagger_is_never_a_negative(host):
    question = host.open_form()("Vaccine", title="Bitcoin")
    for title in ("Bitcoin", "Nothing much"):
        host.edit(question, title)
        tagger.drain()
        assert labels(host, question) == ({"Vaccine": POSITIVE, "Bitcoin": IGNORED}, 6)


def test_leaving_a_tag_to_the_tagger_survives_trainings_and_edits(site):
    questions = [site.open_form()("Vaccine", title=f"Satellite{'!' * n}") for n in range(12)]
    for edit in "?.":
        tagger.drain()
        tagger.train(site.source)
        site.edit(questions[0], f"Satellite{edit}")
    assert "Satellite" in site.names(tagged(site, "Satellite")) & site.names(questions[0])


def test_an_imported_set_still_counts_against_what_a_run_adds(site):
    (question,) = site.ask_silently(["Bitcoin"])
    tagger.import_tags(site.source, {question.pk: [site.tag("Vaccine").pk]})
    tagger.drain()
    assert "Bitcoin" in site.names(question)
    assert labels(site, question) == ({"Vaccine": POSITIVE}, 6)


@pytest.mark.parametrize("write", ["set", "add"])
def test_first_tags_are_the_authors_even_where_the_worker_was_quicker(host, write):
    question = host.ask("Bitcoin")
    tagger.drain()
    getattr(host, write)(question, "Bitcoin")
    host.edit(question, "Volcano")
    tagger.drain()
    assert host.states(question) == {"Bitcoin": "given", "Volcano": "applied"}


def test_first_tags_that_miss_the_workers_do_not_keep_it_off(host):
    question = host.ask("Bitcoin")
    tagger.drain()
    host.set(question, "Vaccine")
    tagger.drain()
    assert host.states(question) == {"Bitcoin": "applied", "Vaccine": "given"}


@pytest.mark.parametrize("then", [[], ["Football"]])
def test_a_first_tag_that_is_taken_off_at_once_stays_off(site, then):
    question = site.ask("One")
    site.set(question, "Vaccine")
    site.set(question, *then)
    tagger.drain()
    assert site.names(question) == set(then)


def test_setting_no_first_tags_leaves_them_all_to_the_tagger(site):
    question = site.ask("Bitcoin")
    tagger.drain()
    site.set(question)
    tagger.drain()
    assert site.states(question) == {"Bitcoin": "applied"}


def test_a_link_that_the_host_refuses_is_not_written_later(site):
    def refuse(action, **kwargs):
        if action == "pre_add":
            raise ValueError("not this one")

    question = tagged(site, "One")
    form = QuestionForm({"title": "One", "tags": [site.tag("Vaccine").pk]}, instance=question)
    form.save(commit=False)
    m2m_changed.connect(refuse, sender=site.source.relation.through)
    with pytest.raises(ValueError, match="not this one"):
        form.save_m2m()
    m2m_changed.disconnect(refuse, sender=site.source.relation.through)
    tagger.drain()
    assert site.names(question) == set()


def test_a_moderators_rejection_binds_an_author_through_a_conflict_and_a_stale_form(site):
    question, author = tagged(site, "Bitcoin"), make_user("author")
    stale = site.open_form(question)
    tagger.reject(question, "Bitcoin", "moderator")
    assert "A moderator has rejected" in str(stale("Bitcoin", confirmed=["Bitcoin"], user=author))
    site.add(question, "Bitcoin")
    site.open_form(question)(user=author)
    assert "A moderator has rejected" in str(site.open_form(question)("Bitcoin", user=author))


@pytest.mark.parametrize("later", ["an edit", "a minute"])
def test_tags_that_are_set_later_are_not_the_first(site, monkeypatch, later):
    question = site.ask("Bitcoin")
    tagger.drain()
    if later == "an edit":
        site.edit(question, "Bitcoins")
    else:
        monkeypatch.setattr(first_tags, "MOMENT_SECONDS", 0)
    site.set(question, "Bitcoin")
    tagger.drain()
    assert site.states(question) == {"Bitcoin": "applied"}


@pytest.mark.parametrize(("decide", "state"), [(tagger.accept, "accepted"), (tagger.reject, "rejected")])
@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_an_agreement_stands_when_the_other_is_undone(site, decide, state, order):
    question, names = tagged(site, "Bitcoin"), ["first", "second"]
    made = [decide(question, "Bitcoin", name) for name in names]
    assert decide(question, "Bitcoin", "second") is None
    tagger.undo(made[order[0]])
    assert site.assignments(question).values_list("state", "decided_by").get() == (state, names[order[1]])
    tagger.undo(made[order[1]])
    assert site.states(question) == {"Bitcoin": "applied"}


def test_a_stale_set_over_a_rejection_is_a_conflict_that_teaches_nothing(host):
    question = host.ask("Bitcoin")
    tagger.drain()
    tagger.accept(question, host.tag("Vaccine"), "moderator")
    tagger.reject(question, host.tag("Bitcoin"), "moderator")
    host.set(question, "Bitcoin", "Vaccine")
    tagger.drain()
    retag(host)
    assert host.names(question) == {"Bitcoin", "Vaccine"}
    assert host.assignments(question).get(state="conflict").decided_by == "moderator"
    assert labels(host, question) == ({"Vaccine": POSITIVE, "Bitcoin": IGNORED}, 0)
    host.remove(question, "Bitcoin")
    tagger.drain()
    assert host.states(question)["Bitcoin"] == "rejected"


def test_a_withdrawn_tag_that_comes_back_is_the_machines(host):
    question = tagged(host, "Bitcoin")
    host.edit(question, "Volcano")
    tagger.drain()
    host.set(question, "Bitcoin", "Volcano")
    both = {host.tag("Bitcoin").pk, host.tag("Volcano").pk}
    assert tagger.machine_tags(host.source, [question.pk]) == {question.pk: both}
    retag(host)
    assert (host.names(question), labels(host, question)) == ({"Volcano"}, None)


def test_an_author_is_refused_a_tag_that_a_moderator_rejected(host):
    question = tagged(host, "Bitcoin")
    tagger.reject(question, host.tag("Bitcoin"), "moderator")
    errors = host.open_form(question)("Bitcoin", user=make_user("author"))
    assert "A moderator has rejected “Bitcoin”" in str(errors)
    host.open_form(question)("Bitcoin", user=make_user("colleague", "change_assignment"))
    assert host.states(question) == {"Bitcoin": "accepted"}


def test_an_author_takes_back_their_own_removal_until_a_moderator_backs_it(site):
    question, author = tagged(site, "Bitcoin"), make_user("author")
    for ticked in ([], ["Bitcoin"], []):
        site.open_form(question)(*ticked, user=author)
        assert site.names(question) == set(ticked)
    tagger.reject(question, "Bitcoin", "moderator")
    assert "A moderator has rejected" in str(site.open_form(question)("Bitcoin", user=author))


def test_the_api_offers_no_rejected_tag_for_a_question(site):
    question, client = tagged(site, "Bitcoin"), Admin(site, make_user("author", staff=False)).client
    tagger.reject(question, "Bitcoin", "moderator")
    draft = {"source": site.source.name, "title": "Bitcoin"}
    answers = [
        client.post("/tagger/suggest/", draft | more, content_type="application/json").json()["tags"]
        for more in ({}, {"question": str(question.pk)})
    ]
    assert [len(tags) for tags in answers] == [1, 0]


def test_a_form_confirms_and_declines(host):
    question = host.open_form()(title="Bitcoin", declined=["Bitcoin"])
    host.edit(question, "Volcano")
    tagger.drain()
    host.open_form(question)("Volcano", confirmed=["Volcano"])
    assert host.states(question) == {"Bitcoin": "rejected", "Volcano": "accepted"}


def test_a_fixture_is_an_archive(host, tmp_path):
    question, db = host.ask("Bitcoin"), host.source.db
    host.add(question, "Vaccine")
    links = [] if host.source.relation.through._meta.auto_created else host.source.relation.links(db)
    (tmp_path / "dump.json").write_text(serializers.serialize("json", [question, *links]))
    host.fetch(question).delete()
    tagger.drain()
    call_command("loaddata", tmp_path / "dump.json", database=db, verbosity=0)
    tagger.sweep()
    tagger.drain()
    assert host.states(question) == {"Vaccine": "given"}


def test_a_fixture_may_hold_the_ledger_too(site, tmp_path):
    question = tagged(site, "Bitcoin")
    tagger.reject(question, "Bitcoin", "moderator")
    call_command(
        "dumpdata",
        "questions.question",
        "tagger.questionrecord",
        "tagger.assignment",
        output=tmp_path / "a.json",
    )
    site.fetch(question).delete()
    tagger.drain()
    assert not QuestionRecord.objects.exists()
    assert not Decision.objects.exists()
    call_command("loaddata", tmp_path / "a.json", verbosity=0)
    assert site.states(question) == {"Bitcoin": "rejected"}
