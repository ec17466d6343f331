"""The sweep reads only what may have changed."""

import tracemalloc

import pytest
from django.db.models import Value
from django.db.models.functions import Repeat

import tagger
from questions.models import Question
from tagger.sources import read_texts
from tagger.testing import settle
from tagger.worker import sweep


@pytest.fixture
def read(monkeypatch):
    """The keys whose text a sweep has read."""
    keys = []
    monkeypatch.setattr(sweep, "read_texts", lambda source, new: keys.extend(new) or read_texts(source, new))
    return keys


def come_to_rest(read, sweeps=12):
    for _ in range(sweeps):
        tagger.sweep()
        settle()
    read.clear()


def test_an_idle_site_is_not_read_and_silent_changes_are_still_found(host, configure, read, monkeypatch):
    configure(SCAN_PER_SWEEP=2)
    monkeypatch.setattr(sweep, "_recently_modified", lambda source, state: [])
    monkeypatch.setattr(sweep, "REREAD_EVERY_PASSES", 1_000)
    asked = [host.ask("Bitcoin") for _ in range(5)]
    come_to_rest(read)
    for _ in range(3):
        tagger.sweep()
    assert read == []

    edited, unlinked = asked[1], asked[3]
    host.edit_silently(edited, "Volcano")
    relation = host.source.relation
    relation.links(host.source.db).filter(**{relation.question_column: unlinked.pk})._raw_delete(
        host.source.db
    )
    come_to_rest(read, 3)
    assert host.names(edited) == {"Volcano"}
    (link,) = tagger.list_suggestions(edited, state="applied", source=host.source)
    assert link.name == "Volcano"
    assert not list(tagger.list_suggestions(unlinked, state="applied", source=host.source))


def test_a_silent_change_to_a_related_row_is_found(forum, read, monkeypatch):
    monkeypatch.setattr(sweep, "_recently_modified", lambda source, state: [])
    post = forum.ask("What")
    post.parts.create(description="Bitcoin")
    come_to_rest(read, 3)
    post.parts.update(description="Volcano")
    come_to_rest(read, 1)
    assert forum.names(post) == {"Volcano"}


def test_huge_texts_are_read_a_few_at_a_time(site):
    keys = [str(question.pk) for question in site.ask_silently(["Bitcoin"] * 40)]
    Question.objects.update(body=Repeat(Value("word "), 400_000))
    tracemalloc.start()
    found = read_texts(site.source, keys).found
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(found) == 40
    assert peak < 25_000_000
