"""What one batch of each kind of run does, and what it leaves for the report and for undoing."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from operator import attrgetter
from typing import Any

from tagger.batching import Tick
from tagger.ledger import decisions, rules, tag_options
from tagger.ledger.ledger import Ledger, open_ledger
from tagger.ledger.rules import (
    ACCEPTED,
    APPLIED,
    REJECTED,
    SCORED_FIELDS,
    SUGGESTED,
    VERDICTS,
    AssignmentState,
    Person,
)
from tagger.ledger.tag_options import Change
from tagger.models import Decision, Run, RunBatch, TagProfile
from tagger.queue import outbox
from tagger.runs import merging
from tagger.runs.reports import MoveCounts
from tagger.sources import Source, get_source
from tagger.sql import short_timeouts
from tagger.tagging.predictor import Predictor, get_predictor
from tagger.tagging.tag_questions import Outcome, tag_questions

#: Records the batch's changes by question, and its tally, in the transaction that makes them.
Finish = Callable[[dict[str, Any], dict[str, Any]], None]
_scored = attrgetter(*SCORED_FIELDS)


def perform(source: Source, batch: RunBatch, finish: Finish, tick: Tick) -> None:
    run = batch.run
    if run.kind in (Run.Kind.RETAG, Run.Kind.DRY_RUN):
        _retag(source, batch, finish, tick)
        return
    owner = get_source(batch.source or source)
    with _tallied(owner, batch, finish) as (ledger, changes, skipped):
        pair = run.merge["sources"][owner.name] if run.merge else ()
        if batch.reverts is not None:
            original = RunBatch.objects.using(source.db).select_related("run").get(pk=batch.reverts)
            if pair:
                merging.restore(ledger, pair[0], pair[1], original.changes or {})
            elif original.run.kind == Run.Kind.RETAG:
                _undo_retag(ledger, original, skipped)
            else:
                _undo_decisions(ledger, original, run.started_by, skipped)
        elif not pair:
            _decide(ledger, batch, changes, skipped)
        elif set(pair) <= ledger.vocabulary.by_id.keys():
            changes |= merging.carry(ledger, *pair)
        else:
            skipped["gone"] = batch.size


def _retag(source: Source, batch: RunBatch, finish: Finish, tick: Tick) -> None:
    write = batch.run.kind == Run.Kind.RETAG

    def record(outcome: Outcome) -> None:
        tally, changes = MoveCounts(), {}
        for key, (question, before) in outcome.changes.items():
            if moved := tally.count(key, before, question.assignments):
                was = {tag: _scored(before[tag]) for tag in moved if tag in before}
                changes[key] = [
                    question.digest,
                    [[tag, question.assignment(tag).state, *was.get(tag, ())] for tag in moved],
                ]
        skipped = Counter(outcome.skipped.values()) + Counter(failed=len(outcome.failed))
        finish(changes if write else {}, tally.as_json(skipped))
        if write:
            outbox.enqueue([source], outcome.edited)
            outbox.enqueue([source], outcome.failed, background=True, rescore=True)

    only = None if batch.run.tags is None else set(batch.run.tags)
    keys, predictor = batch.keys, get_predictor(source)
    tag_questions(
        predictor if write or not batch.run.edits else _assuming(predictor, json.dumps(batch.run.edits)),
        keys,
        cause="run",
        rescore=set(keys),
        only=only,
        merging=batch.pairs,
        write=write,
        tick=tick,
        record=record,
    )


@lru_cache(maxsize=1)
def _assuming(predictor: Predictor, edits: str) -> Predictor:
    """Kept between a dry run's batches, since edited tags have to be encoded and placed."""
    options, _made = tag_options.planned(predictor.source, (Change(*row) for row in json.loads(edits)))
    return replace(predictor, vocabulary=tag_options.edited(predictor.vocabulary, options))


