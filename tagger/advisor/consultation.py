"""Put questions to the advisor, within the cap, and store what comes of each."""

from __future__ import annotations

import logging
import math
import time
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property, reduce
from numbers import Real
from operator import or_
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet
from django.db.models.functions import Now
from django.utils import timezone
from more_itertools import chunked, take

from tagger.advisor import usage
from tagger.advisor.backends import get_backend
from tagger.advisor.cases import CaseWriter, Question, sample_case
from tagger.advisor.protocol import Case, Fault, Reply
from tagger.batching import Tick
from tagger.conf import get_settings
from tagger.ledger.visibility import AdvisorViewer
from tagger.ml.scoring.hyperparameters import SETTINGS
from tagger.models import Advice, QuestionRecord, SystemPrompt
from tagger.queue import leases, outbox
from tagger.sources import Source, read_texts
from tagger.sources.texts import digest_of
from tagger.tagging.predictor import Predictor, get_predictor

logger = logging.getLogger(__name__)

MOST_TRIES = 4
#: Each further try of a saved question waits four times as long.
FIRST_WAIT = timedelta(seconds=15)
#: `ask` stops at a longer pause. After this many faults in a row, it tests whether the advisor works at all.
LONGEST_SLEEP_SECONDS, MOST_FAULTS_IN_A_ROW = 60, 20
RETRY_SECONDS = 1
LEAST_CHANCE, SURE_GUESS = 0.02, 0.6
#: Numbers that are mostly above this are percentages.
LARGEST_PROBABILITY = 1.5


@dataclass
class Tally:
    answered: int = 0
    declined: int = 0
    failed: int = 0
    tokens: int = 0
    #: The last fault, and whether the asking stopped for it.
    error: str = ""
    is_stopped: bool = False


def _is_probability(value: Any) -> bool:
    """Or a percentage, either perhaps somewhat too large."""
    return isinstance(value, Real) and not value < 0 and value <= 100 * LARGEST_PROBABILITY


def _about(rows: QuerySet[Advice], questions: Sequence[Question]) -> QuerySet[Advice]:
    texts = (Q(key=question.key, digest=question.text.digest) for question in questions)
    return rows.filter(reduce(or_, texts, Q(pk__in=[])))


