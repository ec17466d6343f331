"""What the code must not assume about its database, its queue, its machine and its users."""

import subprocess
import sys
import zlib
from datetime import timedelta
from types import SimpleNamespace

import pytest
from celery.concurrency import get_implementation
from django.core.management import CommandError, call_command
from django.db import connection
from django.db.backends.postgresql.psycopg_any import is_psycopg3
from django.db.models.functions import Now
from django.utils import timezone
from prometheus_client import CollectorRegistry

import tagger
from tagger import tasks
from tagger.advisor import usage
from tagger.checks import check_configuration, check_discovery, check_search_path
from tagger.conf import get_settings
from tagger.embeddings import index, loading
from tagger.ledger.visibility import Viewer
from tagger.metrics import Collector
from tagger.ml import extras
from tagger.ml.encoders.hashing import HashingEncoder
from tagger.models import Job, SourceState
from tagger.queue import jobs
from tagger.runs import batches
from tagger.testing import settle
from tagger.training import schedule
from tagger.worker.status import status_of
from tests.advisor.stand_in import WORDS
from tests.hosts.drivers import HOSTS, execute, stocked


@pytest.mark.parametrize(
    ("pool", "most", "threads"),
    [("prefork", None, 4), ("prefork", 8, 2), ("solo", None, 16), ("threads", None, 16)],
)
def test_only_prefork_processes_share_the_cores(monkeypatch, pool, most, threads):
    monkeypatch.setattr(loading, "cores", lambda: 16)
    monkeypatch.setattr(loading, "processes", 1)
    tasks.share_cores(SimpleNamespace(pool_cls=get_implementation(pool), concurrency=4, max_concurrency=most))
    assert loading.thread_count() == threads


def test_sweeps_never_expire_and_a_pile_of_them_does_the_work_once(site, configure):
    configure(DISPATCH=None)
    tasks.schedule_sweep(SimpleNamespace(scheduler=SimpleNamespace(update_from_dict=(schedule := {}).update)))
    assert "options" not in schedule["tagger.sweep"]
    for _ in range(5):
        tagger.work("sweep")
    assert SourceState.objects.of(site.source).get().passes == 1


@pytest.mark.skipif(is_psycopg3, reason="psycopg 3 has no such mode")
def test_tagging_works_with_psycopg2_in_its_mode_for_green_threads(site):
    from psycopg2 import extensions, extras

    extensions.set_wait_callback(extras.wait_select)
    try:
        question = site.ask("Volcano")
        tagger.drain()
    finally:
        extensions.set_wait_callback(None)
    assert site.names(question) == {"Volcano"}


def test_a_stored_vector_is_the_one_that_was_encoded(db):
    import numpy as np

    from tagger.embeddings import store

    halves = np.arange(0x7C00, dtype=np.uint16).view(np.float16).reshape(-1, 512)
    packed = dict(enumerate(store.pack(np.vstack([halves, -halves]))))
    store.write_tags("default", 1, packed)
    assert store.read_tags("default", 1, packed) == packed


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(("pool", "helpers"), [(None, batches.HELPERS), (True, 0)])
def test_an_inline_run_takes_few_connections_on_any_machine(monkeypatch, pool, helpers):
    site, started = stocked(HOSTS["demo"]), []
    site.ask("Volcano")
    monkeypatch.setattr(loading, "cores", lambda: 128)
    monkeypatch.setattr(batches, "on_own_connections", started.append)
    with monkeypatch.context() as patch:
        patch.setattr(
            batches,
            "connections",
            {"default": SimpleNamespace(in_atomic_block=False, settings_dict={"OPTIONS": {"pool": pool}})},
        )
        assert tagger.retag(site.source, inline=True).status == "finished"
    assert len(started) == helpers


@pytest.mark.django_db(transaction=True)
def test_a_report_needs_no_server_side_cursor(monkeypatch):
    site = stocked(HOSTS["demo"])
    site.ask_silently(["Volcano"])
    monkeypatch.setattr(connection, "chunked_cursor", None)
    assert tagger.report_of(tagger.retag(site.source, inline=True)).totals["added"] == 1


