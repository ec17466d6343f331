"""Turn the host's signals into outbox rows. They decide nothing, and never raise."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from typing import Any

from django.apps import apps
from django.core.exceptions import FieldDoesNotExist
from django.db import connections, transaction
from django.db.models import Model
from django.db.models.constants import LOOKUP_SEP
from django.db.models.signals import ModelSignal, m2m_changed, post_save, pre_delete, pre_save

from tagger.ledger import first_tags
from tagger.ledger.ledger import Ledger
from tagger.ledger.questions import add_archived, mark_archive
from tagger.models import QuestionRecord, SourceState
from tagger.queue.outbox import enqueue
from tagger.sources import Source, all_sources
from tagger.sources.registry import registered
from tagger.sources.texts import relations_in
from tagger.sql import is_lock_error, short_timeouts

logger = logging.getLogger(__name__)

_LOADED = "_tagger_loaded"


def connect_all() -> None:
    for source in all_sources():
        _connect(source=source)
    registered.connect(_connect)
    pre_save.connect(_record_loaded, sender=QuestionRecord)


def mark_archives(*, using: str, **kwargs: Any) -> None:
    """What exists when the plugin is migrated is the archive, and what comes later is new."""
    tables = set(connections[using].introspection.table_names())
    for source in all_sources():
        if source.db == using and {source.model._meta.db_table, SourceState._meta.db_table} <= tables:
            with log_errors_in_savepoint(using):
                mark_archive(source)


@contextmanager
def log_errors_in_savepoint(db: str) -> Iterator[None]:
    """A failed query would abort the host's transaction, so inside one it gets a savepoint."""
    try:
        with nullcontext() if connections[db].get_autocommit() else transaction.atomic(using=db):
            yield
    except Exception as error:
        if not is_lock_error(error):
            logger.exception("Could not queue a question for tagging. The sweep will find it.")


def _connect(*, source: Source, **kwargs: Any) -> None:
    def listen(signal: ModelSignal, model: type[Model], receiver: Callable[..., None], uid: str) -> None:
        # Proxies and subclasses send signals under their own names.
        for sender in {model, *(other for other in apps.get_models() if issubclass(other, model))}:
            signal.connect(receiver, sender=sender, weak=False, dispatch_uid=f"tagger {uid}")

    with suppress(FieldDoesNotExist, TypeError):  # the system checks report these
        relation = source.relation
        relation.extend_manager(first_tags.manager_mixin(source.tags_field))
        listen(post_save, _table_of(source), _question_saved, "saved")
        listen(pre_delete, _table_of(source), _question_deleted, "deleted")
        listen(pre_delete, relation.tag_model, _lock_before_deleting, "locked")
        listen(m2m_changed, relation.through, partial(_links_changed, source), source.name)
        if not relation.through._meta.auto_created:
            listen(post_save, relation.through, partial(_link_saved, source), source.name)
        for path, field in {step for name in _watched(source) for step in relations_in(source.model, name)}:
            for signal in (post_save, pre_delete):
                listen(
                    signal,
                    field.related_model,
                    partial(_related_changed, source, path),
                    f"{source.name} {path}",
                )


def _table_of(source: Source) -> type[Model]:
    """Where a proxy is registered, its rows are saved through the concrete model too."""
    return source.model._meta.concrete_model or source.model


def _watched(source: Source) -> list[str]:
    return [*source.text_fields, *source.related, *filter(None, [source.vector_field])]


def _touches(source: Source, prefix: str, update_fields: frozenset[str] | None) -> bool:
    """Whether saving these fields, of the row that `prefix` leads to, can change the text."""
    if update_fields is None or (source.overrides("get_text") and not source.text_fields):
        return True
    paths = [path for path in _watched(source) if f"{path}{LOOKUP_SEP}".startswith(prefix)]
    names = [f"{path}{LOOKUP_SEP}".removeprefix(prefix).split(LOOKUP_SEP)[0] for path in paths]
    # "details_id" is the column of "details", and "title_en" a translation of "title".
    return any(
        not name or field == name or field.startswith(f"{name}_") for field in update_fields for name in names
    )


def _question_saved(
    *, instance: Model, using: str, update_fields: frozenset[str] | None, **kwargs: Any
) -> None:
    sources = [
        s
        for s in all_sources()
        if isinstance(instance, _table_of(s)) and s.db == using and _touches(s, "", update_fields)
    ]
    if not sources:
        return
    # Loading a fixture sets the links on the same instance.
    vars(instance)[_LOADED] = is_loaded = kwargs.get("raw", False)
    with log_errors_in_savepoint(using):
        if is_loaded:
            add_archived(sources, instance.pk)
            return
        enqueue(sources, [instance.pk])
        if kwargs.get("created"):
            first_tags.expect(instance, sources)


def _record_loaded(*, instance: QuestionRecord, raw: bool, using: str, **kwargs: Any) -> None:
    """A fixture's own row replaces the one that loading its question has just made."""
    if raw:
        same = QuestionRecord.objects.using(using).filter(source=instance.source, key=instance.key)
        same.filter(seen=False).exclude(pk=instance.pk).delete()


def _question_deleted(*, instance: Model, using: str, **kwargs: Any) -> None:
    _lock_before_deleting(instance=instance, using=using)
    _question_saved(instance=instance, using=using, update_fields=None)


def _lock_before_deleting(*, instance: Model, using: str, **kwargs: Any) -> None:
    """Django deletes a row's links and then the row. A link added in between would fail the host's commit."""
    with log_errors_in_savepoint(using):
        row = type(instance)._base_manager.using(using).filter(pk=instance.pk)
        list(row.select_for_update().values_list("pk"))


def _links_changed(
    source: Source, *, instance: Model, action: str, pk_set: set[Any] | None, **kwargs: Any
) -> None:
    relation = source.relation
    keys: Any = ()
    if vars(instance).get(_LOADED):
        return
    if isinstance(instance, _table_of(source)):
        if action == "pre_add" and pk_set and not relation.through._meta.auto_created:
            _skip_what_a_worker_added(source, instance, pk_set)
        keys = [instance.pk] if action == "post_clear" or (action.startswith("post") and pk_set) else ()
    elif isinstance(instance, relation.tag_model) and action == "pre_clear":
        keys = relation.linked_to(source.db, instance.pk)
    elif isinstance(instance, relation.tag_model) and action.startswith("post"):
        keys = pk_set or ()
    if keys != ():
        with log_errors_in_savepoint(source.db):
            enqueue([source], keys)


def _skip_what_a_worker_added(source: Source, question: Model, missing: set[Any]) -> None:
    """For a custom through model Django looks and then inserts, so a worker's link in between would clash."""
    with log_errors_in_savepoint(source.db), short_timeouts(source.db):
        Ledger(source, [source.key(question.pk)], lock=True)
        missing -= {tag for _, tag in source.relation.read(source.db, [question.pk])}


def _link_saved(source: Source, *, instance: Model, raw: bool, **kwargs: Any) -> None:
    if raw:
        return
    with log_errors_in_savepoint(source.db):
        if all(getattr(instance, name) == value for name, value in source.relation.scope(source.db).items()):
            enqueue([source], [getattr(instance, source.relation.question_column)])


def _related_changed(source: Source, path: str, *, instance: Model, **kwargs: Any) -> None:
    if not kwargs.get("raw") and _touches(source, f"{path}{LOOKUP_SEP}", kwargs.get("update_fields")):
        with log_errors_in_savepoint(source.db):
            enqueue([source], source.questions().filter(**{path: instance.pk}).values_list("pk", flat=True))
