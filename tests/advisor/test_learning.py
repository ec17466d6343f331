import json
import random
from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.db.models.functions import Now

import tagger
from tagger.models import Advice, ModelVersion, QuestionRecord, Run
from tagger.review import lessons
from tagger.testing import settle
from tagger.training.schedule import training_due
from tagger.worker.status import status_of
from tests.admin.moderators import Admin
from tests.advisor.stand_in import WORDS, knowing

NAMES = list(WORDS)


def archive(site, count, *, labelled=False):
    """A third of the questions name their subject."""
    titles = []
    for number in range(count):
        name = NAMES[number % 6]
        words = random.Random(number).sample(WORDS[name].split(), 2)
        titles.append(" ".join([name] * (number % 18 < 6) + [*words, f"n{number}"]))
    questions = site.ask_silently(titles)
    if labelled:
        tagger.import_tags(site.source, {q.pk: [site.tag(*knowing(q.title)).pk] for q in questions})
    return questions


def run(site, command, *args, **options):
    call_command(
        command, *args, source=site.source.name, stdout=(out := StringIO()), stderr=StringIO(), **options
    )
    return out.getvalue()


def noise(case):
    return dict.fromkeys(random.Random(case.title).sample(NAMES, 2), 0.95)


def confidence(site, title, name):
    return next(s.confidence for s in tagger.suggest(title, source=site.source, top=6) if s.name == name)


def test_answers_teach_and_asking_goes_on_past_declined_questions(site, advisor):
    archive(site, 180)
    run(site, "tagger_train")
    before = confidence(site, "crater", "Volcano")
    assert not advisor.cases
    advisor.answer = lambda case: None if case.title[-1] in "0123" else knowing(case.title)
    assert "0 labelled questions and 60 answers" in run(site, "tagger_train", ask=60)
    assert len({case.id for case in advisor.cases}) == len(advisor.cases) > 60
    status = status_of(site.source).advisor
    assert (status.calls, status.taught, status.agreement) == (60, 60, None)
    assert confidence(site, "crater", "Volcano") > max(before + 0.1, 0.65)


def test_trust_is_measured_against_people_on_prompts_that_hide_their_tags(site, advisor):
    archive(site, 120, labelled=True)
    run(site, "tagger_train", ask=60)
    status = status_of(site.source).advisor
    assert (status.agreement, status.checked, status.taught) == (1, 60, 0)
    assert status.trust > 0.5
    assert all(case.title not in dict(case.examples) and len(case.examples) == 5 for case in advisor.cases)


def test_an_advisor_that_proves_wrong_is_ignored_and_its_changes_are_taken_back(site, advisor):
    archive(site, 120, labelled=True)
    settle()
    advisor.answer = lambda case: {"Election": 0.99} if case.title == "lava crater" else noise(case)
    question = site.ask("lava crater")
    settle()
    assert "Election" in site.states(question)
    run(site, "tagger_train", ask=60)
    settle()
    assert site.states(question) == {"Volcano": "applied"}
    assert "no weight here" in Admin(site).why(question, "Election").json()["html"]


def test_a_dry_run_states_the_cost_and_the_real_one_asks_about_the_most_doubtful(site, advisor):
    archive(site, 30)
    tagger.retag(site.source, inline=True)
    priorities = {int(key): value for key, value in QuestionRecord.objects.values_list("key", "priority")}
    assert "would make 3 calls" in run(site, "tagger_retag", ask=3, dry_run=True, inline=True)
    assert not advisor.cases
    admin = Admin(site)
    admin.submit("runs", ask=3)
    settle()
    dry = Run.objects.latest("pk")
    assert "would make 3 calls" in admin.text("run", dry.pk)
    admin.submit("run_action", dry.pk, "repeat")
    settle()
    asked = site.source.questions().filter(public_id__in=[case.id for case in advisor.cases])
    assert sorted(priorities[question.pk] for question in asked) == sorted(priorities.values())[-3:]
    assert all(site.names(question) == knowing(question.title).keys() for question in asked)
    assert "answered 3 questions" in admin.text("run", dry.pk + 1)


def test_a_cancelled_run_asks_nothing(site, advisor):
    archive(site, 12)
    started = tagger.retag(site.source, ask=5)
    tagger.cancel(started)
    settle()
    assert not advisor.cases
    tagger.resume(started)
    settle()
    assert len(advisor.cases) == 5


