"""What one batch of each kind of run does, and what it leaves for the report and for undoing."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from django.db import transaction

from tagger.models import Decision, Run, RunBatch
from tagger.models.sql import give_way
from tagger.pipeline import decisions
from tagger.pipeline.bulk.reports import Tally
from tagger.pipeline.encoding.embedding import Tick
from tagger.pipeline.engine import get_engine
from tagger.pipeline.ledger import Ledger, open_ledger
from tagger.pipeline.queue import outbox
from tagger.pipeline.rules import ACCEPTED, APPLIED, BLANK, PEOPLES, REJECTED, SUGGESTED, Entry
from tagger.pipeline.tagging import Outcome, tag_questions
from tagger.sources import Source

#: Records the batch's changes by question, and its tally, in the transaction that makes them.
Finish = Callable[[dict[str, Any], dict[str, Any]], None]

# A run changes only an entry's earlier fields.
_MACHINE_FIELDS = Entry._fields.index("decided_by")


def perform(source: Source, batch: RunBatch, finish: Finish, tick: Tick) -> None:
    run = batch.run
    if run.kind in (Run.Kind.RETAG, Run.Kind.DRY_RUN):
        _retag(source, batch, finish, tick)
        return
    with _tallied(source, batch, finish) as (ledger, changes, skipped):
        if batch.reverts is None:
            _decide(ledger, batch, changes, skipped)
            return
        original = RunBatch.objects.using(source.db).select_related("run").get(pk=batch.reverts)
        made = {key: (original.changes or {})[key] for key in batch.keys}
        if original.run.kind == Run.Kind.RETAG:
            _undo_retag(ledger, made, skipped)
        else:
            ids = [pk for pks in made.values() for pk in pks]
            skipped["decided"] += len(ids) - len(decisions.revert(ledger, ids, run.started_by))


def _retag(source: Source, batch: RunBatch, finish: Finish, tick: Tick) -> None:
    write = batch.run.kind == Run.Kind.RETAG

    def record(outcome: Outcome) -> None:
        tally, changes = Tally(), {}
        for key, (sheet, before) in outcome.changes.items():
            if moved := tally.count(key, before, sheet.entries):
                was = {tag: before[tag][:_MACHINE_FIELDS] for tag in moved if tag in before}
                changes[key] = [
                    sheet.digest,
                    [[tag, sheet.entry(tag).state, *was.get(tag, ())] for tag in moved],
                ]
        skipped = Counter(outcome.skipped.values()) + Counter(failed=len(outcome.failed))
        finish(changes if write else {}, tally.as_json(skipped))
        if write:
            outbox.enqueue([source], outcome.edited)
            outbox.enqueue([source], outcome.failed, background=True, rescore=True)

    only = None if batch.run.tags is None else set(batch.run.tags)
    keys = batch.keys
    tag_questions(
        get_engine(source),
        keys,
        cause="run",
        rescore=set(keys),
        only=only,
        write=write,
        tick=tick,
        record=record,
    )


@contextmanager
def _tallied(
    source: Source, batch: RunBatch, finish: Finish
) -> Iterator[tuple[Ledger, dict[str, Any], Counter[str]]]:
    changes: dict[str, Any] = {}
    skipped: Counter[str] = Counter()
    with transaction.atomic(using=source.db):
        give_way(source.db)
        present = source.questions().filter(pk__in=source.pks(batch.keys)).values_list("pk", flat=True)
        with open_ledger(source, map(str, present), "run") as ledger:
            skipped["gone"] = batch.size - len(ledger.sheets)
            before = {key: dict(sheet.entries) for key, sheet in ledger.sheets.items()}
            yield ledger, changes, skipped
        tally = Tally()
        for key, sheet in ledger.sheets.items():
            tally.count(key, before[key], sheet.entries)
        finish(changes, tally.as_json(skipped))


def _decide(ledger: Ledger, batch: RunBatch, changes: dict[str, Any], skipped: Counter[str]) -> None:
    state = ACCEPTED if batch.run.kind == Run.Kind.ACCEPT else REJECTED

    def choices() -> Iterator[tuple[str, int, str]]:
        for key, sheet in ledger.sheets.items():
            for tag in sorted((batch.pairs or {})[key], key=lambda tag: -(sheet.entry(tag).confidence or 0)):
                if sheet.entry(tag).state not in (SUGGESTED, APPLIED):
                    skipped["decided"] += 1
                elif state == ACCEPTED and not decisions.has_room(ledger, key, tag):
                    skipped["full"] += 1
                else:
                    yield key, tag, state

    keys = {sheet.id: key for key, sheet in ledger.sheets.items()}
    for decision in decisions.record(ledger, choices(), batch.run.started_by, Decision.Via.BULK):
        changes.setdefault(keys[decision.item_id], []).append(decision.pk)


def _undo_retag(ledger: Ledger, made: dict[str, Any], skipped: Counter[str]) -> None:
    for key, sheet in ledger.sheets.items():
        digest, moves = made[key]
        if sheet.digest != digest:
            skipped["edited"] += 1
            continue
        sheet.scored_digest = digest  # so that saving the same text brings nothing back
        for tag, state, *was in moves:
            now, before = sheet.entry(tag), Entry(*was) if was else BLANK
            if now.state in PEOPLES:
                skipped["decided"] += 1
            elif now.state == state and now.lost == before.lost and tag in ledger.catalog.by_id:
                sheet.put(tag, before._replace(decided_by=now.decided_by, decided_at=now.decided_at))
