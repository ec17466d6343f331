import pytest

import tagger
from tagger.ledger.rules import AssignmentState
from tagger.ml.encoders import EncoderError
from tagger.ml.encoders.hashing import HashingEncoder
from tagger.models import OutboxEntry, QuestionRecord, TagProfile
from tests.admin.moderators import Admin, ask, spot_check


def test_an_applied_tag_shows_its_words_keywords_and_neighbours(host):
    tagger.configure_tag(host.tag("Volcano"), keywords=["lava flow", "magma"], negative_keywords=["cake"])
    near = ask(host, "Lava flows in Iceland", {"Volcano": "given"})
    ask(host, "Something else", {"Volcano": "accepted"})
    ask(host, "Lava flows in Iceland again", {"Volcano": "applied"})
    why = tagger.explain(
        ask(host, "Lava flows, and cake", {"Volcano": spot_check()}), "Volcano", source=host.source
    )
    assert "".join(span.text for span in why.title) == "Lava flows, and cake"
    assert {span.text: span.weight > 0 for span in why.title if span.weight} == {
        "Lava": True,
        "flows": True,
        "cake": False,
    }
    assert (why.cause, why.keywords, why.negative_keywords) == ("applied", ["lava flow"], ["cake"])
    assert [other.title for other in why.neighbours] == ["Lava flows in Iceland", "Something else"]
    assert why.neighbours[0].pk == near.pk


@pytest.mark.parametrize(
    ("state", "confidence", "alone", "decider"),
    [
        ("applied", 0.9, 0.8, "similarity"),
        ("applied", 0.9, 0.5, "supervised"),
        ("suggested", 0.5, 0.1, "supervised"),
    ],
)
def test_who_decided(site, configure, state, confidence, alone, decider):
    configure(APPLY_THRESHOLD=0.7, SUGGEST_THRESHOLD=0.3)
    question = ask(
        site, "One", {"Volcano": AssignmentState(state, confidence=confidence, similarity_confidence=alone)}
    )
    assert tagger.explain(question, "Volcano").decider == decider


def test_a_word_near_the_tag_in_meaning_is_highlighted(site, monkeypatch):
    encode, synonyms = HashingEncoder.encode_tags, {"eruption": "Volcano"}
    monkeypatch.setattr(
        HashingEncoder, "encode_tags", lambda self, texts: encode(self, [synonyms.get(t, t) for t in texts])
    )
    why = tagger.explain(ask(site, "Another eruption before Tuesday"), "Volcano")
    assert [span.text for span in why.title if span.weight] == ["eruption"]


def test_each_cause_of_a_missing_tag(site):
    def cause(question):
        return tagger.explain(question, "Volcano").cause

    assert cause(ask(site, "Bitcoin")) == "below_threshold"
    assert cause(ask(site, "Volcano")) == "outdated"
    assert cause(ask(site, "Volcano", {"Volcano": "rejected"})) == "rejected"
    assert (
        cause(ask(site, "Volcano", {"Volcano": AssignmentState(state_before_unlink="applied")})) == "removed"
    )
    assert cause(ask(site, "???")) == "empty"
    assert cause(site.ask_silently(["Volcano"])[0]) == "not_tagged_yet"
    foreign = ask(site, "Other")
    QuestionRecord.objects.filter(key=foreign.pk).update(problem="unreadable")
    assert cause(foreign) == "unreadable"
    queued = site.ask("Volcano")
    assert cause(queued) == "queued"
    OutboxEntry.objects.update(error="ValueError")
    assert cause(queued) == "failed"
    tagger.configure_tag(site.tag("Volcano"), mode="off")
    assert cause(queued) == "off"


def test_why_a_confident_tag_is_only_suggested(site):
    question = ask(
        site,
        "Volcano",
        {"Volcano": AssignmentState("suggested", confidence=0.99, similarity_confidence=0.99)},
    )
    tagger.configure_tag(site.tag("Volcano"), mode="suggest")
    assert tagger.explain(question, "Volcano").cause == "suggest_only"
    TagProfile.objects.update(paused=True)
    assert tagger.explain(question, "Volcano").cause == "paused"


def test_without_an_encoder_the_recorded_reasons_remain(site, monkeypatch):
    def fail(source):
        raise EncoderError("No worker answered.")

    question = ask(site, "Volcano", {"Volcano": spot_check()})
    monkeypatch.setattr("tagger.review.explanations.read_only_predictor", fail)
    why = tagger.explain(question, "Volcano")
    assert (why.cause, why.confidence, why.error) == ("applied", 0.9, "No worker answered.")


def test_reasons_follow_a_threshold_that_moved(site):
    question = ask(site, "One", {"Volcano": "suggested", "Football": spot_check()})
    assert [tagger.explain(question, name).cause for name in ("Volcano", "Football")] == [
        "suggested",
        "applied",
    ]
    for name in ("Volcano", "Football"):
        tagger.configure_tag(site.tag(name), suggest_threshold=0.8, apply_threshold=0.95)
    assert "below today's" in tagger.explain(question, "Volcano").summary
    assert tagger.explain(question, "Football").cause == "applied_earlier"


@pytest.mark.parametrize("state", ["given", "accepted", "rejected"])
def test_no_model_gets_the_credit_for_a_persons_tag(site, state):
    question = ask(site, "Volcano", {"Volcano": state})
    assert "Similarity decided" not in Admin(site).why(question, "Volcano").text
