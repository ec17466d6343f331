"""An undo is the exact inverse of one action, and a preview binds what follows."""

import re

import pytest
from django.db import transaction
from hypothesis import given, settings
from hypothesis import strategies as st

import tagger
from tagger.ledger import decisions
from tagger.ledger.rules import AssignmentState
from tagger.models import Assignment, Decision, Finding, QuestionRecord, Run, TagProfile, Topic
from tagger.runs import batches, lifecycle
from tagger.testing import settle
from tests.admin.moderators import Admin, ask, make_user, tag_id

NAMES = ["Bitcoin", "Volcano", "Vaccine", "Football"]
names, people = st.sampled_from(NAMES), st.sampled_from(["ada", "bob"])
actions = st.tuples(
    st.sampled_from(["accept", "reject", "complete", "accept all", "reject all", "merge"]), names, people
)


def tables(site):
    """All but the history. A row also remembers for good that the tagger once took its tag off."""
    fields = [name for name in AssignmentState._fields if name != "withdrawn"]
    assignments = Assignment.objects.exclude(state="none", state_before_unlink="").values_list(
        "question", "tag", *fields
    )
    rows = [assignments, *(model.objects.values_list() for model in (QuestionRecord, Finding, TagProfile))]
    links = site.source.relation.links("default").values_list("question", "tag")
    return [sorted(each, key=repr) for each in (*rows, links, site.source.tags().values_list())]


def act(site, question, kind, name, by):
    """Returns what undoes it, or None where it changed nothing."""
    if kind == "complete":
        seen = {
            tag_id(site, tag): state
            for tag, state in site.states(question).items()
            if state in ("applied", "suggested")
        }
        return decisions.complete(site.source, str(question.pk), seen, by)
    if kind == "merge":
        return batches.finish_if_small(lifecycle.start_merge(site.source, name, "Election", by, wake=False))
    if kind.endswith("all"):
        undecided = Assignment.objects.filter(state__in=["applied", "suggested"])
        return batches.finish_if_small(lifecycle.start_deciding(site.source, undecided, kind.split()[0], by))
    return getattr(tagger, kind)(question, name, by)


@settings(max_examples=60)
@given(
    st.dictionaries(names, st.sampled_from(["applied", "suggested", "given"])),
    st.lists(actions.filter(lambda action: action[0] != "merge"), max_size=2),
    actions,
)
def test_any_action_and_its_undo_leave_every_table_as_it_was(site, states, earlier, action):
    with transaction.atomic():
        tagger.configure_tag(site.tag("Football"), parent="Satellite")
        question = ask(site, "One", states)
        for name in (name for name, state in states.items() if state == "given"):
            doubt = {"source": site.source.name, "kind": "wrong", "confidence": 0.1, "doubt": 1}
            Finding.objects.create(question=QuestionRecord.objects.get(), tag_id=tag_id(site, name), **doubt)
        for each in earlier:
            act(site, question, *each)
        before = tables(site)
        if done := act(site, question, *action):
            tagger.undo(done, inline=True)
        assert tables(site) == before
        transaction.set_rollback(True)


def test_a_second_complete_is_no_decision_unless_it_is_the_same_request_again(site, admin):
    key = str(ask(site, "One").pk)
    first, second, resent = (
        admin.call("complete", key=key, again=again).json()["decision"] for again in (0, 0, 1)
    )
    assert (second, resent) == (None, first)


def test_a_moderators_own_accept_outlasts_the_undo_of_their_bulk_accept(site, admin):
    kept, other = (ask(site, title, {"Volcano": "suggested"}) for title in ("One", "Two"))
    admin.decide_all("accept")
    admin.decide(kept, "Volcano", "accepted", seen="accepted")
    tagger.undo(Run.objects.get(), inline=True)
    assert (site.names(kept), site.names(other)) == ({"Volcano"}, set())


def test_a_merge_keeps_a_moderators_rejection_of_the_new_tag(site):
    question = ask(site, "One", {"Bitcoin": "given"})
    rejection = tagger.reject(question, "Volcano", "ada")
    tagger.merge_tags("Bitcoin", "Volcano", source=site.ref)
    assert site.states(question) == {"Volcano": "rejected"}
    tagger.undo(rejection)
    assert site.names(question) == {"Volcano"}


def test_cancelling_a_merge_turns_the_old_tag_on_again(site, admin):
    ask(site, "One", {"Bitcoin": "given"})
    run = lifecycle.start_merge(site.source, "Bitcoin", "Volcano", wake=False)
    admin.submit("run_action", run.pk, "cancel")
    assert (TagProfile.objects.get(name="Bitcoin").mode, tagger.tag_aliases(site.ref)) == ("automatic", {})


