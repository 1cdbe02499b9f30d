"""One form sent from several devices in the same instant."""

import pytest

from billing.models import TaxInvoice
from tests.billing.portal.visitor import Visitor
from tests.factories import CustomerFactory, PackFactory
from tests.races import race

pytestmark = pytest.mark.django_db(transaction=True)


def test_each_form_takes_effect_once(shop):
    CustomerFactory(id="c1")
    visitor = Visitor(shop)

    def from_all(page, **form):
        assert race([lambda: {"status": visitor.post(page, **form).status_code}] * 5) == {302: 5}

    from_all("store/", amount="100")
    shop.pay_by_link()
    (credit,) = shop.bills()
    from_all(f"packs/{PackFactory().id}/buy/", credit="", orders="0")
    from_all(f"bills/{credit.id}/", buyer="person", title="Lin Wei")
    from_all("appeal/", message="Hello")
    assert shop.net() == 10000
    assert shop.tokens() == 500
    assert shop.cases() == ["appeal"]
    assert TaxInvoice.objects.count() == 1
