"""Fails when tagging gets worse. The truth is model-labelled: the tags of the demo's untagged questions."""

import json
from pathlib import Path

import pytest
from django.core.management import call_command

import tagger
from questions.management.commands.demo import DEMO
from questions.models import Question
from tagger.files import read_tags

pytestmark = [pytest.mark.e2e, pytest.mark.django_db]

LABELS = json.loads(Path(__file__).with_name("demo_labels.json").read_text(encoding="utf-8"))
PARENTS = {row.name: row.parent for row in read_tags(DEMO / "tags.csv")}
TRUTH = {
    (f"demo-{number}", each)
    for name, numbers in LABELS.items()
    for each in (name, PARENTS[name])
    if each
    for number in numbers
}


@pytest.mark.parametrize(
    ("with_labels", "f1", "precision", "recall"), [(False, 0.75, 0.85, 0.6), (True, 0.75, 0.85, 0.75)]
)
def test_quality_on_the_demo(configure, with_labels, f1, precision, recall):
    configure(ENCODER=None)
    call_command("import_tags", DEMO / "tags.csv", verbosity=0)
    call_command("import_questions", DEMO / "questions.csv", verbosity=0)
    new = list(Question.objects.filter(tags=None))
    if not with_labels:
        Question.tags.through.objects.all().delete()
    assert bool(tagger.train(Question).labelled) == with_labels
    found = {
        (question.public_id, suggestion.name): suggestion.action
        for question in new
        for suggestion in tagger.suggest(question.title, question.body, source=Question)
    }
    applied = {pair for pair, action in found.items() if action == "apply"}
    figures = (
        2 * len(found.keys() & TRUTH) / (len(found) + len(TRUTH)),
        len(applied & TRUTH) / len(applied),
        len(applied & TRUTH) / len(TRUTH),
    )
    assert all(map(float.__ge__, figures, (f1, precision, recall))), figures
