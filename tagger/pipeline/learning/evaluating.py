"""Replay a site's history: train on the older labels, and tag the newer questions as a worker would."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from tagger import scoring
from tagger.conf import AUTOMATIC
from tagger.encoders import unit
from tagger.evaluation import baselines, metrics, summary, thresholds
from tagger.evaluation.mistakes import Mistakes
from tagger.evaluation.predictions import LISTED, Outcomes, Predictions, count_positives
from tagger.evaluation.results import Method, Results, Setup, Step
from tagger.models import Assignment, TagProfile
from tagger.pipeline import engine, rules
from tagger.pipeline.catalog import Tag
from tagger.pipeline.encoding.embedding import as_questions, cleaned
from tagger.pipeline.encoding.encoders import configured_recipe
from tagger.pipeline.learning import examples
from tagger.pipeline.learning.history import History
from tagger.pipeline.learning.training import Progress, Trainer
from tagger.pipeline.slices import slices
from tagger.sources import Source, Text, read_texts
from tagger.text.cleanup import MAX_TITLE_CHARACTERS

LEARNING_STEPS = (0, 10, 30, 100, 300, 1_000, 3_000, 10_000)
_LEVELS = (rules.NONE, rules.SUGGESTED, rules.APPLIED)


def evaluate(history: History, precision: float, progress: Progress | None = None) -> Results:
    """No tag is written, and the models fitted here are never stored."""
    labels, curve, rivals = history.test_labels, list[Step](), list[Method]()
    counts = [count for count in LEARNING_STEPS if 1.5 * count < history.cut] + [history.cut]

    def tick() -> None:
        """Every model tags all the test questions once."""
        if progress:
            done, total = len(curve) + len(rivals), len(counts) + len(baselines.BASELINES)
            progress(done * len(labels), total * len(labels))

    for count in counts:
        outcomes = Outcomes.judge(replay(history, count), labels)
        curve.append(Step(count, metrics.figures(outcomes, precision)))
        tick()
    task = _baseline_task(history)
    for name, baseline in baselines.BASELINES.items():
        predictions = baselines.predict(baseline, task)
        rivals.append(metrics.method(name, Outcomes.judge(predictions, labels), precision))
        tick()

    def describe(row: int) -> tuple[str, str]:
        key = history.test_keys[row]
        text = next(_texts(history.source, [key]))
        return str(history.places[key].id), (text.title or text.body)[:MAX_TITLE_CHARACTERS]

    names, setup = [tag.name for tag in history.catalog.tags], _setup(history, precision)
    mistakes = Mistakes(outcomes, names, describe)
    return Results(
        setup=setup,
        notes=[*_notes(history), *summary.caveats(setup)],
        tagger=metrics.method("Tagger", outcomes, precision),
        baselines=rivals,
        applied=thresholds.applied(outcomes, outcomes.applied),
        to_review=thresholds.per_hundred(outcomes, outcomes.offered & ~outcomes.applied),
        advice=thresholds.advise(outcomes, precision),
        calibration=metrics.calibration(outcomes),
        learning_curve=curve,
        workload=thresholds.workloads(outcomes, setup.suggest_threshold, setup.apply_threshold),
        tags=metrics.tag_figures(outcomes, names, count_positives(history.labelled.labels[: history.cut])),
        confusions=mistakes.confusions(),
        wrong=mistakes.most_wrong(),
        missed=mistakes.most_missed(),
    )


def replay(history: History, count: int) -> Predictions:
    """What the test questions would get if `count` evenly spaced questions of the history had labels."""
    source, catalog, embedder = history.source, history.catalog, history.embedder
    judge = engine.Engine(source, catalog, embedder, _fit(history, count), 0, _may_apply(history, count))
    columns, pairs = {tag.id: column for column, tag in enumerate(catalog.tags)}, []
    for part in slices(enumerate(history.test_keys), examples.QUESTIONS_PER_STEP):
        verdicts = judge.judge([history.readings[key] for _, key in part], top=LISTED)
        for (row, key), verdict in zip(part, verdicts, strict=True):
            # The ledger's rules have the last word, as on `max_tags`. This sheet is never saved.
            sheet = rules.Sheet(key)
            offers = [
                rules.Proposal(r.tag.id, r.state, r.figures) for r in verdict.ratings if r.state != rules.NONE
            ]
            rules.retag(sheet, offers, 0, max_tags=source.max_tags)
            pairs += [
                (row, columns[tag.id], figures[0], _LEVELS.index(sheet.entry(tag.id).state))
                for tag, _, figures in verdict.ratings
            ]
    return Predictions.of(pairs)


def _fit(history: History, count: int) -> scoring.Model:
    rows = np.arange(count) * history.cut // max(count, 1)
    stripped = [history.labelled.keys[row] for row in np.setdiff1d(np.arange(history.cut), rows)]
    readings = [r for r in (*history.unlabelled, *map(history.readings.__getitem__, stripped)) if r.readable]
    size = min(len(readings), scoring.MAX_UNLABELLED)
    unlabelled = as_questions([readings[place * len(readings) // size] for place in range(size)])
    tags, embedder = engine.scoring_tags(history.catalog.tags), history.embedder
    vectors = embedder.phrases(scoring.all_phrases(tags))
    return Trainer(tags, vectors, history.labelled, unlabelled, embedder.language).fit(rows)


def _may_apply(history: History, labelled: int) -> bool:
    """The source's mode is left out: a site evaluates to learn whether it can go automatic."""
    return history.embedder.encoder.calibrated or labelled >= engine.LABELS_THAT_CALIBRATE


