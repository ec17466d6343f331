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
from tagger.ledger.vocabulary import VocabularyTag, get_vocabulary
from tagger.models import TagProfile, Topic
from tagger.models.tags import MAX_KEYWORDS
from tagger.sources import Source
from tagger.sources.texts import site_language


def create_tag(source: Source, topic_id: int, name: str, description: str, user: Any) -> VocabularyTag:
    """Add the host's tag. No question gets it yet."""
    ensure_writable(source)
    with _settling(source, topic_id, Topic.Status.CREATED, user) as topic:
        if any(tag.name.casefold() == name.casefold() for tag in get_vocabulary(source).tags):
            raise Refused(
                _("There is a tag called “%(name)s” already. Merge into it instead.") % {"name": name}
            )
        tag = _add_to_vocabulary(source, name, description)
        TagProfile.objects.of(source).filter(pk=tag.id).update(description=description)
        topic.tag_id = tag.id
    return tag


def merge_into(source: Source, topic_id: int, tag: VocabularyTag, name: str, user: Any) -> None:
    """Teach an existing tag the topic, whose `name` becomes one of its keywords."""
    with _settling(source, topic_id, Topic.Status.MERGED, user) as topic:
        profile = TagProfile.objects.of(source).select_for_update().get(pk=tag.id)
        known = {word.casefold() for word in [tag.name, *profile.keywords]}
        if name.casefold() not in known and len(profile.keywords) < MAX_KEYWORDS:
            profile.keywords.append(name)
            profile.save(using=source.db, update_fields=["keywords"])
        topic.tag_id = tag.id


def dismiss(source: Source, topic_id: int, user: Any) -> None:
    with _settling(source, topic_id, Topic.Status.DISMISSED, user):
        pass


def restore(source: Source, topic_id: int) -> None:
    """Take a dismissal back."""
    dismissed = Topic.objects.of(source).filter(pk=topic_id, status=Topic.Status.DISMISSED)
    dismissed.update(status=Topic.Status.PROPOSED, decided_by="")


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
