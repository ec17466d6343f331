"""A program that uses every name in the user docs of release 0.1.0."""

import argparse
import io
import json

import pytest
from django import forms
from django.contrib import admin
from django.core.management import call_command
from django.db.models import Q

import tagger
import tagger.admin
import tagger.urls
from questions.models import Question
from tagger import scoring
from tagger.admin import TagAdminMixin, TaggingAdminMixin
from tagger.encoders import Encoder
from tagger.files import FileError, add_file_arguments, file_options, read_questions, read_tags
from tagger.forms import TagDecisionsMixin
from tagger.ml.encoders.hashing import HashingEncoder
from tagger.signals import tags_applied, tags_withdrawn
from tagger.testing import SETTINGS, settle
from tagger.widgets import SuggestionsField
from tests.admin.moderators import Admin


def test_the_python_api(site, django_capture_on_commit_callbacks):
    heard = []

    def listen(sender, source, question_pk, tag_pks, cause, **kwargs):
        heard.append(cause)

    for signal in (tags_applied, tags_withdrawn):
        signal.connect(listen, sender=Question)
    volcano = site.tag("Volcano")
    options = {
        "description": "Volcano",
        "keywords": ["volcanoes"],
        "negative_keywords": ["cake"],
        "mode": "automatic",
    }
    tagger.configure_tag(volcano, source=None, apply_threshold=0.5, suggest_threshold=0.2, **options)
    (best, *_) = tagger.suggest("Volcano", body="", source=Question, top=3)
    assert isinstance(best, tagger.Suggestion)
    assert (best.name, best.tag_pk, best.action, best.confidence > 0.5) == (
        "Volcano",
        volcano.pk,
        "apply",
        True,
    )

    question = Question.objects.create(title="Volcano")
    assert tagger.is_pending(question)
    with django_capture_on_commit_callbacks(execute=True):
        tagger.work("drain")
        tagger.drain()
        decision = tagger.reject(question, "Volcano", user="someone", source=Question)
    assert heard == ["save", "decision"]
    tagger.undo(decision, user="someone")
    with pytest.raises(tagger.Refused):
        tagger.undo(decision)
    with pytest.raises(LookupError):
        tagger.accept(question, "No such tag")
    assert issubclass(tagger.Conflict, tagger.Refused)
    assert issubclass(tagger.EncoderError, Exception)
    assert tagger.machine_tags(Question, [question.pk]) == {question.pk: {volcano.pk}}

    (row,) = tagger.list_suggestions(question=question, tag=volcano, state="applied", user=None)
    assert (row.question_pk, row.title, row.tag_pk, row.name) == (
        question.pk,
        "Volcano",
        volcano.pk,
        "Volcano",
    )
    assert (row.state, row.confidence > 0.5, row.decided_by, row.decided_at) == ("applied", True, "", None)
    why = tagger.explain(question, volcano, user=None)
    assert (why.cause, why.decider, why.keywords[0]) == ("applied", "similarity", "Volcano")
    assert (why.negative_keywords, why.neighbours, why.body, why.title[0].text) == ([], [], [], "Volcano")
    assert why.summary
    assert why.confidence == row.confidence
    assert tagger.accept(question, volcano, "someone")
    assert tagger.accept(question, volcano, "someone") is None

    site.ask_silently(["Bitcoin"])
    tagger.import_tags(Question, people={question.pk: [site.tag("Vaccine").pk]}, machine={})
    assert tagger.train(Question).live
    (similar,) = tagger.similar_questions("Volcano", "", user=None, count=5, source=Question)
    assert (similar.pk, similar.title, similar.url) == (question.pk, "Volcano", question.get_absolute_url())
    scope = {"questions": Question.objects.all(), "untagged": False, "tags": ["Bitcoin"], "user": "someone"}
    report = tagger.report_of(tagger.retag(dry_run=True, inline=True, **scope))
    assert (report.done, report.seconds_left, report.totals["added"], report.skipped) == (2, None, 1, {})
    assert [(tag.name, tag.counts) for tag in report.tags] == [("Bitcoin", {"added": 1})]
    run = tagger.retag(Question)
    tagger.cancel(run)
    tagger.resume(run)
    tagger.sweep()
    settle()
    assert tagger.undo(run, user="someone", inline=True)
    assert tagger.merge_tags("Vaccine", "Volcano", source=Question) is True


def test_settings_and_a_sources_options(configure):
    assert set(SETTINGS) == {"ENCODER", "DISPATCH"}
    configure(
        MODE="suggest", APPLY_THRESHOLD=0.8, SUGGEST_THRESHOLD=0.3, MAX_TOKENS=64, DEVICE="cpu", THREADS=1,
        CACHE_DIR="cache", WORD_VECTORS="words.txt", RETRAIN_AFTER=5, SWEEP_SECONDS=5, SCAN_PER_SWEEP=0,
        RETENTION_DAYS=5, API_REQUESTS_PER_MINUTE=5,
    )  # fmt: skip
    call_command("check", "--tag", "tagger", stdout=io.StringIO())
    names = """text_fields tags_field tag_name_field tag_description_field tag_filter through_defaults
        max_tags
        related modified_field created_field id_field vector_field vector_version mode name vocabulary
        get_queryset get_text public_questions visible_to embed"""
    assert all(hasattr(tagger.Source, name) for name in names.split())
    assert callable(tagger.register(Question))
    assert Encoder.__abstractmethods__ == {"encode_questions", "encode_tags"}


