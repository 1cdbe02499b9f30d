import pytest

from tests.billing.sellers import Managed


@pytest.fixture
def seller(shop):
    return Managed(shop)
