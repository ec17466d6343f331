"""When a source needs a new model."""

from __future__ import annotations

from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from tagger.conf import configured_at, get_settings
from tagger.embeddings.embedder import text_handling
from tagger.embeddings.loading import EncoderConfig, configured_encoder
from tagger.ledger.vocabulary import get_vocabulary
from tagger.ml import scoring
from tagger.models import Advice, Assignment, Decision, Lesson, ModelVersion
from tagger.sources import Source

GROWTH_THAT_RETRAINS = 1.5
# Past the size of the sample, more questions teach nothing new.
MOST_COUNTED = 2 * scoring.MAX_UNLABELLED
WAIT_FOR_MORE_TAGS = timedelta(minutes=10)
FEWEST_NEW_ANSWERS = 5


def training_due(source: Source, *, patient: bool = False) -> str:
    """The reason to train now, or an empty string. `patient`: new tags, which work at once, may gather."""
    live, latest = ModelVersion.objects.live(source), ModelVersion.objects.of(source).first()
    if live is None or latest is None or live.format != scoring.MODEL_VERSION:
        return "there is no model yet"
    if is_pinned(live):
        return ""
    if is_switch_due(source, live) or not is_usable(live):
        return "the encoder has changed"
    waiting = patient and timezone.now() - latest.created_at < WAIT_FOR_MORE_TAGS
    if not waiting and get_vocabulary(source).newest_id > latest.newest_tag:
        return "there are new tags"
    grown = GROWTH_THAT_RETRAINS * latest.questions
    if grown < MOST_COUNTED and question_count(source) > grown:
        return "the site has grown"
    if latest.answers and latest.advisor != get_settings().advisor_name:
        return "the advisor has changed"
    answers = Advice.objects.answered(source).filter(asked_at__gt=latest.created_at)
    is_learning = Lesson.objects.of(source).filter(status__in=Lesson.ACTIVE).exists  # it trains at its end
    if answers[max(FEWEST_NEW_ANSWERS, latest.answers // 4) - 1 :].exists() and not is_learning():
        return "the advisor has answered"
    # A large site's model moves little with each decision, and costs more to fit.
    enough = max(get_settings().RETRAIN_AFTER, latest.labelled // 100)
    if undone_since(source, latest)[:enough].count() >= (enough if waiting else 1):
        return "decisions have been undone"
    decided = Assignment.objects.using(source.db).filter(source=source.name, decided_at__gt=latest.created_at)
    return "there are new decisions" if decided[:enough].count() >= enough else ""


def has_model(source: Source) -> bool:
    return (live := ModelVersion.objects.live(source)) is not None and is_usable(live)


def is_switch_due(source: Source, live: ModelVersion) -> bool:
    """Whether to try this process's encoder in place of the live one.

    Not if the live one was set up after this process started: in a rolling deploy, that is the newer choice.
    """
    if EncoderConfig.of(live.encoder) == configured_encoder(source):
        return False
    return live.encoder.created_at < configured_at() and not has_lost(source)


def has_lost(source: Source) -> bool:
    """The configured encoder was tried lately, and its model was worse."""
    config = {f"encoder__{name}": value for name, value in configured_encoder(source)._asdict().items()}
    tried = ModelVersion.objects.of(source).filter(**config)
    return tried.exists() and not tried.filter(went_live=True).exists()


def is_pinned(live: ModelVersion | None) -> bool:
    """A person's choice ends by itself only where an upgrade can no longer use that version."""
    return live is not None and live.pinned and is_usable(live)


def is_usable(version: ModelVersion) -> bool:
    reads_alike = version.encoder.identity.endswith(text_handling(version.encoder.language))
    return reads_alike and version.format == scoring.MODEL_VERSION


def undone_since(source: Source, version: ModelVersion) -> QuerySet[Decision]:
    """The decisions that the version learnt from, and that no longer stand."""
    return Decision.objects.using(source.db).filter(
        question__source=source.name, decided_at__lte=version.created_at, undone_at__gt=version.created_at
    )


def question_count(source: Source) -> int:
    return source.questions().order_by()[:MOST_COUNTED].count()
