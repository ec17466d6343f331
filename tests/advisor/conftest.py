import pytest

from tagger.ml.scoring import SETTINGS
from tests.advisor import stand_in


@pytest.fixture(autouse=True)
def _needs_no_proof(request, monkeypatch):
    """Only the tests of trust wait for an advisor to prove itself."""
    if request.path.name != "test_trust.py":
        monkeypatch.setitem(vars(SETTINGS), "untested_reach", 1.0)


@pytest.fixture
def advisor(configure):
    stand_in.function.__init__()
    configure(ADVISOR="python:tests.advisor.stand_in.function")
    return stand_in.function


@pytest.fixture
def server(configure, monkeypatch):
    from tagger.advisor import backends

    backends._load.cache_clear()
    monkeypatch.setenv("TAGGER_ADVISOR_KEY", "sk-secret-key")
    with stand_in.StandIn() as running:
        configure(ADVISOR=running.setting)
        yield running
        running.shutdown()
