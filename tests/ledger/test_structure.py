"""Parents, the fewest tags, aliases and phrases."""

from itertools import pairwise

import pytest
from django.core.exceptions import ValidationError

import tagger
from questions.models import Question
from tagger.ledger.vocabulary import get_vocabulary
from tagger.ml import scoring
from tagger.models import Run, SourceState
from tagger.tagging.predictor import get_predictor
from tagger.testing import settle
from tagger.training import dataset
from tagger.worker.maintenance import clean_up
from tests.admin.moderators import Admin, ask
from tests.hosts.drivers import HOSTS, stocked


def grow(host):
    """Leisure > Games > Football, none of which a title about football names."""
    for name in ("Games", "Leisure"):
        host.make_tag(name)
    tagger.configure_tags(
        {host.tag("Football"): {"parent": "Games"}, host.tag("Games"): {"parent": "Leisure"}}, host.ref
    )
    return host


@pytest.fixture
def tree(site):
    return grow(site)


def tagged(host, title):
    question = host.ask(title)
    tagger.drain()
    return host.fetch(question)


def parents(host):
    vocabulary = get_vocabulary(host.source)
    return {tag.name: vocabulary.by_key[tag.parent].name for tag in vocabulary.tags if tag.parent}


def test_a_tag_brings_its_ancestors_and_takes_them_along(host):
    question = tagged(grow(host), "Football")
    assert host.names(question) == {"Football", "Games", "Leisure"}
    assert tagger.explain(question, "Leisure", source=host.ref).summary == "Implied by Football."
    host.edit(question, "Volcano")
    tagger.drain()
    assert host.names(question) == {"Volcano"}


def test_a_draft_shows_what_a_save_does_with_ancestors_at_least_as_sure(tree):
    found = {each.name: each for each in tagger.suggest("Football", source=tree.ref)}
    assert {name for name in found if found[name].action == "apply"} == tree.names(tagged(tree, "Football"))
    assert found["Leisure"].confidence >= found["Football"].confidence
    assert found["Leisure"].reason == "implied"


def test_a_persons_tag_brings_them_at_once_and_its_undo_takes_them(tree):
    question = ask(tree, "One", {"Games": "suggested"})
    decision = tagger.accept(question, "Football", "ada")
    assert tree.states(question) == {"Football": "accepted", "Games": "applied", "Leisure": "applied"}
    tagger.undo(decision)
    assert tree.states(question) == {"Games": "suggested"}
    assert tree.assignments(question).get(tag__name="Games").confidence == 0.6


def test_a_tag_that_the_host_links_brings_them_too(tree):
    question = tagged(tree, "One")
    tree.add(question, "Football")
    tagger.drain()
    assert tree.names(question) == {"Football", "Games", "Leisure"}


def test_an_ancestor_that_stands_by_itself_stays(tree):
    question = tagged(tree, "Football Games")
    tagger.reject(question, "Football", "ada")
    assert tree.names(question) == {"Games", "Leisure"}


def test_a_rejection_wins_and_the_tags_above_it_stay(tree):
    question = tagged(tree, "Football")
    tagger.reject(question, "Games", "ada")
    tagger.retag(Question, inline=True)
    assert tree.names(question) == {"Football", "Leisure"}


@pytest.mark.parametrize(("mode", "state"), [("off", None), ("suggest", "suggested")])
def test_an_ancestor_keeps_to_its_mode(tree, mode, state):
    tagger.configure_tag(tree.tag("Games"), mode=mode)
    by_machine, by_person = tagged(tree, "Football"), tagged(tree, "One")
    tagger.accept(by_person, "Football", "ada")
    for question in (by_machine, by_person):
        assert (tree.states(question).get("Games"), tree.names(question)) == (state, {"Football", "Leisure"})


def test_at_max_tags_the_farthest_ancestor_gives_way(forum):
    question = tagged(grow(forum), "Football")
    tagger.accept(question, "Volcano", "ada", source=forum.ref)
    assert forum.names(question) == {"Football", "Games", "Volcano"}
    tagger.retag(forum.ref, inline=True)
    assert forum.names(question) == {"Football", "Games", "Volcano"}


