import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from celery.utils import sysinfo
from django.core.signals import request_finished, request_started

import tagger
from tagger.embeddings import loading
from tagger.models import ModelVersion
from tagger.queue.jobs import on_own_connections
from tests.e2e.helpers import TITLES, assert_settled, titles, wait_for
from tests.hosts.drivers import HOSTS, stocked

pytestmark = pytest.mark.e2e


@pytest.fixture
def site(start_worker):
    return stocked(HOSTS["demo"])


def test_a_worker_tags_a_save_as_suggest_said_it_would(site, start_worker):
    title = TITLES["Volcano"].format(30)
    promised = {s.name for s in tagger.suggest(title, source=site.source) if s.action == "apply"}
    start_worker(beat=False)
    site.ask("A first save, which makes sure that the worker is up")
    wait_for(lambda: ModelVersion.objects.live(site.source))
    question = site.ask(title)
    assert wait_for(lambda: site.names(question)) == promised == {"Volcano"}


def test_saves_outlast_a_stopped_broker(site, start_worker, services):
    start_worker()
    services.stop_broker()
    question = site.ask(TITLES["Bitcoin"].format(200))
    services.start_broker()
    assert wait_for(lambda: site.names(question)) == {"Bitcoin"}


def test_saves_outlast_a_frozen_broker(site, start_worker, services):
    start_worker()
    pid = services.broker_pid
    os.kill(pid, signal.SIGSTOP)
    try:
        questions = [site.ask(title) for title in titles(6)]
    finally:
        os.kill(pid, signal.SIGCONT)
    assert_settled(site)
    assert all(site.names(question) for question in questions)


def test_racing_edits_leave_no_question_stale(site, start_worker):
    start_worker(concurrency=2, SCAN_PER_SWEEP=0)
    questions = [site.ask(title) for title in titles(12)]
    assert_settled(site)

    def edit_all(offset):
        for number, title in enumerate(titles(150)):
            site.edit(site.source.questions().get(pk=questions[(number * 5 + offset) % 12].pk), title)

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda offset: on_own_connections(lambda: edit_all(offset)), range(3)))
    assert_settled(site)


def test_a_web_process_without_the_model_asks_a_worker(site, start_worker, configure, tmp_path, monkeypatch):
    start_worker()
    wait_for(lambda: ModelVersion.objects.live(site.source))
    local = tagger.suggest(TITLES["Vaccine"].format(9), source=site.source)
    configure(CACHE_DIR=tmp_path / "empty")
    monkeypatch.setattr(loading, "_loaded", {})

    def in_a_request():
        request_started.send(None)
        try:
            return tagger.suggest(TITLES["Vaccine"].format(9), source=site.source)
        except tagger.EncoderError:
            return None  # the worker was busy
        finally:
            request_finished.send(None)

    assert wait_for(in_a_request) == local
    assert not (tmp_path / "empty").exists()


def test_dramatiq_can_replace_celery(site, start_worker):
    start_worker("dramatiq", "tests.hosts.queue", "-p1", "-t1", DISPATCH="tests.hosts.queue.dispatch")
    question = site.ask(TITLES["Football"].format(4))
    assert wait_for(lambda: site.names(question)) == {"Football"}
    silent = site.ask_silently(titles(12))
    run = tagger.retag(site.source)
    wait_for(lambda: site.names(silent[0]) and tagger.report_of(run).done == 13)


def test_starting_django_loads_nothing_heavy():
    code = (
        "import sys, django; django.setup(); import django.urls; django.urls.get_resolver().url_patterns;"
        "print(*{'torch', 'onnxruntime', 'gensim', 'sklearn', 'scipy', 'tokenizers'} & set(sys.modules))"
    )
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stdout.strip()) == (0, ""), done.stderr


@pytest.mark.skipif(not hasattr(sysinfo, "is_auto_concurrency"), reason="this Celery has no such value")
def test_a_worker_may_choose_its_own_concurrency(site, start_worker):
    start_worker(concurrency="auto")
    question = site.ask(TITLES["Bitcoin"].format(200))
    assert wait_for(lambda: site.names(question)) == {"Bitcoin"}
