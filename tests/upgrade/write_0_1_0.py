"""Writes database_0_1_0.sql.gz. It runs on release 0.1.0 (commit 174dbbc), with an empty data folder:

manage.py migrate && manage.py shell -v 0 --command "import runpy; runpy.run_path('.../write_0_1_0.py')"
"""

import gzip
import os
import subprocess
from pathlib import Path

from django.core.management import call_command
from django.test import override_settings
from tagger.pipeline.bulk import runs
from tagger.pipeline.vocabulary import settling

import tagger
from localservices.programs import program
from questions.forms import QuestionForm
from questions.models import Question, Tag
from tagger.models import Assignment, Topic
from tagger.sources import get_source
from tagger.testing import SETTINGS, settle

override_settings(TAGGER=SETTINGS).enable()
source = get_source()
tags = {name: Tag.objects.create(name=name) for name in ("Bitcoin", "Football", "Volcano", "Vaccine")}
tagger.configure_tag(tags["Volcano"], description="Eruptions", keywords=["lava"], negative_keywords=["cake"])
tagger.configure_tag(tags["Vaccine"], mode="suggest", suggest_threshold=0.25)


def ask(public_id, title):
    question = Question.objects.create(public_id=public_id, title=title)
    tagger.drain()
    return question


def ask_silently(prefix, titles):
    return Question.objects.bulk_create(
        Question(public_id=f"{prefix}{n}", title=t) for n, t in enumerate(titles)
    )


tagger.accept(ask("accepted", "Bitcoin"), "Bitcoin", "moderator")
tagger.reject(ask("rejected", "Football"), "Football", "moderator")
tagger.undo(tagger.reject(ask("undone", "Football"), "Football", "moderator"), "moderator")
stale = ask("stale", "Football")
tagger.reject(stale, "Football", "moderator")
stale.tags.set([tags["Football"]])
ask("vanished", "Bitcoin").tags.clear()
ask("bulk", "Vaccine")
runs.start_deciding(source, Assignment.objects.filter(tag__name="Vaccine"), "accept", "moderator")
form = QuestionForm({"title": "Bitcoin", "tags": [tags["Vaccine"].pk]}, instance=Question(public_id="author"))
form.tagger_user = "author"
author = form.save()
settle()
# What a training and an edit did to such a question: the tag that its author left to the tagger is gone.
Assignment.objects.filter(item__key=author.pk, state="applied").delete()
source.relation.remove("default", [(author.pk, tags["Bitcoin"].pk)])

imported = ask_silently("imported", [f"Football match {word}" for word in "abcdefgh"])
tagger.import_tags(source, {question.pk: [tags["Football"].pk] for question in imported})
ask_silently(
    "topic", [f"Glacier ice melt {word}" for word in ("north", "south", "east", "west", "up", "down")]
)
settle()
tagger.train(source)
call_command("tagger_topics", count=3, verbosity=0)
settling.dismiss(source, Topic.objects.filter(status="proposed").earliest("rank").pk, "moderator")
(archived,) = ask_silently("run", ["Volcano lava"])
tagger.retag(questions=Question.objects.filter(pk=archived.pk), inline=True, user="moderator")
Question.objects.create(public_id="queued", title="Volcano lava eruptions")

options = ["--data-only", "--column-inserts", "--no-owner", "-t", "tagger_*", "-t", "questions_*"]
dump = subprocess.check_output([program("pg_dump"), *options, os.environ["DATABASE_URL"]], text=True)
statements = [line for line in dump.splitlines() if line.startswith(("INSERT", "SELECT pg_catalog.setval"))]
Path(__file__).with_name("database_0_1_0.sql.gz").write_bytes(
    gzip.compress("\n".join(statements).encode(), mtime=0)
)
