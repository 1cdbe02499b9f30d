"""No worker runs in any of these tests."""

from datetime import datetime, timedelta

import pytest

from entitlements.access import AccessTerms, Deadlines, set_access
from entitlements.accounts import set_cohort
from entitlements.models import UsageEntry
from tests.entitlements.product import DAY, HOUR, MONTH
from tests.factories import TierPolicyFactory

INSTANT = timedelta(microseconds=1)


def test_tiers_step_down_on_time(product):
    assert (product.entitlement()["tier"], product.refusal()["remedy"]) == ("none", "subscribe")
    product.pay()
    before = "active"
    for hours, tier in {0: "grace", 24: "restricted", 72: "suspended", 720: "terminated"}.items():
        deadline = product.period_end + hours * HOUR
        product.move_to(deadline - INSTANT)
        entitlement = product.entitlement()
        assert entitlement["tier"] == before
        assert datetime.fromisoformat(entitlement["expires_at"]) == deadline
        product.move_to(deadline)
        assert product.entitlement()["tier"] == tier
        assert (product.reserve(1, "lite").status_code == 201) == (hours < 72)
        assert (product.reserve(1, "pro").status_code == 201) == (hours < 24)
        before = tier


def test_grace_keeps_leftovers_and_payment_claws_nothing_back(product):
    product.pay(1000)
    product.use(900)
    product.move_to(product.period_end + HOUR)
    product.use(60)
    error = product.refusal(41)
    assert (error["code"], error["remedy"]) == ("quota_exhausted", "pay_bill")
    version = product.entitlement()["version"]
    product.pay(1000, start=product.period_end)
    assert product.balance() == {"quota": 1000, "used": 0, "held": 0, "available": 1000}
    assert product.entitlement()["version"] > version
    assert [entry.tier for entry in UsageEntry.objects.order_by("id")] == ["active", "grace"]


def test_the_daily_limit_counts_a_call_on_the_day_it_was_reserved(product):
    product.pay()
    midnight = product.period_end + 10 * HOUR
    product.move_to(midnight - timedelta(minutes=1))
    product.post(f"reservations/{product.hold(1, 'pro')}/release")
    *_, straddling, abandoned = [product.hold(1, "pro") for _ in range(10)]
    error = product.refusal(1, "pro")
    assert (error["code"], error["limit"]) == ("daily_limit", 10)
    assert error["retry_at"] == midnight.isoformat()
    product.use(1, "lite")
    product.move_to(midnight + timedelta(minutes=1))
    product.settle(straddling, 1)
    for _ in range(10):
        product.hold(1, "pro")
    product.post(f"reservations/{abandoned}/release")
    assert product.refusal(1, "pro")["code"] == "daily_limit"
    [day] = product.get("usage/summary", group_by="day")["data"]
    assert (day["day"], day["calls"]) == ("2027-02-09", 2)


def test_a_plans_policy_limits_tasks_and_batch_jobs(product):
    TierPolicyFactory(plan_code="basic", active_concurrent_tasks=2, active_batch_allowed=False)
    product.pay()
    assert product.refusal(batch=True)["reason"] == "batch_forbidden"
    first, _ = product.hold(), product.hold()
    assert product.refusal()["code"] == "concurrency_limit"
    assert product.post(f"reservations/{first}/extend", quantity=50).status_code == 200
    product.settle(first, 1)
    product.hold()


def test_concurrency_returns_in_steps_after_a_suspension(product):
    product.pay()
    product.move_to(product.period_end + 4 * DAY)
    assert product.refusal()["reason"] == "suspended"
    product.pay(start=product.now)
    for more in (4, 4, 8):
        for _ in range(more):
            product.hold(1)
        next_step = product.now + timedelta(minutes=1)
        assert product.refusal(1)["retry_at"] == next_step.isoformat()
        product.move_to(next_step)
    product.move_to(product.now + timedelta(minutes=2))
    for _ in range(60):
        product.hold(1)


def test_each_grant_obeys_its_own_subscription(product):
    product.pay(1000, sub="lapsed", start=product.start - MONTH - 2 * DAY)
    product.pay(100, sub="paid", resources=["pro"])
    assert product.entitlement()["tier"] == "active"
    assert product.refusal(101, "pro")["reason"] == "cost_class_forbidden"
    product.use(100, "pro")
    product.use(1000, "lite")


def test_a_plan_permits_only_its_resources(product):
    product.pay(resources=["lite"])
    error = product.refusal(1, "pro")
    assert (error["code"], error["remedy"]) == ("tier_forbids", "change_plan")


def test_a_free_plan_never_lapses(product):
    product.pay(never_lapses=True)
    product.move_to(product.start + 400 * DAY)
    assert (product.entitlement()["tier"], product.entitlement()["expires_at"]) == ("active", None)
    product.hold()


def test_a_pack_bypasses_tiers_and_survives_the_subscription(product):
    product.pay(1000, ends_at=product.period_end + HOUR)
    product.buy_pack(50)
    product.move_to(product.period_end)
    for _ in range(11):
        product.use(1, "pro")
    product.move_to(product.period_end + HOUR)
    assert product.entitlement()["tier"] == "terminated"
    assert product.balance() == {"quota": 50, "used": 1, "held": 0, "available": 49}
    product.use(49, "pro")
    assert product.refusal(1)["code"] == "quota_exhausted"


@pytest.mark.parametrize(
    ("cohort", "terms", "days"),
    [
        ("", {}, (0, 1, 3, 30)),
        ("vip", {}, (0, 7, 14, 30)),
        ("", {"grace_until": 7}, (0, 7, 7, 30)),
        ("", {"ends_at": 0}, (None, None, None, 0)),
        ("", {"ends_at": 2}, (0, 1, None, 2)),
    ],
)
def test_deadlines_follow_the_cohort_and_the_terms(product, cohort, terms, days):
    def after(days):
        return None if days is None else product.period_end + days * DAY

    TierPolicyFactory(cohort="vip", restricted_after_hours=168, suspended_after_hours=336)
    set_cohort("ann", cohort)
    dates = {name: after(days) for name, days in terms.items()}
    access = [AccessTerms("sub", "ann", "basic", [], product.period_end, **dates)]
    assert set_access(access, product.now) == {"sub": Deadlines(*map(after, days))}
    version = product.entitlement()["version"]
    set_access(access, product.now)
    assert product.entitlement()["version"] == version
