"""A site whose front end talks to it with tokens."""

from datetime import timedelta

import pytest
import schemathesis
from django.contrib.auth.models import User
from django.core.wsgi import get_wsgi_application
from django.test import Client
from django.utils import timezone
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis.strategies import sampled_from, sets
from oauth2_provider.models import AccessToken as OAuthToken
from rest_framework import serializers
from rest_framework_simplejwt.tokens import AccessToken
from taggit.serializers import TaggitSerializer, TagListSerializerField

import tagger
from tagger.serializers import TagDecisionsMixin
from tests.admin.moderators import ask, make_user
from tests.hosts.drivers import HOSTS, stocked
from tests.hosts.forum.api import PostSerializer
from tests.hosts.forum.models import Note, Post, Project

JSON = "application/json"


def bearer(user):
    return {"Authorization": f"Bearer {AccessToken.for_user(user)}"}


@pytest.fixture
def front_end(forum):
    return Client(enforce_csrf_checks=True, headers=bearer(make_user("ada", staff=False)))


def test_a_deliberate_removal_is_a_rejection_and_an_unseen_tag_stays(forum, front_end):
    post = ask(forum, "Volcano", {"Volcano": "applied"})
    post.projects.add(cup := post.projects.model.objects.create(name="Cup", type="tournament"))
    read = front_end.get(f"/api/posts/{post.pk}/").json()
    tagger.accept(post, "Bitcoin", "moderator")
    edited = read | {"categories": [forum.tag("Vaccine").pk]}
    answer = front_end.put(f"/api/posts/{post.pk}/", edited, JSON).json()
    tagger.retag(forum.source, inline=True)
    assert forum.states(post) == {"Volcano": "rejected", "Bitcoin": "accepted", "Vaccine": "accepted"}
    assert forum.assignments(post).get(state="rejected").decided_by == "ada"
    assert {*answer["categories"]} == {cup.pk, forum.tag("Bitcoin").pk, forum.tag("Vaccine").pk}


@pytest.mark.parametrize(("assume_shown", "state"), [(False, "none"), (True, "rejected")])
def test_a_request_that_does_not_say_what_it_showed(forum, front_end, monkeypatch, assume_shown, state):
    monkeypatch.setattr(PostSerializer, "assume_shown", assume_shown)
    post = ask(forum, "Volcano", {"Volcano": "applied"})
    front_end.patch(f"/api/posts/{post.pk}/", {"votes": 1}, JSON)
    assert forum.names(post) == {"Volcano"}
    front_end.patch(f"/api/posts/{post.pk}/", {"categories": []}, JSON)
    assert (forum.names(post), forum.states(post)) == (set(), {"Volcano": state})


def test_first_tags_are_the_authors_and_a_moderators_rejection_is_explained(forum, front_end):
    new = {"title": "One", "categories": [forum.tag("Volcano").pk]}
    post = Post.objects.get(pk=front_end.post("/api/posts/", new, JSON).json()["id"])
    assert forum.states(post) == {"Volcano": "given"}
    tagger.reject(post, "Volcano", "moderator")
    refusal = front_end.patch(f"/api/posts/{post.pk}/", new, JSON)
    assert (refusal.status_code, "has rejected" in refusal.json()["categories"][0]) == (400, True)
    assert front_end.patch(f"/api/posts/{post.pk}/", {"categories_shown": ["x"]}, JSON).status_code == 400


def test_a_token_reads_a_questions_tags_with_their_origin(forum, front_end):
    post, draft = forum.ask("Volcano"), forum.ask("Volcano", is_draft=True)

    def read(question):
        return front_end.get("/tagger/tags/", {"source": "categories", "question": question.pk})

    assert read(post).json() == {"tags": [], "pending": True}
    tagger.drain()
    tagger.accept(post, "Bitcoin")
    answer = read(post).json()
    assert [(tag["name"], tag["origin"]) for tag in answer["tags"]] == [
        ("Bitcoin", "person"),
        ("Volcano", "tagger"),
    ]
    assert (answer["pending"], read(draft).status_code) == (False, 404)


