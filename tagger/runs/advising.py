"""Before a run tags anything, ask the advisor about its most doubtful questions, or say what that costs."""

from __future__ import annotations

import heapq
from collections.abc import Iterator
from itertools import takewhile

from django.db.models import Sum
from more_itertools import chunked

from tagger.advisor import usage
from tagger.advisor.consultation import Consultation
from tagger.advisor.protocol import USUAL_ANSWER_TOKENS
from tagger.batching import Progress, ProgressCounter
from tagger.conf import get_settings
from tagger.ledger.visibility import AdvisorViewer
from tagger.models import Advice, QuestionRecord, Run
from tagger.sources import Source, read_texts
from tagger.tagging.predictor import Predictor

#: The doubt of a text that the encoder can't read, above that of any other.
UNREADABLE = 10.0


def consult(source: Source, run: Run, progress: Progress | None = None) -> None:
    """The first choice of questions stands, so doing it again pays only for those that lack an answer."""
    if not run.ask or run.asked is not None:
        return
    preparing = Run.objects.of(source).filter(pk=run.pk, status=Run.Status.PREPARING)
    if not get_settings().ADVISOR:
        preparing.update(asked={"calls": 0, "tokens": 0, "note": ""})
        return
    consultation = Consultation(source)
    if run.doubtful is None:
        chosen = heapq.nlargest(run.ask, _doubts(consultation.writer.predictor, run))
        preparing.filter(doubtful__isnull=True).update(doubtful=[key for *_, key in chosen])
    keys = preparing.values_list("doubtful", flat=True).first() or []
    questions = takewhile(lambda _: preparing.exists(), consultation.read(keys))
    if run.kind == Run.Kind.DRY_RUN:
        size = consultation.backend.prompt_tokens
        cases = (
            case for part in chunked(questions, 100) for case, _ in consultation.writer.write(part, size)
        )
        tokens = [case.prompt.tokens + USUAL_ANSWER_TOKENS for case in cases]
        asked = {"calls": len(tokens), "tokens": sum(tokens), "left": usage.calls_left(), "note": ""}
    else:
        tally = consultation.ask(questions, tick=ProgressCounter(progress, len(keys)))
        rows = Advice.objects.answered(source).filter(key__in=keys, asked_at__gte=run.created_at)
        asked = {
            "calls": rows.count(),
            **rows.aggregate(tokens=Sum("tokens", default=0)),
            "note": tally.error,
        }
    preparing.update(asked=asked)


def _doubts(predictor: Predictor, run: Run) -> Iterator[tuple[bool, bool, float, str]]:
    """A question whose tags a person has chosen comes after the others, and one that has failed last."""
    source = predictor.source
    settled = Advice.objects.current(source).filter(state__in=[Advice.State.ANSWERED, Advice.State.DECLINED])
    failed = Advice.objects.failed_keys(source)
    for batch in run.all_batches.order_by("pk").values_list("keys", flat=True):
        texts = read_texts(source, AdvisorViewer(source).visible(batch)).found
        known = set(
            settled.filter(digest__in=[t.digest for t in texts.values()]).values_list("digest", flat=True)
        )
        texts = {key: text for key, text in texts.items() if text.digest not in known}
        records = QuestionRecord.objects.of(source).filter(
            key__in=texts, newest_tag_when_completed__isnull=False
        )
        chosen = set(records.values_list("key", flat=True))
        predictions = predictor.predict(predictor.embedder.embed(list(texts.values())))
        for key, prediction in zip(texts, predictions, strict=True):
            if prediction.problem != QuestionRecord.Problem.EMPTY:
                doubt = UNREADABLE if prediction.problem else prediction.priority
                yield key not in failed, key not in chosen, doubt, key
