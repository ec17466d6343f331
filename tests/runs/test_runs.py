from datetime import timedelta

import pytest
from django.utils import timezone

import tagger
from questions.models import Question
from tagger.models import Assignment, Decision, QuestionVector, Run, TagProfile
from tagger.queue import leases
from tagger.runs import batches, lifecycle
from tagger.sources.links import Relation
from tagger.testing import settle
from tagger.worker.maintenance import clean_up
from tests.hosts.drivers import TOPICS


@pytest.fixture
def archive(site, monkeypatch):
    monkeypatch.setattr(lifecycle, "BATCH_SIZE", 4)
    return site.ask_silently(TOPICS * 2)


def all_names(site, questions):
    return [site.names(question) for question in questions]


def test_a_dry_run_reports_what_the_real_run_then_does(site, archive):
    preview = tagger.retag(site.source, dry_run=True, inline=True)
    assert not Assignment.objects.exists()
    assert not any(all_names(site, archive))
    real = lifecycle.repeat(preview)
    settle()
    foreseen, done = tagger.report_of(preview), tagger.report_of(real)
    assert (foreseen.totals, foreseen.tags) == (done.totals, done.tags)
    assert (done.done, done.totals["added"]) == (12, 12)
    assert done.tags[0].examples["added"] == [str(archive[0].pk), str(archive[6].pk)]


def test_a_run_keeps_to_its_questions_and_its_tags(site, archive):
    tagger.retag(questions=Question.objects.filter(pk=archive[0].pk), inline=True)
    tagger.retag(site.source, tags=["volcano"], inline=True)
    assert all_names(site, archive[:4]) == [{"Bitcoin"}, set(), {"Volcano"}, set()]
    assert tagger.retag(site.source, untagged=True, inline=True).total == 9


def test_a_run_over_nothing_is_finished(site):
    assert tagger.retag(questions=Question.objects.none()).status == Run.Status.FINISHED


def test_a_cancelled_run_writes_no_more_and_resumes(site, archive):
    tagger.train(site.source)
    run = tagger.retag(site.source)
    batches.work_on_next(site.source, lambda: None)
    tagger.cancel(run)
    settle()
    assert sum(map(bool, all_names(site, archive))) == tagger.report_of(run).done == 4
    tagger.resume(run)
    settle()
    run.refresh_from_db()
    assert (run.status, all(all_names(site, archive))) == (Run.Status.FINISHED, True)
    with pytest.raises(tagger.Refused):
        tagger.resume(run)


def test_undo_restores_withdrawn_tags_and_keeps_decisions_and_edits(site, archive):
    tagger.retag(site.source, inline=True)
    before = site.assignments(archive[0]).values("confidence", "state", "model_version").get()
    tagger.configure_tag(site.tag("Bitcoin"), mode="off")
    run = tagger.retag(site.source, inline=True)
    assert tagger.report_of(run).totals == {"withdrawn": 2}
    tagger.reject(archive[6], "Bitcoin")
    undo = tagger.undo(run, inline=True)
    assert (site.names(archive[0]), site.names(archive[6])) == ({"Bitcoin"}, set())
    assert site.assignments(archive[0]).values("confidence", "state", "model_version").get() == before
    assert tagger.report_of(undo).skipped == {"decided": 1}
    with pytest.raises(tagger.Refused, match="already"):
        tagger.undo(run)


def test_an_undo_says_what_a_later_run_keeps_and_can_finish_afterwards(site, archive):
    tagger.configure_tag(site.tag("Bitcoin"), mode="suggest")
    first = tagger.retag(site.source, inline=True)
    tagger.configure_tag(site.tag("Bitcoin"), mode="automatic")
    second = tagger.retag(site.source, inline=True)
    assert tagger.report_of(tagger.undo(first, inline=True)).skipped == {"later": 2}
    first.reload()
    assert first.get_status_display() == "Partly undone"
    for run in (second, first):
        tagger.undo(run, inline=True)
        run.reload()
    assert (first.status, site.states(archive[0])) == (Run.Status.UNDONE, {})


