import csv
import io
import json

import pytest
from django.core.management import CommandError, call_command

import tagger
from questions.management.commands.demo import DEMO
from questions.models import Question, Tag
from tagger.ml.discovery.audit import FEWEST_QUESTIONS
from tagger.models import TagProfile
from tests.hosts.drivers import HOSTS

ROWS = [
    {
        "id": "G9",
        "title": "=1+1, or 二?",
        "body": '@here said "no"\n\n-- twice',
        "tags": ["+1", "Food, drink"],
        "machine_tags": ["Space"],
        "rejected_tags": [],
        "removed_tags": [],
        "created": "2024-01-02",
        "closes": "2025-03-04",
    },
    {
        "id": "007",
        "title": "'=quoted",
        "body": "",
        "tags": [],
        "machine_tags": [],
        "rejected_tags": [],
        "removed_tags": [],
        "created": "2024-01-02T03:04:05.000006+00:00",
        "closes": None,
    },
]


def export(*arguments):
    output = io.StringIO()
    call_command("export_questions", *arguments, stdout=output)
    return output.getvalue()


def exported():
    return [json.loads(line) for line in export().splitlines()]


def test_rows_come_back_as_given(run):
    assert "2 added" in run("import_questions", ROWS)
    assert exported() == ROWS


@pytest.mark.parametrize("kind", ["jsonl", "csv"])
def test_rejections_and_conflicts_survive_an_export(run, kind):
    run("import_questions", [{"id": "1", "title": "Space football", "machine_tags": ["Space", "Football"]}])
    question = Question.objects.get()
    for name in ("Space", "Football"):
        tagger.reject(question, name, "moderator")
    question.tags.add(Tag.objects.get(name="Football"))
    content = export("--format", kind)
    question.delete()
    run("import_questions", content, name=f"export.{kind}")
    tagger.retag(Question, inline=True)
    assert HOSTS["demo"].states(Question.objects.get()) == {"Space": "rejected", "Football": "conflict"}


def test_a_csv_export_holds_no_formula_and_reads_back(run):
    run("import_questions", ROWS)
    content = export("--format", "csv")
    assert not [cell for row in csv.reader(io.StringIO(content)) for cell in row if cell[:1] in set("=+-@")]
    Question.objects.all().delete()
    Tag.objects.all().delete()
    run("import_questions", content, name="export.csv")
    assert exported() == ROWS


@pytest.mark.parametrize("rows", [ROWS, [{"title": "A", "tags": ["x"]}, {"title": "A", "body": "Other"}]])
def test_importing_twice_changes_nothing(run, rows):
    run("import_questions", rows)
    before = exported(), list(Question.objects.order_by("pk").values_list("modified"))
    assert "0 added, 0 changed, 2 already here" in run("import_questions", rows)
    assert (exported(), list(Question.objects.order_by("pk").values_list("modified"))) == before


def test_an_update_leaves_what_the_file_lacks_and_is_queued(run):
    run("import_questions", ROWS)
    tagger.drain()
    before = Question.objects.get(public_id="G9")
    assert "1 changed" in run("import_questions", [{"id": "G9", "title": "New"}])
    after = Question.objects.get(public_id="G9")
    assert (after.title, after.body, after.closes) == ("New", before.body, before.closes)
    assert after.modified > before.modified
    assert exported()[0]["tags"] == ROWS[0]["tags"]
    assert tagger.is_pending(after)


def test_an_undated_row_is_as_old_as_its_neighbour(run):
    dates = [None, "2020-01-01", "2021-01-01", None]
    run("import_questions", [{"title": f"Question {n}", "created": date} for n, date in enumerate(dates)])
    assert [question.created.year for question in Question.objects.order_by("pk")] == [2020, 2020, 2021, 2021]


def test_importing_again_never_undoes_a_decision(run, tags):
    rows = [{"id": "1", "title": "A", "tags": ["Space"], "machine_tags": ["Football", "Elections"]}]
    run("import_questions", rows)
    question = Question.objects.get()
    tagger.reject(question, tags["Space"])
    tagger.reject(question, tags["Football"])
    tagger.accept(question, tags["Elections"])
    run("import_questions", rows)
    assert (exported()[0]["tags"], exported()[0]["machine_tags"]) == (["Elections"], [])


def test_names_match_the_vocabulary_and_unknown_ones_join_it(run):
    run("import_tags", [{"name": "US Politics"}, {"name": "Food, drink"}])
    content = 'title,tags\nA,us  politics;USPolitics;Chess\nB,"food, drink"\n'
    assert "Tags: 1 added: Chess." in run("import_questions", content, name="q.csv")
    assert [row["tags"] for row in exported()] == [["Chess", "US Politics"], ["Food, drink"]]


