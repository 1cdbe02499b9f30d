import pytest

from entitlements.invariants import find_breaches
from tests.entitlements.product import Product


@pytest.fixture
def product(api, now):
    """Every test that uses it also ends with balances equal to the ledger."""
    yield Product(api, now)
    assert find_breaches() == {}