def test_a_run_is_not_called_undone_before_its_undo_has_finished(site, archive):
    run = tagger.retag(site.source, inline=True)
    undo = tagger.undo(run)
    tagger.cancel(undo)
    assert Run.objects.get(pk=run.pk).status == Run.Status.UNDOING
    assert tagger.undo(run, inline=True) == undo
    assert not any(all_names(site, archive))


def test_a_withdrawal_into_a_suggestion_counts_as_both(site, archive):
    tagger.retag(site.source, inline=True)
    tagger.configure_tag(site.tag("Bitcoin"), mode="suggest")
    assert tagger.report_of(tagger.retag(site.source, inline=True)).totals == {"withdrawn": 2, "suggested": 2}


def test_undoing_a_bulk_accept_leaves_a_second_persons(site, archive):
    tagger.retag(site.source, inline=True)
    run = lifecycle.start_deciding(
        site.source, Assignment.objects.filter(tag__name="Bitcoin"), "accept", "first"
    )
    settle()
    tagger.accept(archive[0], "Bitcoin", "second")
    assert tagger.report_of(tagger.undo(run, inline=True)).skipped == {"decided": 1}
    assert site.assignments(archive[0]).values_list("state", "decided_by").get() == ("accepted", "second")
    assert site.states(archive[6]) == {"Bitcoin": "applied"}


def test_undo_holds_until_the_text_changes(site, archive):
    run = tagger.retag(site.source, inline=True)
    site.edit(archive[1], "Footballs")
    tagger.drain()
    tagger.undo(run, inline=True)
    archive[0].save()
    tagger.sweep()
    settle()
    assert all_names(site, archive[:3]) == [set(), {"Football"}, set()]
    site.edit(archive[0], "Bitcoins")
    tagger.drain()
    assert site.names(archive[0]) == {"Bitcoin"}


def test_a_bulk_decision_skips_what_people_decided_and_can_be_undone(site, archive):
    tagger.retag(site.source, inline=True)
    run = lifecycle.start_deciding(
        site.source, Assignment.objects.filter(tag__name="Bitcoin"), "reject", "moderator"
    )
    tagger.accept(archive[0], "Bitcoin")
    settle()
    assert (site.states(archive[0]), site.states(archive[6])) == (
        {"Bitcoin": "accepted"},
        {"Bitcoin": "rejected"},
    )
    tagger.undo(run, inline=True)
    assert (site.states(archive[0]), site.states(archive[6])) == (
        {"Bitcoin": "accepted"},
        {"Bitcoin": "applied"},
    )


def test_a_failing_question_is_singled_out(site, archive, monkeypatch):
    add = Relation.add
    monkeypatch.setattr(
        Relation,
        "add",
        lambda self, db, pairs: 1 / 0 if archive[5].pk in dict(pairs) else add(self, db, pairs),
    )
    report = tagger.report_of(tagger.retag(site.source, inline=True))
    assert (report.done, report.totals["added"], report.skipped) == (12, 11, {"failed": 1})
    assert tagger.is_pending(archive[5])


def test_a_batch_that_kills_its_workers_is_split(site, archive):
    tagger.train(site.source)
    run = tagger.retag(site.source)
    run.batches.update(attempts=leases.SUSPECT_ATTEMPTS)
    settle()
    assert (run.batches.count(), all(all_names(site, archive))) == (6, True)


def test_tidying_drops_old_history_and_orphans_but_no_decision(site, archive):
    tagger.retag(site.source, inline=True)
    tagger.reject(archive[0], "Bitcoin")
    long_ago = timezone.now() - timedelta(days=91)
    Decision.objects.update(decided_at=long_ago)
    Run.objects.update(created_at=long_ago)
    QuestionVector.objects.update(created_at=long_ago)
    site.tag("Volcano").delete()
    Question.tags.through.objects.filter(question__title="Vaccine").delete()
    Question.objects.filter(title="Vaccine")._raw_delete("default")
    clean_up(site.source)
    assert (Decision.objects.count(), Run.objects.count()) == (0, 0)
    assert (QuestionVector.objects.count(), TagProfile.objects.count()) == (5, 5)
    assert site.states(archive[0]) == {"Bitcoin": "rejected"}
