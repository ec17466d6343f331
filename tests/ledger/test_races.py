"""The host and a worker in two real transactions, with the worker stopped at the worst moment."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event

import pytest
from django.db import connection, connections, transaction

import tagger
from tagger.models import QuestionRecord, Run, SourceState
from tagger.queue.jobs import on_own_connections
from tagger.runs import batches, lifecycle
from tagger.sources.links import Relation
from tests.admin.moderators import Admin, tag_id
from tests.e2e.helpers import wait_for
from tests.hosts.drivers import HOSTS, execute, stocked

pytestmark = pytest.mark.django_db(transaction=True)


def is_anyone_waiting():
    return execute("default", "SELECT 1 FROM pg_locks WHERE NOT granted")


def during(monkeypatch, step, action):
    """Drain, and run `action` once the worker has done `step` and not yet committed."""
    reached, acted, write = Event(), Event(), getattr(Relation, step)

    def slowly(*args):
        write(*args)
        reached.set()
        wait_for(lambda: acted.is_set() or is_anyone_waiting())

    with monkeypatch.context() as patch, ThreadPoolExecutor(1) as pool:
        patch.setattr(Relation, step, slowly)
        worker = pool.submit(on_own_connections, tagger.drain)
        assert reached.wait(60)
        action()
        acted.set()
        worker.result()


@pytest.mark.parametrize("shape", ["demo", "through", "taggit"])
def test_a_person_adds_the_tag_that_a_worker_is_adding(monkeypatch, shape):
    host = stocked(HOSTS[shape])
    question = host.ask("Bitcoin")
    during(monkeypatch, "add", lambda: host.add(question, "Bitcoin"))
    assert host.names(question) == {"Bitcoin"}


@pytest.mark.parametrize("step", ["remove", "add"])
@pytest.mark.parametrize("doomed", ["question", "tag"])
def test_the_hosts_delete_succeeds_while_a_worker_moves_its_links(monkeypatch, step, doomed):
    site = stocked(HOSTS["demo"])
    question = site.ask("Bitcoin")
    tagger.drain()
    site.edit(question, "Volcano")
    row = question if doomed == "question" else site.tag("Volcano")
    during(monkeypatch, step, row.delete)
    assert not site.source.relation.links("default").exists()


def test_a_merge_and_the_hosts_deletes_both_succeed(monkeypatch):
    monkeypatch.setattr(lifecycle, "BATCH_SIZE", 40)
    site = stocked(HOSTS["demo"])
    questions = site.ask_silently(["One"] * 400)
    tagger.import_tags(site.source, {question.pk: [site.tag("Bitcoin").pk] for question in questions})
    with ThreadPoolExecutor(1) as pool:
        merge = pool.submit(
            on_own_connections, lambda: tagger.merge_tags("Bitcoin", "Volcano", source=site.source)
        )
        for start in range(10):
            site.source.questions().filter(pk__in=[q.pk for q in questions[start::20]]).order_by(
                "-pk"
            ).delete()
        merge.result()
    assert site.tag("Volcano").questions.count() == site.source.relation.links("default").count() == 200
    assert "failed" not in tagger.report_of(Run.objects.get()).skipped


@contextmanager
def frozen_worker(host, question, removing=()):
    """Another transaction holds the question, and the links of `removing`, until the block ends."""
    holding, released = Event(), Event()

    def hold():
        with transaction.atomic():
            list(QuestionRecord.objects.filter(key=question.pk).select_for_update())
            host.source.relation.remove("default", [(question.pk, host.tag(name).pk) for name in removing])
            holding.set()
            assert released.wait(20), "the form waited for the worker"
            transaction.set_rollback(True)

    with ThreadPoolExecutor(1) as pool:
        worker = pool.submit(on_own_connections, hold)
        assert holding.wait(60)
        yield
        released.set()
        worker.result()


@pytest.mark.parametrize("removing", [[], ["Bitcoin"]])
def test_a_frozen_worker_neither_stalls_a_form_nor_loses_its_decisions(removing):
    site = stocked(HOSTS["demo"])
    question = site.ask("Bitcoin")
    tagger.drain()
    with frozen_worker(site, question, removing):
        site.open_form(question)("Volcano", user="author")
    assert "Volcano" in site.names(question)
    tagger.drain()
    assert site.names(question) == {"Volcano"}
    assert set(site.assignments(question).values_list("state", "decided_by")) == {
        ("rejected", "author"),
        ("accepted", "author"),
    }


def test_a_merge_inside_the_hosts_transaction_gives_up_on_a_lock():
    site = stocked(HOSTS["demo"])
    question = site.ask("Bitcoin")
    tagger.drain()
    with frozen_worker(site, question), pytest.raises(tagger.Refused, match="holds"), transaction.atomic():
        tagger.merge_tags("Bitcoin", "Volcano", source=site.source)
    assert site.names(question) == {"Bitcoin"}


def test_the_admins_merge_keeps_no_locks_under_atomic_requests(monkeypatch):
    site, inside = stocked(HOSTS["demo"]), []
    site.ask("Bitcoin")
    tagger.drain()
    monkeypatch.setitem(connections.settings["default"], "ATOMIC_REQUESTS", True)
    monkeypatch.setattr(batches, "run_inline", lambda run: inside.append(connection.in_atomic_block))
    Admin(site).submit("tag_merge", tag_id(site, "Bitcoin"), into="Volcano")
    assert inside == [False]


def test_overlapping_first_sweeps_log_nothing(caplog):
    for host in HOSTS.values():
        stocked(host).ask_silently(["Bitcoin"] * 300)
    SourceState.objects.all().delete()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(on_own_connections, [tagger.sweep] * 4))
    assert caplog.records == []
    assert not QuestionRecord.objects.filter(seen=False).exists()


def test_an_undo_waits_out_a_lock():
    site = stocked(HOSTS["demo"])
    [question] = site.ask_silently(["Bitcoin"])
    run = tagger.retag(site.source, inline=True)
    with ThreadPoolExecutor(1) as pool, transaction.atomic():
        list(QuestionRecord.objects.select_for_update())
        undoing = pool.submit(on_own_connections, lambda: tagger.undo(run, inline=True))
        wait_for(is_anyone_waiting)
        wait_for(lambda: not is_anyone_waiting())  # it has given up once, and will come back
    undoing.result()
    assert site.names(question) == set()
