"""Who moderates a question, and who wrote it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from django.contrib.auth import get_user_model
from django.contrib.auth.models import PermissionsMixin
from django.db.models import Model, Q
from more_itertools import chunked

from tagger.batching import QUESTIONS_PER_STEP
from tagger.ledger.rules import Person
from tagger.ledger.visibility import may
from tagger.sources import Source
from tagger.sources.texts import relations_in


def name_of(user: Any) -> str:
    """Users may live in another database, or be deleted, so the ledger keeps their names."""
    return user if isinstance(user, str) else user.get_username() if user else ""


def person_of(source: Source, question: Model | str, user: Any) -> Person:
    """`question` may be a key. A name in place of a user is a moderator's."""
    if not user or isinstance(user, str):
        return Person(name_of(user), bool(user))
    if (is_moderator := may(user, "change_assignment")) or not source.overrides("moderates"):
        return Person(name_of(user), is_moderator)
    found = source.questions().filter(pk=question).first() if isinstance(question, str) else question
    return Person(
        name_of(user), found is not None and user.is_authenticated and source.moderates(user, found)
    )


def authors_of(source: Source, keys: Iterable[str]) -> dict[str, str]:
    """By key, the author field's value, where there is one."""
    if not (path := source.author_path):
        return {}
    questions = source.model._base_manager.using(source.db).order_by()
    return {
        str(pk): str(author)
        for part in chunked(keys, QUESTIONS_PER_STEP)
        for pk, author in questions.filter(pk__in=source.pks(part)).values_list("pk", path)
        if author not in (None, "")
    }


def moderators_among(source: Source, authors: Iterable[str]) -> set[str]:
    """Those of `authors_of` who are users with the permission to moderate."""
    crossed = relations_in(source.model, path) if (path := source.author_path) else []
    if not crossed or crossed[-1][0] != path or crossed[-1][1].related_model is not get_user_model():
        return set()
    users = get_user_model()._default_manager.filter(pk__in=list(authors))
    if issubclass(users.model, PermissionsMixin):  # asking each of a site's users would take a query each
        users = users.filter(Q(is_superuser=True) | ~Q(groups=None) | ~Q(user_permissions=None)).distinct()
    return {str(user.pk) for user in users if may(user, "change_assignment")}
