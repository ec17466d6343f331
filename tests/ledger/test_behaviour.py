"""One behaviour suite, run over every shape of host."""

import pytest
from django.db import transaction

import tagger
from tagger import signals
from tagger.ledger.questions import add_missing
from tagger.ledger.vocabulary import get_vocabulary
from tagger.ml.scoring import IGNORED, NEGATIVE, POSITIVE
from tagger.models import OutboxEntry, QuestionRecord
from tagger.tagging.predictor import configured_embedder
from tagger.testing import settle
from tagger.training.dataset import catch_up, labelled_keys, read_labelled, read_vectors


def tagged(host, title):
    question = host.ask(title)
    tagger.drain()
    return host.fetch(question)


def retag(host):
    return tagger.retag(host.source, inline=True)


def labels(host, question):
    """What training sees of a question: its marks by tag name, and the tags that its set is complete for."""
    source = host.source
    catch_up(source)
    vocabulary, embedder = get_vocabulary(source), configured_embedder(source, None, persist=True)
    examples = read_labelled(source, vocabulary, read_vectors(source, embedder, labelled_keys(source)))
    if str(question.pk) not in examples.keys:
        return None
    row = examples.keys.index(str(question.pk))
    marks = examples.labels.marks[row].toarray()[0]
    return {
        t.name: mark for t, mark in zip(vocabulary.tags, marks, strict=True) if mark
    }, examples.labels.known_tags[row]


def test_a_saved_question_is_tagged_with_its_evidence(host):
    question = tagged(host, "Bitcoin")
    assert host.names(question) == {"Bitcoin"}
    assignment = host.assignments(question).get(state="applied")
    assert assignment.confidence > 0.5
    assert (assignment.word_share, assignment.model_version) == (1, 0)
    assert assignment.cosine > 0.5
    assert not tagger.is_pending(question)


def test_a_save_gets_what_suggest_promised(host):
    tagger.configure_tag(host.tag("Volcano"), mode="suggest")
    promised = {
        s.name: (s.action, s.confidence) for s in tagger.suggest("Volcano football", source=host.source)
    }
    assignments = host.assignments(tagged(host, "Volcano football"))
    actions = {"applied": "apply", "suggested": "suggest"}
    assert {e.tag.name: (actions[e.state], e.confidence) for e in assignments} == promised
    assert promised["Volcano"][0] == "suggest"


def test_changed_text_is_retagged(host):
    question = tagged(host, "Bitcoin")
    host.edit(question, "Volcano")
    tagger.drain()
    assert host.names(question) == {"Volcano"}


def test_a_rolled_back_save_tags_nothing(host):
    with transaction.atomic(using=host.source.db):
        host.ask("Bitcoin")
        transaction.set_rollback(True, using=host.source.db)
    assert tagger.drain() == 0


def test_tags_from_before_the_plugin_are_a_complete_set_that_no_run_removes(host):
    [question] = host.ask_silently(["Bitcoin"])
    host.source.relation.add(host.source.db, [(question.pk, host.tag("Vaccine").pk)])
    add_missing(host.source, archived=True)
    retag(host)
    assert host.states(question)["Vaccine"] == "given"
    assert "Vaccine" in host.names(question)
    host.make_tag("Younger than the set")
    assert labels(host, question) == ({"Vaccine": POSITIVE}, 6)


def test_tags_chosen_at_creation_are_a_complete_set(host):
    question = host.open_form()("Vaccine", title="Nothing much")
    host.edit(question, "Nothing much")  # the host with its own vectors fills them in late
    tagger.drain()
    assert labels(host, question) == ({"Vaccine": POSITIVE}, 6)
    assert host.assignments(question).get(state="given").decided_by == "moderator"


def test_a_tag_added_later_says_nothing_of_the_others(host):
    question = tagged(host, "Bitcoin")
    host.add(question, "Vaccine")
    tagger.drain()
    retag(host)
    assert "Vaccine" in host.names(question)
    assert labels(host, question) == ({"Vaccine": POSITIVE}, 0)


def test_an_accepted_tag_outlives_the_text(host):
    question = tagged(host, "Bitcoin")
    tagger.accept(question, host.tag("Bitcoin"), "moderator")
    host.edit(question, "Volcano")
    tagger.drain()
    assert host.names(question) == {"Bitcoin", "Volcano"}


def test_a_rejected_tag_stays_off_until_that_is_undone(host):
    question = tagged(host, "Bitcoin")
    decision = tagger.reject(question, host.tag("Bitcoin"), "moderator")
    host.edit(question, "Bitcoin bitcoins")
    tagger.drain()
    retag(host)
    assert host.names(question) == set()
    assert labels(host, question) == ({"Bitcoin": NEGATIVE}, 0)
    tagger.undo(decision)
    assert host.names(question) == {"Bitcoin"}
    assert labels(host, question) is None


def test_unticking_a_shown_tag_rejects_it(host):
    question = tagged(host, "Bitcoin")
    host.open_form(question)("Election")
    assert host.names(question) == {"Election"}
    assert labels(host, question) == ({"Bitcoin": NEGATIVE, "Election": POSITIVE}, 0)


def test_a_form_opened_before_the_worker_keeps_its_tags(host):
    question = host.ask("Bitcoin")
    submit = host.open_form(question)
    tagger.drain()
    submit()
    assert host.names(question) == {"Bitcoin"}


