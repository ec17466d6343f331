"""The rows that link a host's questions to its tags."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from django.db import connections
from django.db.models import ManyToManyField, ManyToManyRel, Model, QuerySet

from tagger import sql


@dataclass(frozen=True)
class Relation:
    model: type[Model]
    tag_model: type[Model]
    through: type[Model]
    question_column: str
    tag_column: str
    defaults: Mapping[str, Any]
    #: The host's attribute for a question's tags.
    accessor: str

    def scope(self, db: str) -> dict[str, Any]:
        """Columns that all of this model's links share."""
        return {}

    def links(self, db: str) -> QuerySet[Any]:
        return self.through._base_manager.using(db).filter(**self.scope(db)).order_by()

    def linked_to(self, db: str, tag_pk: Any) -> QuerySet[Any]:
        """The primary keys of the questions that have the tag."""
        return self.links(db).filter(**{self.tag_column: tag_pk}).values_list(self.question_column, flat=True)

    def read(self, db: str, question_pks: Sequence[Any]) -> list[tuple[Any, Any]]:
        links = self.links(db).filter(**{f"{self.question_column}__in": question_pks})
        return list(links.values_list(self.question_column, self.tag_column))

    def add(self, db: str, pairs: Sequence[tuple[Any, Any]]) -> None:
        """A conflict is a person adding the same link just now. The caller's next try sees it as theirs."""
        if self.through._meta.auto_created:
            self._add_plain(db, pairs)
            return
        scope = self.scope(db)
        links = [
            self.through(
                **{name: value() if callable(value) else value for name, value in self.defaults.items()},
                **{self.question_column: question, self.tag_column: tag},
                **scope,
            )
            for question, tag in pairs
        ]
        self.through._base_manager.using(db).bulk_create(links)

    def _add_plain(self, db: str, pairs: Sequence[tuple[Any, Any]]) -> None:
        """Two columns need no model instances, which cost more than the insert."""
        connection, options = connections[db], self.through._meta
        ends: list[Any] = [options.get_field(column) for column in (self.question_column, self.tag_column)]
        table, *columns = map(connection.ops.quote_name, [options.db_table, *(end.column for end in ends)])
        arrays = ", ".join(f"%s::{end.db_type(connection)}[]" for end in ends)
        values = [[str(pair[side]) for pair in pairs] for side in (0, 1)]
        sql.run(db, "insert_links", values, table=table, columns=", ".join(columns), arrays=arrays)

    def remove(self, db: str, pairs: Iterable[tuple[Any, Any]]) -> None:
        questions_by_tag = defaultdict(list)
        for question, tag in pairs:
            questions_by_tag[tag].append(question)
        for tag, questions in questions_by_tag.items():
            self.links(db).filter(**{self.tag_column: tag, f"{self.question_column}__in": questions}).delete()

    def relink(self, db: str, question_pks: Iterable[Any], old: Any, new: Any) -> None:
        links = self.links(db).filter(**{self.tag_column: old, f"{self.question_column}__in": question_pks})
        links.update(**{self.tag_column: new})

    def columns(self, db: str, question_pks: Iterable[Any], tag_pk: Any) -> dict[str, dict[str, Any]]:
        """By a question's key, the other columns of its link to the tag, in a form that JSON can hold."""
        ends = {self.question_column, self.tag_column, *self.scope(db)}
        fields = [
            f
            for f in self.through._meta.concrete_fields
            if not (f.primary_key or f.generated or f.attname in ends)
        ]
        links = self.links(db).filter(
            **{self.tag_column: tag_pk, f"{self.question_column}__in": question_pks}
        )
        return {
            str(getattr(link, self.question_column)): {
                f.attname: None if f.value_from_object(link) is None else f.value_to_string(link)
                for f in fields
            }
            for link in (links if fields else ())
        }

    def set_columns(self, db: str, question_pk: Any, tag_pk: Any, columns: Mapping[str, Any]) -> None:
        fields = {field.attname: field for field in self.through._meta.concrete_fields}
        values = {name: fields[name].to_python(value) for name, value in columns.items() if name in fields}
        self.links(db).filter(**{self.question_column: question_pk, self.tag_column: tag_pk}).update(**values)

    def tags_from(self, db: str, values: Iterable[Any]) -> list[Any]:
        """The tags, or their primary keys, that a form field or a call to the host's manager names."""
        return list(values)

    def extend_manager(self, mixin: type) -> None:
        """Mix a class into the manager of each question's tags."""
        descriptor = getattr(self.model, self.accessor)
        descriptor.related_manager_cls = _mixed(mixin, descriptor.related_manager_cls)

    def change(self, question: Model, add: Sequence[Model], remove: Sequence[Model]) -> None:
        """A person's edit goes through the host's own manager, so that the host's receivers hear of it."""
        manager = getattr(question, self.accessor)
        if remove:
            manager.remove(*remove)
        if add:
            manager.add(*add, through_defaults=dict(self.defaults))


class TaggitRelation(Relation):
    def scope(self, db: str) -> dict[str, Any]:
        if self.question_column != "object_id":
            return {}
        from django.contrib.contenttypes.models import ContentType

        return {"content_type_id": ContentType.objects.db_manager(db).get_for_model(self.model).pk}

    def extend_manager(self, mixin: type) -> None:
        field: Any = self.model._meta.get_field(self.accessor)
        field.manager = _mixed(mixin, field.manager)

    def tags_from(self, db: str, values: Iterable[Any]) -> list[Any]:
        """Text is a name, and a new name makes a new tag."""
        from django.conf import settings

        lookup = "name__iexact" if getattr(settings, "TAGGIT_CASE_INSENSITIVE", False) else "name"
        tags = self.tag_model._default_manager.db_manager(db)
        return [
            tags.get_or_create({"name": value}, **{lookup: value})[0] if isinstance(value, str) else value
            for value in values
        ]


def _mixed(mixin: type, manager: type) -> type:
    return manager if issubclass(manager, mixin) else type(manager.__name__, (mixin, manager), {})


def relation_of(model: type[Model], name: str, defaults: Mapping[str, Any]) -> Relation:
    field: Any = model._meta.get_field(name)
    if isinstance(field, ManyToManyField | ManyToManyRel):
        forward: Any = field if isinstance(field, ManyToManyField) else field.field
        through = forward.remote_field.through
        ends = [forward.m2m_field_name(), forward.m2m_reverse_field_name()]
        question, tag = (
            through._meta.get_field(end).attname for end in ends[:: 1 if field is forward else -1]
        )
        accessor = name if isinstance(field, ManyToManyField) else str(field.get_accessor_name())
        tag_model: Any = field.related_model
        return Relation(model, tag_model, through, question, tag, defaults, accessor)
    if hasattr(getattr(field, "through", None), "tag_model"):
        columns = {column.attname for column in field.through._meta.concrete_fields}
        question = "object_id" if "object_id" in columns else "content_object_id"
        return TaggitRelation(
            model, field.through.tag_model(), field.through, question, "tag_id", defaults, name
        )
    raise TypeError(f"{model.__name__}.{name} is not a many-to-many field.")
