import gc
import os
import shutil

import dj_database_url
import pytest
from django.conf import settings as django_settings
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

from localservices import attach
from localservices.servers import POSTGRES_SETTINGS
from tagger.sources import all_sources
from tests.fixed_scorer import fixed_prior

pytest_plugins = ["tests.hosts.fixtures"]

hypothesis_settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
hypothesis_settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Draining visits every source, so a test that uses one database may use both."""
    gc.freeze()  # or each full collection walks every imported library
    items.sort(key=lambda item: not item.get_closest_marker("e2e"))  # the slowest start first
    for item in items:
        marker = item.get_closest_marker("django_db")
        commits = {"transactional_db", "live_server"} & set(item.fixturenames)
        if marker or commits or "db" in item.fixturenames:
            options = {
                "transaction": bool(commits),
                **(marker.kwargs if marker else {}),
                "databases": "__all__",
            }
            item.add_marker(pytest.mark.django_db(**options), append=False)


FIXED_PRIOR = fixed_prior()


@pytest.fixture(autouse=True)
def _fixed_scorer(request, monkeypatch):
    """Only the scorer's own tests, and those with real encoders, depend on the shipped prior."""
    if not request.node.get_closest_marker("e2e") and request.path.parent.name != "scoring":
        monkeypatch.setattr("tagger.ml.scoring.fitting.shipped_prior", lambda: FIXED_PRIOR)


@pytest.fixture(autouse=True)
def _sweep_only_sources_in_use(request, monkeypatch):
    """A sweep of the other hosts would fit a model for each."""

    def in_use():
        return [source for source in all_sources() if source.tags().exists() or source.questions().exists()]

    if request.path.name != "test_monitoring.py":
        monkeypatch.setattr("tagger.worker.sweep.all_sources", in_use)


@pytest.fixture(scope="session")
def services(tmp_path_factory):
    folder = tmp_path_factory.mktemp("services")
    POSTGRES_SETTINGS.update(fsync="off", full_page_writes="off")  # this database is thrown away
    with attach(folder) as running:
        yield running
    shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture(scope="session")
def django_db_modify_db_settings(services):
    address = dj_database_url.parse(services.database_url)
    for database in django_settings.DATABASES.values():
        database.update({key: address[key] for key in ("USER", "PASSWORD", "HOST", "PORT")})
        database["OPTIONS"].update(address.get("OPTIONS", {}), options="-c synchronous_commit=off")


@pytest.fixture
def configure(settings):
    """Change some of the TAGGER settings for one test."""

    def change(**options):
        settings.TAGGER = {**settings.TAGGER, **options}

    return change


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    # Playwright runs an event loop in this thread, which Django would take for an async view.
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        patch.setitem(os.environ, "DJANGO_ALLOW_ASYNC_UNSAFE", "1")
        chromium = playwright.chromium.launch(executable_path=program)
        yield chromium
        chromium.close()


@pytest.fixture
def page(live_server, browser):
    """A Chromium page on the live server. A script error fails the test."""
    context = browser.new_context(base_url=live_server.url, viewport={"width": 1280, "height": 860})
    context.set_default_timeout(15_000)
    opened, errors = context.new_page(), []
    opened.on("pageerror", lambda error: errors.append(error))
    yield opened
    context.close()
    assert not errors
