from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from django.db import connection

from billing.sandbox import controls
from tests.billing.sandbox.merchant import charge, link, order

pytestmark = pytest.mark.django_db(transaction=True)


def together(call):
    barrier = Barrier(4)

    def run(number):
        barrier.wait()
        try:
            return call(number)
        except controls.Refusal as refusal:
            return refusal.code
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(run, range(4)))


def test_simultaneous_charges_take_one_period_once(agreement):
    assert together(lambda number: charge(f"B1A{number // 2}")).count("10000") == 1
    assert controls.money().payments == 1


def test_a_link_clicked_several_times_at_once_is_paid_once(now):
    url = link("trade.page.pay", order())
    assert together(lambda _: controls.pay_link(url)).count("ACQ.TRADE_HAS_SUCCESS") == 3
