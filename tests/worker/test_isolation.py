"""One fault stays one fault."""

from datetime import timedelta
from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.db import transaction
from django.utils import timezone

import tagger
from tagger.ml.encoders.hashing import HashingEncoder
from tagger.models import Job, Run, Topic
from tagger.queue import jobs, leases
from tagger.testing import settle
from tagger.worker.status import status_of
from tests.admin.moderators import Admin
from tests.discovery.subjects import titles
from tests.hosts.drivers import execute


def command(name, *arguments):
    call_command(name, *arguments, source="questions.question.tags", stdout=StringIO(), stderr=StringIO())


def fail_on(monkeypatch, word):
    encode = HashingEncoder.encode_questions
    monkeypatch.setattr(
        HashingEncoder,
        "encode_questions",
        lambda self, texts: 1 / 0 if word in "".join(texts) else encode(self, texts),
    )


@pytest.mark.parametrize("body", ["&#" + "1" * 4301, "poison"], ids=["entity", "encoder"])
def test_no_text_stops_the_work_on_others(site, monkeypatch, body):
    fail_on(monkeypatch, "poison")
    bad, good = site.ask("Volcano", body=body), site.ask("Bitcoin")
    site.ask_silently(titles("Volcano", 8))
    tagger.accept(bad, "Vaccine")
    tagger.drain()
    assert site.names(good) == {"Bitcoin"}
    assert status_of(site.source).failure_count == (body == "poison")
    for name in ("tagger_train", "tagger_topics", "tagger_map", "tagger_audit"):
        command(name)
    assert Topic.objects.exists()
    assert tagger.retag(site.source, inline=True).status == Run.Status.FINISHED
    admin = Admin(site)
    assert admin.get("question", key=bad.pk).status_code == admin.why(bad, "Volcano").status_code == 200
    draft = {"source": site.source.name, "title": body}
    assert admin.client.post("/tagger/suggest/", draft, content_type="application/json").status_code == 200


def test_an_inline_run_with_failures_exits_with_an_error(site, monkeypatch):
    site.ask_silently(["Bitcoin", "poison"])
    fail_on(monkeypatch, "poison")
    with pytest.raises(CommandError, match="1 questions failed"):
        command("tagger_retag", "--inline")


def test_an_encoder_that_fails_on_everything_finishes_no_run_and_trains_no_model(site, monkeypatch):
    site.ask_silently(["Bitcoin", "Volcano"])
    fail_on(monkeypatch, "")
    with pytest.raises(CommandError, match="fails on every text"):
        command("tagger_retag", "--inline")
    assert (Run.objects.get().status, status_of(site.source).version) == (Run.Status.CANCELLED, None)


def test_the_taggers_timeouts_end_with_its_savepoint(site):
    query = "SELECT current_setting('lock_timeout'), current_setting('idle_in_transaction_session_timeout')"
    with transaction.atomic():
        execute("default", "SET LOCAL lock_timeout = '9s'")
        question = site.ask("Bitcoin")
        tagger.drain()
        site.open_form(question)("Volcano")
        tagger.merge_tags("Volcano", "Vaccine", source=site.source)
        assert execute("default", query) == [("9s", "0")]


def test_a_job_that_kills_its_workers_is_reported_and_set_aside(site):
    jobs.request(site.source, jobs.TRAIN)
    claims = []
    for _ in range(leases.SUSPECT_ATTEMPTS + 1):
        Job.objects.update(due_at=timezone.now() - timedelta(seconds=1))  # the lease has run out
        claims.append(bool(jobs.claim(site.source)))
    assert claims == [True] * leases.SUSPECT_ATTEMPTS + [False]
    assert "3 workers died" in status_of(site.source).problems[-1]
    jobs.request(site.source, jobs.TRAIN, if_idle=True)
    assert not leases.due(jobs.requested(site.source)).exists()
    jobs.request(site.source, jobs.TRAIN, force=True)
    settle()
    assert (Job.objects.get(kind=jobs.TRAIN).error, bool(status_of(site.source).version)) == ("", True)
