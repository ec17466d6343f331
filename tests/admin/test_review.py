import csv
import html
import io
import re

import pytest
from django.contrib.admin import AdminSite, ModelAdmin
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import path, reverse

import tagger
from questions.models import Question
from tagger.admin import TaggingAdminMixin
from tagger.models import Decision, Finding, OutboxEntry, QuestionRecord, Run
from tests.admin.moderators import Admin, ask, make_user, spot_check, states_of, tag_id

PAGES = ["overview", "review", "review_by_tag", "history", "tags", "runs", "versions"]


def test_every_page_and_a_decision_work_on_each_shape_of_host(host):
    question, admin = ask(host, "Volcano eruption", {"Volcano": "suggested"}), Admin(host)
    assert "Volcano eruption" in admin.cards()
    assert "Volcano eruption" in admin.text("review_by_tag", tag="Volcano")
    assert "Volcano eruption" in admin.text("question", key=question.pk)
    assert ">Volcano</mark>" in admin.why(question, "Volcano").json()["html"]

    answer = admin.decide(question, "Volcano", "accepted").json()
    assert host.names(question) == {"Volcano"}
    assert admin.user.username in answer["rows"][str(tag_id(host, "Volcano"))]
    assert all("Tagging" in admin.text(name) for name in PAGES)
    assert "Volcano eruption" in admin.text("history")

    admin.call("undo", key=str(question.pk), tag=tag_id(host, "Volcano"), decision=answer["decision"])
    assert (host.names(question), host.states(question)) == (set(), {"Volcano": "suggested"})


def test_the_menu_lists_the_tabs_and_marks_the_same_one(admin):
    text = admin.text("history")
    tabs, menu = (
        part.split(end)[0]
        for part, end in [
            (text.split('"tagger-tabs"')[1], "</nav>"),
            (text.split('"app-tagger')[1].split("</caption>")[1], "</table>"),
        ]
    )
    links = [
        re.findall(r'<a href="([^"?]+)\??"( aria-current)?[^>]*>(.*?)</a>', part) for part in (tabs, menu)
    ]
    assert links[0] == links[1]
    assert len(links[0]) == 11
    assert all(admin.client.get(link).status_code == 200 for link, *_ in links[0])


def test_the_second_moderator_is_told_of_the_first(site, admin):
    question = ask(site, "One", {"Volcano": "suggested"})
    Admin(site, make_user("first", "tagger")).decide(question, "Volcano", "rejected")
    response = admin.decide(question, "Volcano", "accepted")
    assert response.status_code == 409
    assert "first has already rejected" in response.json()["error"]
    assert site.states(question) == {"Volcano": "rejected"}
    assert admin.decide(question, "Volcano", "accepted", seen="rejected").status_code == 200
    assert site.names(question) == {"Volcano"}


def test_a_full_question_refuses_another_tag(forum):
    post = ask(forum, "One", dict.fromkeys(["Bitcoin", "Football", "Vaccine"], "given"))
    response = Admin(forum).decide(post, "Volcano", "accepted")
    assert (response.status_code, response.json()["error"]) == (422, "A question takes at most 3 tags.")


def test_shadow_mode_shows_suggestions_and_refuses_decisions(site, admin, configure):
    question = ask(site, "One", {"Volcano": "suggested"})
    configure(MODE="shadow")
    assert "Volcano" in admin.cards()
    assert 'data-act="accept"' not in admin.cards()
    assert admin.decide(question, "Volcano", "accepted").status_code == 422
    assert admin.call("complete", key=str(question.pk)).status_code == 422
    assert "shadow mode" in admin.decide_all("accept").text
    assert site.states(question) == {"Volcano": "suggested"}


@pytest.mark.parametrize(
    ("query", "titles"),
    [
        ({}, {"Alpha", "Beta"}),
        ({"tag": "football"}, {"Beta"}),
        ({"least": "58"}, {"Alpha", "Beta"}),
        ({"most": "58"}, {"Beta"}),
        ({"state": "rejected"}, {"Gamma"}),
        ({"since": "2001-01-01"}, {"Alpha", "Beta"}),
        ({"until": "2001-01-01"}, set()),
    ],
)
def test_filters(site, admin, query, titles):
    ask(site, "Alpha", {"Volcano": "suggested"})
    ask(site, "Beta", {"Volcano": "suggested", "Football": "suggested"})
    ask(site, "Gamma", {"Volcano": "rejected"})
    assert set(re.findall(r'data-title="(\w+)"', admin.cards(**query))) == titles