@pytest.mark.django_db(transaction=True)
def test_the_index_is_built_under_a_statement_timeout(monkeypatch):
    site, seen = stocked(HOSTS["demo"]), []
    monkeypatch.setattr(index, "_update", lambda db: seen.extend(execute(db, "SHOW statement_timeout")))
    execute("default", "SET statement_timeout = '5s'")
    try:
        index.update_indexes(site.source)
        assert (seen, execute("default", "SHOW statement_timeout")) == ([("0",)], [("5s",)])
    finally:
        execute("default", "RESET statement_timeout")


@pytest.mark.django_db(transaction=True)
def test_a_role_that_may_not_build_the_index_says_who_may_and_tries_ever_more_rarely(monkeypatch):
    site = stocked(HOSTS["demo"])
    site.ask("Volcano")
    settle()
    monkeypatch.setattr(index, "INDEX_FROM", 1)
    index.request_if_due(site.source)
    Job.objects.filter(kind=jobs.INDEX).update(requested_at=Now() - timedelta(hours=2))
    execute("default", "CREATE ROLE app IN ROLE pg_read_all_data, pg_write_all_data; SET ROLE app")
    try:
        with pytest.raises(tagger.Refused) as refusal:
            index.update_indexes(site.source)
    finally:
        execute("default", "RESET ROLE; DROP ROLE app")

    def fail(source):
        raise refusal.value

    jobs.perform(site.source, jobs.claim(site.source), fail, lambda: None)
    assert jobs.pending(site.source, jobs.INDEX).due_at > timezone.now() + timedelta(hours=1)
    assert "manage.py tagger_index" in status_of(site.source).problems[-1]
    call_command("tagger_index", source=site.source.name)
    encoder = status_of(site.source).version.encoder_id
    assert index.indexed_expression("default", encoder)
    assert not status_of(site.source).failed_jobs
    execute("default", f"DROP INDEX tagger_similar_{encoder}")


def test_pgvector_outside_the_search_path_is_named(site):
    assert not check_search_path(databases=["default"])
    execute("default", "CREATE SCHEMA extensions; ALTER EXTENSION vector SET SCHEMA extensions")
    with pytest.raises(CommandError, match='search_path = "\\$user", public, extensions'):
        call_command("migrate", skip_checks=False, verbosity=0)


def test_a_user_model_may_lack_is_staff_and_permissions(forum):
    forum.ask("One", is_draft=True)
    users = SimpleNamespace(), SimpleNamespace(has_perm=lambda name: False), SimpleNamespace(has_perm=bool)
    assert [Viewer(forum.source, user).questions().count() for user in users] == [0, 0, 1]


