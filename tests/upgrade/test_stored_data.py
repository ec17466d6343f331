"""What each earlier release stored opens whole. The write_ scripts say what their databases hold."""

import gzip
from pathlib import Path

import pytest
from django.core.management import call_command
from django.db import connection, transaction

import tagger
from questions.models import Question
from tagger.models import Advice, AdvisorUsage, Decision, ModelVersion, QuestionRecord, Run, TagProfile, Topic
from tagger.testing import settle
from tests.admin.moderators import Admin, make_user
from tests.hosts.drivers import HOSTS

SITE = HOSTS["demo"]


@pytest.fixture
def upgraded(request, transactional_db, configure):
    release, last_migration = getattr(request, "param", ("0_1_0", "0004"))
    configure(RETENTION_DAYS=100_000)
    statements = gzip.decompress(Path(__file__).with_name(f"database_{release}.sql.gz").read_bytes()).decode()
    call_command("migrate", "tagger", last_migration, verbosity=0)
    try:
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("DELETE FROM tagger_sourcestate")
            cursor.execute(statements)
    finally:
        call_command("migrate", verbosity=0)
    return {question.public_id: question for question in Question.objects.all()}


def test_a_database_of_the_first_release_migrates_and_works(upgraded):
    def states(name):
        return SITE.states(upgraded[name])

    assert [states(name) for name in ("accepted", "rejected", "undone", "stale", "bulk", "imported0")] == [
        {"Bitcoin": "accepted"},
        {"Football": "rejected"},
        {"Football": "applied"},
        {"Football": "conflict"},
        {"Vaccine": "accepted"},
        {"Football": "given"},
    ]
    volcano = TagProfile.objects.get(name="Volcano")
    assert (volcano.description, volcano.keywords, volcano.negative_keywords) == (
        "Eruptions",
        ["lava"],
        ["cake"],
    )
    assert TagProfile.objects.values_list("mode", "suggest_threshold").get(name="Vaccine") == (
        "suggest",
        0.35,  # as many tags reach this as reached 0.25
    )

    # Tagging goes on before any training, and the queued save is not lost.
    assert ModelVersion.objects.filter(live=True).exists()
    assert tagger.is_pending(upgraded["queued"])
    tagger.drain()
    assert SITE.names(upgraded["queued"]) == {"Volcano"}

    # Only the author's set stops counting against other tags, and the tag that it lost comes back.
    complete = set(
        QuestionRecord.objects.filter(newest_tag_when_completed__isnull=False).values_list("key", flat=True)
    )
    assert complete == {
        str(question.pk) for name, question in upgraded.items() if name.startswith("imported")
    }
    tagger.sweep()
    settle()
    assert states("author") == {"Vaccine": "given", "Bitcoin": "applied"}
    assert SITE.names(upgraded["vanished"]) == SITE.names(upgraded["rejected"]) == set()
    refusal = SITE.open_form(upgraded["rejected"])("Football", user=make_user("author"))
    assert "A moderator has rejected" in str(refusal)

    admin = Admin(SITE)
    bulk, retag = Run.objects.filter(started_by="moderator").order_by("pk")
    assert len(admin.get("history").context["rows"]) == 5
    assert Topic.objects.get(status="dismissed").name in admin.text("topics")
    assert all(
        admin.text(*page) for page in [("overview",), ("versions",), ("run", bulk.pk), ("run", retag.pk)]
    )

    assert SITE.names(upgraded["run0"]) == {"Volcano"}
    for run in (bulk, retag):
        tagger.undo(run, inline=True)
    tagger.undo(Decision.objects.get(question__key=upgraded["accepted"].pk))
    assert [states(name) for name in ("run0", "bulk", "accepted")] == [
        {},
        {"Vaccine": "suggested"},
        {"Bitcoin": "applied"},
    ]


@pytest.mark.parametrize("upgraded", [("0_2_0", "0010")], indirect=True)
def test_a_database_of_the_second_release_migrates_and_works(upgraded):
    assert [SITE.states(upgraded[name]) for name in ("merged", "rejected", "removed", "run")] == [
        {"Bitcoin": "given"},
        {"Football": "rejected"},
        {"Football": "rejected"},
        {"Volcano": "applied"},
    ]
    assert TagProfile.objects.get(name="Volcano").apply_threshold == 0.58
    assert tagger.tag_aliases(SITE.ref) == {"Coins": SITE.tag("Bitcoin").pk}
    assert [name for name, q in upgraded.items() if tagger.removed_tags(SITE.ref, [q.pk])[q.pk]] == [
        "removed"
    ]
    assert Advice.objects.filter(state="answered").count() == 4
    assert AdvisorUsage.objects.values_list("calls", "finished_calls").get() == (4, 4)

    tagger.sweep()
    settle()
    assert SITE.names(upgraded["queued"]) == {"Volcano"}
    admin, (merge, retag) = Admin(SITE), Run.objects.order_by("pk")
    assert all(
        admin.text(*page) for page in [("overview",), ("history",), ("run", merge.pk), ("run", retag.pk)]
    )

    tagger.undo(Decision.objects.get(state="complete"))
    assert QuestionRecord.objects.get(key=upgraded["complete"].pk).newest_tag_when_completed is None
    for run in (merge, retag):
        tagger.undo(run, inline=True)
    assert (SITE.names(upgraded["merged"]), SITE.names(upgraded["run"])) == ({"Coins"}, set())
    assert not tagger.tag_aliases(SITE.ref)


def test_the_app_can_be_removed_and_leaves_the_hosts_links(upgraded):
    tagger.merge_tags("Bitcoin", "Volcano", source=SITE.source)
    Admin(SITE).call("complete", key=str(upgraded["accepted"].pk))
    links = Question.tags.through.objects.count()
    try:
        call_command("migrate", "tagger", "zero", verbosity=0)
        assert Question.tags.through.objects.count() == links
    finally:
        call_command("migrate", verbosity=0)