def test_a_topic_follows_its_tag_through_a_merge_its_undo_and_its_deletion(site, admin):
    topic = Topic.objects.create(
        source=site.source.name, status="created", tag_id=tag_id(site, "Bitcoin"), coverage=0
    )
    tagger.merge_tags("Bitcoin", "Volcano", source=site.ref)
    tagger.undo(Run.objects.get(), inline=True)
    site.tag("Bitcoin").delete()
    admin.text("topics")
    topic.refresh_from_db()
    assert topic.status == "proposed"


def test_a_confirmation_covers_only_the_tags_that_it_counted(site, admin):
    counted = ask(site, "One", {"Volcano": "applied"})
    assert "Readers see these tags now" in admin.text("review_by_tag", confirm="reject", state="applied")
    confirmed = admin.confirmation("reject", state="applied")
    later = ask(site, "Two", {"Volcano": "applied"})
    admin.submit("decide_all", query={"state": "applied"}, kind="reject", confirmed=confirmed)
    assert (site.names(counted), site.names(later)) == (set(), {"Volcano"})


def test_only_a_finished_dry_run_with_the_live_model_is_run_for_real(site, admin):
    (question,) = site.ask_silently(["Volcano"])
    tagger.cancel(dry := tagger.retag(site.ref, dry_run=True))
    assert not re.search("Would add|for real", admin.text("run", dry.pk))
    assert "has not finished" in admin.submit("run_action", dry.pk, "repeat").text
    tagger.resume(dry)
    settle()
    tagger.train(site.ref)
    assert "A newer model is live" in admin.submit("run_action", dry.pk, "repeat").text
    settle()
    assert not site.names(question)
    admin.submit("run_action", Run.objects.latest("pk").pk, "repeat")
    settle()
    assert site.names(question) == {"Volcano"}


def test_a_new_tags_backfill_adds_what_its_preview_showed(site, admin):
    site.ask_silently([f"Glacier {word}" for word in ("ice", "melt", "snow")] + ["Volcano"] * 3)
    version = tagger.train(site.ref, everything=True)
    site.make_tag("Glacier")
    shown = admin.submit("tag_preview", tag_id(site, "Glacier"), mode="automatic").context["preview"]
    run = tagger.retag(site.ref, tags=["Glacier"], inline=True)
    assert tagger.report_of(run).totals["added"] == shown.moves["added"].total
    assert set(Assignment.objects.values_list("model_version", flat=True)) == {version.pk}


def test_a_doubted_label_shows_the_audits_figure(site, admin):
    question = ask(site, "Volcano", {"Volcano": AssignmentState("given", confidence=0.97)})
    doubt = {"source": site.source.name, "kind": "wrong", "confidence": 0.09, "doubt": 1}
    Finding.objects.create(question=QuestionRecord.objects.get(), tag_id=tag_id(site, "Volcano"), **doubt)
    for html in (admin.cards(state="doubted"), admin.why(question, "Volcano").json()["html"]):
        assert (">9%<" in html, "97%" in html) == (True, False)


@pytest.mark.parametrize(
    ("bounds", "matches"), [({"most": 44}, True), ({"most": 43}, False), ({"least": 44}, True)]
)
def test_a_bound_takes_in_the_rows_that_show_it(site, admin, bounds, matches):
    ask(site, "One", {"Volcano": AssignmentState("suggested", confidence=0.447)})
    assert ("44%" in admin.cards(**bounds)) == matches


def test_a_colleagues_agreement_is_not_overruled_unseen(site, admin):
    question = ask(site, "One", {"Volcano": "given"})
    Admin(site, make_user("maria", "tagger")).decide(question, "Volcano", "accepted", seen="given")
    request = {"key": str(question.pk), "tag": tag_id(site, "Volcano"), "state": "rejected", "seen": "given"}
    refused = admin.call("decide", **request, latest=0)
    assert (refused.status_code, refused.json()["error"]) == (409, "maria has already accepted this tag.")
    assert admin.call("decide", **request, latest=Decision.objects.get().pk).status_code == 200


@pytest.mark.parametrize("query", [{"by": "maria"}, {"question": "erupt etna"}, {"question": "Q-17"}])
def test_the_history_finds_what_people_type(site, admin, query):
    tagger.accept(ask(site, "Will Etna erupt?", public_id="Q-17"), "Volcano", "Maria")
    tagger.accept(ask(site, "Another"), "Volcano", "bob")
    page = admin.text("history", **query)
    assert ("Will Etna erupt?" in page, "Another" in page) == (True, False)


def test_the_overview_leads_back_to_a_guided_start(site, admin):
    site.ask_silently([f"Volcano {number}" for number in range(40)])
    tagger.train(site.ref)
    admin.submit("start_begin")
    for key in admin.client.session[f"tagger start {site.source.name}"]["keys"][:26]:
        admin.call("complete", key=key, seen={tag_id(site, "Volcano"): "applied"})
    tagger.train(site.ref)
    assert "has 4 questions left" in admin.text("overview")
