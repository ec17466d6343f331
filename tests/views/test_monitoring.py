import json
import logging
from io import StringIO

import pytest
from django.core.management import call_command
from django.test import Client
from prometheus_client.parser import text_string_to_metric_families

import tagger
from tagger.testing import settle
from tests.admin.moderators import Admin, ask, make_user, spot_check
from tests.hosts.drivers import execute

PATHS = ["/tagger/health/", "/tagger/status/", "/tagger/metrics/"]


@pytest.fixture
def monitor(monkeypatch):
    monkeypatch.setenv("TAGGER_MONITORING_TOKEN", "letmein")
    return Client(headers={"Authorization": "Bearer letmein"})


@pytest.mark.parametrize("path", PATHS)
def test_it_is_closed_to_the_public_and_to_who_sees_only_a_part(forum, monkeypatch, path):
    forum.ask("One", is_draft=True)
    for token in ("", "letmein"):
        monkeypatch.setenv("TAGGER_MONITORING_TOKEN", token)
        for header in ("", "Bearer ", "Bearer wrong"):
            assert Client().get(path, headers={"Authorization": header}).status_code == 401
    assert Admin(forum, make_user("narrow", "tagger")).client.get(path).status_code == 403
    assert Admin(forum).client.get(path).status_code in (200, 503)


def test_health_names_the_problem_in_the_words_of_the_sites_queue(site, monitor):
    response = monitor.get(PATHS[0])
    (problem,) = response.json()["problems"][site.source.name]
    assert (response.status_code, 'tagger.testing.ignore("sweep")' in problem, "celery" in problem) == (
        503,
        True,
        False,
    )
    tagger.sweep()
    assert monitor.get(PATHS[0]).json() == {"healthy": True, "problems": {}}


@pytest.mark.django_db(transaction=True)
def test_missing_tables_are_a_503(monitor):
    execute("default", "ALTER TABLE tagger_job RENAME TO away")
    try:
        assert [monitor.get(path).status_code for path in PATHS] == [503] * 3
    finally:
        execute("default", "ALTER TABLE away RENAME TO tagger_job")


def no_tags(cases):
    return [{}] * len(cases)


def test_the_status_and_the_metrics_give_the_same_figures(site, monitor, configure):
    for number in range(10):
        question = ask(site, "One", {"Volcano": spot_check()})
        (tagger.accept if number else tagger.reject)(question, "Volcano")
    configure(ADVISOR="python:tests.views.test_monitoring.no_tags")
    site.ask("lava")
    settle()
    site.ask("Waiting")
    call_command("tagger_status", source=site.source.name, format="json", stdout=(out := StringIO()))
    for answer in (json.loads(out.getvalue()), monitor.get(PATHS[1]).json()):
        (status,) = (each for each in answer["sources"] if each["source"] == site.source.name)
        assert (status["backlog"], status["precision"], status["advisor"]["calls"]) == (1, 0.9, 1)
    samples = {
        sample.name: sample.value
        for family in text_string_to_metric_families(monitor.get(PATHS[2]).text)
        for sample in family.samples
        if sample.labels.get("source", site.source.name) == site.source.name
    }
    names = [
        "backlog_questions",
        "precision_ratio",
        "advisor_calls_total",
        "failed_questions",
        "latency_seconds_count",
    ]
    assert [samples[f"tagger_{name}"] for name in names] == [1, 0.9, 1, 0, 12]
    assert samples["tagger_latency_seconds_sum"] > 0


def test_each_training_and_run_logs_one_line(site, caplog, django_capture_on_commit_callbacks):
    site.ask("Volcano")
    with caplog.at_level(logging.INFO, "tagger"), django_capture_on_commit_callbacks(execute=True):
        tagger.retag(site.source, inline=True)
    trained, ended = caplog.messages
    assert f"source={site.source.name} live=True labelled=0" in trained
    assert "kind=retag status=finished questions=1" in ended
