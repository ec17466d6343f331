"""Questions as rows that `import_questions` reads back."""

import csv
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import time
from typing import Any, Protocol

import tagger
from questions.models import Question, Tag
from questions.transfer.common import BATCH_SIZE
from tagger.files import cells, spreadsheet_cell

COLUMNS = [
    "id",
    "title",
    "body",
    "tags",
    "machine_tags",
    "rejected_tags",
    "removed_tags",
    "created",
    "closes",
]

Row = dict[str, Any]


class Output(Protocol):
    def write(self, text: str, /) -> object: ...


def exported_rows() -> Iterator[Row]:
    names = dict(Tag.objects.values_list("pk", "name"))
    questions = Question.objects.order_by("pk").values(
        "pk", "public_id", "title", "body", "created", "closes"
    )
    last = 0
    while batch := list(questions.filter(pk__gt=last)[:BATCH_SIZE]):
        links = Question.tags.through.objects.filter(question__gt=last, question__lte=batch[-1]["pk"])
        last = batch[-1]["pk"]
        tags = defaultdict(list)
        for question_id, tag_id in links.values_list("question", "tag"):
            tags[question_id].append(tag_id)
        machine = tagger.machine_tags(Question, list(tags))
        pks = [question["pk"] for question in batch]
        rejected, removed = tagger.rejected_tags(Question, pks), tagger.removed_tags(Question, pks)
        for question in batch:
            linked, unreviewed = tags.get(question["pk"], []), machine.get(question["pk"], set())
            created, closes = question["created"], question["closes"]
            yield {
                "id": question["public_id"],
                "title": question["title"],
                "body": question["body"],
                "tags": sorted(names[pk] for pk in linked if pk not in unreviewed),
                "machine_tags": sorted(names[pk] for pk in linked if pk in unreviewed),
                "rejected_tags": sorted(names[pk] for pk in rejected[question["pk"]]),
                "removed_tags": sorted(names[pk] for pk in removed[question["pk"]]),
                "created": (created.date() if created.time() == time.min else created).isoformat(),
                "closes": closes.isoformat() if closes else None,
            }


def write_json_lines(rows: Iterable[Row], output: Output) -> None:
    for row in rows:
        output.write(json.dumps(row, ensure_ascii=False) + "\n")


def write_csv(rows: Iterable[Row], output: Output) -> None:

    writer = csv.writer(output)
    output.write("\ufeff" + ",".join(COLUMNS) + "\r\n")  # Excel reads UTF-8 only after this mark
    for row in rows:
        values = (names_cell(value) if isinstance(value, list) else value or "" for value in row.values())
        writer.writerow(map(spreadsheet_cell, values))


def names_cell(names: Sequence[str]) -> str:
    """One cell that reads back as exactly these names."""
    is_plain = not any(name in cells.NO_VALUE or set(name) & set(cells.SEPARATORS + '"[{<') for name in names)
    return "|".join(names) if is_plain else json.dumps(list(names), ensure_ascii=False)
