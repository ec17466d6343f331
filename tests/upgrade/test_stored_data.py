"""What release 0.1.0 stored opens whole. write_database.py says what the database holds."""

import gzip
from pathlib import Path

import pytest
from django.core.management import call_command
from django.db import connection, transaction

import tagger
from questions.models import Question
from tagger.models import Decision, ModelVersion, QuestionRecord, Run, TagProfile, Topic
from tagger.testing import settle
from tests.admin.moderators import Admin, make_user
from tests.hosts.drivers import HOSTS

SITE = HOSTS["demo"]


@pytest.fixture
def upgraded(transactional_db, configure):
    configure(RETENTION_DAYS=100_000)
    statements = gzip.decompress(Path(__file__).with_name("database_0_1_0.sql.gz").read_bytes()).decode()
    call_command("migrate", "tagger", "0004", verbosity=0)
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
        QuestionRecord.objects.filter(complete_through__isnull=False).values_list("key", flat=True)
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


def test_the_app_can_be_removed_and_leaves_the_hosts_links(upgraded):
    tagger.merge_tags("Bitcoin", "Volcano", source=SITE.source)
    Admin(SITE).call("complete", key=str(upgraded["accepted"].pk))
    links = Question.tags.through.objects.count()
    try:
        call_command("migrate", "tagger", "zero", verbosity=0)
        assert Question.tags.through.objects.count() == links
    finally:
        call_command("migrate", verbosity=0)
