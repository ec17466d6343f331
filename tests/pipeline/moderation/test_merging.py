import pytest

import tagger
from tagger import signals
from tagger.pipeline.catalog import get_catalog
from tagger.sources import get_source
from tagger.testing import settle
from tests.admin.moderators import ask
from tests.hosts.desk.models import TicketLabel
from tests.hosts.drivers import HOSTS, stocked


def test_links_decisions_and_the_name_move(host):
    cases = [
        ({"Bitcoin": "given"}, "given"),
        ({"Bitcoin": "applied"}, "applied"),
        ({"Bitcoin": "rejected", "Volcano": "applied"}, "rejected"),
        ({"Bitcoin": "accepted", "Volcano": "rejected"}, "accepted"),
        ({"Bitcoin": "applied", "Volcano": "rejected"}, "rejected"),
        ({"Bitcoin": "accepted", "Volcano": "applied"}, "accepted"),
        ({"Bitcoin": "suggested"}, "suggested"),
    ]
    questions = [ask(host, f"Number {n}", entries) for n, (entries, _) in enumerate(cases)]
    (archived,) = host.ask_silently(["Old"])
    host.source.relation.add(host.source.db, [(archived.pk, host.tag("Bitcoin").pk)])
    tagger.configure_tag(host.tag("Bitcoin"), keywords=["BTC", "volcano"])

    assert tagger.merge_tags("Bitcoin", "Volcano", source=host.source)

    for question, (_, state) in zip([*questions, archived], [*cases, ({}, "given")], strict=True):
        assert host.states(question) == {"Volcano": state}
        assert host.names(question) == (set() if state in ("rejected", "suggested") else {"Volcano"})
    catalog = get_catalog(host.source)
    assert catalog.find("Volcano").keywords == ("Bitcoin", "BTC")
    assert "Bitcoin" not in {tag.name for tag in catalog.tags}
    settle()
    assert host.states(questions[0]) == {"Volcano": "given"}


def test_a_moved_decision_keeps_its_author_and_can_be_undone(site, django_capture_on_commit_callbacks):
    question, heard = ask(site, "One", {"Bitcoin": "suggested"}), []
    decision = tagger.accept(question, "Bitcoin", "someone")

    def listen(tag_pks, **kwargs):
        heard.extend(tag_pks)

    signals.tags_applied.connect(listen)
    with django_capture_on_commit_callbacks(execute=True):
        tagger.merge_tags("Bitcoin", "Volcano", source=site.source)
    assert heard == [site.tag("Volcano").pk]
    assert site.entries(question).get().decided_by == "someone"
    tagger.undo(decision)
    assert site.states(question) == {"Volcano": "suggested"}


def test_a_shared_vocabulary_merges_everywhere_and_links_keep_their_columns(db):
    tickets, articles = stocked(HOSTS["through"]), HOSTS["text hook"]
    ask(tickets, "One", {"Bitcoin": "given"})
    article = ask(articles, "Two", {"Bitcoin": "given"})
    TicketLabel.objects.update(weight=99)
    assert tagger.merge_tags("Bitcoin", "Volcano", source=tickets.source)
    assert list(TicketLabel.objects.values_list("label__text", "weight")) == [("Volcano", 99)]
    assert articles.names(article) == {"Volcano"}


def test_a_tag_that_other_data_refers_to_is_only_turned_off(forum):
    post = ask(forum, "One", {"Bitcoin": "given"}, home=forum.tag("Bitcoin"))
    assert not tagger.merge_tags("Bitcoin", "Volcano", source="categories")
    post.refresh_from_db()
    assert (post.home.name, forum.names(post)) == ("Bitcoin", {"Volcano"})
    assert get_catalog(get_source("categories")).find("Bitcoin").mode == "off"


def test_refusals(site, configure):
    with pytest.raises(tagger.Refused, match="itself"):
        tagger.merge_tags("Volcano", "volcano", source=site.source)
    configure(MODE="shadow")
    with pytest.raises(tagger.Refused, match="shadow"):
        tagger.merge_tags("Bitcoin", "Volcano", source=site.source)
