from contextlib import nullcontext
from datetime import date
from unittest.mock import patch

import pytest
from django.core.management import call_command
from django.db import connection, transaction

import tagger
from questions.models import Forecast, Question, Tag
from tests.admin.moderators import make_user

pytestmark = pytest.mark.django_db


def titles(client, **query):
    return [card.question.title for card in client.get("/", query).context["cards"]]


@pytest.mark.parametrize(
    ("words", "found"),
    [
        ("football", ["Who wins the cup?"]),
        ("WHO", ["Will the WHO warn us?"]),
        ("WHO warn", ["Will the WHO warn us?"]),
        ("U.S.", ["A US recession?", "Will the U.S. default?"]),
        ("US default", ["Will the U.S. default?"]),
        ("WHO or recession", ["A US recession?", "Will the WHO warn us?"]),
        ("(", []),
    ],
)
def test_search_finds_tag_names_and_acronyms(client, tags, words, found):
    Question.objects.create(title="Who wins the cup?").tags.add(tags["Football"])
    for title in ("Will the WHO warn us?", "Will the U.S. default?", "A US recession?"):
        Question.objects.create(title=title)
    assert titles(client, q=words) == found


def test_tags_can_be_searched(client, tags):
    assert [tag.name for tag, _ in client.get("/tags/", {"q": "foot "}).context["tags"]] == ["Football"]


def test_a_form_that_is_sent_twice_asks_once(client, author):
    client.force_login(author)
    first, again, other = (
        client.post("/ask/", {"title": title, "csrfmiddlewaretoken": "1"}) for title in "AAB"
    )
    assert first.url == again.url != other.url
    assert Question.objects.count() == 2


def test_signing_up_twice_signs_in(client):
    form = {"username": "new", "password1": "a long phrase", "password2": "a long phrase", "next": "/ask/"}
    assert [client.post("/accounts/signup/", form).url for _ in range(2)] == ["/ask/", "/ask/"]


def test_a_draft_outlives_a_stale_csrf_token_from_this_site_only(client, author):
    client.force_login(author)
    client.handler.enforce_csrf_checks = True
    assert client.post("/ask/", {"title": "Mine"}, headers={"Origin": "http://other"}).status_code == 403
    response = client.post(
        "/ask/", {"title": "Mine", "writer": author.pk}, headers={"Origin": "http://testserver"}, follow=True
    )
    assert 'value="Mine"' in response.text
    assert not Question.objects.exists()


def test_search_and_tag_filter(client, tags):
    Question.objects.create(title="Will rockets land?").tags.add(tags["Space"])
    Question.objects.create(title="Who wins?", body="The Rocket team plays.")
    Question.objects.create(title="日本の選挙はいつですか")
    assert titles(client, q="rocket") == ["Who wins?", "Will rockets land?"]
    assert titles(client, q="rocket -team") == titles(client, tag=tags["Space"].pk) == ["Will rockets land?"]
    assert titles(client, q="team", tag=tags["Space"].pk) == []
    assert titles(client, q="選挙") == ["日本の選挙はいつですか"]


@pytest.mark.parametrize(
    ("address", "status"),
    [
        ("/?q=%00%27%22%26!(:*", 200),
        ("/?page=x", 200),
        ("/?page=99999999999999999999", 200),
        ("/?tag=x", 404),
        ("/?tag=99999999999999999999", 404),
        ("/questions/99999999999999999999/", 404),
        ("/tags/", 200),
        ("/ask/", 302),
    ],
)
def test_odd_addresses(client, address, status):
    assert client.get(address).status_code == status


def test_pages_keep_the_filter_and_take_few_queries(client, tags, django_assert_max_num_queries):
    questions = Question.objects.bulk_create(Question(title=f"Orbit {number}") for number in range(25))
    tags["Space"].questions.set(questions)
    with django_assert_max_num_queries(7):
        assert "?q=orbit&amp;page=2" in client.get("/", {"q": "orbit"}).text
    assert len(titles(client, q="orbit", page=2)) == 5
    assert "25 questions" in client.get("/tags/").text


def test_text_stays_text(client, tags):
    markup = "<img src=x onerror=alert(1)>"
    question = Question.objects.create(title=markup, body=markup)
    tag = question.tags.create(name=markup, description=markup)
    for address in ("/", "/tags/", f"/?q={markup}", tag.get_absolute_url(), question.get_absolute_url()):
        page = client.get(address).text
        assert "&lt;img src=x" in page
        assert markup not in page


def test_asking_keeps_chosen_tags_as_a_persons(client, author, tags):
    client.force_login(author)
    response = client.post("/ask/", {"title": "Will it happen?", "tags": [tags["Space"].pk]})
    question = Question.objects.get()
    assert (response.url, question.author) == (question.get_absolute_url(), author)
    assert "data-poll" in client.get(f"{response.url}tags/").text
    tagger.drain()
    assert "data-poll" not in client.get(f"{response.url}tags/").text
    assert tags["Space"] in question.tags.all()
    assert tags["Space"].pk not in tagger.machine_tags(Question, [question.pk])[question.pk]


@pytest.mark.parametrize("data", [{"title": " "}, {"title": "A", "closes": "2001-01-01"}, {"title": "A\0"}])
def test_a_bad_question_is_shown_again(client, author, data):
    client.force_login(author)
    assert "errorlist" in client.post("/ask/", data).text
    assert not Question.objects.exists()