@pytest.mark.parametrize("query", [{"tag": "Nothing"}, {"least": "many"}, {"tag": "\0"}, {"state": "odd"}])
def test_a_bad_filter_is_named_and_decides_nothing(site, admin, query):
    ask(site, "One", {"Volcano": "suggested"})
    assert "tagger-note is-no" in admin.text("review", **query)
    assert admin.submit("decide_all", query=query, kind="accept").status_code == 400
    assert states_of(site) == ["suggested"]


def test_a_bulk_decision_covers_the_filter_and_can_be_undone(site, admin):
    questions = [
        ask(site, f"Number {n}", {"Volcano": "suggested", "Football": "suggested"}) for n in range(3)
    ]
    report = admin.decide_all("accept", tag="Volcano")
    assert "Finished" in report.text
    assert all(site.states(q) == {"Volcano": "accepted", "Football": "suggested"} for q in questions)
    assert set(Decision.objects.values_list("decided_by", flat=True)) == {admin.user.username}
    admin.submit("run_action", Run.objects.get().pk, "undo")
    assert set(states_of(site)) == {"suggested"}


def test_the_next_page_skips_nothing_after_decisions(site, admin, monkeypatch):
    monkeypatch.setattr("tagger.admin.review.QUESTIONS_PER_PAGE", 2)
    questions = [ask(site, title, {"Volcano": "suggested"}) for title in ("One", "Two", "Three")]
    (query,) = re.findall(r'rel="next" href="(.*?)"', admin.text("review_by_tag", tag="Volcano"))
    admin.decide(questions[0], "Volcano", "accepted")
    following = admin.client.get(admin.url("review_by_tag") + html.unescape(query))
    assert [card.title for card in following.context["cards"]] == ["Three"]


def test_completing_a_question_is_one_decision_that_history_undoes(site, admin):
    states = {"Volcano": "applied", "Football": "suggested"}
    question = ask(site, "One", states)
    request = {"key": str(question.pk), "seen": {tag_id(site, name): state for name, state in states.items()}}
    whole, again = (
        admin.call("complete", **request, again=again).json()["decision"] for again in (False, True)
    )
    assert whole == again
    assert site.states(question) == {"Volcano": "accepted", "Football": "rejected"}
    assert QuestionRecord.objects.get().newest_tag_when_completed == tag_id(site, "Satellite")
    assert "Needs no other tag" in admin.text("history")
    admin.submit("history_undo", whole)
    assert (site.states(question), QuestionRecord.objects.get().newest_tag_when_completed) == (states, None)


def test_a_set_that_two_people_completed_stays_so_until_both_undo(site, admin):
    key, other = str(ask(site, "One").pk), Admin(site)
    first, second = (each.call("complete", key=key).json()["decision"] for each in (admin, other))
    admin.submit("history_undo", first)
    assert QuestionRecord.objects.get().newest_tag_when_completed
    other.submit("history_undo", second)
    assert QuestionRecord.objects.get().newest_tag_when_completed is None


def test_a_request_that_is_sent_twice_gets_the_same_answer(site, admin):
    question = ask(site, "One", {"Volcano": "suggested"})
    request = {
        "key": str(question.pk),
        "tag": tag_id(site, "Volcano"),
        "state": "accepted",
        "seen": "suggested",
    }
    first, again = (
        admin.call("decide", **request, again=again).json()["decision"] for again in (False, True)
    )
    assert first == again == Decision.objects.get().pk
    assert [admin.call("undo", key=str(question.pk), decision=first).status_code for _ in range(2)] == [
        200,
        200,
    ]


