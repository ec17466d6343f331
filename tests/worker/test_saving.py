import pytest
from asgiref.sync import async_to_sync, sync_to_async
from django.core.signals import request_finished, request_started
from django.db import connection, transaction
from django.forms import modelform_factory
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

import tagger
from questions.models import Question
from tagger.embeddings import remote
from tagger.forms import TagDecisionsMixin
from tagger.ledger.questions import mark_archive
from tagger.models import OutboxEntry, QuestionVector, SourceState
from tagger.queue import outbox
from tagger.sources.links import Relation
from tagger.worker import sweep
from tests.hosts.drivers import HOSTS, stocked


def statements(save):
    with CaptureQueriesContext(connection) as queries:
        save()
    return [query["sql"].split()[0] for query in queries if "SAVEPOINT" not in query["sql"]]


def test_a_save_costs_one_insert_even_with_two_vocabularies(forum):
    post = forum.ask("Bitcoin")
    assert statements(post.save) == ["UPDATE", "INSERT"]
    assert statements(lambda: post.save(update_fields=["title"])) == ["UPDATE", "INSERT"]
    assert statements(lambda: post.save(update_fields=["votes"])) == ["UPDATE"]


def test_unchanged_text_is_not_embedded_again(site, encoded):
    question = site.ask("Bitcoin")
    tagger.drain()
    question.save()
    tagger.drain()
    tagger.retag(site.source, inline=True)
    assert encoded == ["Bitcoin"]


def test_a_batch_costs_as_many_queries_as_one_question(site):
    counts = []
    for size in (1, 1, 50):
        for number in range(size):
            site.ask(f"Bitcoin {'!' * (number + len(counts) * 50)}")
        counts.append(len(statements(tagger.drain)))
    assert counts[1] == counts[2]


def test_missing_tables_fail_neither_a_save_nor_a_form(site):
    with connection.cursor() as cursor:
        cursor.execute(
            "ALTER TABLE tagger_outboxentry RENAME TO gone; ALTER TABLE tagger_questionrecord RENAME TO lost"
        )
    with transaction.atomic():
        question = site.open_form()("Volcano", title="Bitcoin")
        site.open_form(question)("Vaccine")
    assert site.names(question) == {"Vaccine"}
    question.delete()
    assert not Question.objects.exists()


def test_a_page_without_the_hidden_field_rejects_nothing(site):
    question = site.ask("Bitcoin")
    tagger.drain()
    form = modelform_factory(Question, TagDecisionsMixin, fields=["title", "tags"])(
        {"title": "Bitcoin"}, instance=question
    )
    form.save()
    assert (site.names(question), site.assignments(question).get().state_before_unlink) == (set(), "applied")


def test_a_link_that_cannot_be_written_holds_up_no_other(site, monkeypatch):
    questions = [site.ask(name) for name in ("Bitcoin", "Volcano", "Vaccine")]
    add = Relation.add

    def refuse_one(self, db, pairs):
        if any(pk == questions[1].pk for pk, _ in pairs):
            raise ValueError("not\0 this one")
        add(self, db, pairs)

    with monkeypatch.context() as patch:
        patch.setattr(Relation, "add", refuse_one)
        questions[1].save()
        tagger.drain()
    assert [site.names(question) for question in questions] == [{"Bitcoin"}, set(), {"Vaccine"}]
    assert OutboxEntry.objects.get().error == "ValueError: not this one"
    assert outbox.retry(site.source) == 1


@pytest.mark.parametrize("title", ["", "   ", "?!", "https://example.com/bitcoin"])
def test_a_question_without_words_gets_nothing(site, title):
    question = site.ask(title)
    tagger.drain()
    assert (site.states(question), tagger.suggest(title, source=site.source, top=3)) == ({}, [])
    assert not OutboxEntry.objects.exists()


def test_a_site_without_tags_saves_and_trains(db):
    site = HOSTS["demo"]
    question = site.ask("Bitcoin")
    assert tagger.drain() == 1
    assert tagger.train(site.source).live
    site.make_tag("Bitcoin")
    tagger.retag(site.source, inline=True)
    assert "Bitcoin" in site.states(question)


