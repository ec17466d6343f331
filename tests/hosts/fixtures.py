import pytest

from tests.hosts.drivers import HOSTS, stocked


@pytest.fixture(params=HOSTS)
def host(request, db):
    """Each shape of host in turn, with a few tags."""
    return stocked(HOSTS[request.param])


@pytest.fixture
def site(db):
    return stocked(HOSTS["demo"])


@pytest.fixture
def forum(db):
    return stocked(HOSTS["projects"])


@pytest.fixture
def encoded(monkeypatch):
    """The question texts that reach the encoder."""
    from tagger.ml.encoders.hashing import HashingEncoder

    texts, encode = [], HashingEncoder.encode_questions
    monkeypatch.setattr(
        HashingEncoder, "encode_questions", lambda self, new: texts.extend(new) or encode(self, new)
    )
    return texts
