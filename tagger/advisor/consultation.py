"""Put questions to the advisor, within the cap, and store what comes of each."""

from __future__ import annotations

import logging
import math
import time
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property, reduce
from numbers import Real
from operator import or_
from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Now
from django.utils import timezone
from more_itertools import chunked, take

from tagger.advisor import usage
from tagger.advisor.backends import get_backend
from tagger.advisor.cases import CaseWriter, Question
from tagger.advisor.protocol import Fault, Prompt, Reply
from tagger.batching import Tick
from tagger.conf import get_settings
from tagger.ledger.visibility import AdvisorViewer
from tagger.ml.scoring.hyperparameters import SETTINGS
from tagger.models import Advice, SystemPrompt
from tagger.queue import leases, outbox
from tagger.sources import Source, read_texts
from tagger.sources.texts import digest_of
from tagger.tagging.predictor import Predictor, get_predictor

logger = logging.getLogger(__name__)

MOST_TRIES = 4
#: Each further try of a saved question waits four times as long.
FIRST_WAIT = timedelta(seconds=15)
#: Someone who waits for answers stops at a longer pause, or after this many faults in a row.
LONGEST_SLEEP_SECONDS, MOST_FAULTS_IN_A_ROW = 60, 20
RETRY_SECONDS = 1
LEAST_CHANCE = 0.02


@dataclass
class Tally:
    answered: int = 0
    declined: int = 0
    failed: int = 0
    tokens: int = 0
    #: The last fault, and whether the asking stopped for it.
    error: str = ""
    is_stopped: bool = False


def unanswered(source: Source) -> QuerySet[Advice]:
    """The rows that wait, unless another question with the same text has been answered."""
    twin = Advice.objects.answered(source).filter(digest=OuterRef("digest"))
    return Advice.objects.current(source).filter(~Exists(twin), state=Advice.State.WAITING)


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
        """For someone who waits: until `most` new answers have come, the questions run out, or it is futile.

        A text that was answered or declined before is passed over.
        """
        tally, fresh, again, in_a_row = self.tally, iter(questions), list[Question](), 0
        while not tally.is_stopped:
            size = min(self.backend.batch_size, math.inf if most is None else most - tally.answered)
            batch = [*again, *self._admit(take(max(int(size) - len(again), 0), fresh))]
            if not batch or not self._wait_out_pause():
                break
            before, rows = tally.answered, leases.due(_about(unanswered(self.source), batch))
            try:
                outcomes = self.ask_rows(rows, batch)
            except usage.CapReached as reached:
                tally.error, tally.is_stopped = str(reached), True
                break
            left = set(rows.values_list("key", "digest"))
            again = [question for question in batch if (question.key, question.text.digest) in left]
            faults = [outcome for outcome in outcomes if isinstance(outcome, Fault)]
            in_a_row = in_a_row + len(faults) if len(faults) == len(outcomes) else 0
            tally.is_stopped = in_a_row >= MOST_FAULTS_IN_A_ROW
            if tick:
                tick(tally.answered - before)
            if any(fault.retry and not fault.pause for fault in faults):
                time.sleep(RETRY_SECONDS)
        return tally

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
                self._store(row, case.prompt, examples, outcome)
            texts = {text: digest_of(text) for text in {case.prompt.system for case, _ in cases}}
            SystemPrompt.objects.using(self.source.db).bulk_create(
                [SystemPrompt(digest, text) for text, digest in texts.items()], ignore_conflicts=True
            )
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
        numbers = {name: n for name, n in said.items() if isinstance(n, Real) and n <= 100 and not n < 0}
        scale, find = (
            1 if all(n <= 1 for n in numbers.values()) else 100,
            self.writer.predictor.vocabulary.named,
        )
        chances = {tag.id: round(float(n) / scale, 3) for name, n in numbers.items() if (tag := find(name))}
        if not isinstance(reply.content, Mapping) or (reply.content and not chances):
            fault = Fault("The answer gives no probability for any of the site's tags.")
            fault.spent = reply
            return fault
        best = sorted(chances.items(), key=lambda pair: -pair[1])[: SETTINGS.most_listed]
        return reply._replace(content={tag: chance for tag, chance in best if chance >= LEAST_CHANCE})

    def _store(self, row: Advice, prompt: Prompt, examples: list[str], outcome: Reply | Fault) -> None:
        spent = outcome.spent if isinstance(outcome, Fault) else outcome
        self.tally.tokens += (tokens := spent.prompt_tokens + spent.answer_tokens)
        fields: dict[str, Any] = {
            "system_prompt": digest_of(prompt.system),
            "user_prompt": prompt.user,
            "examples": examples,
            "tokens": row.tokens + tokens,
            "asked_at": Now(),
        }
        if isinstance(outcome, Fault):
            logger.warning("The advisor gave no answer on %s %s. %s", row.source, row.key, outcome)
            outcome.retry &= row.attempts + 1 < MOST_TRIES
            self.tally.failed += not outcome.retry
            self.tally.error = fields["error"] = leases.storable(str(outcome))
            fields["attempts"], fields["wait"] = row.attempts + 1, FIRST_WAIT * 4**row.attempts * row.on_save
            fields["state"] = Advice.State.WAITING if outcome.retry else Advice.State.FAILED
        elif outcome.content is None:
            self.tally.declined += 1
            fields["state"] = Advice.State.DECLINED
        else:
            self.tally.answered += 1
            newest = self.writer.predictor.vocabulary.newest_id
            fields |= {"state": Advice.State.ANSWERED, "chances": outcome.content, "newest_tag": newest}
        leases.release(row, **fields)
