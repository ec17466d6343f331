import json
from datetime import UTC, datetime, timedelta
from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.db import connections

import tagger
from questions.models import Question
from tagger.ml.evaluation.predictions import APPLIED
from tagger.models import Assignment, Decision, ModelVersion
from tagger.training.evaluation import fit_on, replay
from tagger.training.time_split import split_by_time
from tests.hosts.drivers import HOSTS, TOPICS

pytestmark = pytest.mark.django_db
SITE = HOSTS["demo"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def stock(host, count=40, topics=TOPICS[:4], *, tagged=True):
    """Questions that name their topic, in turn."""
    tags = [host.make_tag(name) for name in topics]
    questions = host.ask_silently([f"{topics[n % len(topics)]} outlook {n}" for n in range(count)])
    if tagged:
        tagger.import_tags(host.source, {q.pk: [tags[n % len(tags)].pk] for n, q in enumerate(questions)})
    return questions


def run(host, *arguments):
    out = StringIO()
    call_command("tagger_evaluate", "--source", host.source.name, *arguments, stdout=out, stderr=StringIO())
    return out.getvalue()


def evaluate(host=SITE, *arguments):
    return json.loads(run(host, "--format", "json", *arguments))


@pytest.mark.parametrize("name", HOSTS)
def test_every_shape_of_host_is_evaluated_and_left_as_it_was(name):
    host = HOSTS[name]
    questions = [*stock(host), *host.ask_silently(["Bitcoin without a tag"])]

    def state():
        rows = (list(model.objects.using(host.source.db).values()) for model in (Assignment, Decision))
        return [host.names(question) for question in questions], *rows

    before, results = state(), evaluate(host)
    assert (results["setup"]["history"], results["setup"]["test"]) == (28, 12)
    assert results["tagger"]["figures"]["p_at_1"] == 1
    assert [step["labelled"] for step in results["learning_curve"]] == [0, 10, 28]
    assert results["learning_curve"][-1]["figures"] == results["tagger"]["figures"]
    assert len(results["baselines"]) == 4
    assert state() == before
    assert not ModelVersion.objects.using(host.source.db).exists()


def test_the_table_and_the_default_report(folder):
    stock(SITE)
    output = run(SITE, "--precision", "0.8")
    for words in ("Random forest", "Recall at 80%", "themselves, 80% of the time", "Volcano", "0 labels"):
        assert words in output
    assert (folder / "tagger-evaluation.html").read_text(encoding="utf-8").count("<svg") == 5


def test_the_split_follows_time_and_nothing_later_reaches_training():
    questions = stock(SITE)
    early, late = SITE.ask_silently(["An early untagged question", "A late untagged question"])
    for age, question in enumerate([late, *questions, early]):
        created = datetime(2024, 3, 1, tzinfo=UTC) - timedelta(days=age)
        Question.objects.filter(pk=question.pk).update(created=created)
    history = split_by_time(SITE.source)
    assert history.test_keys == [str(question.pk) for question in questions[11::-1]]
    assert len(history.unlabelled) == 1

    predicted = replay(history, fit_on(history, history.cut))
    for question in questions[:12]:
        tagger.accept(question, "Football")
        tagger.reject(question, "Bitcoin")
    again = split_by_time(SITE.source)
    assert replay(again, fit_on(again, history.cut)).scores.tolist() == predicted.scores.tolist()


def test_key_order_is_numeric_and_is_pointed_out():
    host = HOSTS["taggit"]
    questions = stock(host, 120)
    assert split_by_time(host.source).test_keys == [str(question.pk) for question in questions[84:]]
    assert any("key order" in note for note in evaluate(host)["notes"])


def test_confidences_are_those_of_a_live_model_with_the_same_history():
    questions = stock(SITE)
    predicted = replay(history := split_by_time(SITE.source), fit_on(history, 28))
    Question.objects.filter(pk__in=[question.pk for question in questions[28:]]).delete()
    tagger.train(SITE.source)
    live = tagger.suggest(questions[28].title, source=SITE.source)
    assert live[0].confidence == pytest.approx(predicted.scores[0], abs=1e-3)


def test_max_tags_and_each_tags_settings_count(configure):
    configure(APPLY_THRESHOLD=0.0001, MODE="shadow")
    host = HOSTS["projects"]
    stock(host, 160, TOPICS)
    history = split_by_time(host.source)
    assert (replay(history, fit_on(history, history.cut)).levels == APPLIED).sum() == len(history.test_keys)
    predicted = replay(history, fit_on(history, 10))  # too few to show that the site gives one tag
    assert (predicted.levels > 0).sum() > (predicted.levels == APPLIED).sum() == 3 * len(history.test_keys)

    tagger.configure_tag(host.tag("Bitcoin"), mode="off")
    tagger.configure_tag(host.tag("Volcano"), apply_threshold=1.0, suggest_threshold=1.0)
    results = evaluate(host)
    tags = {tag["name"]: tag for tag in results["tags"]}
    assert "Bitcoin" not in tags
    assert (tags["Volcano"]["recall"], tags["Football"]["recall"]) == (0, 1)
    assert "shadow mode" in results["notes"][0]


def test_partial_reviews_count_only_what_was_decided_and_say_so():
    for n, question in enumerate(stock(SITE, tagged=False)):
        SITE.edit(question, f"{question.title} and {TOPICS[(n + 1) % 4]}")
        tagger.accept(question, TOPICS[n % 4])
    results = evaluate()
    assert results["setup"]["partial"] == 12
    assert sum(tag["offered"] for tag in results["tags"]) > 12
    assert results["tagger"]["figures"]["precision"] == 1
    assert results["tagger"]["figures"]["p_at_1"] is None
    assert any("decided only some tags" in note for note in results["notes"])


def test_one_tag_on_every_question():
    stock(SITE, 20, ["Bitcoin"])
    figures = evaluate()["tagger"]["figures"]
    assert (figures["precision"], figures["recall"], figures["auc"]) == (1, 1, None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"count": 0, "topics": []}, "has no tags"),
        ({"tagged": False}, "needs 20 questions .* has none"),
        ({"count": 19}, "needs 20 questions .* has 19"),
    ],
)
def test_too_little_to_measure(options, message, folder):
    stock(SITE, **options)
    with pytest.raises(CommandError, match=message):
        run(SITE)
    assert not list(folder.iterdir())


