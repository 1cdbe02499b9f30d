from entitlements.allowances import NO_METER
from entitlements.grants import withdraw_grants
from entitlements.models import Crossing, UsageEntry
from tests.entitlements.product import DAY, HOUR


def test_granting_twice_grants_once(product):
    product.pay(1000)
    before = product.entitlement()
    product.pay(1000)
    assert product.entitlement() == before


def test_the_soonest_expiring_grant_is_spent_first(product):
    product.pay(100)
    product.buy_pack(100)
    product.buy_pack(100, ends_at=product.now + DAY)
    product.use(150)
    product.move_to(product.now + DAY)
    assert product.balance() == {"quota": 200, "used": 50, "held": 0, "available": 150}


def test_a_prepaid_period_starts_on_time_and_a_straddling_call_stays_in_the_old_one(product):
    product.pay(1000)
    product.pay(500, start=product.period_end)
    product.move_to(product.period_end - HOUR)
    assert product.refusal(1001)["retry_at"] == product.period_end.isoformat()
    id = product.hold(100, ttl_seconds=7200)
    product.move_to(product.period_end)
    product.settle(id, 900)
    assert not Crossing.objects.exists()
    assert product.balance() == {"quota": 500, "used": 0, "held": 0, "available": 500}
    assert UsageEntry.objects.get().period_start == product.start


def test_an_upgrade_ends_with_its_period(product):
    product.pay(1000)
    product.move_to(product.now + DAY)
    span = (product.now, product.period_end)
    product.allow("up", "upgrade", 70, span)
    assert product.balance()["quota"] == 1070
    product.pay(2000, start=product.period_end)
    product.move_to(product.period_end)
    assert product.balance()["quota"] == 2000


def test_a_daily_refill_rolls_nothing_over_and_stops_in_grace(product):
    product.pay(100, refill="day")
    product.use(100)
    assert product.refusal(1)["retry_at"] == (product.start + DAY).isoformat()
    product.move_to(product.start + 5 * DAY)
    assert product.balance() == {"quota": 100, "used": 0, "held": 0, "available": 100}
    product.move_to(product.period_end - HOUR)
    product.use(70)
    product.move_to(product.period_end + 2 * DAY)
    assert product.balance() == {"quota": 100, "used": 70, "held": 0, "available": 30}
    product.pay(100, start=product.period_end, refill="day")
    assert product.balance() == {"quota": 100, "used": 0, "held": 0, "available": 100}


def test_withdrawing_takes_only_what_is_unused(product):
    source = product.pay(1000, refill="week")
    product.use(100)
    id = product.hold(50)
    assert withdraw_grants([source], product.now) == {source: 850}
    assert withdraw_grants([source], product.now) == {}
    assert product.settle(id, 20)["covered"] == 20
    assert product.balance() == {"quota": 120, "used": 120, "held": 0, "available": 0}
    product.move_to(product.start + 8 * DAY)
    assert product.refusal(1)["code"] == "quota_exhausted"


def test_a_caller_whose_clock_is_behind_does_not_repeat_a_refill(product):
    product.pay(100, refill="day")
    product.move_to(product.start + DAY)
    product.use(1)
    product.now -= HOUR
    product.buy_pack(5)
    assert product.balance() == {"quota": 105, "used": 1, "held": 0, "available": 104}


def test_a_period_that_grants_nothing_ends_the_leftovers(product):
    product.pay(100)
    span = (product.period_end, product.period_end + DAY)
    product.allow("next", "period", 0, span, meter=NO_METER)
    product.move_to(product.period_end)
    assert list(product.entitlement()["meters"]) == ["tokens"]
    assert product.balance() == {"quota": 0, "used": 0, "held": 0, "available": 0}