@pytest.mark.parametrize(
    ("cell", "names"),
    [
        (["\u200eSpace"], ["Space"]),
        (["ışık"], ["Işık"]),
        (["izmir"], ["İzmir"]),
        ("R&amp;D", ["R&D"]),
        ("R&amp;D;Space", ["R&D", "Space"]),
        ("Space, Law, crime and justice", ["Law, crime and justice", "Space"]),
        (["Space."], ["Space"]),
        (["Masse"], ["Masse"]),
        (["ΟΔΟΣ"], ["οδος"]),
    ],
)
def test_a_name_finds_its_own_tag_and_makes_no_twin(run, cell, names):
    known = ["Space", "Işık", "İzmir", "R&D", "Law, crime and justice", "Maße", "Masse", "οδος"]
    run("import_tags", [{"name": name} for name in known])
    run("import_questions", [{"title": "A", "tags": cell}])
    assert (exported()[0]["tags"], Tag.objects.count()) == (names, len(known))


def test_the_import_says_which_spellings_it_joined(run):
    run("import_tags", [{"name": "a part"}])
    assert "Read “apart” as the tag “a part”." in run("import_questions", [{"title": "A", "tags": ["apart"]}])


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ({"title": ""}, "the title is empty"),
        ({"title": "x" * 2001}, "the limit is 2,000"),
        ({"title": "A", "tags": ["x" * 201]}, "the limit is 200"),
        ({"id": "0", "title": "Another"}, "also that of another question"),
    ],
)
def test_a_bad_row_names_its_line_and_nothing_is_imported(run, monkeypatch, bad, cause):
    monkeypatch.setattr("questions.transfer.questions.BATCH_SIZE", 2)
    good = [{"id": str(number), "title": "Fine", "tags": ["New"]} for number in range(5)]
    with pytest.raises(CommandError, match=f"line 6: .*{cause}"):
        run("import_questions", [*good, bad])
    assert not Question.objects.exists()
    assert not Tag.objects.exists()


def test_a_repeated_row_is_one_question_with_all_its_tags(run):
    run("import_questions", [{"title": "A", "tags": ["x"]}, {"title": "A", "tags": ["y", "x"]}])
    assert [row["tags"] for row in exported()] == [["x", "y"]]


def test_queries_do_not_grow_with_rows(run, tags, django_assert_max_num_queries):
    rows = [{"title": f"Question {number}", "tags": ["Space"]} for number in range(500)]
    with django_assert_max_num_queries(50):
        run("import_questions", rows)
    with django_assert_max_num_queries(10):
        assert len(exported()) == 500


def test_tags_are_updated_only_where_the_file_speaks(run):
    run("import_tags", "name,description,keywords,mode\nApple,The firm,iPhone|Mac,off\n", name="tags.csv")
    assert "0 added" in run("import_tags", [{"name": "APPLE", "negative_keywords": ["fruit"]}])
    assert list(Tag.objects.values_list("name", "description")) == [("Apple", "The firm")]
    profile = TagProfile.objects.get()
    assert (profile.keywords, profile.negative_keywords, profile.mode) == (
        ["iPhone", "Mac"],
        ["fruit"],
        "off",
    )


def test_a_bad_tag_row_imports_nothing(run):
    with pytest.raises(CommandError, match="line 2"):
        run("import_tags", [{"name": "A"}, {"name": "B", "mode": "often"}])
    assert not Tag.objects.exists()


def test_the_demo_loads_and_is_mostly_untagged(run):
    run("import_tags", (DEMO / "tags.csv").read_text(), name="tags.csv")
    run("import_questions", (DEMO / "questions.csv").read_text(), name="questions.csv")
    assert Tag.objects.count() == 27
    untagged, tagged = Question.objects.filter(tags=None).count(), Question.objects.exclude(tags=None).count()
    assert untagged >= 2 * tagged
    assert tagged >= FEWEST_QUESTIONS  # so that the audit has something to show


def test_a_parent_may_come_later_in_the_file_and_a_wrong_one_is_named(db, tmp_path):
    def load(text):
        (path := tmp_path / "tags.csv").write_text(f"Name;Parent;Aliases\n{text}", encoding="utf-8")
        call_command("import_tags", path, verbosity=0)

    load("NFL;sports;National Football League\nSports;;")
    assert tagger.tag_aliases(Question) == {"National Football League": Tag.objects.get(name="NFL").pk}
    assert {each.name for each in tagger.suggest("NFL", source=Question)} == {"NFL", "Sports"}
    for text, cause in (
        ("Golf;Games;", "line 2: the parent 'Games' is no tag"),
        ("Golf;;\nSports;NFL;", "Sports → NFL → Sports"),
    ):
        with pytest.raises(CommandError, match=cause):
            load(text)
    assert Tag.objects.count() == 2


def test_a_merged_tag_does_not_return_with_an_import(db, tmp_path):
    (questions := tmp_path / "questions.csv").write_text("id,title,tags\np1,Will Ether double?,Coins")
    (tags := tmp_path / "tags.csv").write_text("name\nCoins\nCryptocurrency")
    for is_merged in (False, True):
        call_command("import_tags", tags, verbosity=0)
        call_command("import_questions", questions, verbosity=0)
        if not is_merged:
            tagger.merge_tags("Coins", "Cryptocurrency", source=Question)
    assert [tag.name for tag in Tag.objects.all()] == [tag.name for tag in Question.objects.get().tags.all()]
