"""Replay a site's history: train on the older labels, and tag the newer questions as a worker would."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from more_itertools import chunked

from tagger.batching import QUESTIONS_PER_STEP, Progress, ProgressCounter
from tagger.conf import AUTOMATIC
from tagger.embeddings.embedder import as_questions
from tagger.embeddings.loading import configured_encoder
from tagger.ledger import rules
from tagger.ml import extras, scoring
from tagger.ml.encoders import unit
from tagger.ml.evaluation import baselines, metrics, summary, thresholds
from tagger.ml.evaluation.mistakes import Mistakes
from tagger.ml.evaluation.predictions import LISTED, Outcomes, Predictions, count_positives
from tagger.ml.evaluation.results import Method, Results, Setup, Step
from tagger.ml.text.cleanup import MAX_TITLE_CHARACTERS
from tagger.models import Assignment, TagProfile
from tagger.sources import Source, Text, read_texts
from tagger.tagging import predictor
from tagger.tagging.answers import Answer
from tagger.training import dataset
from tagger.training.fitting import Trainer
from tagger.training.time_split import TimeSplit

LEARNING_STEPS = (0, 10, 30, 100, 300, 1_000, 3_000, 10_000)
_NO_ANSWERS: Mapping[str, Answer] = {}
_LEVELS = (rules.NONE, rules.SUGGESTED, rules.APPLIED)


def evaluate(split: TimeSplit, precision: float, progress: Progress | None = None) -> Results:
    """No tag is written, and the models fitted here are never stored."""
    labels, curve, rivals = split.test_labels, list[Step](), list[Method]()
    counts = [count for count in LEARNING_STEPS if 1.5 * count < split.cut] + [split.cut]

    # Every model tags all the test questions once.
    methods = baselines.BASELINES if extras.is_installed("discovery") else {}
    tick = ProgressCounter(progress, (len(counts) + len(methods)) * len(labels))
    for count in counts:
        model = fit_on(split, count)
        outcomes = Outcomes.against(replay(split, model), labels)
        curve.append(Step(count, metrics.figures(outcomes, precision)))
        tick(len(labels))
    if methods:
        task = _baseline_task(split)
        for name, baseline in methods.items():
            predictions = baselines.predict(baseline, task)
            rivals.append(metrics.method(name, Outcomes.against(predictions, labels), precision))
            tick(len(labels))

    def describe(row: int) -> tuple[str, str]:
        key = split.test_keys[row]
        text = next(_texts(split.source, [key]))
        return str(split.places[key].id), (text.title or text.body)[:MAX_TITLE_CHARACTERS]

    names, setup = [tag.name for tag in split.vocabulary.tags], _setup(split, model, precision)
    mistakes = Mistakes(outcomes, names, describe)
    return Results(
        setup=setup,
        notes=[*_notes(split), *summary.caveats(setup)],
        tagger=metrics.method("Tagger", outcomes, precision),
        baselines=rivals,
        applied=thresholds.applied(outcomes, outcomes.applied),
        to_review=thresholds.per_hundred(outcomes, outcomes.offered & ~outcomes.applied),
        advice=thresholds.advise(outcomes, precision),
        calibration=metrics.calibration(outcomes),
        learning_curve=curve,
        workload=thresholds.workloads(outcomes, setup.suggest_threshold, setup.apply_threshold),
        tags=metrics.tag_figures(outcomes, names, count_positives(split.labelled.labels[: split.cut])),
        confusions=mistakes.confusions(),
        wrong=mistakes.most_wrong(),
        missed=mistakes.most_missed(),
    )


def predictor_of(split: TimeSplit, model: scoring.Model) -> predictor.Predictor:
    """The source's mode is left out: a site evaluates to learn whether it can go automatic."""
    may_apply = predictor.is_calibrated(
        split.embedder, model.supervised.label_count if model.supervised else 0
    )
    return predictor.Predictor(split.source, split.vocabulary, split.embedder, model, 0, may_apply)


def replay(
    split: TimeSplit,
    model: scoring.Model,
    keys: Sequence[str] = (),
    answers: Mapping[str, Answer] = _NO_ANSWERS,
) -> Predictions:
    """What the test questions, or those with these `keys`, would get from this model."""
    tagger, pairs = predictor_of(split, model), []
    columns = {tag.id: column for column, tag in enumerate(split.vocabulary.tags)}
    for part in chunked(enumerate(keys or split.test_keys), QUESTIONS_PER_STEP):
        embeddings = [split.embeddings[key] for _, key in part]
        found = read_texts(split.source, [key for _, key in part]).found if tagger.phrases else {}
        texts = [found.get(key, Text.of("")) for _, key in part] if found else []
        said = [answers.get(key) for _, key in part]
        predictions = tagger.predict(embeddings, top=LISTED, answers=said, texts=texts)
        for (row, _key), prediction in zip(part, predictions, strict=True):
            pairs += [
                (row, columns[tag.id], figures.confidence, _LEVELS.index(state))
                for tag, state, figures, *_ in tagger.decide(prediction)
            ]
    return Predictions.of(pairs)