def test_django_starts_where_there_is_no_fork():
    script = (
        "import os, sys, logging, random, threading, concurrent.futures.thread, asyncio, uuid;"
        "sys.path.append('platform'); del os.fork, os.register_at_fork; import django; django.setup()"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


@pytest.fixture
def base_install(monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda name: None)


@pytest.mark.parametrize(
    ("options", "extra"),
    [
        ({"ENCODER": None}, "compile"),
        ({"ENCODER": "lsi"}, "gensim"),
        ({"WORD_VECTORS": "words.vec"}, "gensim"),
        ({"ADVISOR": "m@http://localhost/v1"}, "advisor"),
    ],
)
def test_a_missing_extra_is_named(base_install, configure, tmp_path, options, extra):
    assert not check_configuration()
    configure(CACHE_DIR=tmp_path, **options)
    assert [f"tagger[{extra}]" in m.hint for m in check_configuration() if m.id != "tagger.W003"] == [True]


def test_without_scikit_learn_an_evaluation_works_and_topics_name_the_extra(site, base_install, tmp_path):
    questions = site.ask_silently([f"Volcano {number}" for number in range(30)])
    tagger.import_tags(site.source, {question.pk: [site.tag("Volcano").pk] for question in questions})
    call_command("tagger_evaluate", source=site.source.name, report=str(report := tmp_path / "report.html"))
    assert "tagger[discovery]" in report.read_text(encoding="utf-8")
    jobs.request(site.source, jobs.TOPICS)
    tagger.sweep()
    settle()
    status = status_of(site.source)
    assert ("tagger[discovery]" in status.failed_jobs[0].error, status.problems) == (True, [])
    assert "tagger[discovery]" in check_discovery()[0].hint


@pytest.mark.parametrize("kind", ["unmanaged", "view", "column grants"])
def test_the_sweep_finds_an_edit_where_rows_have_no_version(site, monkeypatch, caplog, kind):
    question = site.ask("Volcano")
    settle()
    table = "questions_question"
    execute("default", "SET CONSTRAINTS ALL IMMEDIATE")
    if kind == "unmanaged":
        monkeypatch.setattr(site.source.model._meta, "managed", False)
    elif kind == "view":
        execute("default", f"ALTER TABLE {table} RENAME TO rows; CREATE VIEW {table} AS SELECT * FROM rows")
    else:
        columns = ", ".join(field.column for field in site.source.model._meta.fields)
        execute("default", "CREATE ROLE narrow; GRANT ALL ON ALL TABLES IN SCHEMA public TO narrow")
        execute(
            "default", f"REVOKE SELECT ON {table} FROM narrow; GRANT SELECT ({columns}) ON {table} TO narrow"
        )
        execute("default", "SET LOCAL ROLE narrow")
    assert [tagger.sweep() for _ in range(2)] == [0, 0]
    site.edit_silently(question, "Bitcoin")
    assert (tagger.sweep(), caplog.text) == (1, "")


def test_an_english_encoder_on_a_site_with_other_languages_is_reported(configure, settings, tmp_path):
    configure(ENCODER="ibm-granite/granite-embedding-30m-english", CACHE_DIR=tmp_path)
    settings.LANGUAGES = [("en", "English"), ("de", "German")]
    assert "questions in de get no tags" in "".join(
        m.msg for m in check_configuration() if m.id == "tagger.W005"
    )


class OtherEncoder(HashingEncoder):
    identity = "other hashing"


class BlindEncoder(HashingEncoder):
    """Its vectors say nothing about a question."""

    identity = "blind hashing"

    def encode_questions(self, texts):
        return super().encode_questions([str(zlib.crc32(text.encode())) for text in texts])


def test_a_worker_from_before_a_deploy_does_not_bring_its_encoder_back(site, configure, monkeypatch):
    old, started = get_settings().ENCODER, timezone.now()
    tagger.train(site.ref)
    configure(ENCODER="python:tests.test_environments.OtherEncoder")
    new = tagger.train(site.ref)
    configure(ENCODER=old)
    monkeypatch.setattr(schedule, "configured_at", lambda: started)
    assert not schedule.training_due(site.source)
    assert tagger.train(site.ref).encoder == new.encoder


def test_an_encoder_that_does_worse_does_not_go_live(site, configure, monkeypatch):
    monkeypatch.setattr("tagger.ml.scoring.pack_terms", lambda *texts: b"")
    titles = [(name, f"{words} {n}") for n in range(12) for name, words in WORDS.items()]
    questions = site.ask_silently([title for _, title in titles])
    tagger.import_tags(
        site.ref, {q.pk: [site.tag(name).pk] for q, (name, _) in zip(questions, titles, strict=True)}
    )
    good = tagger.train(site.ref)
    configure(ENCODER="python:tests.test_environments.BlindEncoder")
    assert not tagger.train(site.ref).live
    assert "Blind" in status_of(site.source).worse_encoder
    assert (schedule.training_due(site.source), tagger.train(site.ref).encoder) == ("", good.encoder)


def test_a_fault_in_the_metrics_spares_the_hosts_and_the_calls_only_rise(site, configure):
    configure(ADVISOR="python:tests.advisor.stand_in.function")
    (registry := CollectorRegistry()).register(Collector())
    with usage.reserve(5):
        during = registry.get_sample_value("tagger_advisor_calls_total")
    assert during == registry.get_sample_value("tagger_advisor_calls_total") == 0
    execute("default", "SET CONSTRAINTS ALL IMMEDIATE; ALTER TABLE tagger_job RENAME TO gone")
    assert registry.get_sample_value("tagger_up") == 0
