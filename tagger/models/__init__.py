"""The tagger's side tables. They live in the database of the model that is tagged."""

from tagger.models.advisor import Advice, AdvisorUsage, Lesson, SystemPrompt, TagDraft
from tagger.models.discovery import (
    Finding,
    KeywordProposal,
    MapPoint,
    TagFinding,
    TagProposal,
    Topic,
    TopicMember,
)
from tagger.models.ledger import Assignment, Decision, QuestionRecord, State
from tagger.models.queue import EncodingRequest, Job, LatencyBucket, OutboxEntry, SourceState
from tagger.models.review import Overview, RequestCount, Reservation, Submission
from tagger.models.runs import Run, RunBatch
from tagger.models.tags import TagProfile
from tagger.models.vectors import EncoderRecord, ModelVersion, QuestionVector, TagVector

__all__ = [
    "Advice",
    "AdvisorUsage",
    "Assignment",
    "Decision",
    "EncoderRecord",
    "EncodingRequest",
    "Finding",
    "Job",
    "KeywordProposal",
    "LatencyBucket",
    "Lesson",
    "MapPoint",
    "ModelVersion",
    "OutboxEntry",
    "Overview",
    "QuestionRecord",
    "QuestionVector",
    "RequestCount",
    "Reservation",
    "Run",
    "RunBatch",
    "SourceState",
    "State",
    "Submission",
    "SystemPrompt",
    "TagDraft",
    "TagFinding",
    "TagProfile",
    "TagProposal",
    "TagVector",
    "Topic",
    "TopicMember",
]
