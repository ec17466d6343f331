"""Tell whether a range of questions may have changed, without reading their text.

PostgreSQL gives each version of a row its own `xmin` and `ctid`, so any write, by any means, changes them.
"""

from __future__ import annotations

from typing import Any

from django.db import connections
from django.db.models import BigIntegerField, Func, Model, QuerySet
from django.db.models.constants import LOOKUP_SEP
from django.db.models.expressions import Col
from more_itertools import map_reduce

from tagger import sql
from tagger.sources import Source
from tagger.sources.texts import relations_in


class RowVersion(Func):
    """Of the row that holds a field."""

    output_field = BigIntegerField()

    def as_sql(self, compiler: Any, connection: Any, *args: Any, **kwargs: Any) -> tuple[str, Any]:
        (column,) = self.get_source_expressions()
        if not isinstance(column, Col):  # as a translated field, which falls back on other columns
            return super().as_sql(compiler, connection, template=ValueHash.template)
        quote = getattr(compiler, "quote_name", None) or compiler.quote_name_unless_alias  # before Django 6.1
        return sql.statement("row_version", table=quote(column.alias)), ()


class ValueHash(Func):
    output_field = BigIntegerField()
    template = "hashtextextended(ROW(%(expressions)s)::text, 0)"


def stamp_of(source: Source, questions: QuerySet[Any]) -> str:
    """A hash of the questions' rows, their links, and the related rows that their text comes from."""
    paths = [*source.text_fields, *filter(None, [source.vector_field])]
    for path in ["", *source.related] if source.overrides("get_text") else []:
        model = relations_in(source.model, path)[-1][1].related_model if path else source.model
        paths += [f"{path}{LOOKUP_SEP}{f.name}".removeprefix(LOOKUP_SEP) for f in model._meta.concrete_fields]
    by_table = map_reduce(dict.fromkeys(paths), lambda path: _table_key(source, path))
    names = {key: connections[source.db].ops.quote_name(key[1]._meta.db_table) for key in by_table}
    # A view's rows have no version, and a role with grants on columns may not read it. Their values stand in.
    versioned = {name for (name,) in sql.run(source.db, "tables_with_row_versions", [list(names.values())])}
    # One query a table, since joining two relations to many rows would multiply them.
    rows = [
        questions.order_by().annotate(
            tagger_version=RowVersion(own[-1]) if names[key] in versioned else ValueHash(*own)
        )
        for key, own in by_table.items()
    ]
    # The first also carries the links, which saves reading the questions' table twice.
    links = rows[0].values_list("tagger_version", "pk", f"{source.tags_field}{LOOKUP_SEP}pk")
    return str(sql.hash_rows(source.db, [links, *(each.values_list("tagger_version") for each in rows[1:])]))


def _table_key(source: Source, path: str) -> tuple[str, type[Model]]:
    relation, _, name = path.rpartition(LOOKUP_SEP)
    model = relations_in(source.model, relation)[-1][1].related_model if relation else source.model
    return relation, model._meta.get_field(name).model
