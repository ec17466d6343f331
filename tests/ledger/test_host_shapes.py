"""What only some hosts have."""

import uuid

import numpy as np
import pytest
from django.core.management import call_command
from django.utils import timezone, translation

import tagger
from tagger.embeddings import loading
from tagger.models import OutboxEntry
from tagger.sources import Text, read_texts
from tagger.tagging.predictor import get_predictor
from tests.hosts.desk.models import TicketLabel
from tests.hosts.drivers import HOSTS, stocked
from tests.hosts.forum.models import Paper, Part, Post, Project


def test_two_vocabularies_share_a_relation_and_an_embedding_but_never_touch_tournaments(forum, encoded):
    topic = Project.objects.create(name="Bitcoin", type="topic")
    joined, other = (Project.objects.create(name="Bitcoin", type="tournament") for _ in range(2))
    post = forum.ask("Bitcoin")
    post.projects.add(joined)
    tagger.drain()
    assert set(post.projects.all()) == {forum.tag("Bitcoin"), topic, joined}
    assert encoded == ["Bitcoin"]
    forum.edit(post, "Gardening")
    tagger.drain()
    assert set(post.projects.all()) == {joined}
    with pytest.raises(LookupError):
        tagger.accept(post, other)


def test_saving_or_deleting_a_related_row_retags_its_parent(forum):
    post = forum.ask("")
    part = Part.objects.create(post=post, description="Volcano")
    tagger.drain()
    assert "Volcano" in forum.states(post)
    part.save(update_fields=["forecasts"])
    assert not tagger.is_pending(post)
    part.delete()
    tagger.drain()
    assert forum.states(post) == {}


def test_votes_cost_no_embedding(forum, encoded):
    post = forum.ask("Bitcoin")
    for post.votes in range(20):
        post.save()
        tagger.drain()
    assert encoded == ["Bitcoin"]


def test_web_and_worker_read_the_same_language(forum):
    Project.objects.filter(name="Volcano").update(name_de="Vulkan")
    post = Post.objects.create(title_en="Volcano", title_de="Vulkan")
    in_a_worker = read_texts(forum.source, [str(post.pk)])
    with translation.override("de"):
        assert post.title == "Vulkan"
        assert read_texts(forum.source, [str(post.pk)]) == in_a_worker
        assert tagger.suggest("Volcano", source=forum.source)[0].name == "Volcano"


def test_a_site_with_several_languages_reads_and_names_tags_in_each(forum, settings):
    settings.LANGUAGES = [("en", "English"), ("de", "German")]
    Project.objects.filter(name="Volcano").update(name_de="Vulkan")
    post = Post.objects.create(title_en="", title_de="Vulkan")
    tagger.drain()
    assert "Volcano" in forum.states(post)
    with translation.override("de"):
        assert tagger.suggest("Volcano", source=forum.source)[0].name == "Vulkan"
        assert tagger.suggest("Bitcoin", source=forum.source)[0].name == "Bitcoin"
        Project.objects.filter(name_de="Vulkan").update(name_de="Feuerberg")
        assert tagger.suggest("Volcano", source=forum.source)[0].name == "Feuerberg"
    tagger.accept(post, "feuerberg", source=forum.source)
    assert forum.names(post) == {"Volcano"}


def test_a_soft_deleted_post_is_skipped_and_keeps_its_decisions(forum):
    post = forum.ask("Bitcoin")
    tagger.reject(post, forum.tag("Bitcoin"))
    post.is_deleted = True
    forum.edit(post, "Volcano")
    tagger.drain()
    assert forum.states(post) == {"Bitcoin": "rejected"}
    post.is_deleted = False
    post.save(update_fields=["is_deleted"])
    tagger.sweep()
    tagger.drain()
    assert forum.states(post) == {"Bitcoin": "rejected", "Volcano": "applied"}


def test_a_tag_that_leaves_the_vocabulary_for_a_while_keeps_its_decisions(forum):
    from tagger.worker.maintenance import clean_up

    post, bitcoin = forum.ask("Bitcoin"), forum.tag("Bitcoin")
    tagger.reject(post, bitcoin)
    Project.objects.filter(pk=bitcoin.pk).update(type="hidden")
    tagger.drain()
    clean_up(forum.source)
    Project.objects.filter(pk=bitcoin.pk).update(type="category")
    tagger.retag(forum.source, inline=True)
    assert forum.states(post) == {"Bitcoin": "rejected"}