def fit_on(split: TimeSplit, count: int, answers: Mapping[str, Answer] = _NO_ANSWERS) -> scoring.Model:
    """As if only `count` evenly spaced questions of the history had labels.

    Of the advisor's `answers`, those on the history's labelled questions set the trust.
    """
    rows = np.arange(count) * split.cut // max(count, 1)
    stripped = [split.labelled.keys[row] for row in np.setdiff1d(np.arange(split.cut), rows)]
    embeddings = [r for r in (*split.unlabelled, *map(split.embeddings.__getitem__, stripped)) if r.readable]
    size = min(len(embeddings), scoring.MAX_UNLABELLED)
    unlabelled = as_questions([embeddings[place * len(embeddings) // size] for place in range(size)])
    tags, embedder = predictor.scoring_tags(split.vocabulary.tags), split.embedder
    vectors = embedder.embed_phrases(scoring.all_phrases(tags))
    history = split.labelled.keys[: split.cut]
    given = {key: answers[key] for key in history if key in answers}
    advised = dataset.read_advised(split.source, embedder, split.vocabulary, history, given)
    return Trainer(tags, vectors, split.labelled, unlabelled, embedder.language, advised).fit(rows)


def _baseline_task(split: TimeSplit) -> baselines.Task:
    labelled, start = split.labelled, max(0, split.cut - baselines.MAX_HISTORY)
    texts = (split.embedder.read(text).joined for text in _texts(split.source, labelled.keys[start:]))
    words = baselines.count_words(texts, split.embedder.language)
    sample, cut = baselines.Features(labelled.questions.vectors[start:], words), split.cut - start
    names = {i: tag.name for i, tag in enumerate(split.vocabulary.tags) if tag.mode != TagProfile.Mode.OFF}
    vectors = split.embedder.embed_phrases(names.values())
    return baselines.Task(
        past=sample[:cut],
        labels=labelled.labels[start : split.cut],
        new=sample[cut:],
        tags=np.array(list(names)),
        tag_vectors=unit([vectors[name] for name in names.values()]),
    )


def _texts(source: Source, keys: Sequence[str]) -> Iterator[Text]:
    """A question that was deleted meanwhile reads as empty."""
    for part in chunked(keys, QUESTIONS_PER_STEP):
        found = read_texts(source, part).found
        yield from (found.get(key) or Text.of("") for key in part)


def _setup(split: TimeSplit, model: scoring.Model, precision: float) -> Setup:
    source, first = split.source, split.places[split.test_keys[0]]
    chosen = predictor.site_thresholds(model.precision)
    return Setup(
        source=source.name,
        encoder=str(configured_encoder(source).model),
        tags=len(split.vocabulary.tags),
        ordered_by=source.time_field,
        test_from=str(first.time)[:10] if first.is_dated else None,
        history=split.cut,
        test=len(split.test_keys),
        partial=int((split.test_labels.known_tags == 0).sum()),
        suggest_threshold=chosen.suggest_at,
        apply_threshold=chosen.apply_at,
        target_precision=precision,
    )


def _notes(split: TimeSplit) -> Iterator[str]:
    if (mode := split.source.effective_mode) != AUTOMATIC:
        yield f"The source is in {mode} mode. These figures show what automatic mode would do."
    if not predictor.is_calibrated(split.embedder, split.cut):
        yield f"This encoder only suggests until {predictor.LABELS_THAT_CALIBRATE} questions are labelled."
    if unreadable := sum(not split.embeddings[key].readable for key in split.test_keys):
        yield f"The encoder can’t read {unreadable:,} of the test questions, which get no tag applied."
    left = Assignment.objects.using(split.source.db).filter(
        question__source=split.source.name, question__key__in=split.test_keys, question__left_to_tagger=True
    )
    if count := left.filter(state=rules.APPLIED).count():
        yield (
            f"Authors left {count:,} tags of the test questions to the tagger. Those count neither way, so "
            "precision here is too high. Spot checks measure it without that bias."
        )
    if not extras.is_installed("discovery"):
        yield f"The baselines need scikit-learn. {extras.how_to_install('discovery')}"
        return
    if split.cut > baselines.MAX_HISTORY:
        yield f"The baselines learn from the newest {baselines.MAX_HISTORY:,} questions of the history."
    if np.count_nonzero(count_positives(split.labelled.labels[: split.cut])) > baselines.MAX_LEARNED_TAGS:
        yield f"The SVM and the forest learn the {baselines.MAX_LEARNED_TAGS:,} most used tags."
