from datetime import timedelta

import pytest
from django.utils import translation

from billing.models import History, Plan
from billing.sandbox import controls
from billing.subscriptions import allowances, sync
from billing.subscriptions.holds import extend_grace, resolve_date_ahead
from config.core import clock
from config.jobs import inline
from entitlements.models import Grant
from tests.billing.shop import FUNDS, at
from tests.factories import CollectionPolicyFactory, PlanFactory

MOVE = "alipay.user.agreement.executionplan.modify"


def test_tiers_follow_time_after_the_agreement_is_revoked(shop):
    shop.adopt()
    controls.unsign(shop.agreement_no())
    seen = []
    for moment in ("02-10 13:59", "02-10 14:00", "02-11 14:00", "02-13 14:00", "03-12 14:00"):
        shop.until(moment)
        seen.append((shop.tier(), shop.subscription().status))

    assert seen == [
        ("active", "active"),
        ("grace", "past_due"),
        ("restricted", "past_due"),
        ("suspended", "suspended"),
        ("terminated", "canceled"),
    ]
    assert (shop.attempts(), shop.bill().status) == ([], "closed")
    assert shop.notices() == ["renewal_due", "payment_reminder", *["tier_changed"] * 4]


def test_termination_unsigns_the_agreement(shop):
    controls.decline("c1", FUNDS, times=None)
    shop.adopt()
    shop.until("03-13 00:00")
    assert controls.agreement(shop.agreement_no()).status != "NORMAL"


@pytest.mark.parametrize("plan", [{"interval": "year"}, {"amount": 20000}])
def test_a_plan_the_channel_cannot_charge_renews_by_link(shop, plan):
    PlanFactory(code="big", **plan)
    shop.adopt(plan="big")
    shop.until("02-10 00:00")
    assert (shop.bill().status, shop.attempts()) == ("action_required", [])
    assert shop.notices() == ["renewal_due", "payment_reminder"]
    shop.pay_by_link()
    assert shop.subscription().paid_through == shop.bill().period_end


def test_month_ends_keep_their_anchor_while_the_channel_stays_on_the_28th(shop):
    shop.adopt(start=at("01-31 09:00") - timedelta(days=31), end=at("01-31 09:00"))
    shop.until("04-30 00:00")
    assert [bill.period_end for bill in shop.bills()] == [
        at(f"{day} 09:00") for day in ("02-28", "03-31", "04-30", "05-31")
    ]
    assert {bill.status for bill in shop.bills()} == {"success"}


def test_a_weekly_plan_gets_five_days_notice_of_every_charge(shop):
    PlanFactory(code="weekly", weekly=True)
    shop.start(plan="weekly")
    shop.pay_by_link(sign=True)
    shop.until("02-08 00:00")
    charges = shop.attempts()[1:]
    assert [charge.status for charge in charges] == ["succeeded"] * 4
    assert all(each.created_at - each.bill.noticed_at >= timedelta(days=5) for each in charges)


def test_a_plans_own_policy_overrides_the_default(shop):
    CollectionPolicyFactory(plan=Plan.objects.get(), lead_days=4)
    shop.adopt()
    shop.until("02-06 12:00")
    assert shop.bill().status == "success"


def test_a_free_plan_renews_without_payment_or_notice(shop):
    PlanFactory(code="free", free=True, allowances={"tokens": 10})
    shop.start(plan="free")
    assert (shop.subscription().status, shop.tokens()) == ("active", 10)
    shop.jump("04-15 00:00")
    assert shop.tier() == "active"
    inline.run_due()
    assert shop.subscription().current_period_end == at("05-10 14:00")
    assert shop.tokens() == 10
    assert shop.attempts() == []
    assert shop.notices() == []


def test_staff_can_extend_grace(shop):
    id = shop.adopt(agreement=False)
    shop.until("02-14 00:00")
    until = at("02-20 00:00")
    extend_grace(subscription_id=id, until=until, reason="Abroad.", actor="staff", now=clock.now())
    assert (shop.tier(), shop.subscription().status) == ("grace", "past_due")
    shop.until(until)
    assert shop.tier() == "suspended"


def test_a_failing_grant_is_retried_and_never_touches_the_payment(shop, monkeypatch):
    shop.adopt()
    shop.adopt("c2")
    shop.until("02-08 07:00")
    set_allowances = allowances.set_allowances

    def refuse_c1(services, now):
        if any(each.customer_id == "c1" and len(each.allowances) > 1 for each in services):
            raise RuntimeError("The grant failed.")
        set_allowances(services, now)

    with monkeypatch.context() as patch:
        patch.setattr(allowances, "set_allowances", refuse_c1)
        shop.jump("02-08 12:00")
        shop.wait(minutes=10)
    assert (shop.bill().status, shop.bill().fulfilled_at) == ("success", None)
    assert "paid_not_granted" in shop.cases()
    assert shop.bill("c2").fulfilled_at

    shop.wait(hours=1)
    assert Grant.objects.filter(source=shop.bill().id).count() == 1
    assert (shop.net(), shop.cases()) == (5000, [])