def test_forms_the_admin_and_the_json_api(site):
    class QuestionForm(TagDecisionsMixin, forms.ModelForm):
        suggestions = SuggestionsField(source=Question, text_fields=["title"], tags_field="tags")

        class Meta:
            model = Question
            fields = ["title", "suggestions", "tags"]

    form = QuestionForm({"title": "Volcano", "tags": [site.tag("Vaccine").pk]})
    form.tagger_user = (moderator := Admin(site)).user
    question = form.save()
    assert "suggestions.js" in str(form.media)
    assert form.hidden_fields()
    office = admin.AdminSite(name="office")
    tagger.admin.register(office)
    office.register(Question, type("QuestionAdmin", (TaggingAdminMixin, admin.ModelAdmin), {}))
    office.register(type(site.tag("Vaccine")), type("TagAdmin", (TagAdminMixin, admin.ModelAdmin), {}))
    models = ["assignment", "tagprofile", "run", "modelversion"]
    wanted = {f"tagger.{action}_{model}" for action in ("view", "change") for model in models}
    assert wanted | {"tagger.add_run", "tagger.delete_tagprofile"} <= moderator.user.get_all_permissions()

    def post(path, **data):
        data["source"] = site.source.name
        return moderator.client.post(f"/tagger/{path}/", data, content_type="application/json").json()

    tagger.drain()
    (tag, *_) = post("suggest", title="Volcano", body="", question=str(question.pk))["tags"]
    assert set(tag) >= {"id", "name", "confidence", "action"}
    answer = post("decide", question=str(question.pk), tag=tag["id"], decision="reject", seen="applied")
    assert post("undo", **answer) == {"state": "applied"}
    listed = moderator.client.get(
        "/tagger/suggestions/", {"source": site.source.name, "state": "given"}
    ).json()
    assert set(listed["results"][0]) >= {"question", "tag", "state", "confidence", "decided_by", "decided_at"}


def test_files_and_commands(site, tmp_path):
    (path := tmp_path / "questions.csv").write_text("id,Frage,tags\n7,Volcano,Vaccine\n", encoding="cp1252")
    parser = argparse.ArgumentParser()
    add_file_arguments(parser)
    arguments = [
        "--column",
        "title=Frage",
        "--encoding",
        "cp1252",
        "--date-order",
        "dmy",
        "--tag-separator",
        "|",
    ]
    (row,) = read_questions(path, **file_options(vars(parser.parse_args(arguments))))
    assert (row.line, row.id, row.title, row.tags) == (2, "7", "Volcano", ["Vaccine"])
    with pytest.raises(FileError):
        list(read_tags(tmp_path / "missing.csv"))

    def run(line, *more):
        name, *words = line.split()
        output = io.StringIO()
        call_command(
            f"tagger_{name}", *words, *more, "--source", site.source.name, stdout=output, stderr=io.StringIO()
        )
        return output.getvalue()

    subjects = ["Volcano", "Bitcoin"] * 15
    questions = site.ask_silently(f"{name} news {'!' * n}" for n, name in enumerate(subjects))
    tagger.import_tags(
        Question, {q.pk: [site.tag(name).pk] for q, name in zip(questions, subjects, strict=True)}
    )
    assert json.loads(run("suggest --top 3 --format jsonl", path, *arguments))["id"] == "7"
    for line in [
        "suggest --text Volcano",
        "train",
        "train",
        "train --list",
        "train --rollback",
        "status --retry",
    ]:
        assert run(line)
    run("train --activate", tagger.train(Question).pk)
    run("retag --dry-run --inline --untagged --tag Volcano --filter pk__gte=0")
    started = tagger.retag(questions=Question.objects.filter(~Q(title="")))
    for line in ["retag --cancel", "retag --inline --resume", "retag --show", "retag --inline --undo"]:
        assert run(line, started.pk)
    for line in [
        "retag --list",
        "topics --all --count 2 --method keynmf",
        "map",
        "keywords Volcano --seed lava",
        "audit --top 5",
    ]:
        assert run(line)
    run("topics --queue --format jsonl")
    assert json.loads(run("evaluate --precision 0.9 --format json --report", tmp_path / "report.html"))[
        "tagger"
    ]


def test_the_scorer_by_itself():
    encoder = HashingEncoder()
    texts = [("Elections", ""), ("Apple", "")]
    vectors = encoder.encode_questions([title for title, _ in texts]).vectors

    tags = [scoring.Tag("1", "Elections"), scoring.Tag("2", "Apple", negative_keywords=("fruit",))]
    phrases = scoring.all_phrases(tags)
    tag_vectors = dict(zip(phrases, encoder.encode_tags(phrases), strict=True))
    questions = scoring.Questions(vectors, [scoring.pack_terms(title, body, "en") for title, body in texts])
    no_labels = scoring.Questions.empty(), scoring.Labels.empty(len(tags))
    model = scoring.fit(tags, tag_vectors, *no_labels, questions, "en")
    scores = scoring.Scorer(model, tags, tag_vectors).score(questions)

    assert [row[0] for row in scores.tags] == [0, 1]
    assert scores.confidence[0][0] > scores.confidence[0][1]
