import io
import json
import os

import pytest
from django.core.management import CommandError, call_command

from tagger.management.base import BROKEN_PIPE_STATUS, PipedCommand
from tagger.models import Run
from tests.hosts.drivers import HOSTS, stocked


@pytest.fixture
def site(db):
    return stocked(HOSTS["demo"])


def command(name, *args):
    output = io.StringIO()
    call_command(
        f"tagger_{name}",
        "--source",
        "questions.question.tags",
        *map(str, args),
        stdout=output,
        stderr=io.StringIO(),
    )
    return output.getvalue()


def test_suggest_prints_a_line_a_question_and_top_cuts_no_action(site, tmp_path):
    file = tmp_path / "new.csv"
    file.write_text("id;Question\nq1;Bitcoin volcano\nq2;Gardening\n")
    first, second = map(json.loads, command("suggest", file, "--top", 1, "--format", "jsonl").splitlines())
    assert (first["id"], {tag["name"] for tag in first["tags"]}) == ("q1", {"Bitcoin", "Volcano"})
    assert [tag["action"] for tag in second["tags"]] == ["none"]


def test_suggest_shows_a_table_without_terminal_codes(site):
    output = command("suggest", "--text", "Bitcoin\x1b[2J")
    assert "\x1b" not in output
    assert output.splitlines()[2].split()[0] == "Bitcoin"


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["suggest"], "either a file or --text"),
        (["suggest", "missing.csv"], "missing.csv"),
        (["retag", "--tag", "Nope"], "no tag 'Nope'"),
        (["retag", "--filter", "colour=red"], "colour"),
        (["retag", "--undo", 99], "no run 99"),
        (["retag", "--undo", 99, "--dry-run"], "only go with a new run"),
        (["train", "--rollback"], "no earlier model"),
        (["status", "--source", "nope"], "No source for 'nope'"),
        (["status", "--check"], "sweep is not running"),
    ],
)
def test_mistakes_get_one_clear_line(site, args, message):
    with pytest.raises(CommandError, match=message):
        command(*args)


def test_a_run_from_preview_to_undo(site):
    questions = site.ask_silently(["Bitcoin", "Volcano", ""])
    preview = command("retag", "--inline", "--dry-run")
    assert "Would add" in preview
    assert "Skipped 1: no text" in preview
    assert not site.names(questions[0])
    run = command("retag", "--inline", "--filter", "title__startswith=Bit").split()[-1]
    assert [site.names(question) for question in questions[:2]] == [{"Bitcoin"}, set()]
    assert "3, of which 1 have a tag" in command("status")
    command("retag", "--undo", run, "--inline")
    assert not site.names(questions[0])
    assert "undone" in command("retag", "--list")


def test_versions_are_listed_and_rolled_back(site):
    assert "from 0 labelled questions, is live" in command("train")
    command("train")
    command("train", "--rollback")
    assert ["live" in line.split()[:2] for line in command("train", "--list").splitlines()[2:]] == [
        False,
        True,
    ]


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_run_takes_a_plain_date_and_cannot_be_cancelled_once_over(site):
    site.ask_silently(["Volcano"])
    assert "1 of 1" in command("retag", "--inline", "--filter", "created__gte=2020-01-01")
    assert "Nothing was cancelled" in command("retag", "--cancel", Run.objects.get().pk)


def test_a_closed_pipe_ends_a_command_quietly(monkeypatch):
    class Talker(PipedCommand):
        requires_system_checks = ()

        def handle(self, **options):
            self.stdout.write("line")

    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as pipe:
        monkeypatch.setattr("sys.stdout", pipe)
        monkeypatch.setattr("django.core.management.base.connections.close_all", lambda: None)
        with pytest.raises(SystemExit) as ended:
            Talker().run_from_argv(["manage.py", "talk"])
    assert ended.value.code == BROKEN_PIPE_STATUS
