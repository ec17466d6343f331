"""The host and a worker in two real transactions, with the worker stopped at the worst moment."""

import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
from django.db import transaction

import tagger
from tagger.models import Item
from tagger.pipeline.queue.jobs import on_own_connections
from tagger.sources.links import Relation
from tests.hosts.drivers import HOSTS, stocked

pytestmark = pytest.mark.django_db(transaction=True)


def during(monkeypatch, step, action):
    """Drain, and run `action` once the worker has done `step` and not yet committed."""
    reached, write = Event(), getattr(Relation, step)

    def slowly(*args):
        write(*args)
        reached.set()
        time.sleep(0.45)

    with monkeypatch.context() as patch, ThreadPoolExecutor(1) as pool:
        patch.setattr(Relation, step, slowly)
        worker = pool.submit(on_own_connections, tagger.drain)
        assert reached.wait(60)
        action()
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


def test_an_undo_waits_out_a_lock():
    site = stocked(HOSTS["demo"])
    [question] = site.ask_silently(["Bitcoin"])
    run = tagger.retag(site.source, inline=True)
    with ThreadPoolExecutor(1) as pool, transaction.atomic():
        list(Item.objects.select_for_update())
        undoing = pool.submit(on_own_connections, lambda: tagger.undo(run, inline=True))
        time.sleep(1.5)
    undoing.result()
    assert site.names(question) == set()
