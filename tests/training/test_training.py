import random

import pytest

import tagger
from tagger.ledger import auto_pause
from tagger.ml.text import cleanup
from tagger.models import EncoderRecord, ModelVersion, QuestionVector
from tagger.queue import jobs
from tagger.testing import settle
from tagger.training import versions
from tagger.training.fitting import Trainer
from tagger.training.schedule import training_due
from tagger.worker.status import status_of

# Nothing in these words resembles their tag's name.
JARGON = {
    "Bitcoin": ["halving", "satoshi", "mempool", "hashrate", "wallet"],
    "Football": ["striker", "offside", "penalty", "midfield", "keeper"],
    "Volcano": ["magma", "caldera", "tephra", "lahar", "crater"],
}


def label(site, count, *, seed=0, wrongly=False):
    chance, names = random.Random(seed), list(JARGON)
    topics = [names[number % 3] for number in range(count)]
    questions = site.ask_silently(
        " ".join([*chance.sample(JARGON[t], 3), f"n{chance.random()}"]) for t in topics
    )
    given = [names[names.index(topic) - 1] if wrongly else topic for topic in topics]
    tagger.import_tags(
        site.source, {q.pk: [site.tag(name).pk] for q, name in zip(questions, given, strict=True)}
    )


def confidences(site, title="magma crater lahar"):
    return {s.name: s.confidence for s in tagger.suggest(title, source=site.source, top=10)}


def test_workers_learn_what_similarity_misses_with_nobody_asking(site):
    assert confidences(site)["Volcano"] < 0.3
    label(site, 60)
    tagger.sweep()
    settle()
    question = site.ask("magma crater lahar")
    tagger.drain()
    assignment = site.assignments(question).get(state="applied")
    assert (assignment.tag.name, assignment.model_version) == (
        "Volcano",
        ModelVersion.objects.live(site.source).pk,
    )
    assert assignment.similarity_confidence < 0.5
    assert tagger.suggest("Satellite", source=site.source)[0].name == "Satellite"


def test_training_falls_due_after_enough_decisions(site, configure):
    configure(RETRAIN_AFTER=3)
    questions = site.ask_silently(["Bitcoin"] * 3)
    tagger.train(site.source)
    reasons = []
    for question in questions:
        tagger.accept(question, "Bitcoin")
        reasons.append(training_due(site.source))
    assert reasons == ["", "", "there are new decisions"]


def test_a_model_that_learnt_wrong_labels_stays_out(site):
    label(site, 90)
    good = tagger.train(site.source)
    label(site, 120, seed=1, wrongly=True)
    bad = tagger.train(site.source)
    assert (bad.live, ModelVersion.objects.live(site.source)) == (False, good)
    assert training_due(site.source) == ""


def test_a_better_model_goes_live_and_can_be_rolled_back(site):
    site.ask_silently(["Nothing much"])
    first = tagger.train(site.source)
    before = confidences(site)
    label(site, 60)
    second = tagger.train(site.source)
    assert second.live
    assert "held-out" in second.verdict
    assert confidences(site) != before
    assert versions.roll_back(site.source) == first
    assert confidences(site) == before
    with pytest.raises(LookupError, match="no earlier"):
        versions.roll_back(site.source)


def test_a_rollback_during_a_training_holds(site, monkeypatch):
    first, _second = tagger.train(site.source), tagger.train(site.source)
    fit = Trainer.fit
    monkeypatch.setattr(Trainer, "fit", lambda *args: versions.roll_back(site.source) and fit(*args))
    assert not tagger.train(site.source).live
    assert ModelVersion.objects.live(site.source) == first


def test_a_model_forgets_decisions_that_are_undone(site):
    questions = site.ask_silently(f"magma crater lahar n{number}" for number in range(30))
    made = [tagger.accept(question, "Bitcoin", "moderator") for question in questions]
    assert tagger.train(site.source).labelled == 30
    for decision in made:
        tagger.undo(decision)
    tagger.sweep()
    settle()
    assert ModelVersion.objects.live(site.source).labelled == 0


def test_a_tag_that_keeps_being_overruled_is_paused(site):
    questions = [site.ask(f"Bitcoin{'!' * number}") for number in range(8)]
    tagger.drain()
    for question in questions:
        tagger.accept(question, "Bitcoin", "first")
        tagger.reject(question, "Bitcoin", "second")
    assert status_of(site.source).paused_tags == ["Bitcoin"]


def test_changing_other_tags_shifts_no_prediction(site):
    label(site, 60)
    tagger.train(site.source)
    before = confidences(site)
    site.source.tags().filter(name="Bitcoin").update(name="Lava")
    tagger.configure_tag(site.tag("Football"), mode="off")
    site.tag("Vaccine").delete()
    after = confidences(site)
    assert all(after[name] == before[name] for name in ("Volcano", "Election", "Satellite"))
    assert training_due(site.source) == ""