def test_a_case_about_failing_work_closes_once_the_work_goes_through(shop, monkeypatch):
    shop.adopt()
    with monkeypatch.context() as patch:
        patch.setattr(sync, "set_access", lambda *_: 1 // 0)
        shop.until("02-03 07:00")
    assert (shop.cases(), shop.bills()) == (["work_failing"], [])
    shop.wait(minutes=15)
    assert (shop.cases(), len(shop.bills())) == ([], 1)


class TestWhenWeMissTheWindow:
    def assert_postponed_and_then_paid(self, shop, end):
        assert (shop.subscription().paid_through, shop.tier()) == (at(end), "active")
        assert controls.agreement(shop.agreement_no()).due_date == at(end).date()
        assert "renewal_postponed" in shop.notices()
        told = clock.now()
        shop.until(end)
        (attempt,) = shop.attempts()
        assert attempt.created_at - told >= timedelta(days=5)
        assert (shop.bill().status, shop.bill().period_start) == ("success", at(end))

    def test_an_outage_lengthens_the_period_with_quota_in_proportion(self, shop):
        shop.adopt()
        shop.until("02-07 00:00")
        shop.jump("02-14 09:00")
        assert shop.tier() == "grace"
        inline.run_due()
        assert shop.bills()[0].status == "closed"
        assert shop.tokens() == 1000 + 1000 * 11 // 28
        self.assert_postponed_and_then_paid(shop, "02-21 14:00")

    def test_a_late_adoption_gets_its_whole_notice(self, shop):
        shop.adopt(start=at("01-12 14:00") - timedelta(days=31), end=at("01-12 14:00"))
        inline.run_due()
        self.assert_postponed_and_then_paid(shop, "01-17 14:00")

    def test_a_pause_postpones_once_it_is_lifted(self, shop):
        shop.adopt()
        pause = shop.post("pauses", scope="all", reason="Audit.")["id"]
        shop.until("02-15 09:00")
        assert shop.tier() == "grace"
        shop.post(f"pauses/{pause}/lift", reason="Done.")
        inline.run_due()
        self.assert_postponed_and_then_paid(shop, "02-22 14:00")

    def test_a_customers_own_failure_postpones_nothing(self, shop):
        controls.decline("c1", FUNDS, times=None)
        shop.adopt()
        shop.until("02-10 12:00")
        shop.jump("02-11 15:00")
        inline.run_due()
        assert (shop.tier(), len(shop.bills())) == ("restricted", 1)


class TestWhenTheChannelsDateDiffers:
    def adopt_with_date(self, shop, due):
        id = shop.adopt()
        controls.change_agreement(shop.agreement_no(), due_date=at(f"{due} 12:00").date())
        return id

    def test_a_date_behind_is_moved_before_any_charge(self, shop):
        self.adopt_with_date(shop, "01-10")
        controls.inject("c1", "lose_reply", method=MOVE)
        shop.until("02-08 12:00")
        assert ([each.status for each in shop.attempts()], shop.cases()) == (["succeeded"], [])

    @pytest.mark.parametrize(
        ("code", "by"),
        [("ILLEGAL_EXECUTION_TIME", "02-10 00:00"), ("A_CODE_NOBODY_LISTED", "02-10 01:00")],
    )
    def test_a_date_that_cannot_be_moved_is_a_case_and_a_pay_link(self, shop, code, by):
        self.adopt_with_date(shop, "01-10")
        controls.inject("c1", "decline", code=code, method=MOVE, times=None)
        shop.until(by)
        assert (shop.bill().status, shop.attempts()) == ("action_required", [])
        assert shop.cases() == ["agreement_stuck"]

    @pytest.mark.parametrize(
        ("was_collected", "status"), [(True, "success"), (False, "action_required")]
    )
    def test_a_date_ahead_asks_for_no_payment_until_staff_decide(self, shop, was_collected, status):
        id = self.adopt_with_date(shop, "03-10")
        shop.until("02-12 00:00")
        assert shop.bills() == []
        assert shop.cases() == ["date_ahead"]
        assert shop.tier() == "grace"

        resolve_date_ahead(
            subscription_id=id, was_collected=was_collected, reason="", actor="s", now=clock.now()
        )
        inline.run_due()
        assert shop.bill().status == status
        assert shop.cases() == []
        assert shop.net() == 0

    def test_a_date_found_ahead_before_a_retry_stops_it(self, shop):
        controls.decline("c1", FUNDS)
        shop.adopt()
        shop.until("02-08 12:00")
        controls.change_agreement(shop.agreement_no(), due_date=at("03-10 12:00").date())
        shop.until("02-11 00:00")
        assert (len(shop.attempts()), shop.cases()) == (1, ["date_ahead"])
        assert shop.pay()["result"] == "confirming"


def test_the_largest_allowance_survives_a_postponement_longer_than_its_period(shop):
    PlanFactory(code="unlimited", weekly=True, allowances={"tokens": 2**63 - 1})
    shop.adopt(plan="unlimited", end=at("01-17 14:00"))
    shop.jump("01-22 09:00")
    shop.wait(minutes=1)
    shop.post("reservations", customer="c1", resource="chat", quantity=10)
    assert (shop.tier(), shop.cases()) == ("active", [])


def test_a_reason_with_values_is_stored_in_english_and_shown_in_either_language(shop):
    shop.adopt()
    id, until = shop.subscription().id, clock.now() + timedelta(days=40)
    extend_grace(subscription_id=id, until=until, reason="Paid", actor="staff", now=clock.now())
    entry = History.objects.get(action="subscription.extend_grace")
    assert entry.reason == f"Until {until.isoformat()}. Paid"
    with translation.override("en"):
        assert entry.get_reason_display() == entry.reason
    with translation.override("zh-hans"):
        assert entry.get_reason_display() == f"延长至 {until.isoformat()}。Paid"
