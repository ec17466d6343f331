import pytest

import tagger
from tagger.models import Decision
from tests.admin.moderators import ask, make_user
from tests.hosts.drivers import HOSTS, stocked


def test_only_what_the_person_changed_is_applied(host):
    question = ask(host, "One", {"Volcano": "applied", "Bitcoin": "applied", "Vaccine": "applied"})
    shown = [
        host.tag("Volcano").pk if isinstance(host.tag("Volcano").pk, int) else "Volcano",
        host.tag("Bitcoin"),
    ]
    tagger.set_tags(
        host.fetch(question), ["Bitcoin", host.tag("Election")], shown=shown, user="ada", source=host.ref
    )
    expected = {"Volcano": "rejected", "Bitcoin": "applied", "Vaccine": "applied", "Election": "accepted"}
    assert (host.states(question), host.names(question)) == (expected, {"Bitcoin", "Vaccine", "Election"})
    assert set(Decision.objects.using(host.source.db).values_list("decided_by", flat=True)) == {"ada"}


def test_without_shown_a_removal_is_no_rejection_and_other_rows_stay(forum):
    question = forum.fetch(ask(forum, "One", {"Volcano": "applied"}))
    question.projects.create(name="Cup", type="tournament")
    tagger.set_tags(question, [forum.tag("Bitcoin").pk])
    assert forum.states(question) == {"Volcano": "none", "Bitcoin": "accepted"}
    assert forum.names(question) == {"Cup", "Bitcoin"}


def test_a_new_questions_tags_are_its_authors_even_where_the_worker_was_quicker(site):
    question = site.ask("Volcano")
    tagger.drain()
    tagger.set_tags(question, ["Volcano", "Bitcoin"], user="ada")
    tagger.drain()
    assert site.states(question) == {"Volcano": "given", "Bitcoin": "given"}


def test_it_works_in_shadow_mode(site, configure):
    question = site.fetch(ask(site, "One", {"Volcano": "given"}))
    configure(MODE="shadow")
    tagger.set_tags(question, ["Bitcoin"], shown=["Volcano"], user="ada")
    assert (site.names(question), site.states(question)["Volcano"]) == ({"Bitcoin"}, "rejected")


def test_a_refusal_or_an_unknown_tag_changes_nothing(site):
    question = site.fetch(ask(site, "One"))
    tagger.reject(question, "Volcano", "moderator")
    with pytest.raises(tagger.Refused, match="rejected “Volcano”"):
        tagger.set_tags(question, ["Bitcoin", "Volcano"], user=make_user("ada"))
    for unknown in ("Nothing", 10**9, str(site.tag("Bitcoin").pk)):
        with pytest.raises(LookupError):
            tagger.set_tags(question, ["Bitcoin", unknown])
    assert not site.names(question)
    tagger.set_tags(question, ["Volcano"], user=make_user("other", "change_assignment"))
    assert site.names(question) == {"Volcano"}


def test_a_copy_keeps_each_tags_origin(host):
    original = ask(host, "Volcano Vaccine", {"Volcano": "applied", "Football": "suggested"})
    tagger.accept(original, "Bitcoin", "ada", source=host.ref)
    tagger.reject(original, "Vaccine", "ada", source=host.ref)
    tagger.copy_tags(original, copy := host.ask("Volcano Vaccine"))
    origins = {tag.name: tag.origin for tag in tagger.tags_of(copy)}
    assert (origins, host.names(copy)) == ({"Volcano": "tagger", "Bitcoin": "person"}, {"Volcano", "Bitcoin"})
    tagger.drain()
    assert {"Bitcoin": "accepted", "Vaccine": "rejected"}.items() <= host.states(copy).items()
    assert host.states(copy)["Volcano"] in ("applied", "suggested")


def test_a_copy_overrules_no_decision_and_needs_a_shared_vocabulary(site):
    original, copy = ask(site, "One", {"Volcano": "given"}), ask(site, "Two")
    tagger.reject(copy, "Volcano", "ada")
    tagger.copy_tags(original, copy)
    assert site.states(copy) == {"Volcano": "rejected"}
    with pytest.raises(LookupError, match="share no vocabulary"):
        tagger.copy_tags(original, stocked(HOSTS["taggit"]).ask("Three"))


def test_it_replaces_what_the_creating_code_had_set(site):
    site.add(question := site.ask("One"), "Volcano")
    tagger.set_tags(question, ["Bitcoin"])
    assert site.names(question) == {"Bitcoin"}