def test_shadow_mode_and_the_archive_get_no_link_unasked(tree, configure):
    (old,) = tree.ask_silently(["One"])
    tree.source.relation.add("default", [(old.pk, tree.tag("Football").pk)])
    SourceState.objects.all().delete()
    tagger.train(tree.ref)
    tagger.sweep()
    tagger.drain()
    assert tree.names(old) == {"Football"}
    run = tagger.retag(Question, tags=["Football"], inline=True)
    assert tree.names(old) == {"Football", "Games", "Leisure"}
    tagger.undo(run, inline=True)
    assert tree.names(old) == {"Football"}
    configure(MODE="shadow")
    assert not tree.names(tagged(tree, "Football"))


def test_an_absent_parent_is_no_negative(tree):
    (question,) = tree.ask_silently(["One"])
    tagger.import_tags(tree.source, {question.pk: [tree.tag("Football").pk]})
    predictor = get_predictor(tree.source)
    embeddings = dataset.read_vectors(tree.source, predictor.embedder, [str(question.pk)])
    marks = dataset.read_labelled(tree.source, predictor.vocabulary, embeddings).labels.marks.toarray()[0]
    named = {tag.name: mark for tag, mark in zip(predictor.vocabulary.tags, marks, strict=True) if mark}
    assert named == {"Football": scoring.POSITIVE, "Games": scoring.IGNORED, "Leisure": scoring.IGNORED}


def test_a_cycle_or_too_deep_a_tree_is_refused_by_name(tree):
    with pytest.raises(ValidationError, match="Leisure → Football → Games → Leisure"):
        tagger.configure_tag(tree.tag("Leisure"), parent=tree.tag("Football"))
    with pytest.raises(ValidationError, match="Volcano → Volcano"):
        tagger.configure_tag(tree.tag("Volcano"), parent="Volcano")
    chain = [tree.make_tag(f"Level {number}") for number in range(12)]
    with pytest.raises(ValidationError, match="“Level 11” would have more than 10 ancestors"):
        tagger.configure_tags({tag: {"parent": above} for above, tag in pairwise(chain)})
    assert parents(tree) == {"Football": "Games", "Games": "Leisure"}


def test_parents_may_come_from_the_hosts_own_field_which_may_hold_a_cycle(db, monkeypatch):
    host = stocked(HOSTS["own vectors"])
    monkeypatch.setattr(host.source, "tag_parent_field", "broader")
    for child, parent in (("Volcano", "Satellite"), ("Satellite", "Volcano"), ("Vaccine", "Election")):
        host.source.tags().filter(name=child).update(broader=host.tag(parent))
    assert host.names(tagged(host, "Vaccine")) == {"Vaccine", "Election"}
    assert host.names(tagged(host, "Volcano")) == {"Volcano", "Satellite"}
    assert "form a cycle" in Admin(host).text("tags")


@pytest.mark.parametrize(
    ("old", "new", "after", "names"),
    [
        ("Games", "Bitcoin", {"Football": "Bitcoin"}, {"Football", "Bitcoin"}),
        ("Games", "Football", {"Football": "Leisure"}, {"Football", "Leisure"}),
        ("Leisure", "Football", {"Football": "Games"}, {"Football", "Games"}),
    ],
)
def test_a_merged_tags_children_follow_it_until_that_is_undone(tree, old, new, after, names):
    question, before = tagged(tree, "Football"), parents(tree)
    tagger.merge_tags(old, new, source=tree.ref)
    assert (parents(tree), tree.names(question)) == (after, names)
    tagger.undo(Run.objects.get(kind="merge"), inline=True)
    assert (parents(tree), tree.names(question)) == (before, {"Football", "Games", "Leisure"})


def test_a_deleted_tag_implies_nothing_and_its_children_lose_their_parent(tree):
    question = tagged(tree, "Football")
    tree.tag("Football").delete()
    clean_up(tree.source)
    assert not tree.names(question)
    tree.tag("Leisure").delete()
    assert not parents(tree)