def test_an_evaluation_compares_on_a_sample_with_examples_from_the_history(site, advisor, tmp_path):
    questions = archive(site, 100, labelled=True)
    options = {"ask": 12, "report": str(tmp_path / "report.html")}
    found = json.loads(run(site, "tagger_evaluate", format="json", **options))["advisor"]
    assert (found["questions"], found["advised"]["figures"]["f1"], len(advisor.cases)) == (12, 1, 12)
    history = {question.title.strip() for question in questions[:70]}
    assert all(case.title not in history and dict(case.examples).keys() <= history for case in advisor.cases)
    assert "Tagger alone" in run(site, "tagger_evaluate", **options)
    assert "Tagger alone" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert len(advisor.cases) == 12


def test_a_files_questions_are_asked_under_their_own_ids_and_only_with_ask(site, advisor, tmp_path):
    (path := tmp_path / "new.jsonl").write_text('{"id": "Q7", "title": "lava"}\n')
    run(site, "tagger_suggest", path)
    assert not advisor.cases
    first = json.loads(run(site, "tagger_suggest", path, ask=True, format="jsonl"))["tags"][0]
    assert (first["name"], first["action"], advisor.cases[0].id) == ("Volcano", "apply", "Q7")


@pytest.mark.parametrize(
    "arguments",
    [
        ("tagger_train", "--ask=5"),
        ("tagger_retag", "--ask=5"),
        ("tagger_evaluate", "--ask"),
        ("tagger_advisor",),
    ],
)
def test_asking_needs_an_advisor(site, arguments):
    with pytest.raises(CommandError, match="No advisor is configured"):
        run(site, *arguments)


def test_a_lesson_stops_at_the_cap_resumes_and_adds_one_version(site, advisor, configure, monkeypatch):
    monkeypatch.setattr("tagger.review.lessons.ANSWERS", 60)
    archive(site, 90)
    tagger.train(site.source)
    configure(ADVISOR_CALLS_PER_DAY=28)
    advisor.answer = lambda case: assert_no_training_is_due(site) or knowing(case.title)
    admin = Admin(site)
    assert "Calls left today: 28" in admin.text("lesson")
    admin.submit("lesson", action="start")
    assert "0 of 60 answers" in admin.text("lesson_state")
    settle()
    assert all(text in admin.text("lesson_state") for text in ("28 of 60", "Stopped", "used up", "Resume"))
    assert "The lesson: stopped" in admin.text("overview")
    configure(ADVISOR_CALLS_PER_DAY=100)
    admin.submit("lesson", action="resume")
    settle()
    state = admin.text("lesson_state")
    assert all(text in state for text in ("60 of 60", "Finished", "Would get a tag", "Preview the backfill"))
    assert (len(advisor.cases), ModelVersion.objects.count()) == (60, 2)
    assert "60 of 60 teach the model" in admin.text("overview")


def assert_no_training_is_due(site):
    assert not training_due(site.source)


def test_a_lesson_is_cancelled_between_calls_and_can_end_on_what_it_has(site, advisor):
    archive(site, 90)
    admin = Admin(site)
    advisor.answer = lambda case: lessons.cancel(site.source) or knowing(case.title)
    admin.submit("lesson", action="start")
    settle()
    assert (len(advisor.cases), "Cancelled" in admin.text("lesson_state")) == (32, True)
    admin.submit("lesson", action="train")
    settle()
    assert (len(advisor.cases), status_of(site.source).advisor.taught) == (32, 32)


def test_a_run_that_is_interrupted_pays_for_no_more_than_it_was_allowed(site, advisor):
    archive(site, 200)

    def interrupt(case):
        if len(advisor.cases) > 32:
            advisor.answer, advisor.cases = lambda case: knowing(case.title), advisor.cases[:32]
            raise KeyboardInterrupt
        return knowing(case.title)

    advisor.answer = interrupt
    with pytest.raises(KeyboardInterrupt):
        run(site, "tagger_retag", ask=40, inline=True)
    Advice.objects.update(due_at=Now())
    run(site, "tagger_retag", resume=Run.objects.get().pk, inline=True)
    assert (len(advisor.cases), status_of(site.source).advisor.calls) == (40, 48)


def test_rows_with_one_id_get_their_own_answers_and_rows_with_one_text_share_one(site, advisor, tmp_path):
    (path := tmp_path / "new.csv").write_text("id,title\n1,lava\n1,orbit\n2,lava\n")
    lines = run(site, "tagger_suggest", path, ask=True, format="jsonl").splitlines()
    assert [json.loads(line)["tags"][0]["name"] for line in lines] == ["Volcano", "Satellite", "Volcano"]
    assert len(advisor.cases) == 2