def test_a_tags_own_thresholds_win(site, configure):
    configure(APPLY_THRESHOLD=1)
    tagger.configure_tag(site.tag("Volcano"), apply_threshold=0.3)
    actions = [tagger.suggest(name, source=site.source)[0].action for name in ("Bitcoin", "Volcano")]
    assert actions == ["suggest", "apply"]


def test_keywords_widen_a_tag_and_negative_keywords_narrow_it(site):
    apple = site.make_tag("Apple")

    def confidence(title):
        return {s.name: s.confidence for s in tagger.suggest(title, source=site.source, top=7)}["Apple"]

    before = confidence("iPhone"), confidence("Apple fruit")
    tagger.configure_tag(apple, keywords=["iPhone"], negative_keywords=["fruit"])
    assert confidence("iPhone") > before[0] + 0.2
    assert confidence("Apple fruit") < before[1] - 0.2


def test_suggesting_stores_nothing(site):
    assert set(statements(lambda: tagger.suggest("Bitcoin", source=site.source))) == {"SELECT"}


def test_the_sweep_leaves_the_archive_until_it_is_saved_or_edited(site):
    untouched, saved, updated = site.ask_silently(["Bitcoin", "Volcano", "Vaccine"])
    SourceState.objects.all().delete()
    mark_archive(site.source)
    assert tagger.sweep() == 0
    assert not QuestionVector.objects.exists()
    saved.save()
    Question.objects.filter(pk=updated.pk).update(title="Election")
    tagger.sweep()
    tagger.drain()
    assert [site.names(q) for q in (untouched, saved, updated)] == [set(), {"Volcano"}, {"Election"}]


def test_the_scan_keeps_to_its_budget_and_comes_round(db, configure):
    host = stocked(HOSTS["taggit"])
    configure(SCAN_PER_SWEEP=2)
    host.ask_silently(["Bitcoin"] * 5)
    assert [tagger.sweep() for _ in range(4)] == [2, 2, 1, 0]


def test_a_modified_time_needs_no_scan(site, configure):
    configure(SCAN_PER_SWEEP=0)
    site.ask_silently(["Bitcoin"] * 3)
    assert tagger.sweep() == 3


def test_eager_celery_tags_in_the_callers_thread(
    site, configure, django_capture_on_commit_callbacks, monkeypatch
):
    from config.celery import app

    configure(DISPATCH=None)
    monkeypatch.setitem(app.conf, "task_always_eager", True)
    with django_capture_on_commit_callbacks(execute=True):
        question = site.ask("Bitcoin")
    assert site.names(question) == {"Bitcoin"}


def test_a_tag_that_the_view_prefilled_is_added(site):
    question, volcano = site.ask("Bitcoin"), site.tag("Volcano")
    form = modelform_factory(Question, TagDecisionsMixin, fields=["tags"])
    shown = form(instance=question, initial={"tags": [volcano]})["tagger_shown"].value()
    form({"tags": [volcano.pk], "tagger_shown": shown}, instance=question).save()
    assert site.names(question) == {"Volcano"}


def test_a_large_update_is_checked_in_steps_and_leaves_the_archive_alone(site, configure, monkeypatch):
    configure(SCAN_PER_SWEEP=0)
    monkeypatch.setattr(sweep, "MOST_MODIFIED", 2)
    site.ask_silently(["Bitcoin"] * 3)
    SourceState.objects.all().delete()
    mark_archive(site.source)
    site.ask_silently(["Volcano"] * 3)
    SourceState.objects.update(modified_since=timezone.now())
    Question.objects.update(modified=timezone.now())
    assert [tagger.sweep() for _ in range(4)] == [0, 1, 2, 0]


def test_a_synchronous_view_under_asgi_knows_that_it_is_in_a_request(transactional_db):
    async def request():
        await request_started.asend(None)
        inside = await sync_to_async(remote.in_request)()
        await request_finished.asend(None)
        return inside

    assert (async_to_sync(request)(), remote.in_request()) == (True, False)