class Consultation:
    def __init__(
        self,
        source: Source,
        predictor: Predictor | None = None,
        examples_among: Collection[str] | None = None,
    ) -> None:
        self.source, self.backend, self.tally = source, get_backend(), Tally()
        self._predictor, self._among = predictor, examples_among

    @cached_property
    def writer(self) -> CaseWriter:
        return CaseWriter(self._predictor or get_predictor(self.source), self._among)

    def read(self, keys: Iterable[str]) -> Iterator[Question]:
        """Those that may be sent, by what the source says just before each batch."""
        source = self.source
        for part in chunked(keys, self.backend.batch_size):
            allowed = AdvisorViewer(source).questions().filter(pk__in=source.pks(part))
            ids = {str(row["pk"]): str(row[source.id_field]) for row in allowed.values("pk", source.id_field)}
            texts = read_texts(source, list(ids)).found
            yield from (Question(key, ids[key], texts[key]) for key in part if key in texts)

    def ask(self, questions: Iterable[Question], most: int | None = None, tick: Tick | None = None) -> Tally:
        """Ask now, and wait until `most` new answers have come, the questions run out, or it is futile.

        A text that was answered or declined before is passed over.
        """
        tally, fresh, again, in_a_row = self.tally, iter(questions), list[Question](), 0
        while not tally.is_stopped:
            size = min(self.backend.batch_size, math.inf if most is None else most - tally.answered)
            batch = [*again, *self._admit(take(max(int(size) - len(again), 0), fresh))]
            if not batch or not self._wait_out_pause():
                break
            before, rows = tally.answered, leases.due(_about(Advice.objects.unanswered(self.source), batch))
            try:
                outcomes = self.ask_rows(rows, batch)
            except usage.CapReached as reached:
                tally.error, tally.is_stopped = str(reached), True
                break
            left = set(rows.values_list("key", "digest"))
            again = [question for question in batch if (question.key, question.text.digest) in left]
            faults = [outcome for outcome in outcomes if isinstance(outcome, Fault)]
            weight = (
                MOST_FAULTS_IN_A_ROW // MOST_TRIES if any(fault.pause for fault in faults) else len(faults)
            )
            in_a_row = in_a_row + weight if len(faults) == len(outcomes) else 0
            if in_a_row >= MOST_FAULTS_IN_A_ROW:
                in_a_row, tally.is_stopped = 0, not self._is_working()
            if tick:
                tick(tally.answered - before)
            if any(fault.retry and not fault.pause for fault in faults):
                time.sleep(RETRY_SECONDS)
        return tally

    def _is_working(self) -> bool:
        """Whether it answers a made-up question, so that the faults were those questions' own."""
        with suppress(usage.CapReached), usage.reserve(1) as allowance:
            allowance.outcomes = self.backend.answer([sample_case()])
            return isinstance(allowance.outcomes[0], Reply)
        return False

    def _wait_out_pause(self) -> bool:
        paused = usage.pause()
        seconds = (
            (paused.paused_until - timezone.now()).total_seconds() if paused and paused.paused_until else 0
        )
        if paused and seconds > LONGEST_SLEEP_SECONDS:
            self.tally.error = (
                f"{paused.error} Calls pause for {seconds:.0f} s, or until `tagger_advisor` succeeds."
            )
            self.tally.is_stopped = True
        else:
            time.sleep(max(seconds, 0))
        return not self.tally.is_stopped

    def ask_rows(self, rows: QuerySet[Advice], questions: Sequence[Question]) -> list[Reply | Fault]:
        """One try for those of the questions' `rows` that no other worker holds."""
        due = set(leases.due(_about(rows, questions)).values_list("key", "digest"))
        # One for each text, since its answer serves the others.
        by_text = {q.text.digest: q for q in reversed(questions) if (q.key, q.text.digest) in due}
        rows = _about(rows, list(by_text.values()))
        if not by_text:
            return []
        with usage.reserve(len(by_text)) as allowance:
            lease = timedelta(seconds=3 * get_settings().ADVISOR_TIMEOUT)
            claimed = leases.claim(rows.order_by("pk"), allowance.calls, lease)
            cases = self.writer.write([by_text[row.digest] for row in claimed], self.backend.prompt_tokens)
            allowance.outcomes = [Fault("Interrupted.")] * len(cases)  # from here on they count
            allowance.outcomes = list(map(self._checked, self.backend.answer([case for case, _ in cases])))
        with transaction.atomic(using=self.source.db):
            for row, (case, examples), outcome in zip(claimed, cases, allowance.outcomes, strict=True):
                self._store(row, case, examples, outcome)
            texts = {text: digest_of(text) for text in {case.prompt.system for case, _ in cases}}
            SystemPrompt.objects.using(self.source.db).bulk_create(
                [SystemPrompt(digest, text) for text, digest in texts.items()], ignore_conflicts=True
            )
            # A question may have been deleted during the call.
            quoted = {key for _, examples in cases for key in examples}
            known = (
                QuestionRecord.objects.of(self.source).filter(key__in=quoted).values_list("key", flat=True)
            )
            Advice.objects.erase_quotes(self.source, quoted.difference(known))
            answered = Advice.objects.answered(self.source).filter(pk__in=[row.pk for row in claimed])
            saved = Advice.objects.current(self.source).filter(
                on_save=True, digest__in=answered.values("digest")
            )
            outbox.enqueue([self.source], saved.values_list("key", flat=True), rescore=True)
        return allowance.outcomes

    def _admit(self, questions: list[Question]) -> list[Question]:
        """Give each a row. An earlier failure is tried afresh."""
        source, name = self.source, get_settings().advisor_name
        rows = [Advice(source=source.name, advisor=name, key=q.key, digest=q.text.digest) for q in questions]
        Advice.objects.using(source.db).bulk_create(rows, ignore_conflicts=True)
        ended = Advice.objects.current(source).filter(state__in=[Advice.State.FAILED, Advice.State.PRIVATE])
        _about(ended, questions).update(state=Advice.State.WAITING, attempts=0, due_at=Now())
        return questions

    def _checked(self, reply: Reply | Fault) -> Reply | Fault:
        """With probabilities by tag id. Whatever else an answer holds is dropped here."""
        if isinstance(reply, Fault) or reply.content is None:
            return reply
        said = reply.content if isinstance(reply.content, Mapping) else {}
        numbers: dict[str, Any] = {name: n for name, n in said.items() if _is_probability(n) and n}
        scale = 100 if 2 * sum(n > LARGEST_PROBABILITY for n in numbers.values()) >= len(numbers) else 1
        find = self.writer.predictor.vocabulary.named
        chances = {
            tag.id: round(float(min(n, scale)) / scale, 3)
            for name, n in numbers.items()
            if (tag := find(name))
        }
        is_understood = any(find(name) and _is_probability(n) for name, n in said.items())
        if not isinstance(reply.content, Mapping) or (said and not is_understood):
            return Fault("The answer gives no probability for any of the site's tags.", spent=reply)
        best = sorted(chances.items(), key=lambda pair: -pair[1])[: SETTINGS.most_listed]
        return reply._replace(content={tag: chance for tag, chance in best if chance >= LEAST_CHANCE})

    def _follows(self, case: Case, chances: dict[int, float]) -> bool | None:
        """Whether the answer puts our best guess first. None unless that guess was unsure."""
        name, confidence = next(iter(case.guesses.items()), ("", 1.0))
        tag = self.writer.predictor.vocabulary.named(name)
        if tag is None or confidence >= SURE_GUESS:
            return None
        return tag.id in chances and chances[tag.id] == max(chances.values())

    def _store(self, row: Advice, case: Case, examples: list[str], outcome: Reply | Fault) -> None:
        spent = outcome.spent if isinstance(outcome, Fault) else outcome
        self.tally.tokens += (tokens := spent.prompt_tokens + spent.answer_tokens)
        fields: dict[str, Any] = {
            "system_prompt": digest_of(case.prompt.system),
            "user_prompt": case.prompt.user,
            "examples": examples,
            "tokens": row.tokens + tokens,
            "asked_at": Now(),
        }
        if isinstance(outcome, Fault):
            logger.warning("The advisor gave no answer on %s %s. %s", row.source, row.key, outcome)
            attempts = row.attempts + (not outcome.pause)
            outcome.retry &= attempts < MOST_TRIES
            self.tally.failed += not outcome.retry
            self.tally.error = fields["error"] = str(outcome)
            fields["attempts"], fields["wait"] = attempts, FIRST_WAIT * 4**row.attempts * row.on_save
            fields["state"] = Advice.State.WAITING if outcome.retry else Advice.State.FAILED
        elif outcome.content is None:
            self.tally.declined += 1
            fields["state"] = Advice.State.DECLINED
        else:
            self.tally.answered += 1
            newest = self.writer.predictor.vocabulary.newest_id
            fields |= {"state": Advice.State.ANSWERED, "chances": outcome.content, "newest_tag": newest}
            fields["follows"] = self._follows(case, outcome.content)
        leases.release(row, **fields)
