import io
import json

import pytest
from django.core.management import CommandError, call_command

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
