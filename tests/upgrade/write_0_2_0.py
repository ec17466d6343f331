"""Writes database_0_2_0.sql.gz. It runs on release 0.2.0 (commit a0bb14a), as write_0_1_0.py does on its."""

import gzip
import os
import subprocess
from pathlib import Path

from django.contrib.auth.models import User
from django.test import override_settings

import tagger
from localservices.programs import program
from questions.models import Question, Tag
from tagger.ledger import decisions
from tagger.sources import get_source
from tagger.testing import SETTINGS, settle

override_settings(TAGGER=SETTINGS | {"ADVISOR": "python:tests.advisor.stand_in.function"}).enable()
source = get_source()
tags = {name: Tag.objects.create(name=name) for name in ("Bitcoin", "Coins", "Football", "Volcano")}
tagger.configure_tag(tags["Volcano"], keywords=["lava"], apply_threshold=0.4)


def ask(public_id, title, *names):
    question = Question.objects.create(public_id=public_id, title=title)
    question.tags.set([tags[name] for name in names])
    settle()
    return question


ask("merged", "Ether", "Coins")
tagger.merge_tags("Coins", "Bitcoin", user="moderator")
tagger.reject(ask("rejected", "Football"), "Football", "moderator")
removed = ask("removed", "Football match")
tagger.set_tags(removed, [], shown=["Football"], user=User(username="author", pk=10**6))
decisions.complete(source, str(ask("complete", "Bitcoin").pk), {}, "moderator")
(archived,) = Question.objects.bulk_create([Question(public_id="run", title="Volcano lava")])
tagger.retag(questions=Question.objects.filter(pk=archived.pk), inline=True, user="moderator")
Question.objects.create(public_id="queued", title="Volcano lava eruptions")

options = ["--data-only", "--column-inserts", "--no-owner", "-t", "tagger_*", "-t", "questions_*"]
dump = subprocess.check_output([program("pg_dump"), *options, os.environ["DATABASE_URL"]], text=True)
# A prompt has line breaks, so the statements can't be picked by their first words.
statements = dump[dump.index("INSERT") : dump.rindex(";") + 1]
Path(__file__).with_name("database_0_2_0.sql.gz").write_bytes(gzip.compress(statements.encode(), mtime=0))
