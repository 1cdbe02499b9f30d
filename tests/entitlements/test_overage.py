from entitlements.overage import claim_usage, freeze_overage, unbilled_overage
from entitlements.watches import tripped_watches, watch_balance
from tests.entitlements.product import HOUR, MONTH


def claim(product, bill):
    return [(each.billed_before, each.quantity) for each in claim_usage({"sub": bill}, product.now)]


def due_times():
    return list(unbilled_overage().values_list("bill_due_at", flat=True))


def test_overage_follows_the_quota_up_to_its_cap(product):
    product.pay(100)
    product.allow_overage(cap=50)
    assert product.refusal(151)["reason"] == "spending_cap"
    usage = product.settle(product.hold(120), 170)
    assert usage["covered"] == 100
    assert usage["billable"] == 50
    assert usage["uncovered"] == 20
    product.allow_overage(cap=60)
    product.use(10)
    product.allow_overage(cap=5)
    assert product.refusal(1)["remedy"] == "raise_cap"


def test_frozen_or_unpaid_overage_admits_nothing_but_open_holds_settle(product):
    product.pay(0)
    product.allow_overage()
    id = product.hold(10)
    freeze_overage(["sub"], True, product.now)
    assert product.refusal(1)["reason"] == "overage_frozen"
    assert product.settle(id, 10)["billable"] == 10
    freeze_overage(["sub"], False, product.now)
    product.use(1)
    product.move_to(product.period_end)
    assert product.refusal(1)["remedy"] == "pay_bill"


def test_each_unit_is_claimed_once_and_late_usage_goes_on_the_next_bill(product):
    product.pay(0)
    product.allow_overage(bill_threshold=100)
    product.use(60)
    assert due_times() == [product.period_end]
    product.use(60)
    assert due_times() == [product.now]
    assert claim(product, "first") == [(0, 120)]

    product.pay(0, start=product.period_end)
    product.allow_overage(product.period_end)
    product.move_to(product.period_end - HOUR)
    id = product.hold(30, ttl_seconds=7200)
    product.move_to(product.period_end)
    assert claim(product, "second") == []
    product.settle(id, 30)
    assert due_times() == [product.period_end + MONTH]
    product.use(7)
    assert claim(product, "first") == [(0, 120)]
    assert claim(product, "third") == [(120, 30), (0, 7)]
    assert due_times() == []


def test_a_watch_trips_on_usage_or_on_a_refusal(product):
    product.buy_pack(100)
    watch_balance("ann", "tokens", 20)
    product.use(79)
    assert not tripped_watches()
    product.use(1)
    assert tripped_watches()
    watch_balance("ann", "tokens", 20)
    assert not tripped_watches()
    product.refusal(21)
    assert tripped_watches()


def test_a_pack_bought_during_a_call_is_spent_before_overage(product):
    product.pay(0)
    product.allow_overage()
    id = product.hold(10)
    product.buy_pack(8)
    usage = product.settle(id, 10)
    assert (usage["covered"], usage["billable"]) == (8, 2)
