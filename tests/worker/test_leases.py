"""Work that a worker took comes back, whether the worker fails or dies."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db.models import F

import tagger
from tagger.embeddings import remote
from tagger.models import EncodingRequest, Job, ModelVersion, OutboxEntry, RunBatch, SourceState
from tagger.queue import jobs, leases
from tagger.runs import batches
from tagger.tagging.predictor import get_predictor
from tagger.testing import settle
from tagger.worker.status import status_of
from tests.hosts.drivers import HOSTS, stocked


def wait_out(model, time):
    model.objects.update(due_at=F("due_at") - time)


def test_each_kind_of_work_comes_back_once_its_lease_has_run_out(site):
    saved, (archived,) = site.ask("Bitcoin"), site.ask_silently(["Volcano"])
    tagger.train(site.source)
    tagger.retag(questions=site.source.questions().filter(pk=archived.pk))
    jobs.request(site.source, jobs.TRAIN, force=True)
    kinds = [
        OutboxEntry.objects.of(site.source),
        batches.open_batches(site.source),
        jobs.requested(site.source),
    ]
    assert all(leases.claim(rows) for rows in [*kinds, SourceState.objects.of(site.source)])

    def done():
        tagger.sweep()
        settle()
        swept = SourceState.objects.of(site.source).get().swept_at
        return [
            bool(part)
            for part in (
                site.names(saved),
                site.names(archived),
                ModelVersion.objects.of(site.source)[1:],
                swept,
            )
        ]

    assert done() == [False] * 4
    for model in (OutboxEntry, RunBatch, Job, SourceState):
        wait_out(model, leases.LEASE)
    assert done() == [True] * 4


def test_a_lease_grows_with_each_try_that_never_ends(site):
    site.ask("Bitcoin")
    rows, claimed = OutboxEntry.objects.of(site.source), []
    for _ in range(4):
        claimed.append(bool(leases.claim(rows)))
        wait_out(OutboxEntry, leases.LEASE)
    assert claimed == [True, True, False, True]


def test_a_job_that_fails_says_why_waits_and_then_works(site, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("tagger.worker.maintenance.train", lambda source: 1 / 0)
        jobs.request(site.source, jobs.TRAIN)
        settle()
    assert "The train job failed. ZeroDivisionError" in status_of(site.source).problems[-1]
    settle()
    assert not ModelVersion.objects.exists()
    wait_out(Job, timedelta(minutes=1))
    settle()
    assert (ModelVersion.objects.count(), status_of(site.source).failed_jobs) == (1, [])


@pytest.mark.django_db(transaction=True)
def test_a_worker_encodes_for_a_web_process_or_it_gives_up(monkeypatch):
    source = stocked(HOSTS["demo"]).source
    local, encoder = get_predictor(source).embedder.encoder, remote.RemoteEncoder(source)
    with ThreadPoolExecutor(1) as pool:
        asking = pool.submit(
            lambda: (encoder.encode_questions(["Lava"]), encoder.encode_tags(["Ash", "Ice"]))
        )
        while not asking.done():
            tagger.drain()
    question, tags = asking.result()
    assert (question.vectors == local.encode_questions(["Lava"]).vectors).all()
    assert question.readable.tolist() == [True]
    assert (tags == local.encode_tags(["Ash", "Ice"])).all()
    monkeypatch.setattr(remote, "TIMEOUT_SECONDS", 0.05)
    with pytest.raises(tagger.EncoderError, match="No worker answered"):
        encoder.encode_tags(["Ash"])
    assert not EncodingRequest.objects.exists()