def test_a_conflict_leads_the_queue_until_someone_decides(site, admin):
    ask(site, "Other", {"Football": "suggested"})
    question = site.fetch(ask(site, "Disputed", {"Volcano": "rejected"}))
    site.add(question, "Volcano")
    tagger.drain()
    assert re.findall(r'data-title="(\w+)"', admin.cards()) == ["Disputed", "Other"]
    assert "1 rejected tag is back" in admin.text("overview")
    assert admin.decide(question, "Volcano", "accepted").status_code == 409
    admin.decide(question, "Volcano", "rejected", seen="conflict")
    assert (site.names(question), "Disputed" in admin.cards()) == (set(), False)


def test_two_moderators_get_different_questions(site, admin, monkeypatch):
    monkeypatch.setattr("tagger.review.queue.BATCH", 3)
    for number in range(6):
        ask(site, f"Number{number}", {"Volcano": "suggested"})

    def titles(moderator):
        return re.findall(r'data-title="(\w+)"', moderator.cards())

    first, second = titles(admin), titles(Admin(site))
    assert len({*first, *second}) == 6
    assert sorted(titles(admin)) == sorted(first)
    assert Admin(site).call("cards").json()["elsewhere"]
    assert not titles(Admin(site))


def test_acceptance_counts_the_last_word_once(site, admin):
    overruled, agreed = (ask(site, title, {"Volcano": "suggested"}) for title in ("One", "Two"))
    for question, decide in ((overruled, tagger.reject), (agreed, tagger.accept)):
        tagger.accept(question, "Volcano", "first")
        decide(question, "Volcano", "second")
    assert "accepted 50% of the 2 tags" in admin.text("overview")


def test_history_filters_and_offers_only_what_can_be_undone(site, admin):
    alpha, beta = (
        ask(site, title, {"Volcano": "suggested", "Football": "suggested"}) for title in ("Alpha", "Beta")
    )
    replaced = tagger.accept(alpha, "Volcano", "first")
    last = tagger.reject(alpha, "Volcano", "second")
    tagger.accept(beta, "Volcano", "first")
    admin.decide_all("accept", tag="Football")

    def rows(**query):
        return [row.get("run") or row["text"] for row in admin.get("history", **query).context["rows"]]

    assert rows() == [Run.objects.get(), "Beta", "Alpha", "Alpha"]
    assert sorted(rows(tag="football ")) == sorted(rows(run=Run.objects.get().pk)) == ["Alpha", "Beta"]
    assert rows(question=beta.pk) == rows(question="bet") == ["Beta", "Beta"]
    text = admin.text("history")
    assert [admin.url("history_undo", each.pk) in text for each in (replaced, last)] == [False, True]
    response = admin.submit("history_undo", last.pk, query={"by": "second"})
    assert response.redirect_chain[-1][0] == admin.url("history", by="second")


def test_a_number_in_a_tag_field_is_a_name(site, admin):
    assert "There is no tag" in admin.text("review", tag=site.tag("Volcano").pk)


@pytest.mark.parametrize("state", ["accepted", "rejected"])
def test_a_decision_settles_the_audits_doubt_and_undo_reopens_it(site, admin, state):
    question, tag = ask(site, "One", {"Volcano": "given"}), tag_id(site, "Volcano")
    Finding.objects.create(
        source=site.source.name,
        question=QuestionRecord.objects.get(),
        tag_id=tag,
        kind="wrong",
        confidence=0.02,
        doubt=0.9,
    )
    assert "may be wrong" in admin.cards(state="doubted")
    answer = admin.decide(question, "Volcano", state, seen="given").json()
    assert not admin.cards(state="doubted").strip()
    admin.call("undo", key=str(question.pk), tag=tag, decision=answer["decision"])
    assert "may be wrong" in admin.cards(state="doubted")


def test_history_undoes_a_decision_once(site, admin):
    question = ask(site, "One", {"Volcano": "applied"})
    decision = tagger.reject(question, "Volcano", "someone")
    assert f"Undone by {admin.user.username}" in admin.submit("history_undo", decision.pk).text
    assert site.names(question) == {"Volcano"}
    assert "undone or replaced" in admin.submit("history_undo", decision.pk).text