def test_only_rejections():
    for question in stock(SITE, 20, tagged=False):
        tagger.reject(question, "Bitcoin")
    with pytest.raises(CommandError, match="nothing to find"):
        run(SITE)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--precision", "90"], "at most 1"),
        (["--precision", "nan"], "at most 1"),
        (["--report", "missing/report.html"], "Can't write"),
        (["--report", "."], "Can't write"),
    ],
)
def test_bad_options_are_refused_before_any_work(arguments, message):
    with pytest.raises(CommandError, match=message):
        run(SITE, *arguments)


@pytest.fixture(scope="module")
def chromium(browser):
    """Django opens further connections inside Playwright's event loop, which would outlive the database."""
    yield browser
    connections.close_all()


@pytest.mark.browser
def test_the_report_shows_markup_as_text_loads_nothing_and_fits_a_phone(chromium, folder):
    name, title = "<b>Bold</b> & co\x1b[31m", "Bitcoin </td><img src=x> {{ 7 * 7 }} " + "long" * 30
    questions = stock(SITE, topics=["Bitcoin", name])
    for question in questions[28:]:
        SITE.edit(question, title)
    assert "\x1b" not in run(SITE, "--report", "report.html")

    page, requests = chromium.new_page(viewport={"width": 390, "height": 800}), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((folder / "report.html").as_uri())
    assert len(requests) == 1
    assert title in page.inner_text("main")
    assert "<b>Bold</b> & co" in page.inner_text("main")
    assert page.locator("img, script, td b").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    light = page.evaluate("getComputedStyle(document.body).backgroundColor")
    page.emulate_media(color_scheme="dark")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") != light
    page.close()
