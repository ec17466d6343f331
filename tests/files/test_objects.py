import json
import sys

import pytest

ROWS = [{"id": 1, "title": "A", "tags": ["x"]}, {"id": 2, "title": "B"}]
LINES = "".join(json.dumps(row) + "\n" for row in ROWS)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("q.jsonl", LINES),
        ("q.jsonl", "\ufeff" + LINES.replace("\n", "\r\n\r\n")),
        ("q.json", LINES),
        ("q.txt", LINES),
        ("q.jsonl", json.dumps(ROWS, indent=2)),
        ("q.json", json.dumps(ROWS)),
        ("q.json", json.dumps({"count": 2, "results": ROWS})),
        ("q.json", json.dumps({"name": "My export", "questions": ROWS})),
        ("q.json", json.dumps({"data": {"items": ROWS}})),
        ("q.json", json.dumps({"1": {"title": "A", "tags": [{"id": 9, "name": "x"}]}, "2": {"title": "B"}})),
    ],
)
def test_ways_of_saving_a_list(read, name, content):
    assert [(row.id, row.title, row.tags) for row in read(name, content)] == [
        ("1", "A", ["x"]),
        ("2", "B", []),
    ]


def test_a_question_that_holds_other_objects_is_one_row(read):
    (row,) = read("q.json", json.dumps({"title": "Event", "markets": [{"question": "Market"}]}))
    assert row.title == "Event"


def test_nested_values_are_named_with_dots(read):
    content = json.dumps([{"pk": 3, "fields": {"title": "A", "about": {"text": "B"}}}])
    (row,) = read("q.json", content, columns=[("title", "fields.title"), ("body", "fields.about.text")])
    assert (row.id, row.title, row.body) == ("3", "A", "B")


def test_text_that_postgresql_refuses_is_cleaned(read):
    (row,) = read("q.jsonl", r'{"title": "A\u0000 \ud83d\u2028B", "body": NaN}')
    assert (row.title, row.body) == ("A B", "")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("q.jsonl", LINES + '\n{"title": "C"', "line 4: not valid JSON"),
        (
            "q.json",
            '[\n{"title": "A"},\n]',
            f"line {2 if sys.version_info >= (3, 13) else 3}: not valid JSON",
        ),
        ("q.json", '[{"title": "A"}, {"title": null}]', "item 2: the title is empty"),
        ("q.jsonl", LINES + "7", "line 3: expected an object"),
        ("q.jsonl", '{"title": {"en": "A"}}', "--column FIELD=A.B"),
        pytest.param("q.json", "[" * 100_000, "nested too deeply", id="deep"),
    ],
)
def test_faults_are_named(refusal, name, content, cause):
    assert cause in refusal(name, content)
