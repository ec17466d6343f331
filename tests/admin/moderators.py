"""Users, and the tagger's admin as one of them sees it."""

import re
from urllib.parse import urlencode

from django.contrib.auth.models import Permission, User
from django.core import signing
from django.test import Client
from django.urls import reverse

import tagger
from tagger.admin.review import CONFIRMED
from tagger.ledger.ledger import open_ledger
from tagger.ledger.rules import AssignmentState
from tagger.ledger.vocabulary import get_vocabulary
from tagger.models import Assignment


def make_user(name, *permissions, staff=True):
    """A permission is a codename, or "tagger" for all of the tagger's."""
    user = User.objects.create_user(name, is_staff=staff)
    found = Permission.objects.filter(codename__in=permissions)
    user.user_permissions.set(found | Permission.objects.filter(content_type__app_label__in=permissions))
    return user


def tag_id(host, name):
    return get_vocabulary(host.source).find(name).id


def ask(host, title, assignments=(), **values):
    """A tagged question whose ledger then holds exactly `entries`: tag names and their states or entries."""
    question = host.ask(title, **values)
    tagger.drain()
    with open_ledger(host.source, [str(question.pk)]) as ledger:
        (question_state,) = ledger.questions.values()
        question_state.assignments.clear()
        for place, (name, assignment) in enumerate(dict(assignments).items()):
            confidence = 0.6 - place / 20
            if isinstance(assignment, str):
                assignment = AssignmentState(
                    assignment, confidence=confidence, similarity_confidence=confidence
                )
            question_state.put(tag_id(host, name), assignment)
    return question


def spot_check(state="applied"):
    return AssignmentState(state, confidence=0.9, similarity_confidence=0.9, spot_check=True)


def states_of(host):
    return sorted(Assignment.objects.using(host.source.db).values_list("state", flat=True))


class Admin:
    def __init__(self, host, user=None):
        self.host, self.client = host, Client()
        self.user = user or User.objects.create_superuser(f"root{User.objects.count()}")
        self.client.force_login(self.user)

    def url(self, name, /, *args, **query):
        path = reverse(f"admin:tagger_{name}", args=[self.host.source.name, *args])
        return f"{path}?{urlencode(query)}" if query else path

    def get(self, name, /, *args, **query):
        return self.client.get(self.url(name, *args, **query))

    def text(self, name, /, *args, **query):
        response = self.get(name, *args, **query)
        assert response.status_code == 200
        return response.getvalue().decode()

    def submit(self, name, /, *args, query=None, **data):
        return self.client.post(self.url(name, *args, **query or {}), data, follow=True)

    def call(self, name, /, query=None, **data):
        return self.client.post(self.url(name, **query or {}), data, content_type="application/json")

    def cards(self, **query):
        return self.call("cards", query).json()["html"]

    def decide(self, question, name, state, seen="suggested"):
        return self.call("decide", key=str(question.pk), tag=tag_id(self.host, name), state=state, seen=seen)

    def confirmation(self, kind, **query):
        found = re.search(
            r'name="confirmed" value="([^"]*)"', self.text("review_by_tag", confirm=kind, **query)
        )
        return found[1] if found else signing.dumps([], salt=CONFIRMED)

    def decide_all(self, kind, **query):
        return self.submit("decide_all", query=query, kind=kind, confirmed=self.confirmation(kind, **query))

    def why(self, question, name):
        return self.get("why", key=question.pk, tag=tag_id(self.host, name))

    def open(self, page, address):
        """Sign a browser in as this user, and go there."""
        page.goto("/static/tagger/admin.css")
        cookie = self.client.cookies["sessionid"]
        page.context.add_cookies(
            [{"name": cookie.key, "value": cookie.value, "url": page.url.split("/static")[0]}]
        )
        page.goto(address)
