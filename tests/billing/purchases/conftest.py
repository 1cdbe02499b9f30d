import pytest

from tests.billing.purchases.store import Store


@pytest.fixture
def store(api):
    store = Store(api)
    yield store
    store.verify()