@pytest.mark.parametrize("decisions", [[], [tagger.accept], [tagger.reject] * 5, [tagger.accept] * 5])
def test_training_completes_on_next_to_nothing(site, decisions):
    site.source.tags().exclude(name="Bitcoin").delete()
    for number, decide in enumerate(decisions):
        decide(site.ask(f"Bitcoin {number}"), "Bitcoin")
    version = tagger.train(site.source)
    assert (version.live, version.labelled) == (True, len(decisions))
    assert 0 < confidences(site, "Bitcoin")["Bitcoin"] <= 1


def test_the_old_encoder_serves_until_the_new_one_is_ready(site, configure):
    label(site, 30)
    old = tagger.train(site.source).encoder
    configure(ENCODER="python:tests.hosts.forum.tagging.WideEncoder")
    question = site.ask("magma crater lahar")
    tagger.drain()
    assert "Volcano" in site.states(question)
    assert set(QuestionVector.objects.values_list("encoder", flat=True)) == {old.pk}
    assert status_of(site.source).next_encoder.endswith("WideEncoder")
    jobs.request(site.source, jobs.TRAIN)
    settle()
    new = ModelVersion.objects.live(site.source).encoder
    assert list(EncoderRecord.objects.all()) == [new] != [old]
    assert QuestionVector.objects.count() == QuestionVector.objects.filter(encoder=new).count() == 31
    assert confidences(site)["Volcano"] > 0.5


def test_a_tag_that_keeps_being_rejected_is_paused_until_it_is_resumed(site):
    questions = [site.ask(f"Bitcoin{'!' * number}") for number in range(8)]
    tagger.drain()
    for question in questions:
        tagger.reject(question, "Bitcoin")
    assert tagger.suggest("Bitcoin", source=site.source)[0].action == "suggest"
    assert status_of(site.source).paused_tags == ["Bitcoin"]
    auto_pause.resume(site.source, site.assignments(questions[0]).get().tag_id)
    assert tagger.suggest("Bitcoin", source=site.source)[0].action == "apply"


def test_authors_removing_a_few_of_many_tags_pause_nothing(site):
    questions = [site.ask("Bitcoin") for _ in range(60)]
    tagger.drain()
    for question in questions[:8]:
        site.open_form(question)()
    assert status_of(site.source).paused_tags == []


def test_expected_rejections_of_weak_suggestions_pause_nothing():
    assert not auto_pause.keeps_being_rejected([(0.35, number < 6) for number in range(20)])
    assert auto_pause.keeps_being_rejected([(0.35, False)] * 20)


def test_precision_comes_from_the_random_sample_alone(site):
    questions = [site.ask("Bitcoin") for _ in range(100)]
    tagger.drain()
    sample = [question for question in questions if site.assignments(question).get().spot_check]
    assert 2 <= len(sample) <= 25
    for question in questions:
        (tagger.accept if question in sample[1:] else tagger.reject)(question, "Bitcoin")
    assert list(auto_pause.measured_precision(site.source).values()) == [(len(sample) - 1, len(sample))]


def test_two_moderators_never_silently_overwrite_each_other(site):
    from tagger.ledger.decisions import decide

    question = site.ask("Bitcoin")
    tagger.drain()
    key, tag = str(question.pk), site.assignments(question).get().tag_id
    first = decide(site.source, key, tag, "accepted", "first", seen="applied")
    with pytest.raises(tagger.Conflict, match="first has already accepted"):
        decide(site.source, key, tag, "rejected", "second", seen="applied")
    decide(site.source, key, tag, "rejected", "second", seen="accepted")
    with pytest.raises(tagger.Refused, match="replaced"):
        tagger.undo(first)


def test_an_upgrade_that_changes_text_handling_retrains(site, monkeypatch):
    label(site, 30)
    old = tagger.train(site.source)
    monkeypatch.setattr(cleanup, "VERSION", cleanup.VERSION + 1)
    assert training_due(site.source) == "the encoder has changed"
    tagger.retag(site.source, inline=True)
    assert ModelVersion.objects.live(site.source).encoder != old.encoder
    assert confidences(site)["Volcano"] > 0.5


def test_new_tags_gather_before_a_sweep_retrains_but_not_before_a_run(site):
    tagger.train(site.source)
    site.make_tag("Glacier")
    assert (training_due(site.source, patient=True), training_due(site.source)) == ("", "there are new tags")


def test_training_finds_boilerplate_and_stored_vectors_follow(site, encoded):
    notice = "Football and penalty rules apply to every question."
    first = site.ask("Bitcoin", body=notice)
    tagger.drain()
    tagger.train(site.source)
    assert "Football" in site.states(first)
    site.ask("Volcano", body=notice)
    tagger.train(site.source)
    encoded.clear()
    tagger.retag(site.source, inline=True)
    assert (site.states(first), encoded) == ({"Bitcoin": "applied"}, [])
