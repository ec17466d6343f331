import pytest

import tagger
from tagger.embeddings.index import indexed_expression, update_indexes
from tagger.embeddings.search import serving_encoder_id
from tagger.models import EncoderRecord
from tagger.testing import settle
from tagger.worker.maintenance import clean_up
from tests.admin.moderators import ask, make_user
from tests.hosts.drivers import HOSTS, TOPICS, execute, stocked


@pytest.fixture(autouse=True)
def early_index(monkeypatch):
    monkeypatch.setattr("tagger.embeddings.index.INDEX_FROM", 5)


def similar(host, title, user=None):
    return [found.title for found in tagger.similar_questions(title, user=user, source=host.source)]


@pytest.mark.parametrize("shape", ["demo", "through", "own vectors"])
def test_the_index_is_built_in_the_background_and_finds_the_same(transactional_db, shape):
    host = stocked(HOSTS[shape])
    source = host.source
    for topic in TOPICS:
        ask(host, f"{topic} news")
    tagger.train(source)
    exact, encoder_id = similar(host, "Volcano news"), serving_encoder_id(source)
    assert exact[0] == "Volcano news"
    clean_up(source)
    settle()
    assert indexed_expression(source.db, encoder_id)
    assert similar(host, "Volcano news") == exact
    EncoderRecord.objects.using(source.db).all().delete()
    update_indexes(source)
    assert indexed_expression(source.db, encoder_id) is None


def test_the_index_reaches_past_hidden_questions(forum, monkeypatch):
    monkeypatch.setattr("tagger.embeddings.search.CANDIDATES", 2)
    for number in range(12):
        ask(forum, f"Volcano eruption {number}", is_draft=True)
    for topic in TOPICS * 3:
        ask(forum, f"{topic} news", is_draft=True)
    ask(forum, "Volcano eruption next year")
    execute("default", "SET CONSTRAINTS ALL IMMEDIATE")
    update_indexes(forum.source)
    execute("default", "SET LOCAL enable_sort = off")  # a table this small would never use its index
    assert similar(forum, "Volcano eruption", make_user("member")) == ["Volcano eruption next year"]
    used = "SELECT pg_stat_get_xact_numscans(%s::regclass)"
    assert execute("default", used, [f"tagger_similar_{serving_encoder_id(forum.source)}"])[0][0]


def test_a_small_site_gets_no_index(site):
    ask(site, "Volcano")
    update_indexes(site.source)
    assert indexed_expression("default", serving_encoder_id(site.source)) is None