def test_the_csv_holds_no_formula(site, admin):
    site.make_tag("@tag")
    ask(site, '=HYPERLINK("x")', {"@tag": "suggested"})
    (row,) = csv.DictReader(io.StringIO(admin.text("export")))
    assert (row["title"], row["name"]) == ('\'=HYPERLINK("x")', "'@tag")


def test_the_overview_shows_precision_acceptance_and_failures(site, admin, monkeypatch):
    for n, state in enumerate(["accepted", "accepted", "accepted", "rejected"]):
        admin.decide(ask(site, f"Number {n}", {"Volcano": spot_check()}), "Volcano", state, seen="applied")
    failed = OutboxEntry.objects.create(
        source=site.source.name,
        key=QuestionRecord.objects.first().key,
        error="ValueError: <odd>",
        due_at="2999-01-01T00:00Z",
    )
    text = admin.text("overview")
    assert "too few spot checks so far: 4" in text
    assert "precision<strong>75%" not in text
    monkeypatch.setattr("tagger.review.statistics.FEWEST_CHECKS", 4)
    text = admin.text("overview")
    assert "precision<strong>75%" in text
    assert "from 4 spot checks" in text
    assert "accepted 75% of the 4 tags" in text
    assert "ValueError: &lt;odd&gt;" in text
    assert "1 question is queued again" in admin.submit("retry").text
    assert OutboxEntry.objects.get(pk=failed.pk).due_at.year < 2999


def test_an_encoder_that_fails_shows_on_the_overview(site, admin, configure, tmp_path):
    (tmp_path / "config.json").write_text("not a model")
    configure(ENCODER=str(tmp_path), CACHE_DIR=str(tmp_path / "cache"))
    site.ask("Volcano eruption")
    tagger.drain()
    text = admin.text("overview")
    assert "Questions that could not be tagged: 1" in text
    assert "Could not load the encoder" in text


def test_the_number_of_queries_does_not_grow_with_the_site(site, admin):
    def grow(count):
        for _ in range(count):
            assignments = {"Volcano": "suggested", "Bitcoin": spot_check(), "Football": "suggested"}
            tagger.reject(ask(site, f"Number {Question.objects.count()}", assignments), "Football")
            ask(site, f"Checked {Question.objects.count()}", {"Bitcoin": spot_check()})
            tagger.retag(site.source, dry_run=True, inline=True)

    def counts():
        requests = [lambda name=name: admin.text(name) for name in PAGES]
        requests += [admin.cards, lambda: admin.text("review_by_tag", tag="Volcano")]
        requests += [lambda: admin.text("run", Run.objects.latest("pk").pk)]
        for request in requests:
            request()
            with CaptureQueriesContext(connection) as queries:
                request()
            yield len(queries)

    grow(2)
    few = list(counts())
    grow(6)
    assert list(counts()) == few


def test_the_hosts_page_has_the_panel_for_those_who_may_review(site, admin):
    address = reverse("admin:questions_question_change", args=[ask(site, "One", {"Volcano": "suggested"}).pk])
    assert 'data-state="suggested"' in admin.client.get(address).text
    editor = Admin(site, make_user("editor", "change_question"))
    assert "tagger-review" not in editor.client.get(address).text
    assert "tagger-review" not in admin.client.get(reverse("admin:questions_question_add")).text


back_office = AdminSite(name="back_office")


class HostsBase(ModelAdmin):
    def get_form(self, request, obj=None, **kwargs):
        return super().get_form(request, obj, **kwargs)

    def render_change_form(self, request, context, **kwargs):
        return super().render_change_form(request, context, **kwargs)


back_office.register(Question, type("QuestionAdmin", (TaggingAdminMixin, HostsBase), {}))


def test_the_mixin_brings_the_pages_to_a_custom_site(site, admin, settings):
    settings.ROOT_URLCONF = type("Urls", (), {"urlpatterns": [path("office/", back_office.urls)]})
    text = admin.client.get("/office/tagger/overview/", follow=True).text
    assert 'href="/office/tagger/assignment/categories/"' in text
    for page in ("add", f"{ask(site, 'One').pk}/change"):
        assert "tagger_shown" in admin.client.get(f"/office/questions/question/{page}/").text
