import pytest

from tests.admin.moderators import Admin
from tests.pipeline.conftest import forum, host, site  # noqa: F401


@pytest.fixture
def admin(site):  # noqa: F811
    return Admin(site)