def by_header(request):
    return User.objects.filter(username=request.headers.get("X-User")).first()


def test_a_token_needs_no_csrf_token_and_every_refusal_is_json(forum, front_end, configure):
    draft = "/tagger/suggest/", {"source": "categories", "title": "Volcano"}, JSON
    assert front_end.post(*draft).json()["tags"][0]["name"] == "Volcano"
    forged = front_end.post(*draft, headers={"Authorization": "Bearer a.b.c"})
    assert (forged.status_code, "not valid" in forged.json()["error"]) == (401, True)
    browser = Client(enforce_csrf_checks=True)
    browser.force_login(User.objects.get())
    for headers in ({}, {"Authorization": "Basic eA=="}):
        assert "CSRF" in browser.post(*draft, headers=headers).json()["error"]
    configure(API_AUTHENTICATE="tests.views.test_api_front_end.by_header")
    assert Client(enforce_csrf_checks=True).post(*draft, headers={"X-User": "ada"}).status_code == 200


@pytest.mark.django_db(transaction=True)
def test_the_api_keeps_to_its_description(forum, configure):
    configure(API_REQUESTS_PER_MINUTE=100_000)
    post = ask(forum, "Volcano", {"Volcano": "suggested", "Bitcoin": "applied"})
    headers = bearer(User.objects.create_superuser("root")) | {"Host": "localhost"}
    schema = schemathesis.openapi.from_wsgi("/tagger/openapi.json", get_wsgi_application())
    known = {"source": "categories", "question": str(post.pk), "tag": str(forum.tag("Volcano").pk)}
    checks, statuses = schemathesis.checks, set()
    conforming = [
        checks.not_a_server_error,
        checks.status_code_conformance,
        checks.content_type_conformance,
        checks.response_schema_conformance,
    ]

    @hypothesis_settings(max_examples=200)
    @given(
        schema.as_strategy() | schema.as_strategy(generation_mode=schemathesis.GenerationMode.NEGATIVE),
        sets(sampled_from(sorted(known))),
    )
    def call(case, guessed):
        # Random ids would never get past a 404.
        for values in (case.body, case.query):
            if isinstance(values, dict):
                values.update({name: value for name, value in known.items() if name not in guessed})
        response = case.call_and_validate(headers=headers, checks=conforming)
        statuses.add((case.path, response.status_code))

    call()
    assert {(f"/{name}/", 200) for name in ("suggest", "tags", "suggestions", "decide")} <= statuses


def test_an_anonymous_user_from_the_hosts_function_is_not_signed_in(forum, configure):
    configure(API_AUTHENTICATE="django.contrib.auth.get_user")
    assert Client().post("/tagger/suggest/", {}, JSON).status_code == 401


class ListSerializer(PostSerializer):
    categories = serializers.ListField(child=serializers.IntegerField(), source="projects", write_only=True)


def test_a_plain_list_of_ids_neither_shows_nor_touches_rows_outside_the_vocabulary(forum):
    post = ask(forum, "Volcano", {"Volcano": "applied"})
    cup = post.projects.create(name="Cup", type="tournament")
    shown = ListSerializer(forum.fetch(post)).data["categories_shown"]
    assert shown == [str(forum.tag("Volcano").pk)]
    for wrong in (cup.pk + 1, cup.pk):
        assert not ListSerializer(forum.fetch(post), {"categories": [wrong]}, partial=True).is_valid()
    edit = {"categories": [forum.tag("Bitcoin").pk], "categories_shown": [*shown, cup.pk]}
    (serializer := ListSerializer(forum.fetch(post), edit, partial=True)).is_valid(raise_exception=True)
    serializer.save()
    assert forum.names(post) == {"Cup", "Bitcoin"}


def test_a_serializer_may_drop_its_tag_field(forum):
    serializer = PostSerializer(forum.ask("One"), {"title": "Two"})
    serializer.fields.pop("categories")
    serializer.is_valid(raise_exception=True)
    assert (serializer.save().title, serializer.data.keys()) == ("Two", {"id", "title"})


