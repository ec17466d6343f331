"""What a moderator makes of a proposed topic: a new tag, part of an old one, or nothing."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.core.exceptions import ValidationError
from django.db import DataError, IntegrityError, transaction
from django.utils.translation import gettext as _

from tagger.ledger.decisions import Refused, ensure_writable
from tagger.ledger.people import name_of
from tagger.ledger.tag_options import Change
from tagger.ledger.visibility import Viewer
from tagger.ledger.vocabulary import VocabularyTag, get_vocabulary
from tagger.models import Run, TagProfile, Topic
from tagger.sources import Source
from tagger.sources.texts import site_language
from tagger.topics.topic_queries import VisibleTopic, members_of


def create_tag(viewer: Viewer, shown: VisibleTopic, name: str, description: str) -> Run:
    """Add the host's tag, and give it to the topic's questions."""
    source = viewer.source
    ensure_writable(source)
    with _settling(source, shown.topic.pk, Topic.Status.CREATED, viewer.user) as topic:
        if known := get_vocabulary(source).named(name):
            message = _("There is a tag called “%(name)s” already. Merge into it instead.")
            raise Refused(message % {"name": known.name})
        tag = _add_to_vocabulary(source, name, description)
        TagProfile.objects.of(source).filter(pk=tag.id).update(description=description)
        return _give(viewer, topic, tag, _spellings(source, shown, tag))


def merge_into(viewer: Viewer, shown: VisibleTopic, tag: VocabularyTag, name: str) -> Run:
    """Give an existing tag to the topic's questions. It gains a name's spellings, or a cluster's `name`."""
    with _settling(viewer.source, shown.topic.pk, Topic.Status.MERGED, viewer.user) as topic:
        edits = _spellings(viewer.source, shown, tag)
        return _give(
            viewer, topic, tag, edits if topic.kind == Topic.Kind.NAME else [Change(tag.id, "keywords", name)]
        )


def _spellings(source: Source, shown: VisibleTopic, tag: VocabularyTag) -> list[Change]:
    words, vocabulary = shown.keywords if shown.topic.kind == Topic.Kind.NAME else [], get_vocabulary(source)
    return [Change(tag.id, "aliases", word) for word in words if not vocabulary.named(word)]


def _give(viewer: Viewer, topic: Topic, tag: VocabularyTag, edits: list[Change]) -> Run:
    from tagger.runs import lifecycle  # it loads NumPy and SciPy

    topic.tag_id = tag.id
    keys = members_of(viewer, [topic]).values_list("question__key", flat=True)
    return lifecycle.start_retag(
        viewer.source,
        questions=viewer.questions().filter(pk__in=viewer.source.pks(keys)),
        tags=[tag],
        user=viewer.user,
        scope=_("a topic's questions"),
        edits=edits,
        topic=topic.pk,
    )


def dismiss(source: Source, topic_id: int, user: Any) -> None:
    with _settling(source, topic_id, Topic.Status.DISMISSED, user):
        pass


def restore(source: Source, topic_id: int) -> None:
    """Take a dismissal back."""
    dismissed = Topic.objects.of(source).filter(pk=topic_id, status=Topic.Status.DISMISSED)
    dismissed.update(status=Topic.Status.PROPOSED, decided_by="")


def reopen_orphans(source: Source) -> None:
    """Propose again the topics whose tag has been deleted."""
    given = Topic.objects.of(source).filter(status__in=[Topic.Status.CREATED, Topic.Status.MERGED])
    tags = get_vocabulary(source).by_id
    orphans = [pk for pk, tag in given.values_list("pk", "tag") if tag not in tags]
    given.filter(pk__in=orphans).update(status=Topic.Status.PROPOSED, decided_by="")


@contextmanager
def _settling(source: Source, topic_id: int, status: str, user: Any) -> Iterator[Topic]:
    with transaction.atomic(using=source.db):
        topic = (
            Topic.objects.of(source)
            .exclude(status__in=Topic.SETTLED)
            .select_for_update()
            .filter(pk=topic_id)
            .first()
        )
        if topic is None:
            raise Refused(_("Someone has settled this topic already, or a newer search has replaced it."))
        yield topic
        topic.status, topic.decided_by = status, name_of(user)
        topic.save(using=source.db)


def _add_to_vocabulary(source: Source, name: str, description: str) -> VocabularyTag:
    try:
        with site_language(), transaction.atomic(using=source.db):
            row = source.create_tag(name, description)
        return get_vocabulary(source).find(row)
    except ValidationError as error:
        raise Refused(" ".join(error.messages)) from error
    except (DataError, IntegrityError, LookupError) as error:
        message = _(
            "The site needs more than a name for this tag. Add it there, then merge the topic into it."
        )
        raise Refused(message) from error
