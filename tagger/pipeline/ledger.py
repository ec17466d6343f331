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

from tagger import signals
from tagger.conf import AUTOMATIC, SHADOW
from tagger.models.sql import array, execute, subquery, unless_locked
from tagger.pipeline import rules
from tagger.pipeline.catalog import get_catalog
from tagger.pipeline.rules import BLANK, Entry, Sheet
from tagger.sources import Source

_ITEM_COLUMNS = {
    "id": "bigint",
    "digest": "bigint",
    "scored_digest": "bigint",
    "archived": "bool",
    "seen": "bool",
    "complete_through": "int",
    "left_to_tagger": "bool",
    "problem": "text",
    "priority": "float8",
}
_ENTRY_TYPES = ["text", "text", *["float8"] * 5, "int", "bool", "text", "timestamptz", *["bool"] * 3]
_item_row = attrgetter(*_ITEM_COLUMNS)

#: A question's key and a tag's id.
Pair = tuple[str, int]


class Ledger:
    """The sheets of some questions, reconciled with their links. Change them, then `save`."""

    def __init__(self, source: Source, keys: Iterable[str], *, lock: bool) -> None:
        self.source = source
        self.catalog = get_catalog(source)
        self.now = timezone.now()
        keys = list(dict.fromkeys(keys))
        found = self._lock(keys) if lock else self._read_items(keys)
        self.sheets = {key: found.get(key) or Sheet(key) for key in keys}
        self._read_entries()
        self._stored = {key: (_item_row(sheet), dict(sheet.entries)) for key, sheet in self.sheets.items()}
        #: Where one tag's link goes as the other's comes, the row is kept, with its other columns.
        self.relink: tuple[int, int] | None = None
        self.is_applying = source.effective_mode == AUTOMATIC
        self.read_links()
        newest = self.catalog.newest_id
        for key, sheet in self.sheets.items():
            rules.reconcile(sheet, self._links[key], newest, self.now, applying=self.is_applying)

    def read_links(self) -> None:
        self._links: dict[str, set[int]] = defaultdict(set)
        tags = self.catalog.by_key
        for question, tag_pk in self.source.relation.read(self.source.db, self.source.pks(self.sheets)):
            if tag := tags.get(str(tag_pk)):
                self._links[str(question)].add(tag.id)

    def changed_keys(self) -> list[str]:
        return [key for key, s in self.sheets.items() if (_item_row(s), s.entries) != self._stored[key]]

    def save(self, cause: str) -> None:
        max_tags = None if self.source.effective_mode == SHADOW else self.source.max_tags
        items, entries, gone, added, removed = [], [], [], [], []
        for key, sheet in self.sheets.items():
            stored_item, stored_entries = self._stored[key]
            if (item := _item_row(sheet)) != stored_item:
                items.append(item)
            if sheet.entries != stored_entries:
                if max_tags:
                    rules.make_room(sheet, max_tags)
                entries += [
                    (sheet.id, tag, *entry)
                    for tag, entry in sheet.entries.items()
                    if entry != stored_entries.get(tag, BLANK)
                ]
                gone += [(sheet.id, tag) for tag in stored_entries.keys() - sheet.entries.keys()]
            linked, links = sheet.linked(), self._links[key]
            if linked != links:
                added += [(key, tag) for tag in linked - links]
                removed += [(key, tag) for tag in links - linked]
        self._write_items(items)
        self._write_entries(entries, gone)
        if added or removed:
            self._write_links(added, removed, cause)

    def _read_items(self, keys: list[str], suffix: str = "") -> dict[str, Sheet]:
        rows = execute(
            self.source.db,
            f"SELECT key, {', '.join(_ITEM_COLUMNS)} FROM tagger_item"
            f" WHERE source = %s AND key = ANY(%s::text[]) {suffix}",
            [self.source.name, keys],
        )
        return {row[0]: Sheet(*row) for row in rows}

    def _lock(self, keys: list[str]) -> dict[str, Sheet]:
        sheets = self._read_items(keys, "ORDER BY id FOR UPDATE")
        if missing := [key for key in keys if key not in sheets]:
            execute(
                self.source.db,
                "INSERT INTO tagger_item (source, key) SELECT %s, unnest(%s::text[]) ON CONFLICT DO NOTHING",
                [self.source.name, sorted(missing)],
            )
            sheets |= self._lock(missing)
        return sheets

    def _read_entries(self) -> None:
        by_id = {sheet.id: sheet.entries for sheet in self.sheets.values()}
        rows = execute(
            self.source.db,
            f"SELECT item_id, tag_id, {', '.join(Entry._fields)} FROM tagger_assignment"
            " WHERE item_id = ANY(%s::bigint[])",
            [array(by_id)],
        )
        # Entries of a tag that has left the vocabulary rest untouched, in case it comes back.
        tags = self.catalog.by_id
        for row in rows:
            if row[1] in tags:
                by_id[row[0]][row[1]] = Entry._make(row[2:])

    def _write_items(self, rows: list[tuple[Any, ...]]) -> None:
        if rows:
            table, params = _unnest(rows, _ITEM_COLUMNS.values())
            updates = ", ".join(f"{column} = new.{column}" for column in list(_ITEM_COLUMNS)[1:])
            execute(
                self.source.db,
                f"UPDATE tagger_item SET {updates} FROM {table} AS new ({', '.join(_ITEM_COLUMNS)})"
                " WHERE tagger_item.id = new.id AND tagger_item.id = ANY(%s::bigint[])",
                [*params, params[0]],
            )

    def _write_entries(self, rows: list[tuple[Any, ...]], gone: list[tuple[int, int]]) -> None:
        if gone:
            table, params = _unnest(gone, ["bigint", "int"])
            execute(
                self.source.db,
                f"DELETE FROM tagger_assignment WHERE item_id = ANY(%s::bigint[]) AND (item_id, tag_id) IN"
                f" (SELECT * FROM {table})",
                [params[0], *params],
            )
        if rows:
            table, params = _unnest(rows, ["bigint", "int", *_ENTRY_TYPES])
            updates = ", ".join(f"{column} = excluded.{column}" for column in Entry._fields)
            execute(
                self.source.db,
                f"INSERT INTO tagger_assignment (source, item_id, tag_id, {', '.join(Entry._fields)})"
                f" SELECT %s, * FROM {table} ON CONFLICT (item_id, tag_id) DO UPDATE SET {updates}",
                [self.source.name, *params],
            )

    def _write_links(self, added: list[Pair], removed: list[Pair], cause: str) -> None:
        source, tags, relation = self.source, self.catalog.by_id, self.source.relation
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

    def _hold(self, model: type[Model], pks: Iterable[Any]) -> dict[str, Any]:
        """Lock these of the host's rows against deletion, and return those that exist, by key.

        A host's delete then waits here and not on a link. A batch never waits while it holds some rows,
        since the host may be deleting the same ones in another order.
        """
        wanted = {str(pk): pk for pk in pks}
        rows = model._base_manager.filter(pk__in=wanted.values()).order_by().values("pk")
        query, params = subquery(rows, self.source.db)
        found = execute(self.source.db, f"{query} FOR KEY SHARE{' NOWAIT' * (len(self.sheets) > 1)}", params)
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
        with unless_locked(source.db):
            Ledger(source, changed, lock=True).save("save")


def _unnest(rows: Sequence[tuple[Any, ...]], types: Iterable[str]) -> tuple[str, list[str]]:
    arrays = ", ".join(f"%s::{name}[]" for name in types)
    return f"unnest({arrays})", [array(column) for column in zip(*rows, strict=True)]


def _announce(signal: Signal, source: Source, links: list[tuple[Any, Any]], cause: str) -> None:
    tags_of = defaultdict(list)
    for question, tag in links:
        tags_of[question].append(tag)
    for question, tags in tags_of.items():
        signal.send_robust(source.model, source=source, question_pk=question, tag_pks=tags, cause=cause)
