import pytest

from tests.billing.admin.desk import Desk


@pytest.fixture
def support(shop):
    return Desk("support")


@pytest.fixture
def finance(shop):
    return Desk("finance")


@pytest.fixture
def admin(shop):
    return Desk("administrator")
