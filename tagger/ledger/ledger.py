"""The one place that writes tags: links and their ledger, together, under each question's lock."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from operator import attrgetter
from typing import Any

from django.db import transaction
from django.db.models import Model
from django.dispatch import Signal
from django.utils import timezone

from tagger import signals, sql
from tagger.conf import AUTOMATIC, SHADOW
from tagger.ledger import rules
from tagger.ledger.rules import BLANK, AssignmentState, QuestionState
from tagger.ledger.vocabulary import get_vocabulary
from tagger.sources import Source

_RECORD_COLUMNS = {
    "id": "bigint",
    "digest": "bigint",
    "scored_digest": "bigint",
    "archived": "bool",
    "seen": "bool",
    "newest_tag_when_completed": "int",
    "left_to_tagger": "bool",
    "problem": "text",
    "priority": "float8",
    "words_digest": "bigint",
    "awaits_version_after": "int",
    "confirmed": "bool",
}
_ASSIGNMENT_TYPES = {
    **dict.fromkeys(AssignmentState._fields, "float8"),
    **dict.fromkeys(["state", "state_before_unlink", "decided_by", "review", "reason"], "text"),
    **dict.fromkeys(["spot_check", "by_moderator", "withdrawn", "merged"], "bool"),
    "model_version": "int",
    "decided_at": "timestamptz",
}
_record_row = attrgetter(*_RECORD_COLUMNS)

#: A question's key and a tag's id.
Pair = tuple[str, int]


class Ledger:
    """The states of some questions, reconciled with their links. Change them, then `save`."""

    def __init__(self, source: Source, keys: Iterable[str], *, lock: bool) -> None:
        self.source = source
        self.vocabulary = get_vocabulary(source)
        self.now = timezone.now()
        keys = list(dict.fromkeys(keys))
        found = self._lock(keys) if lock else self._read_records(keys)
        self.questions = {key: found.get(key) or QuestionState(key) for key in keys}
        self._read_assignments()
        self._stored = {
            key: (_record_row(question), dict(question.assignments))
            for key, question in self.questions.items()
        }
        #: Where one tag's link goes as the other's comes, the row is kept, with its other columns.
        self.relink: tuple[int, int] | None = None
        #: By a question's key, the other columns of the link that `relink`'s second tag gets as a new row.
        self.link_columns: dict[str, dict[str, Any]] = {}
        self.is_applying = source.effective_mode == AUTOMATIC
        #: The questions that are saved without `settle`. The archive waits for a run, also for ancestors.
        self.settled = {key for key, each in self.questions.items() if each.archived and not each.seen}
        self.read_links()
        newest = self.vocabulary.newest_id
        for key, question in self.questions.items():
            rules.reconcile(question, self._links[key], newest, self.now, applying=self.is_applying)

    def read_links(self) -> None:
        self._links: dict[str, set[int]] = defaultdict(set)
        tags = self.vocabulary.by_key
        for question, tag_pk in self.source.relation.read(self.source.db, self.source.pks(self.questions)):
            if tag := tags.get(str(tag_pk)):
                self._links[str(question)].add(tag.id)

    def changed_keys(self) -> list[str]:
        now = {key: (_record_row(question), question.assignments) for key, question in self.questions.items()}
        return [key for key in now if now[key] != self._stored[key]]

    def settle(self, question: QuestionState) -> None:
        """Have the machine's tags follow a change: within the limits, and with their ancestors."""
        if self.source.effective_mode != SHADOW:
            rules.make_room(question, self.source.min_tags, self.source.max_tags)
            rules.imply(question, self.vocabulary, self.source.max_tags, applying=self.is_applying)

    def save(self, cause: str) -> None:
        records, assignments, gone, added, removed = [], [], [], [], []
        for key, question in self.questions.items():
            stored_record, stored_assignments = self._stored[key]
            if (record := _record_row(question)) != stored_record:
                records.append(record)
            if question.assignments != stored_assignments:
                if key not in self.settled or cause == "decision":
                    self.settle(question)
                assignments += [
                    (question.id, tag, *assignment)
                    for tag, assignment in question.assignments.items()
                    if assignment != stored_assignments.get(tag, BLANK)
                ]
                gone += [
                    (question.id, tag) for tag in stored_assignments.keys() - question.assignments.keys()
                ]
            linked, links = question.linked(), self._links[key]
            if linked != links:
                added += [(key, tag) for tag in linked - links]
                removed += [(key, tag) for tag in links - linked]
        self._write_records(records)
        self._write_assignments(assignments, gone)
        if added or removed:
            self._write_links(added, removed, cause)

    def _read_records(self, keys: list[str], lock: str = "") -> dict[str, QuestionState]:
        params, columns = [self.source.name, keys], ", ".join(_RECORD_COLUMNS)
        rows = sql.run(self.source.db, "read_records", params, columns=columns, lock=lock)
        return {row[0]: QuestionState(*row) for row in rows}

    def _lock(self, keys: list[str]) -> dict[str, QuestionState]:
        questions = self._read_records(keys, "ORDER BY id FOR UPDATE")
        if missing := sorted(set(keys) - questions.keys()):
            sql.run(self.source.db, "add_records", [self.source.name, missing])
            questions |= self._lock(missing)
        return questions

    def _read_assignments(self) -> None:
        by_id = {question.id: question.assignments for question in self.questions.values()}
        columns, tags = ", ".join(AssignmentState._fields), self.vocabulary.by_id
        for row in sql.run(self.source.db, "read_assignments", [sql.array(by_id)], columns=columns):
            if row[1] in tags:  # a tag that has left the vocabulary keeps its rows, in case it comes back
                by_id[row[0]][row[1]] = AssignmentState._make(row[2:])

    def _write_records(self, rows: list[tuple[Any, ...]]) -> None:
        if rows:
            arrays, params = _arrays(rows, _RECORD_COLUMNS.values())
            parts = _setting(list(_RECORD_COLUMNS)[1:], "new") | {"columns": ", ".join(_RECORD_COLUMNS)}
            sql.run(self.source.db, "update_records", [*params, params[0]], arrays=arrays, **parts)

    def _write_assignments(self, rows: list[tuple[Any, ...]], gone: list[tuple[int, int]]) -> None:
        if gone:
            arrays, params = _arrays(gone, ["bigint", "int"])
            sql.run(self.source.db, "delete_assignments", [params[0], *params], arrays=arrays)
        if rows:
            arrays, params = _arrays(rows, ["bigint", "int", *_ASSIGNMENT_TYPES.values()])
            parts = _setting(AssignmentState._fields, "excluded")
            sql.run(self.source.db, "write_assignments", [self.source.name, *params], arrays=arrays, **parts)

    def _write_links(self, added: list[Pair], removed: list[Pair], cause: str) -> None:
        source, tags, relation = self.source, self.vocabulary.by_id, self.source.relation
        questions = self._hold(source.model, source.pks({key for key, _ in added + removed}))
        present = self._hold(relation.tag_model, {tags[tag].pk for _, tag in added + removed})
        adding, removing = (
            [
                (questions[key], tags[tag].pk)
                for key, tag in pairs
                if key in questions and tags[tag].key in present
            ]
            for pairs in (added, removed)
        )
        for signal, links in ((signals.tags_withdrawn, removing), (signals.tags_applied, adding)):
            if links and signal.has_listeners(source.model):
                transaction.on_commit(partial(_announce, signal, source, links, cause), using=source.db)
        if self.relink:
            old, new = (tags[tag].pk for tag in self.relink)
            moving = {q for q, tag in removing if tag == old} & {q for q, tag in adding if tag == new}
            relation.relink(source.db, moving, old, new)
            adding = [(q, tag) for q, tag in adding if tag != new or q not in moving]
        if removing:
            relation.remove(source.db, removing)
        if adding:
            relation.add(source.db, adding)
        for key, columns in self.link_columns.items():
            if self.relink and key in questions:
                relation.set_columns(source.db, questions[key], tags[self.relink[1]].pk, columns)

    def _hold(self, model: type[Model], pks: Iterable[Any]) -> dict[str, Any]:
        """Lock these of the host's rows against deletion, and return those that exist, by key.

        A host's delete then waits here and not on a link. A batch never waits while it holds some rows,
        since the host may be deleting the same ones in another order.
        """
        wanted = {str(pk): pk for pk in pks}
        rows = model._base_manager.filter(pk__in=wanted.values()).order_by().values("pk")
        query, params = sql.subquery(rows, self.source.db)
        found = sql.run(
            self.source.db, "hold_rows", params, rows=query, nowait="NOWAIT" * (len(self.questions) > 1)
        )
        return {str(pk): wanted[str(pk)] for (pk,) in found}