@contextmanager
def _tallied(
    source: Source, batch: RunBatch, finish: Finish
) -> Iterator[tuple[Ledger, dict[str, Any], Counter[str]]]:
    changes: dict[str, Any] = {}
    skipped: Counter[str] = Counter()
    run = batch.run
    # A merge also moves the tags of questions that are out of the source's queryset for now.
    questions = source.model._base_manager.using(source.db) if run.merge else source.questions()
    with short_timeouts(source.db):
        present = questions.filter(pk__in=source.pks(batch.keys)).values_list("pk", flat=True)
        with open_ledger(source, map(str, present), "decision" if run.merge else "run") as ledger:
            skipped["gone"] = batch.size - len(ledger.questions)
            before = {key: dict(question.assignments) for key, question in ledger.questions.items()}
            yield ledger, changes, skipped
        is_deciding = run.kind in (Run.Kind.ACCEPT, Run.Kind.REJECT)
        tally = MoveCounts(verdicts=is_deciding, examples=source.name == run.source)
        for key, question in ledger.questions.items():
            tally.count(key, before[key], question.assignments)
        finish(changes, tally.as_json(skipped))


def _decide(ledger: Ledger, batch: RunBatch, changes: dict[str, Any], skipped: Counter[str]) -> None:
    state = ACCEPTED if batch.run.kind == Run.Kind.ACCEPT else REJECTED

    def choices() -> Iterator[tuple[str, int, str]]:
        for key, question in ledger.questions.items():
            for tag in sorted(
                (batch.pairs or {})[key], key=lambda tag: -(question.assignment(tag).confidence or 0)
            ):
                if question.assignment(tag).state not in (SUGGESTED, APPLIED):
                    skipped["decided"] += 1
                elif state == ACCEPTED and not decisions.has_room(ledger, key, tag):
                    skipped["full"] += 1
                else:
                    yield key, tag, state

    keys = {question.id: key for key, question in ledger.questions.items()}
    by = Person(batch.run.started_by, True)
    for decision in decisions.record(ledger, choices(), by, Decision.Via.BULK, run_id=batch.run_id):
        changes.setdefault(keys[decision.question_id], []).append(decision.pk)


def _merged_tags(ledger: Ledger) -> set[int]:
    profiles = TagProfile.objects.using(ledger.source.db)
    return set(
        profiles.filter(merged_into__isnull=False, mode=TagProfile.Mode.OFF).values_list("pk", flat=True)
    )


def _undo_decisions(ledger: Ledger, original: RunBatch, by: str, skipped: Counter[str]) -> None:
    keys = {question.id: key for key, question in ledger.questions.items()}
    ids = [pk for key in ledger.questions for pk in (original.changes or {})[key]]
    for decision in decisions.revert(ledger, ids, by):
        assignment = ledger.questions[keys[decision.question_id]].assignment(decision.tag_id or 0)
        skipped["merged"] += assignment.merged
        skipped["decided"] += assignment.state in VERDICTS
    merged = _merged_tags(ledger)
    for decision in Decision.objects.using(ledger.source.db).filter(pk__in=ids, undone_at=None):
        skipped["merged" if decision.tag_id in merged else "decided"] += 1


def _undo_retag(ledger: Ledger, original: RunBatch, skipped: Counter[str]) -> None:
    merged = _merged_tags(ledger)
    for key, question in ledger.questions.items():
        digest, moves = (original.changes or {})[key]
        if question.digest != digest:
            skipped["edited"] += 1
            continue
        skipped_before = skipped.copy()
        # So that neither saving the same text nor a new model brings anything back.
        question.scored_digest, question.awaits_version_after = digest, None
        for tag, state, *was in moves:
            now, before = (
                question.assignment(tag),
                AssignmentState(**dict(zip(SCORED_FIELDS, was, strict=False))),
            )
            is_topics = tag in (original.pairs or {}).get(key, ())
            if tag in merged or (now.merged and not is_topics):
                skipped["merged"] += 1
            elif now.state in VERDICTS:
                skipped["decided"] += 1
            elif now.state_before_unlink != before.state_before_unlink or tag not in ledger.vocabulary.by_id:
                continue
            elif now.state == state:
                question.put(tag, now.scored_like(before)._replace(merged=False))
            elif now.state != before.state:
                skipped["later"] += 1
        if skipped == skipped_before:  # it is as it was before the run, perhaps without ancestors
            ledger.settled.add(key)
            rules.make_room(question, ledger.source.min_tags, ledger.source.max_tags)
