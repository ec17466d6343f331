"""System checks. docs/settings.md lists them."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator
from typing import Any

from django.core import checks
from django.core.exceptions import FieldDoesNotExist, FieldError
from django.db import connections, router
from django.db.models import ForeignKey, Q
from django.utils.module_loading import import_string

from tagger import conf, sql
from tagger.ml import extras
from tagger.models import QuestionRecord
from tagger.sources import Source, all_sources
from tagger.sources.texts import site_languages


@checks.register("tagger")
def check_configuration(**kwargs: Any) -> list[checks.CheckMessage]:
    found: list[checks.CheckMessage] = [
        checks.Error(problem, hint="docs/settings.md lists the settings.", id="tagger.E001")
        for problem in conf.problems()
    ]
    if not found:
        found += [*_check_paths(), *_check_advisor(), *_check_extras(), *_check_languages()]
    if not all_sources():
        hint = "Add a tagging.py to one of your apps, with a @tagger.register(YourModel) class."
        found.append(checks.Warning("No model is registered for tagging.", hint=hint, id="tagger.W001"))
    sound: list[Source] = []
    for source in all_sources():
        errors = [
            checks.Error(text, hint, obj=source, id=f"tagger.{code}")
            for code, text, hint in _faults(source, sound)
        ]
        found += errors
        if not errors:
            sound.append(source)
    return found


@checks.register(checks.Tags.database)
def check_search_path(
    *, databases: Collection[str] | None = None, **kwargs: Any
) -> list[checks.CheckMessage]:
    """`migrate` runs it."""
    ours = {source.db for source in all_sources()}.intersection(databases or ())
    return [
        checks.Error(
            f"pgvector is in the schema {schema}, which is not on the search_path of the database {db!r}.",
            f'Add it, as with: ALTER ROLE your_role SET search_path = "$user", public, {schema};',
            id="tagger.E016",
        )
        for db in ours
        if connections[db].vendor == "postgresql"
        for (schema,) in sql.run(db, "hidden_vector_schema")
    ]


@checks.register("tagger", deploy=True)
def check_discovery(**kwargs: Any) -> list[checks.CheckMessage]:
    if extras.is_installed("discovery"):
        return []
    text = "Topics, the map and an evaluation's baselines need scikit-learn."
    return [checks.Info(text, extras.how_to_install("discovery"), id="tagger.I001")]


def _check_extras() -> Iterator[checks.CheckMessage]:
    options = conf.get_settings()
    if options.has_advisor_server and not extras.is_installed("advisor"):
        yield checks.Error("The advisor needs httpx2.", extras.how_to_install("advisor"), id="tagger.E015")
    if extras.is_installed("compile") and extras.is_installed("gensim"):
        return
    from tagger.embeddings.loading import cache_folder, configured_encoder
    from tagger.ml.encoders.loading import is_compiled

    # Warnings, since a web process that lacks these has a worker encode for it.
    configs = {configured_encoder(source) for source in all_sources()}
    if (options.WORD_VECTORS or any(c.needs_gensim for c in configs)) and not extras.is_installed("gensim"):
        text = "The encoder or the word vectors need gensim, so no worker here can use them."
        yield checks.Warning(text, extras.how_to_install("gensim"), id="tagger.W004")
    for model in {c.model for c in configs if c.is_transformer and not extras.is_installed("compile")}:
        if options.DEVICE != "cpu" or not is_compiled(model, cache_folder()):
            text = f"The encoder {model} needs torch to be compiled or run here, so no worker here can tag."
            hint = f"Name a compiled folder in ENCODER, or else: {extras.how_to_install('compile')}"
            yield checks.Warning(text, hint, id="tagger.W004")


def _check_languages() -> Iterator[checks.CheckMessage]:
    others = [code for code in site_languages() if code.split("-")[0] != "en"]
    if others and (model := str(conf.get_settings().ENCODER or "")):
        from tagger.embeddings.loading import cache_folder
        from tagger.ml.encoders.loading import is_english_only

        if is_english_only(model, cache_folder()):
            text = f"The encoder {model} reads only English, so questions in {', '.join(others)} get no tags."
            hint = f"Remove ENCODER, or compile with --language {others[0]}."
            yield checks.Warning(text, hint, id="tagger.W005")


def _check_paths() -> Iterator[checks.CheckMessage]:
    options = conf.get_settings()
    advisor = None if options.has_advisor_server else options.advisor_name.removeprefix(conf.PYTHON)
    functions = [
        ("DISPATCH", options.DISPATCH, "takes one string and has a worker pass it to tagger.work()"),
        ("API_AUTHENTICATE", options.API_AUTHENTICATE, "takes a request and returns its user, or None"),
        ("ADVISOR", advisor, "takes a list of cases and returns a list of answers"),
    ]
    for name, path, job in functions:
        try:
            if path:
                import_string(path)
        except ImportError as error:
            hint = f"Name a function that {job}."
            yield checks.Error(f"TAGGER[{name!r}] can't be imported: {error}", hint, id="tagger.E002")
    if not options.DISPATCH:
        from celery import current_app

        if not (current_app.conf.broker_write_url or current_app.conf.task_always_eager):
            hint = "Import your Celery app in your project's __init__.py, or set TAGGER['DISPATCH']."
            yield checks.Warning("Celery has no broker, so no worker hears of saves.", hint, id="tagger.W002")
    if options.CACHE_DIR and os.path.isfile(options.CACHE_DIR):  # noqa: PTH113  (it may be unreadable)
        yield checks.Error("TAGGER['CACHE_DIR'] is a file.", "Name a folder.", id="tagger.E002")


def _check_advisor() -> Iterator[checks.CheckMessage]:
    for source in all_sources() if conf.get_settings().ADVISOR else ():
        if not (source.overrides("public_questions") or source.overrides("advisor_questions")):
            hint = "Define public_questions() or advisor_questions() on the source."
            yield checks.Warning("No question may be sent to the advisor.", hint, source, id="tagger.W003")


def _faults(source: Source, earlier: list[Source]) -> Iterator[tuple[str, str, str]]:
    model = source.model.__name__
    try:
        tag_model = source.relation.tag_model
    except (FieldDoesNotExist, TypeError) as error:
        choices = ", ".join(field.name for field in source.model._meta.many_to_many) or "none"
        yield "E003", f"tags_field is wrong: {error}", f"The many-to-many fields of {model} are: {choices}."
        return
    if isinstance(source.text_fields, str) or not (source.text_fields or source.overrides("get_text")):
        yield "E004", "The source names no text.", 'Set text_fields to a list, such as ["title", "body"].'
        return
    single = ("modified_field", "created_field", "author_field", "id_field", "vector_field")
    lookups = [
        *((source.model, "text_fields", path) for path in source.text_fields),
        *((source.model, "related", path) for path in source.related),
        *((source.model, option, getattr(source, option)) for option in single if getattr(source, option)),
        (tag_model, "tag_name_field", source.tag_name_field),
        *((tag_model, "tag_parent_field", path) for path in filter(None, [source.tag_parent_field])),
    ]
    for owner, option, path in lookups:
        try:
            owner._base_manager.values(path)
        except FieldError as error:
            yield "E005", f"{option} names {path!r}, which {owner.__name__} lacks.", str(error)
    try:
        tag_model._base_manager.filter(source.tag_filter or Q())
    except (FieldError, TypeError, ValueError) as error:
        yield "E006", f"tag_filter is wrong: {error}", 'Use a Q object, such as Q(type="category").'
    if source.mode not in (None, *conf.MODES):
        yield "E007", f"mode is {source.mode!r}.", f"Use one of: {', '.join(conf.MODES)}."
    if source.max_tags is not None and not (isinstance(source.max_tags, int) and source.max_tags > 0):
        yield "E007", f"max_tags is {source.max_tags!r}.", "Use a whole number from 1, or None."
    elif not isinstance(source.min_tags, int) or not 0 <= source.min_tags <= (source.max_tags or 10):
        yield "E007", f"min_tags is {source.min_tags!r}.", "Use a whole number from 0 to max_tags, or to 10."
    if source.vector_field and not source.overrides("embed"):
        yield (
            "E008",
            "vector_field needs embed().",
            "Define embed(texts) with the model that makes your vectors.",
        )
    if connections[source.db].vendor != "postgresql":
        yield (
            "E009",
            f"{model} is not in PostgreSQL.",
            "The tagger needs PostgreSQL with pgvector 0.8 or later.",
        )
    elif not router.allow_migrate_model(source.db, QuestionRecord):
        hint = f"Have your router's allow_migrate allow the app 'tagger' on {source.db!r}."
        yield "E010", f"The tagger's tables must be in the database of {model}.", hint
    for other in earlier:
        same_tags = (other.relation.tag_model, other.tag_filter) == (tag_model, source.tag_filter)
        if other.vocabulary_name == source.vocabulary_name and not same_tags:
            yield (
                "E011",
                f"{other.name} has other tags under the same name.",
                "Give each its own `vocabulary`.",
            )
        if same_tags and (other.model, other.tags_field) == (source.model, source.tags_field):
            yield "E012", f"{other.name} already writes these links.", "Give each its own `tag_filter`."
    yield from _through_faults(source)


def _through_faults(source: Source) -> Iterator[tuple[str, str, str]]:
    relation = source.relation
    filled = {relation.question_column, relation.tag_column, "content_type_id", *source.through_defaults}
    for field in relation.through._meta.fields:
        is_end = field.attname in (relation.question_column, relation.tag_column)
        if is_end and isinstance(field, ForeignKey) and not field.target_field.primary_key:
            text = f"{relation.through.__name__}.{field.name} has a to_field."
            yield "E014", text, "The tagger links questions and tags by their primary keys."
        automatic = field.blank or field.null or field.has_default() or field.has_db_default()
        if not (automatic or field.empty_strings_allowed or {field.name, field.attname} & filled):
            text = (
                f"{relation.through.__name__}.{field.name} needs a value for the links that the tagger adds."
            )
            yield "E013", text, f"Set through_defaults = {{{field.name!r}: ...}}."
