"""What a run has done so far, and how long it has left."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from django.db.models import Count
from django.utils.formats import number_format
from django.utils.translation import gettext_lazy as _
from more_itertools import chunked

from tagger.ledger.rules import ACCEPTED, BLANK, GIVEN, LINKED, REJECTED, SUGGESTED, AssignmentState
from tagger.ledger.vocabulary import get_vocabulary
from tagger.models import Assignment, Job, Run
from tagger.queue import jobs
from tagger.sources import get_source

ADDED, WITHDRAWN, NEWLY_SUGGESTED, OTHER = "added", "withdrawn", "suggested", "other"
EXAMPLES = 3
WIDELY, EXAMPLES_THAT_PROVE = 10, 3
BATCHES_FOR_THE_RATE, BATCHES_PER_READ = 20, 20

SKIP_REASONS = {
    "empty": _("no text"),
    "unreadable": _("text that the encoder can't read"),
    "gone": _("deleted, or no longer among the questions to tag"),
    "no vector": _("the site has not stored their vectors yet"),
    "edited": _("edited meanwhile, and tagged from the new text"),
    "failed": _("an error; see the failures"),
    "decided": _("a person has decided since"),
    "later": _("a later run has changed the tag since; undo that one first"),
    "merged": _("the tag has been part of a merge since; undo that first"),
    "full": _("the question has as many tags as it may"),
}


class MoveCounts:
    """One batch's moves: for each kind and tag, a count followed by a few questions' keys."""

    def __init__(self, *, verdicts: bool = False, examples: bool = True) -> None:
        """With `verdicts`, a move counts as what a person said, and not as what became of the link."""
        self._moves: dict[str, dict[int, list[Any]]] = defaultdict(dict)
        self._verdicts, self._examples = verdicts, EXAMPLES * examples

    def count(
        self, key: str, before: Mapping[int, AssignmentState], after: Mapping[int, AssignmentState]
    ) -> list[int]:
        """Return the tags whose state changed, or that a merge now keeps."""
        moved = []
        for tag in {**before, **after}:
            old, new = before.get(tag, BLANK), after.get(tag, BLANK)
            if old.state != new.state or old.merged != new.merged:
                moved.append(tag)
                for kind in self._kinds(old.state, new.state):
                    row = self._moves[kind].setdefault(tag, [0])
                    row[0] += 1
                    if len(row) <= self._examples:
                        row.append(key)
        return moved

    def _kinds(self, old: str, new: str) -> list[str]:
        if self._verdicts and new in (ACCEPTED, REJECTED):
            return [str(new)]
        kinds = [ADDED if new in LINKED else WITHDRAWN] if (old in LINKED) != (new in LINKED) else []
        return [*kinds, NEWLY_SUGGESTED] if new == SUGGESTED else kinds or [OTHER]

    def as_json(self, skipped: Counter[str]) -> dict[str, Any]:
        return {**self._moves, "skipped": +skipped}


@dataclass
class TagReport:
    name: str
    #: By kind of move: added, withdrawn, suggested, accepted, rejected, or other (as a dropped suggestion).
    counts: Counter[str] = field(default_factory=Counter)
    examples: dict[str, list[str]] = field(default_factory=dict)
    #: A dry run would add it widely, and people have hardly ever given it.
    is_unproven: bool = False


@dataclass
class Report:
    done: int = 0
    seconds_left: float | None = None
    totals: Counter[str] = field(default_factory=Counter)
    #: Most changed first.
    tags: list[TagReport] = field(default_factory=list)
    #: By the keys of `SKIP_REASONS`.
    skipped: Counter[str] = field(default_factory=Counter)
    error: str = ""


def headings(run: Run, report: Report) -> dict[str, Any]:
    """The kinds of move to show, and their names: those that the run is for, and any more that it made."""
    if run.kind == Run.Kind.DRY_RUN:
        return {ADDED: _("Would add"), WITHDRAWN: _("Would withdraw"), NEWLY_SUGGESTED: _("Would suggest")}
    names: dict[str, Any] = {
        ACCEPTED: _("Accepted"),
        REJECTED: _("Rejected"),
        ADDED: _("Added"),
        WITHDRAWN: _("Withdrawn"),
        NEWLY_SUGGESTED: _("Suggested"),
    }
    verdicts: dict[str, list[str]] = {Run.Kind.ACCEPT: [ACCEPTED], Run.Kind.REJECT: [REJECTED]}
    usual = verdicts.get(run.kind, [ADDED, WITHDRAWN, NEWLY_SUGGESTED])
    return {kind: name for kind, name in names.items() if kind in usual or report.totals[kind]}


def asking_in_words(run: Run) -> str:
    if run.asked is None:
        text = _("The advisor's part, on up to %(most)d questions, comes first.")
    elif run.kind == Run.Kind.DRY_RUN:
        text = _(
            "A real run would make %(calls)d calls to the advisor, of about %(tokens)s tokens in all, and "
            "%(left)d calls are left today. None was made, so the counts are without its answers."
        )
    else:
        text = _("The advisor answered %(calls)d questions, for %(tokens)s tokens. %(note)s")
    asked = {"most": run.ask, "left": 0, "tokens": 0, **(run.asked or {})}
    return (text % (asked | {"tokens": number_format(asked["tokens"], force_grouping=True)})).strip()


def progress_of(run: Run) -> Report:
    """Cheap enough to poll: a report without the counts."""
    finished = list(
        run.all_batches.filter(finished_at__isnull=False)
        .order_by("finished_at")
        .values_list("size", "finished_at")
    )
    report = Report(done=sum(size for size, _time in finished))
    recent: list[Any] = finished[-BATCHES_FOR_THE_RATE:]
    if run.status == Run.Status.RUNNING and len(recent) > 1:
        seconds = (recent[-1][1] - recent[0][1]).total_seconds()
        report.seconds_left = (run.total - report.done) * seconds / sum(size for size, _time in recent[1:])
    if run.status == Run.Status.PREPARING:
        training = Job.objects.of(get_source(run.source)).filter(kind=jobs.TRAIN)
        report.error = training.values_list("error", flat=True).first() or ""
    elif run.is_active:
        waiting = run.all_batches.filter(finished_at=None).exclude(error="")
        report.error = waiting.values_list("error", flat=True).first() or ""
    return report


def _unproven(run: Run, tags: list[str]) -> set[str]:
    given = Assignment.objects.using(run._state.db).filter(
        source=run.source, tag__in=list(map(int, tags)), state__in=[GIVEN, ACCEPTED]
    )
    proven = given.values_list("tag").annotate(count=Count("pk")).filter(count__gte=EXAMPLES_THAT_PROVE)
    return set(tags) - {str(tag) for tag, _count in proven}


def report_of(run: Run) -> Report:
    report = progress_of(run)
    totals: dict[str, dict[str, list[Any]]] = defaultdict(dict)
    finished = run.all_batches.filter(finished_at__isnull=False).order_by("pk")
    # A few at a time: holding them all sets the garbage collector off again and again. No server-side
    # cursor, which a pooler in transaction mode would lose.
    pages = chunked(finished.values_list("pk", flat=True), BATCHES_PER_READ)
    tallies: Any = (t for pks in pages for t in finished.filter(pk__in=pks).values_list("tally", flat=True))
    for tally in tallies:
        report.skipped.update(tally.pop("skipped"))
        for kind, moves in tally.items():
            rows = totals[kind]
            for tag, row in moves.items():
                if (total := rows.setdefault(tag, row)) is not row:
                    total[0] += row[0]
                    if len(total) <= EXAMPLES:
                        total += row[1:]
    names = {str(tag.id): tag.name for tag in get_vocabulary(get_source(run.source), store=False).tags}
    for pair in (run.merge or {}).get("sources", {}).values():
        names |= zip(map(str, pair), (run.merge or {})["names"], strict=True)
    tags: dict[str, TagReport] = {}
    for kind, rows in totals.items():
        for tag, (count, *examples) in rows.items():
            own = tags.setdefault(tag, TagReport(names.get(tag) or str(_("(deleted tag)"))))
            own.counts[kind], own.examples[kind] = count, examples[:EXAMPLES]
            report.totals[kind] += count
    if run.kind == Run.Kind.DRY_RUN:
        for tag in _unproven(run, [tag for tag, own in tags.items() if own.counts[ADDED] >= WIDELY]):
            tags[tag].is_unproven = True
    weighty = (ADDED, WITHDRAWN, ACCEPTED, REJECTED)
    report.tags = sorted(tags.values(), key=lambda tag: (-sum(tag.counts[k] for k in weighty), tag.name))
    return report