def test_a_stale_form_does_not_bring_back_a_rejected_tag(host):
    question = tagged(host, "Bitcoin")
    submit = host.open_form(question)
    tagger.reject(question, host.tag("Bitcoin"))
    submit("Bitcoin")
    assert host.names(question) == set()


def test_resubmitting_or_re_adding_is_not_a_look(host):
    question = tagged(host, "Bitcoin")
    host.open_form(question)("Bitcoin")
    host.add(question, "Bitcoin")
    host.manager(question).clear()
    tagger.drain()
    host.add(question, "Bitcoin")
    tagger.drain()
    assert labels(host, question) is None
    host.edit(question, "Volcano")
    tagger.drain()
    assert host.names(question) == {"Volcano"}


def test_a_vanished_link_is_only_suggested_again_and_never_trains(host):
    question = host.open_form()("Vaccine", "Bitcoin", title="Bitcoin")
    host.edit(question, "Bitcoin")
    tagger.drain()
    host.remove(question, "Bitcoin")
    tagger.drain()
    assert labels(host, question) == ({"Vaccine": POSITIVE, "Bitcoin": IGNORED}, 6)
    retag(host)
    assert host.names(question) == {"Vaccine"}
    assert host.states(question)["Bitcoin"] == "suggested"


def test_tag_changes_take_effect_at_once(host):
    tagged(host, "Bitcoin")
    settle()
    glacier = host.make_tag("Glacier")
    assert host.names(tagged(host, "Glacier")) == {"Glacier"}
    tagger.configure_tag(glacier, mode="off")
    assert host.states(tagged(host, "Glacier")) == {}
    host.tag("Bitcoin").delete()
    assert host.states(tagged(host, "Bitcoin")) == {}


def test_the_sweep_finds_what_signals_miss(host):
    tagger.sweep()
    [silent] = host.ask_silently(["Volcano"])
    updated, unlinked = tagged(host, "Bitcoin"), tagged(host, "Football")
    host.source.model.objects.filter(pk=updated.pk).update(**host.text_values("Election"))
    host.source.relation.remove(host.source.db, [(unlinked.pk, host.tag("Football").pk)])
    tagger.sweep()
    tagger.drain()
    assert (host.names(silent), host.names(updated)) == ({"Volcano"}, {"Election"})
    assert host.assignments(unlinked).get(tag__name="Football").state_before_unlink == "applied"
    assert tagger.sweep() == 0


def test_deleting_a_question_deletes_its_ledger(host):
    tagged(host, "Bitcoin").delete()
    tagger.drain()
    assert not QuestionRecord.objects.using(host.source.db).exists()
    assert not OutboxEntry.objects.of(host.source).exists()


def test_a_run_can_be_undone(host):
    questions = host.ask_silently(["Bitcoin", "Volcano"])
    run = retag(host)
    assert [host.names(question) for question in questions] == [{"Bitcoin"}, {"Volcano"}]
    tagger.undo(run, inline=True)
    assert [host.states(question) for question in questions] == [{}, {}]
    assert [host.names(question) for question in questions] == [set(), set()]


def test_a_careful_rollout(host, configure):
    configure(MODE="shadow")
    question = tagged(host, "Bitcoin")
    assert (host.names(question), host.states(question)) == (set(), {"Bitcoin": "suggested"})
    with pytest.raises(tagger.Refused, match="shadow"):
        tagger.accept(question, host.tag("Bitcoin"))
    configure(MODE="suggest")
    retag(host)
    assert host.names(question) == set()
    configure(MODE="automatic")
    retag(host)
    assert host.names(question) == {"Bitcoin"}
    configure(MODE="shadow")
    host.edit(question, "Volcano")
    tagger.drain()
    assert host.names(question) == {"Bitcoin"}


def test_signals_name_their_cause(host, django_capture_on_commit_callbacks):
    heard = []

    def listen(signal, question_pk, tag_pks, cause, **kwargs):
        heard.append((signal, question_pk, tag_pks, cause))

    for signal in (signals.tags_applied, signals.tags_withdrawn):
        signal.connect(listen, sender=host.source.model)
    bitcoin = host.tag("Bitcoin")
    with django_capture_on_commit_callbacks(using=host.source.db, execute=True):
        question = tagged(host, "Bitcoin")
        tagger.configure_tag(bitcoin, mode="off")
        retag(host)
    assert heard == [
        (signals.tags_applied, question.pk, [bitcoin.pk], "save"),
        (signals.tags_withdrawn, question.pk, [bitcoin.pk], "run"),
    ]


def test_unticking_a_tag_that_was_withdrawn_meanwhile_still_rejects_it(host):
    question = tagged(host, "Bitcoin")
    submit = host.open_form(question)
    host.edit(question, "Volcano")
    tagger.drain()
    submit()
    assert host.states(question) == {"Bitcoin": "rejected", "Volcano": "applied"}


def test_a_persons_tag_that_is_cleared_and_added_back_is_still_theirs(host):
    question = tagged(host, "Bitcoin")
    tagger.accept(question, host.tag("Vaccine"), "moderator")
    host.edit(question, "Volcano")
    host.manager(question).clear()
    tagger.drain()
    host.add(question, "Vaccine")
    assert labels(host, question)[0]["Vaccine"] == POSITIVE
    assert host.assignments(question).get(state="accepted").decided_by == "moderator"
