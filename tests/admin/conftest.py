import pytest

from tests.admin.moderators import Admin


@pytest.fixture
def admin(site):
    return Admin(site)