@contextmanager
def open_ledger(source: Source, keys: Iterable[str], cause: str = "save") -> Iterator[Ledger]:
    with transaction.atomic(using=source.db):
        ledger = Ledger(source, keys, lock=True)
        yield ledger
        ledger.save(cause)


def note_links(source: Source, keys: Iterable[str]) -> None:
    """Store what reconciling finds. Whoever holds one of the questions just now will store it instead."""
    if changed := Ledger(source, keys, lock=False).changed_keys():
        with sql.unless_locked(source.db):
            Ledger(source, changed, lock=True).save("save")


def _arrays(rows: Sequence[tuple[Any, ...]], types: Iterable[str]) -> tuple[str, list[str]]:
    """Rows as one array a column: the placeholders, and their values."""
    placeholders = ", ".join(f"%s::{name}[]" for name in types)
    return placeholders, [sql.array(column) for column in zip(*rows, strict=True)]


def _setting(columns: Sequence[str], table: str) -> dict[str, str]:
    return {
        "columns": ", ".join(columns),
        "updates": ", ".join(f"{name} = {table}.{name}" for name in columns),
    }


def _announce(signal: Signal, source: Source, links: list[tuple[Any, Any]], cause: str) -> None:
    tags_of = defaultdict(list)
    for question, tag in links:
        tags_of[question].append(tag)
    for question, tags in tags_of.items():
        signal.send_robust(source.model, source=source, question_pk=question, tag_pks=tags, cause=cause)
