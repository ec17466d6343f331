"""Tag a batch of stored questions, for a save, a run or a dry run alike."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

from tagger.conf import SHADOW
from tagger.models.sql import short_timeouts
from tagger.pipeline import rules
from tagger.pipeline.encoding.embedding import Tick
from tagger.pipeline.engine import Engine, Verdict
from tagger.pipeline.items import forget_deleted, items_of
from tagger.pipeline.ledger import Ledger
from tagger.pipeline.rules import APPLIED, SUGGESTED, Entry, Proposal, Sheet
from tagger.sources import read_texts

PRIORITY_TOLERANCE = 0.05


@dataclass
class Outcome:
    #: For each question whose entries changed: its sheet now, and its entries before.
    changes: dict[str, tuple[Sheet, dict[int, Entry]]] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)
    failed: dict[str, Exception] = field(default_factory=dict)
    #: Left as they were, for the caller to queue again.
    edited: list[str] = field(default_factory=list)


def tag_questions(
    engine: Engine,
    keys: Sequence[str],
    *,
    cause: str,
    rescore: Collection[str],
    only: Collection[int] | None = None,
    merging: Mapping[str, Sequence[int]] | None = None,
    write: bool = True,
    tick: Tick | None = None,
    record: Callable[[Outcome], None] | None = None,
) -> Outcome:
    """Score the questions whose text changed, and those in `rescore`. `record` runs in the same transaction.

    Encoding and scoring take no lock. The writing does, and first checks that the text is still the same.
    `merging` has, by key, the tags that a topic with that question is being merged into.
    """
    source = engine.source
    texts = read_texts(source, keys)
    outcome = Outcome(failed=texts.failed)
    items = items_of(source).filter(key__in=[key for key in keys if key not in rescore])
    scored = dict(items.values_list("key", "scored_digest"))
    due = {key: text for key, text in texts.found.items() if scored.get(key) != text.digest}
    tag_keys = None if only is None else {tag.key for tag in engine.tags if tag.id in only}
    readings = engine.embedder.read(list(due.values()), tick=tick)
    verdicts = dict(zip(due, engine.judge(readings, only=tag_keys), strict=True))
    for key, reading in zip(due, readings, strict=True):
        if reading.error:
            outcome.failed[key] = reading.error
            del verdicts[key]

    with short_timeouts(source.db):
        ledger = Ledger(source, keys, lock=write)
        for key, verdict in verdicts.items():
            sheet = ledger.sheets[key]
            before = dict(sheet.entries)
            _apply(engine, ledger, sheet, verdict, due[key].digest, only)
            for tag in ledger.catalog.by_id.keys() & merging.get(key, ()) if merging else ():
                sheet.put(
                    tag, rules.merged(sheet.entry(tag), Entry(APPLIED if ledger.is_applying else SUGGESTED))
                )
            if sheet.entries != before:
                outcome.changes[key] = sheet, before
            if verdict.problem:
                outcome.skipped[key] = verdict.problem
        absent = set(keys) - texts.found.keys() - texts.failed.keys() - texts.waiting
        outcome.skipped |= dict.fromkeys(absent, "gone") | dict.fromkeys(texts.waiting, "no vector")
        if write:
            outcome.edited = _edited(ledger, {key: text.digest for key, text in texts.found.items()}, due)
            for key in outcome.edited:
                del ledger.sheets[key]
                outcome.changes.pop(key, None)
                outcome.skipped[key] = "edited"
            ledger.save(cause)
            forget_deleted(source, absent)
        if record:
            record(outcome)
    return outcome


def _apply(
    engine: Engine, ledger: Ledger, sheet: Sheet, verdict: Verdict, digest: int, only: Collection[int] | None
) -> None:
    source, known = engine.source, ledger.catalog.by_id
    proposals = [
        Proposal(tag.id, state, figures) for tag, state, figures in verdict.ratings if tag.id in known
    ]
    frozen = rules.PEOPLES | rules.LINKED if source.effective_mode == SHADOW else rules.VERDICTS
    rules.retag(sheet, proposals, engine.version, max_tags=source.max_tags, only=only, frozen=frozen)
    sheet.note_text(digest)
    if only is None:
        sheet.scored_digest, sheet.problem = digest, verdict.problem
        if abs(verdict.priority - sheet.priority) > PRIORITY_TOLERANCE * sheet.priority:
            sheet.priority = verdict.priority


def _edited(ledger: Ledger, digests: dict[str, int], scored: Collection[str]) -> list[str]:
    """The questions whose text, or whose tagging by another worker, moved on before we held their lock."""
    changed = [key for key in ledger.changed_keys() if key in scored]
    current = read_texts(ledger.source, changed).found if changed else {}
    edited = [key for key in changed if key not in current or current[key].digest != digests[key]]
    return edited + [k for k, d in digests.items() if k not in scored and ledger.sheets[k].scored_digest != d]
