"""A free plan's quota needs no worker. Each starts on 10 January at 14:00."""

import pytest

from config.core import clock
from config.jobs import inline
from tests.billing.purchases.store import Store
from tests.billing.shop import at
from tests.factories import PlanFactory


@pytest.fixture
def store(api):
    store = Store(api)
    yield store
    store.verify()


def subscribe(store, price=None, **plan):
    PlanFactory(code="free", free=True, **plan)
    if price:
        store.price(plan="free", **price)
    store.post("subscriptions", customer="c1", plan="free")
    inline.run_due()


@pytest.mark.parametrize(
    ("plan", "last_minute", "renewed"),
    [
        ({}, "02-10 13:59", "02-10 14:00"),
        ({"weekly": True}, "01-17 13:59", "01-17 14:00"),
        ({}, "02-10 13:59", "07-20 09:00"),
        ({"refill": "day"}, "01-11 13:59", "04-20 09:00"),
        ({"refill": "week"}, "01-17 13:59", "03-11 09:00"),
        ({"interval": "year", "refill": "month"}, "02-10 13:59", "12-20 09:00"),
    ],
)
def test_new_quota_comes_once_whether_or_not_workers_run(store, plan, last_minute, renewed):
    subscribe(store, **plan)
    store.use(1000)
    store.jump(last_minute)
    assert store.tokens() == 0
    store.jump(renewed)
    assert store.tokens() == 1000
    store.use(300)

    inline.run_due()
    assert (store.tier(), store.tokens()) == ("active", 700)
    store.reserve(701, 402)


@pytest.mark.parametrize("refill", ["", "month"])
def test_a_yearly_plan_renews_years_behind(store, refill):
    subscribe(store, interval="year", refill=refill)
    store.use(1000)
    for year in (2028, 2030):
        clock.set_test_clock(at("01-10 14:00").replace(year=year))
        assert store.tokens() == 1000
        store.use(400)
    inline.run_due()
    assert store.tokens() == 600
    assert store.subscription().current_period_end == at("01-10 14:00").replace(year=2031)


def test_each_month_is_given_once_and_nothing_rolls_over(store):
    subscribe(store)
    for month in ("02", "03", "05"):
        store.jump(f"{month}-15 12:00")
        store.reserve(1001, 402)
        store.use(900)
        assert store.tokens() == 100
    inline.run_due()
    assert store.tokens() == 100
    store.until("06-10 14:00")
    assert store.tokens() == 1000


def test_a_hold_made_without_workers_is_settled_after_they_resume(store):
    subscribe(store)
    store.jump("03-15 12:00")
    hold = store.reserve(600)["id"]
    inline.run_due()
    store.post(f"reservations/{hold}/settle", quantity=500)
    assert store.tokens() == 500


def test_each_months_overage_is_capped_and_billed_once(store):
    subscribe(store, price={"spending_cap": 100})
    store.buy_credit(1000)
    for month in ("01", "02", "04"):
        store.jump(f"{month}-15 12:00")
        store.reserve(1201, 402)
        store.use(1100)
    inline.run_due()
    store.reserve(101, 402)
    store.until("05-11 00:00")
    assert sum(bill.amount for bill in store.of_kind("usage")) == 150
    assert store.credit() == 850
