import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain

from django.db import connection, transaction
from django.utils import timezone
from more_itertools import chunked

import tagger
from questions.models import Question, Tag
from questions.transfer.common import BATCH_SIZE, Tally, check_length, wait_for_other_imports
from questions.transfer.tag_names import TagNames
from tagger.files import FileError, QuestionRow

IMPORTED_FIELDS = ["title", "body", "closes", "created"]


class QuestionImport:
    """One file's import: all of it is written, or none."""

    def __init__(self) -> None:
        self.tally = Tally()
        self.new_tags: list[str] = []
        #: The names that were taken for a tag with another spelling.
        self.read_as: dict[str, str] = {}
        self._names: TagNames[int] = TagNames()
        self._started = timezone.now()

    def is_tag(self, name: str) -> bool:
        return self._names.similar(name) is not None

    def run(self, rows: Iterable[QuestionRow]) -> None:
        with transaction.atomic():
            wait_for_other_imports()
            self._names = TagNames(
                chain(tagger.tag_aliases(Question).items(), Tag.objects.values_list("name", "pk"))
            )
            for batch in chunked(_identified(rows), BATCH_SIZE):
                self._write(batch)
        if self.tally.added >= BATCH_SIZE:  # the next command shouldn't be planned for empty tables
            with connection.cursor() as cursor:
                cursor.execute(f"ANALYZE {Question._meta.db_table}, {Question.tags.through._meta.db_table}")

    def _write(self, rows: list[QuestionRow]) -> None:
        questions = Question.objects.in_bulk([row.id for row in rows], field_name="public_id")
        added, changed = [], []
        # Files come in order, so an undated row is as old as its neighbour, where one has a date.
        created = next((row.created for row in rows if row.created), self._started)
        for row in rows:
            created = row.created or created
            if question := questions.get(row.id):
                if _update(question, row):
                    changed.append(question)
            else:
                question = Question(public_id=str(row.id), created=created)
                _update(question, row)
                questions[row.id] = question
                added.append(question)
        Question.objects.bulk_create(added)
        Question.objects.bulk_create(
            changed, update_conflicts=True, unique_fields=["id"], update_fields=[*IMPORTED_FIELDS, "modified"]
        )
        self.tally.added += len(added)
        self.tally.changed += len(changed)
        self.tally.known += len(rows) - len(added) - len(changed)

        people: dict[int, list[int]] = {question.pk: [] for question in added + changed}
        machine: dict[int, list[int]] = {}
        rejected: dict[int, list[int]] = {}
        removed: dict[int, list[int]] = {}
        for row in rows:
            for links, names in (
                (people, row.tags),
                (machine, row.machine_tags),
                (rejected, row.rejected_tags),
                (removed, row.removed_tags),
            ):
                for name in names:
                    links.setdefault(questions[row.id].pk, []).append(self._tag_id(name, row.place))
        tagger.import_tags(Question, people=people, machine=machine, rejected=rejected, removed=removed)

    def _tag_id(self, name: str, place: str) -> int:
        pk = self._names.same(name)
        if pk is None and (similar := self._names.similar(name)):
            self.read_as[name], pk = similar
        if pk is None:
            check_length(name, Tag, "name", place)
            pk = Tag.objects.create(name=name).pk
            self._names.add(name, pk)
            self.new_tags.append(name)
        return pk


def _identified(rows: Iterable[QuestionRow]) -> Iterator[QuestionRow]:
    """Gives a row without an id one made from its text, so that importing it again finds it."""
    first_seen: dict[str, tuple[int, bytes]] = {}
    for row in rows:
        digest = hashlib.sha256(f"{row.title}\0{row.body}\0{row.closes}".encode()).digest()[:16]
        public_id = row.id or digest.hex()
        check_length(public_id, Question, "public_id", row.place)
        check_length(row.title, Question, "title", row.place)
        line, first_digest = first_seen.setdefault(public_id, (row.line, digest))
        if digest != first_digest:
            raise FileError(
                f"{row.place}: the id {public_id!r} is also that of another question, at {line}. "
                "Name a column of unique ids with --column id=NAME, or go without ids with --column id="
            )
        yield row if row.id else replace(row, id=public_id)


def _update(question: Question, row: QuestionRow) -> bool:
    """Copy the fields that the file has, and say whether any differed."""
    values = {name: getattr(row, name) for name in IMPORTED_FIELDS if name in row.given}
    if values.get("created") is None:
        values.pop("created", None)
    differing = {name: value for name, value in values.items() if getattr(question, name) != value}
    for name, value in differing.items():
        setattr(question, name, value)
    return bool(differing)