def test_a_front_end_confirms_and_declines_without_sending_the_tags(forum, front_end):
    post = ask(forum, "One", {"Volcano": "applied", "Bitcoin": "applied", "Vaccine": "applied"})
    said = {
        "categories_confirmed": [forum.tag("Volcano").pk],
        "categories_declined": [forum.tag("Bitcoin").pk],
    }
    assert front_end.patch(f"/api/posts/{post.pk}/", said, JSON).status_code == 200
    assert forum.states(post) == {"Volcano": "accepted", "Bitcoin": "rejected", "Vaccine": "applied"}


def test_a_new_posts_tags_are_set_even_if_the_page_showed_them(forum):
    post = forum.ask("Bitcoin")
    tagger.set_tags(post, ["Volcano"], shown=["Volcano"], declined=["Bitcoin"], source=forum.ref)
    tagger.drain()
    assert forum.states(post) == {"Volcano": "given", "Bitcoin": "rejected"}


def test_a_nested_serializer_picks_tags_by_id_or_name(forum):
    class Category(serializers.ModelSerializer):
        class Meta:
            model = Project
            fields = ["id", "name"]

    class Nested(PostSerializer):
        categories = Category(source="projects", many=True)

    rows = [{"id": forum.tag("Volcano").pk, "name": "Old name"}, {"name": "bitcoin"}]
    (serializer := Nested(data={"title": "One", "categories": rows})).is_valid(raise_exception=True)
    assert forum.names(serializer.save()) == {"Volcano", "Bitcoin"}
    unknown = Nested(data={"title": "One", "categories": [{"name": "Nothing"}]})
    assert (unknown.is_valid(), unknown.errors) == (False, {"categories": ["There is no tag “Nothing”."]})


@pytest.mark.parametrize("order", [1, -1])
def test_taggits_serializer_may_come_first_or_last(db, order):
    host = stocked(HOSTS["taggit"])
    body = {
        "tags": TagListSerializerField(),
        "Meta": type("Meta", (), {"model": Note, "fields": ["title", "tags"]}),
    }
    kind = type("NoteSerializer", (TaggitSerializer, TagDecisionsMixin)[::order], body)
    note = ask(host, "One", {"Volcano": "applied"})
    read = kind(host.fetch(note)).data
    tagger.accept(note, "Bitcoin", "moderator")
    (serializer := kind(host.fetch(note), read | {"tags": ["Vaccine"]})).is_valid(raise_exception=True)
    serializer.save()
    assert host.states(note) == {"Volcano": "rejected", "Bitcoin": "accepted", "Vaccine": "accepted"}


def test_oauth_among_the_classes_refuses_no_one_else(forum, front_end, settings):
    classes = settings.REST_FRAMEWORK["DEFAULT_AUTHENTICATION_CLASSES"]
    oauth = "oauth2_provider.contrib.rest_framework.OAuth2Authentication"
    settings.REST_FRAMEWORK = {"DEFAULT_AUTHENTICATION_CLASSES": [oauth, *classes]}
    user, browser = User.objects.get(), Client()
    browser.force_login(user)
    OAuthToken.objects.create(user=user, token="secret", expires=timezone.now() + timedelta(hours=1))
    for client in (front_end, browser, Client(headers={"Authorization": "Bearer secret"})):
        answer = client.post("/tagger/suggest/", {"source": "categories", "title": "Volcano"}, JSON)
        assert answer.json()["tags"][0]["name"] == "Volcano"


def test_a_function_that_raises_refuses_the_caller_and_head_is_get(forum, configure):
    assert Client().head("/tagger/health/").status_code == 401
    configure(API_AUTHENTICATE="builtins.int")
    refused = Client().post("/tagger/suggest/", {}, JSON)
    assert (refused.status_code, refused["WWW-Authenticate"]) == (401, "Bearer")
