"""Each fault strikes real processes. Afterwards nothing is stale or doubled, and every decision stands."""

import os
import signal

import pytest
from django.db import connections

import tagger
from tagger import tasks
from tagger.models import ModelVersion, OutboxEntry, Run
from tagger.queue import outbox
from tagger.runs import lifecycle
from tests.e2e.helpers import TITLES, assert_settled, has_ended, titles, wait_for
from tests.hosts.desk.models import Article
from tests.hosts.drivers import HOSTS, stocked

pytestmark = pytest.mark.e2e


@pytest.fixture
def desk(start_worker, monkeypatch):
    monkeypatch.setattr(lifecycle, "BATCH_SIZE", 20)
    return stocked(HOSTS["text hook"])


class Scene:
    """A run over an archive, with a worker held in the middle of one batch."""

    def __init__(self, desk, start_worker, folder):
        self.desk, self.folder = desk, folder
        self.questions = sorted(desk.ask_silently(titles(60)), key=lambda question: question.pk)
        self.rejected = next(q for q in self.questions if "bitcoin" in q.heading)
        tagger.reject(self.rejected, "Bitcoin")
        tagger.train(desk.source)
        self.batch = self.questions[20:40]
        # get_text reads a batch from its end, so this one comes last.
        Article.objects.filter(pk=self.batch[0].pk).update(content=f"PAUSE {folder}")
        self.run = tagger.retag(desk.source)
        self.worker = start_worker(SCAN_PER_SWEEP=0)
        self.child = int(wait_for(lambda: (folder / "paused").exists() and (folder / "paused").read_text()))

    def finish(self):
        (self.folder / "go").touch()
        wait_for(lambda: has_ended(self.run))
        assert_settled(self.desk)
        assert (self.run.status, tagger.report_of(self.run).done) == (Run.Status.FINISHED, 60)
        assert self.desk.states(self.rejected).get("Bitcoin", "rejected") == "rejected"
        assert "Bitcoin" not in self.desk.names(self.rejected)


@pytest.fixture
def scene(desk, start_worker, tmp_path):
    return Scene(desk, start_worker, tmp_path)


def test_a_worker_is_killed_mid_batch(scene, start_worker):
    scene.worker.kill_all()
    start_worker(SCAN_PER_SWEEP=0)
    scene.finish()
    added = tagger.report_of(scene.run).totals["added"]
    assert added == scene.desk.source.relation.links("desk").count() > 40


def test_the_broker_is_flushed_and_restarted(scene, broker, services):
    broker.flushall()
    services.stop_broker()
    services.start_broker()
    scene.finish()


def test_postgresql_is_restarted(scene, services):
    services.restart_database()
    connections.close_all()
    scene.finish()


def test_tasks_are_delivered_twice_and_runs_overlap(scene, start_worker):
    start_worker(concurrency=2, beat=False, SCAN_PER_SWEEP=0)
    second = tagger.retag(scene.desk.source)
    for name in ["run", "drain", "sweep", "jobs"] * 4:
        tasks.work.delay(name)
    scene.finish()
    wait_for(lambda: has_ended(second))
    assert_settled(scene.desk)
    added = sum(
        tagger.report_of(run).totals["added"] - tagger.report_of(run).totals["withdrawn"]
        for run in (scene.run, second)
    )
    assert added == scene.desk.source.relation.links("desk").count()


def test_people_edit_delete_and_reject_mid_batch(scene):
    desk = scene.desk
    others = [question for question in scene.batch[1:] if question != scene.rejected]
    refused = next(q for q in others if "volcano" not in q.heading and "satellite" not in q.heading)
    edited, deleted = [question for question in others if question != refused][:2]
    name = tagger.suggest(refused.heading, source=desk.source, top=1)[0].name
    tagger.reject(refused, name)
    desk.edit(edited, TITLES["Volcano"].format(7))
    deleted.delete()
    desk.tag("Satellite").delete()
    scene.finish()
    assert desk.names(edited) == {"Volcano"}
    assert (desk.states(refused)[name], name in desk.names(refused)) == ("rejected", False)


def test_a_live_save_does_not_wait_for_the_run_on_a_lone_worker(scene):
    long_run = [tagger.retag(scene.desk.source) for _ in range(10)][-1]
    question = scene.desk.ask(TITLES["Vaccine"].format(1))
    (scene.folder / "go").touch()
    wait_for(lambda: has_ended(long_run))
    tagged_at = scene.desk.assignments(question).get(state="applied").created_at
    assert tagged_at < long_run.batches.earliest("finished_at").finished_at


def test_a_child_is_killed_while_it_tags_saves(desk, start_worker, tmp_path):
    questions = [desk.ask(title) for title in titles(6)]
    desk.ask(TITLES["Bitcoin"].format(1), content=f"PAUSE {tmp_path}")
    start_worker(SCAN_PER_SWEEP=0)
    child = int(wait_for(lambda: (tmp_path / "paused").exists() and (tmp_path / "paused").read_text()))
    os.kill(child, signal.SIGKILL)
    (tmp_path / "go").touch()
    assert_settled(desk)
    assert all(desk.names(question) for question in questions)


def test_bad_questions_hold_up_no_other(desk, start_worker):
    good = desk.ask_silently(titles(30))
    bad = [desk.ask("Bitcoin", content=content) for content in ("RAISE", "QUERY")]
    huge = desk.ask(TITLES["Volcano"].format(3), content="HUGE")
    large = desk.ask(TITLES["Volcano"].format(4), content="Lava and ash. " * 750_000)
    start_worker(SCAN_PER_SWEEP=0)
    run = tagger.retag(desk.source)
    wait_for(lambda: has_ended(run))
    assert_settled(desk, except_for=bad)
    assert all(desk.names(question) for question in good)
    assert "Volcano" in desk.states(huge).keys() & desk.states(large).keys()
    assert tagger.report_of(run).skipped == {"failed": 2}
    errors = OutboxEntry.objects.of(desk.source).values_list("error", flat=True)
    assert "ValueError: this text can't be built" in errors.all()
    Article.objects.filter(pk__in=[question.pk for question in bad]).update(content="")
    outbox.retry(desk.source)
    assert_settled(desk)


def test_the_download_fails_and_later_works(desk, start_worker, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("HF_HOME", str(tmp_path / "hub"))
        patch.setenv("HF_HUB_OFFLINE", "1")
        offline = start_worker(CACHE_DIR=str(tmp_path / "compiled"))
    question = desk.ask(TITLES["Election"].format(60))
    failure = wait_for(lambda: OutboxEntry.objects.of(desk.source).exclude(error="").first())
    assert "Could not load the encoder" in failure.error
    assert ModelVersion.objects.live(desk.source) is None
    offline.kill_all()
    start_worker()
    assert_settled(desk)
    assert desk.names(question) == {"Election"}
