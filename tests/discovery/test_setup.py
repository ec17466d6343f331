"""Proposed names, parents and aliases, and what approving them does."""

import json
import re

import pytest
from scipy import sparse

import tagger
from tagger.advisor import backends
from tagger.ledger.vocabulary import get_vocabulary
from tagger.ml.discovery import new_names, parents
from tagger.models import Run, TagProposal, Topic
from tagger.testing import settle
from tests.admin.moderators import Admin, make_user
from tests.advisor.stand_in import StandIn, completion
from tests.hosts.drivers import stocked

NEWS = [
    *[(f"Will Boeing deliver {n} planes?", "A question about Boeing and its planes.") for n in range(8)],
    *[(f"Will the price rise in March by {n}?", "The price is that of the day.") for n in range(12)],
    *[(f"Will Lagarde resign in week {n}?", "It counts if Christine Lagarde resigns.") for n in range(5)],
    *[(f"Will the ECB's rate be {n}?", "The rate is set by the European Central Bank.") for n in range(3)],
]


def test_names_are_found_with_their_spellings_and_the_fastest_rising_first():
    found = new_names.find(NEWS, "en")
    assert [name.spellings for name in found] == [
        ["Christine Lagarde", "Lagarde"],
        ["European Central Bank", "ECB"],
        ["Boeing"],
    ]
    assert [name.spellings[0] for name in new_names.uncovered(found, ["lagarde", "E.C.B."])] == ["Boeing"]


def test_parents_from_names():
    names = [
        "Politics",
        "Politics – US",
        "Science",
        "Science/Physics",
        "local politics",
        "Mexico",
        "New Mexico",
    ]
    common = parents.common_stems(["On politics in Mexico"], "en")
    assert parents.from_names(names, "en", common) == {1: 0, 3: 2, 4: 0}


def test_parents_from_labels_are_the_narrowest_that_tell_something():
    rows = [[1, 1, 1, 1]] * 4 + [[0, 1, 1, 1]] * 5 + [[0, 0, 1, 1]] * 10 + [[0, 0, 0, 1]] * 30
    assert parents.from_labels(sparse.csr_matrix(rows)) == {0: 1, 1: 2}


@pytest.fixture
def news(site):
    stocked(site)
    for title, body in NEWS:
        site.ask(title, body=body)
    settle()
    return site


def holders(site, name):
    return site.source.questions().filter(tags__name=name).count()


def test_approving_a_name_tags_the_questions_that_it_showed_and_can_be_undone(news):
    admin = Admin(news)
    admin.submit("work_start", "names")
    settle()
    assert "Christine Lagarde" in admin.text("names")
    lagarde, bank = (Topic.objects.get(name__contains=part) for part in ("Lagarde", "Central"))
    admin.submit("topic_settle", lagarde.pk, action="create", name="Christine Lagarde")
    admin.submit("topic_settle", bank.pk, action="merge", into="Bitcoin")
    settle()
    assert (holders(news, "Christine Lagarde"), holders(news, "Bitcoin")) == (5, 3)
    assert set(tagger.tag_aliases(news.source)) == {"Lagarde", "ECB", "European Central Bank"}
    assert "ECB" not in admin.text("names")
    tagger.undo(Run.objects.latest("pk"), inline=True)
    assert (holders(news, "Bitcoin"), set(tagger.tag_aliases(news.source))) == (0, {"Lagarde"})
    assert "ECB" in admin.text("names")


def test_a_dismissed_name_stays_away_and_one_whose_tag_is_deleted_returns(news):
    admin = Admin(news)
    admin.submit("work_start", "names")
    settle()
    admin.submit("topic_settle", Topic.objects.get(name="Boeing").pk, action="dismiss")
    admin.submit(
        "topic_settle", Topic.objects.get(name__contains="Lagarde").pk, action="create", name="Lagarde"
    )
    settle()
    news.tag("Lagarde").delete()
    admin.submit("work_start", "names")
    settle()
    assert {topic.name for topic in Topic.objects.filter(status="proposed")} == {
        "Christine Lagarde",
        "European Central Bank",
    }


def structure(site):
    vocabulary = get_vocabulary(site.source)
    return {
        (t.name, t.parent and vocabulary.by_key[t.parent].name, *t.aliases)
        for t in vocabulary.tags
        if t.parent or t.aliases
    }


def approve(admin, page, untick=()):
    ids = re.search(r'name="shown" value="([^"]*)"', page)[1]
    ticked = TagProposal.objects.filter(pk__in=ids.split()).exclude(tag__name__in=untick)
    admin.submit("setup", shown=ids, ticked=[each.pk for each in ticked])
    settle()
    return Run.objects.latest("pk")


def test_the_set_up_is_previewed_approved_and_undone_as_a_whole(news):
    for name in ("Volcano/Lava", "Football – Clubs", "Christine Lagarde"):
        news.make_tag(name)
    questions = news.ask_silently([f"Number {n}" for n in range(4)])
    tagger.import_tags(news.source, {question.pk: [news.tag("Volcano/Lava").pk] for question in questions})
    admin = Admin(news)
    admin.submit("work_start", "setup")
    settle()
    page = admin.text("setup")
    assert "People add it on only 0 of 4" in page
    dry = approve(admin, page, untick=["Football – Clubs"])
    assert (dry.kind, structure(news), holders(news, "Volcano")) == ("dry_run", set(), 0)
    admin.submit("run_action", dry.pk, "repeat")
    settle()
    assert structure(news) == {("Volcano/Lava", "Volcano"), ("Christine Lagarde", "", "Lagarde")}
    real = Run.objects.latest("pk")
    assert (holders(news, "Volcano"), tagger.report_of(real).totals) == (4, tagger.report_of(dry).totals)
    assert " checked" not in admin.text("setup")
    tagger.undo(real, inline=True)
    assert (structure(news), holders(news, "Volcano")) == (set(), 0)


def test_the_advisor_drafts_all_tags_in_a_call_and_cannot_close_a_cycle(site, configure):
    stocked(site)
    rows = [
        {
            "name": "Football",
            "parent": "Volcano",
            "aliases": ["Soccer", "Bitcoin", 5],
            "description": "Ball <b>games",
            "keywords": ["goal"],
        },
        {"name": "Volcano", "parent": "Football", "aliases": "soccer"},
        {"name": "Nothing", "parent": "Volcano"},
    ]
    backends._load.cache_clear()
    with StandIn() as server:
        server.respond = lambda request: completion(json.dumps({"tags": rows}))
        configure(ADVISOR=server.setting)
        (admin := Admin(site)).submit("work_start", "setup", ask="")
        settle()
        assert len(server.requests) == 1
        server.shutdown()
    admin.submit("run_action", approve(admin, admin.text("setup")).pk, "repeat")
    football = get_vocabulary(site.source).find("soccer")
    assert (structure(site), football.keywords) == ({("Football", "Volcano", "Soccer")}, ("goal",))
    assert football.description.startswith("Ball")


def test_the_set_up_needs_someone_who_sees_every_question(forum):
    forum.ask("Secret", is_draft=True)
    assert Admin(forum, make_user("ada", "tagger")).get("setup").status_code == 302