@pytest.fixture
def one_each(site, monkeypatch):
    monkeypatch.setattr(site.source, "min_tags", 1)
    return site


def test_every_question_with_text_gets_a_best_guess_that_comes_first_in_review(one_each):
    ask(one_each, "Another", {"Volcano": "suggested"})
    unsure, empty, sure = (tagged(one_each, title) for title in ("Will it be warm?", "", "Volcano"))
    (guess,) = one_each.assignments(unsure).filter(state="applied")
    assert (guess.reason, one_each.names(empty)) == ("guess", set())
    assert one_each.assignments(sure).get(state="applied").reason == ""
    assert tagger.explain(unsure, guess.tag.name).cause == "guess"
    cards = Admin(one_each).cards()
    assert cards.index("best guess") < cards.index("Another")


def test_a_guess_gives_way_to_a_persons_tag_and_to_a_rejection(one_each, monkeypatch):
    monkeypatch.setattr(one_each.source, "max_tags", 1)
    question = tagged(one_each, "Will it be warm?")
    (first,) = one_each.names(question)
    tagger.reject(question, first, "ada")
    tagger.retag(Question, inline=True)
    (second,) = one_each.names(question)
    chosen = min({"Bitcoin", "Volcano", "Vaccine"} - {first, second})
    monkeypatch.setattr(one_each.source, "max_tags", None)
    tagger.accept(question, chosen, "ada")
    assert (first != second, one_each.names(question)) == (True, {chosen})


def test_a_backfill_guesses_only_a_questions_best_tag(one_each):
    questions = one_each.ask_silently(["Volcano", "Vaccine"])
    tagger.retag(Question, tags=["Bitcoin"], inline=True)
    assert not any(map(one_each.names, questions))


def test_an_alias_counts_as_the_name(host):
    tagger.configure_tag(host.tag("Football"), host.ref, aliases=["Soccer"])
    assert host.names(tagged(host, "Soccer")) == {"Football"}
    question = tagged(host, "One")
    tagger.set_tags(question, ["SOCCER"], source=host.ref)
    assert host.names(question) == {"Football"}
    admin = Admin(host)
    assert [tag["name"] for tag in admin.get("tag_names", q="socc").json()["tags"]] == ["Football"]
    assert "Football" in admin.text("tags", q="socc")


def test_an_alias_names_one_tag(site):
    tagger.configure_tag(site.tag("Football"), aliases=["Soccer"])
    for alias in ("soccer", "Football"):
        with pytest.raises(ValidationError, match="already names the tag “Football”"):
            tagger.configure_tag(site.tag("Volcano"), aliases=[alias])


@pytest.mark.parametrize(
    ("title", "is_applied"),
    [
        ("Who lands on mars's moon?", True),
        ("By Mar 31?", False),
        ("Will the U.S. Space Force grow?", True),
        ("Give us space force", False),
    ],
)
def test_a_phrase_in_the_title_always_applies_its_tag(site, title, is_applied):
    tagger.configure_tag(site.tag("Satellite"), phrases=["Mars", "US space force"])
    question = tagged(site, title)
    assert ("Satellite" in site.names(question)) == is_applied
    assert any(each.reason == "phrase" for each in tagger.suggest(title, source=site.ref)) == is_applied
    tagger.reject(question, "Satellite", "ada")
    tagger.retag(Question, inline=True)
    assert "Satellite" not in site.names(question)


def test_the_tags_page_sets_them_and_shows_the_tree(tree):
    admin, tag = Admin(tree), get_vocabulary(tree.source).find("Leisure").id
    refused = admin.submit("tag", tag, mode="automatic", parent="Football")
    assert "would form a cycle" in refused.text
    admin.submit("tag", tag, mode="automatic", parent="Bitcoin", aliases="Fun, Play", phrases="day off")
    settle()
    assert tree.names(tagged(tree, "A day off")) == {"Leisure", "Bitcoin"}
    page = admin.text("tags")
    places = [page.index(f">{name}</a>") for name in ("Bitcoin", "Leisure", "Games", "Football", "Election")]
    assert places == sorted(places)
