import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from django.db.models import Q

import tagger
from tagger.checks import check_configuration
from tagger.sources import registry
from tests.hosts.desk.models import Ticket
from tests.hosts.forum.models import Post


def test_the_test_hosts_are_sound():
    assert check_configuration() == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"APLY_THRESHOLD": 0.5}, "Did you mean 'APPLY_THRESHOLD'?"),
        ({"APPLY_THRESHOLD": 70}, "must be a number above 0, up to 1, not 70"),
        ({"MAX_TOKENS": "64"}, "must be a whole number"),
        ({"MODE": "auto"}, "one of shadow, suggest, automatic"),
        ({"APPLY_THRESHOLD": 0.4, "SUGGEST_THRESHOLD": 0.6}, "must not exceed"),
        ({"DISPATCH": "nowhere.send"}, "can't be imported"),
    ],
)
def test_bad_settings_are_named(configure, options, message):
    configure(**options)
    [error] = check_configuration()
    assert message in error.msg


@pytest.mark.parametrize(
    ("model", "options", "code"),
    [
        (Post, {"tags_field": "tags"}, "E003"),
        (Post, {"tags_field": "home"}, "E003"),
        (Post, {"text_fields": "title"}, "E004"),
        (Post, {"text_fields": ["title", "parts__text"]}, "E005"),
        (Post, {"tag_name_field": "label"}, "E005"),
        (Post, {"tag_filter": Q(kind="x")}, "E006"),
        (Post, {"max_tags": 0}, "E007"),
        (Post, {"vector_field": "votes"}, "E008"),
        (Post, {"vocabulary": "topics"}, "E011"),
        (Post, {"tag_filter": Q(type="topic")}, "E012"),
        (
            Ticket,
            {
                "text_fields": ["subject"],
                "tags_field": "labels",
                "tag_name_field": "text",
                "tag_filter": Q(text="x"),
            },
            "E013",
        ),
    ],
)
def test_a_wrong_source_gets_an_error_with_a_hint(monkeypatch, model, options, code):
    usual = {"name": "wrong", "vocabulary": "wrong", "text_fields": ["title"], "tags_field": "projects"}
    source = type("Wrong", (tagger.Source,), usual | options)(model)
    monkeypatch.setitem(registry._sources, "wrong", source)
    [error] = check_configuration()
    assert (error.id, error.obj) == (f"tagger.{code}", source)
    assert error.hint


@pytest.mark.django_db
def test_the_migrations_are_up_to_date():
    call_command("makemigrations", "--check", "--dry-run", verbosity=0)


@pytest.mark.django_db
def test_migrating_without_the_right_to_create_pgvector_says_what_to_do():
    from importlib import import_module

    with connection.cursor() as cursor:
        cursor.execute("DROP EXTENSION vector CASCADE; CREATE ROLE plain; SET LOCAL ROLE plain")
    with pytest.raises(CommandError, match="Have a superuser run `CREATE EXTENSION vector;`"):
        import_module("tagger.migrations.0001_pgvector").install(None, connection.schema_editor())
