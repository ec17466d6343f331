import json
from io import StringIO

import pytest
from django.core.management import call_command

from tests.admin.moderators import Admin
from tests.discovery.subjects import WORDS, titles
from tests.hosts.drivers import HOSTS


def stock(host, count=8, tagged=(), subjects=WORDS):
    """Questions by subject. Those of a `tagged` subject have its tag, from people."""
    asked = {subject: host.ask_silently(titles(subject, count)) for subject in subjects}
    for subject in tagged:
        tag = host.make_tag(subject)
        host.source.relation.add(host.source.db, [(question.pk, tag.pk) for question in asked[subject]])
    return asked


def command(host, name, *arguments):
    output = StringIO()
    call_command(name, *arguments, source=host.source.name, format="jsonl", stdout=output, stderr=StringIO())
    return [json.loads(line) for line in output.getvalue().splitlines()]


@pytest.fixture(params=HOSTS)
def host(request, db):
    return HOSTS[request.param]


@pytest.fixture
def site(db):
    return HOSTS["demo"]


@pytest.fixture
def forum(db):
    return HOSTS["projects"]


@pytest.fixture
def admin(site):
    return Admin(site)