def test_the_limit_on_tags_counts_peoples_first(forum, configure):
    configure(APPLY_THRESHOLD=0.1, SUGGEST_THRESHOLD=0.1)
    post = forum.open_form()("Election", "Satellite", title="Bitcoin volcano")
    tagger.drain()
    assert sorted(forum.states(post)[name] for name in ("Bitcoin", "Volcano")) == ["applied", "suggested"]
    tagger.accept(post, forum.tag("Vaccine"))
    assert forum.names(post) == {"Election", "Satellite", "Vaccine"}
    with pytest.raises(tagger.Refused, match="at most 3"):
        tagger.accept(post, forum.tag("Football"))


def test_a_key_in_another_spelling_is_the_same_question(db):
    host = stocked(HOSTS["through"])
    ticket = host.ask("Bitcoin", id=uuid.uuid4().hex)
    tagger.drain()
    assert host.names(ticket) == {"Bitcoin"}
    tagger.reject(ticket, host.tag("Bitcoin"))
    assert host.names(ticket) == set()


def test_text_that_differs_at_each_reading_fails_instead_of_looping(db, monkeypatch):
    host = stocked(HOSTS["text hook"])
    monkeypatch.setattr(type(host.source), "get_text", lambda self, article: f"Bitcoin {uuid.uuid4()}")
    host.ask("Bitcoin")
    assert tagger.drain() == 1
    assert "text changed" in OutboxEntry.objects.of(host.source).get().error


def test_a_broken_vector_of_the_hosts_is_unreadable(db):
    source = stocked(HOSTS["own vectors"]).source
    vectors = [source.embed(["Bitcoin"])[0], np.full(3072, np.nan), np.ones(5)]
    texts = [Text.of("Bitcoin", "", np.float32(vector).tobytes()) for vector in vectors]
    assert [embedding.readable for embedding in get_predictor(source).embedder.embed(texts)] == [
        True,
        False,
        False,
    ]


def test_a_through_model_gets_its_defaults_and_two_models_share_a_vocabulary(db):
    tickets, articles = stocked(HOSTS["through"]), HOSTS["text hook"]
    tagger.configure_tag(tickets.tag("Volcano"), mode="off")
    ticket, article, ignored = tickets.ask("Bitcoin"), articles.ask("Bitcoin"), articles.ask("Volcano")
    tagger.drain()
    assert (tickets.names(ticket), articles.names(article), articles.names(ignored)) == (
        {"Bitcoin"},
        {"Bitcoin"},
        set(),
    )
    link = TicketLabel.objects.get()
    assert (link.weight, link.added.date()) == (7, timezone.now().date())


def test_the_hosts_own_vectors_are_awaited_and_no_model_is_loaded(db, configure, monkeypatch):
    host = stocked(HOSTS["own vectors"])
    configure(ENCODER="/no/such/model")
    monkeypatch.setattr(loading, "_loaded", {})
    paper = Paper.objects.create(title="Volcano")
    tagger.drain()
    assert (host.states(paper), tagger.sweep()) == ({}, 0)
    Paper.objects.update(embedding=host.source.embed(["Volcano"])[0])
    tagger.sweep()
    tagger.drain()
    assert host.names(paper) == {"Volcano"}
    assert loading._loaded == {}


def test_removing_the_plugin_leaves_the_hosts_data_whole(site, monkeypatch):
    from django.db import connection
    from django.db.migrations.loader import MigrationLoader

    question = site.ask("Bitcoin")
    tagger.drain()
    connection.check_constraints()
    # Not to zero, since a test host's own vector column depends on the first migration.
    first = MigrationLoader(None).graph.root_nodes("tagger")[0][1]
    call_command("migrate", "tagger", first, verbosity=0)
    assert not [table for table in connection.introspection.table_names() if table.startswith("tagger_")]
    assert site.names(question) == {"Bitcoin"}
