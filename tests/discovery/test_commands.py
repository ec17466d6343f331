from datetime import UTC, datetime, timedelta
from importlib.util import find_spec
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

import tagger
from questions.models import Question
from tagger.ml.discovery import topics
from tagger.ml.encoders.hashing import HashingEncoder
from tagger.models import Assignment, Finding, Job, KeywordProposal, MapPoint, TagFinding, Topic
from tagger.testing import settle
from tests.discovery.conftest import command, stock
from tests.discovery.subjects import WORDS
from tests.extras import needs_gensim


def ids(host, questions):
    return {str(getattr(question, host.source.id_field)) for question in questions}


def test_a_count_divides_all_questions_on_every_host(host, monkeypatch):
    monkeypatch.setattr(topics, "MAX_SAMPLE", 45)  # the rest join their nearest
    asked = stock(host, 15)
    found = command(host, "tagger_topics", "--count", "4")
    # Names are not compared: with random keys the sample differs, and a name with it.
    assert {frozenset(topic["questions"]) for topic in found} == {
        frozenset(ids(host, questions)) for questions in asked.values()
    }


def test_a_tagged_site_gets_proposals_only(site):
    stock(site, tagged=["Bitcoin", "Football"])
    assert {topic["name"] for topic in command(site, "tagger_topics", "--count", "20")} == {
        "Volcano",
        "Vaccine",
    }
    assert len(command(site, "tagger_topics", "--count", "1")) == 1
    assert [topic["proposed"] for topic in command(site, "tagger_topics", "--all")] == [
        True,
        True,
        False,
        False,
    ]


def test_tags_that_no_question_has_still_cover_their_topic(site):
    stock(site)
    site.make_tag("volcanos")
    assert {topic["name"] for topic in command(site, "tagger_topics")} == set(WORDS) - {"Volcano"}
    *_, covered = found = command(site, "tagger_topics", "--count", "4")
    assert sum(topic["size"] for topic in found) == 32
    assert (covered["name"], covered["nearest_tag"], covered["proposed"]) == ("volcanos", "volcanos", False)


def test_growth_follows_the_questions_dates(site):
    for subject, questions in stock(site).items():
        for place, question in enumerate(questions):
            day = 350 + place if subject == "Vaccine" else 50 * place
            Question.objects.filter(pk=question.pk).update(
                created=datetime(2030, 1, 1, tzinfo=UTC) + timedelta(day)
            )
    found = {topic["name"]: topic for topic in command(site, "tagger_topics")}
    assert found["Vaccine"]["growth"] > 2 > 1 > found["Bitcoin"]["growth"]
    assert [period["questions"] for period in found["Vaccine"]["periods"]] == [0] * 11 + [8]


@pytest.mark.parametrize("name", ["tagger_topics", "tagger_map", "tagger_audit", "tagger_keywords"])
def test_stored_vectors_are_reused_and_text_stays_printable(site, name, monkeypatch):
    stock(site, tagged=["Bitcoin"])
    site.ask_silently(["Volcano \x1b[2J lava crater"])
    call_command("tagger_train", source=site.source.name, stdout=StringIO(), verbosity=0)
    monkeypatch.setattr(HashingEncoder, "encode_questions", None)
    call_command(name, source=site.source.name, stdout=(output := StringIO()), verbosity=0)
    assert output.getvalue().strip()
    assert "\x1b" not in output.getvalue()


@pytest.mark.parametrize("name", ["tagger_topics", "tagger_map", "tagger_audit", "tagger_keywords"])
def test_an_empty_site_gives_nothing(site, name):
    assert command(site, name) == []
    site.ask_silently(["???"])
    assert command(site, name) == []


@pytest.mark.parametrize("arguments", [["tagger_topics", "--count", "0"], ["tagger_keywords", "Nonesuch"]])
def test_bad_arguments_are_named(site, arguments):
    with pytest.raises(CommandError, match=r"--count|Nonesuch"):
        command(site, *arguments)


def test_workers_do_what_is_queued(site):
    stock(site, tagged=["Bitcoin"])
    site.make_tag("Spare")
    for name in ("tagger_topics", "tagger_map", "tagger_audit", "tagger_keywords"):
        assert command(site, name, "--queue") == []
    assert not Topic.objects.of(site.source)
    settle()
    assert not Job.objects.exclude(error="")
    assert Topic.objects.of(site.source).count() == 4
    assert MapPoint.objects.of(site.source).count() == 32
    assert KeywordProposal.objects.of(site.source).get(tag__name="Bitcoin").keywords
    assert [(f.kind, f.tag.name) for f in TagFinding.objects.of(site.source)] == [("unused", "Spare")]


@pytest.mark.parametrize("has_gensim", [True, False])
def test_keywords_come_from_the_name_or_the_seeds(site, monkeypatch, has_gensim):
    monkeypatch.setattr("tagger.ml.extras.find_spec", lambda name: has_gensim and find_spec(name))

    stock(site, 15)
    site.make_tag("Volcano")
    site.make_tag("Desk 7")

    def first_words(*arguments):
        (line,) = command(site, "tagger_keywords", *arguments)
        return {word for keyword in line["keywords"][:3] for word in keyword.split()}

    assert set() < first_words("Volcano") <= set(WORDS["Volcano"])
    assert (
        set() < first_words("Desk 7", "--seed", "striker") <= {"Football", *WORDS["Football"]} - {"striker"}
    )


@needs_gensim
def test_a_file_of_word_vectors_adds_words_that_the_site_lacks(site, configure, tmp_path):
    site.make_tag("Volcano")
    file = tmp_path / "vectors.txt"
    file.write_text("volcano 1 0 0\ncaldera 0.9 0.1 0\nbanana 0 1 0\npiano 0 0 1\n")
    configure(WORD_VECTORS=file)
    assert command(site, "tagger_keywords")[0]["keywords"][0] == "caldera"
    file.unlink()
    with pytest.raises(CommandError, match="does not exist"):
        command(site, "tagger_keywords")


def test_the_audit_finds_a_swapped_label_and_changes_nothing(site):
    swapped = stock(site, 25, tagged=WORDS)["Volcano"][3]
    swapped.tags.set([site.tag("Football")])
    links = list(Question.tags.through.objects.order_by("pk").values_list())

    def doubts():
        return {(line["kind"], line["id"], line["tag"]) for line in command(site, "tagger_audit")}

    assert doubts() == {("wrong", swapped.public_id, "Football"), ("missing", swapped.public_id, "Volcano")}
    assert list(Question.tags.through.objects.order_by("pk").values_list()) == links

    for finding in Finding.objects.open(site.source):
        tagger.accept(swapped, finding.tag.name, "moderator")
    assert site.names(swapped) == {"Football", "Volcano"}
    assert Assignment.objects.get(question__key=swapped.pk, tag__name="Volcano").decided_by == "moderator"
    assert doubts() == set()