@pytest.mark.parametrize(
    ("who", "status"), [("author", 302), ("editor", 302), ("viewer", 403), ("other", 403)]
)
def test_only_the_author_and_editors_edit(client, author, who, status):
    question = Question.objects.create(title="Old", author=author)
    permissions = {"editor": ["change_question"], "viewer": ["view_question", "view_assignment"], "other": []}
    client.force_login(author if who == "author" else make_user(who, *permissions[who], staff=who != "other"))
    assert client.post(f"/questions/{question.pk}/edit/", {"title": "New"}).status_code == status
    question.refresh_from_db()
    assert (question.title, question.author) == ("Old" if status == 403 else "New", author)


def test_the_crowd_is_the_median_of_each_persons_latest(client, django_user_model):
    question = Question.objects.create(title="A")
    for name, percent in [("a", 99), ("a", 10), ("b", 20), ("c", 90), ("c", 100), ("c", "x")]:
        client.force_login(django_user_model.objects.get_or_create(username=name)[0])
        client.post(f"/questions/{question.pk}/forecast/", {"percent": percent})
    crowd = client.get(question.get_absolute_url()).context["card"].crowd
    assert (sorted(crowd.percents), crowd.median) == ([10, 20, 90], 20)


def test_no_forecast_when_closed_or_signed_out(client, author):
    open_one, closed = (Question.objects.create(title="A", closes=day) for day in (None, date(2001, 1, 1)))
    assert "login" in client.post(f"/questions/{open_one.pk}/forecast/", {"percent": 5}).url
    client.force_login(author)
    assert "has closed" in client.post(f"/questions/{closed.pk}/forecast/", {"percent": 5}, follow=True).text
    assert not Forecast.objects.exists()


def test_the_admin_lists_searches_and_edits(admin_client, tags):
    question = Question.objects.create(title="Will rockets land?")
    assert question.title in admin_client.get("/admin/questions/question/?q=rocket").text
    address = f"/admin/questions/question/{question.pk}/change/"
    assert admin_client.get(address).status_code == 200
    assert admin_client.post(address, {"title": "New", "tags": [tags["Space"].pk]}).status_code == 302
    assert list(question.tags.all()) == [tags["Space"]]
    assert "exists already" in admin_client.post("/admin/questions/tag/add/", {"name": "SPACE"}).text


def test_before_migrating_a_page_says_what_to_do(db, client):
    with connection.cursor() as cursor:
        cursor.execute(
            "DROP TABLE questions_question CASCADE; DELETE FROM django_migrations WHERE app = 'questions'"
        )
    with patch.object(connection, "execute_wrappers", [in_a_savepoint]):
        response = client.get("/")
    assert (response.status_code, "manage.py migrate" in response.text) == (503, True)


def in_a_savepoint(execute, statement, *arguments):
    """As without the test's transaction, a failed query must leave the next ones working."""
    with nullcontext() if "SAVEPOINT" in statement else transaction.atomic():
        return execute(statement, *arguments)


@pytest.mark.parametrize("words", ["the US", "football or music", "tariffs", "“new tariffs”", "steel—wool"])
def test_search_reads_as_people_type(client, db, words):
    question = Question.objects.create(title="Will the US set “new tariffs”—on steel–wool?")
    question.tags.create(name="Music")
    assert "Will the US" in client.get("/", {"q": words}).text


def test_the_same_question_is_not_asked_twice(client, author):
    client.force_login(author)
    for token in ("one", "two"):
        client.post("/ask/", {"title": "Will it happen?", "csrfmiddlewaretoken": token})
    assert Question.objects.count() == 1


@pytest.mark.parametrize(("path", "field"), [("/ask/", "title"), ("/questions/{}/forecast/", "percent")])
def test_a_draft_is_kept_for_its_writer_alone_until_it_is_saved(
    client, author, django_user_model, path, field
):
    path, sent = path.format(Question.objects.create(title="One").pk), {field: "73", "writer": author.pk}
    assert "not saved yet" in client.post(path, sent, follow=True).text
    client.force_login(author)
    assert all('value="73"' in client.get(f"{path}?draft=1").text for _reload in range(2))
    client.post(path, sent)
    assert "draft" not in client.session
    client.logout()
    client.post(path, sent)
    client.force_login(django_user_model.objects.create_user("next"))
    assert 'value="73"' not in client.get(f"{path}?draft=1", follow=True).text


def test_a_second_tab_is_told_before_it_overwrites_an_edit(client, author):
    client.force_login(author)
    path = f"/questions/{Question.objects.create(title='One', author=author).pk}/edit/"
    version = client.get(path).context["form"]["version"].value()
    client.post(path, {"title": "Two", "version": version})
    told = client.post(path, {"title": "Three", "version": version})
    assert ("is now “Two”" in told.text, Question.objects.get().title) == (True, "Two")
    client.post(path, {"title": "Three", "version": told.context["form"]["version"].value()})
    assert Question.objects.get().title == "Three"


def test_the_demo_leaves_a_site_with_its_own_questions_alone(db, monkeypatch, tmp_path):
    monkeypatch.setattr("questions.management.commands.demo.data_dir", lambda: tmp_path)
    Question.objects.create(title="Mine")
    call_command("demo", load_only=True)
    assert (Question.objects.count(), Tag.objects.count()) == (1, 0)