def _baseline_task(history: History) -> baselines.Task:
    labelled, start = history.labelled, max(0, history.cut - baselines.MAX_HISTORY)
    texts = ("\n".join(cleaned(text)) for text in _texts(history.source, labelled.keys[start:]))
    words = baselines.count_words(texts, history.embedder.language)
    sample, cut = baselines.Sample(labelled.questions.vectors[start:], words), history.cut - start
    names = {i: tag.name for i, tag in enumerate(history.catalog.tags) if tag.mode != TagProfile.Mode.OFF}
    vectors = history.embedder.phrases(names.values())
    return baselines.Task(
        past=sample[:cut],
        labels=labelled.labels[start : history.cut],
        new=sample[cut:],
        tags=np.array(list(names)),
        tag_vectors=unit([vectors[name] for name in names.values()]),
    )


def _texts(source: Source, keys: Sequence[str]) -> Iterator[Text]:
    """A question that was deleted meanwhile reads as empty."""
    for part in slices(keys, examples.QUESTIONS_PER_STEP):
        found = read_texts(source, part).found
        yield from (found.get(key) or Text.of("") for key in part)


def _setup(history: History, precision: float) -> Setup:
    source, first = history.source, history.places[history.test_keys[0]]
    suggest_at, apply_at = engine.thresholds(Tag(0, None, ""))
    return Setup(
        source=source.name,
        encoder=str(configured_recipe(source).model),
        tags=len(history.catalog.tags),
        ordered_by=source.time_field,
        test_from=str(first.time)[:10] if first.is_dated else None,
        history=history.cut,
        test=len(history.test_keys),
        partial=int((history.test_labels.known_tags == 0).sum()),
        suggest_threshold=suggest_at,
        apply_threshold=apply_at,
        target_precision=precision,
    )


def _notes(history: History) -> Iterator[str]:
    if (mode := history.source.effective_mode) != AUTOMATIC:
        yield f"The source is in {mode} mode. These figures show what automatic mode would do."
    if not _may_apply(history, history.cut):
        yield f"This encoder only suggests until {engine.LABELS_THAT_CALIBRATE} questions are labelled."
    if unreadable := sum(not history.readings[key].readable for key in history.test_keys):
        yield f"The encoder can’t read {unreadable:,} of the test questions, which get no tag applied."
    left = Assignment.objects.using(history.source.db).filter(
        item__source=history.source.name, item__key__in=history.test_keys, item__left_to_tagger=True
    )
    if count := left.filter(state=rules.APPLIED).count():
        yield (
            f"Authors left {count:,} tags of the test questions to the tagger. Those count neither way, so "
            "precision here is too high. Spot checks measure it without that bias."
        )
    if history.cut > baselines.MAX_HISTORY:
        yield f"The baselines learn from the newest {baselines.MAX_HISTORY:,} questions of the history."
    if np.count_nonzero(count_positives(history.labelled.labels[: history.cut])) > baselines.MAX_LEARNED_TAGS:
        yield f"The SVM and the forest learn the {baselines.MAX_LEARNED_TAGS:,} most used tags."
