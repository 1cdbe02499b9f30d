"""An unpaid usage bill is topped up for, paid from returned credit, or chased."""

import pytest

from billing.fulfilment.fulfil import fulfil_due_bills
from billing.models import Case
from billing.sandbox import controls
from config.core import clock
from config.jobs import inline


@pytest.fixture
def metered(store):
    """Each token beyond the allowance costs one fen, and is billed at once."""
    store.price((None, "1"), bill_after_units=1)
    store.adopt()
    store.use(1000)
    return store


def owe(store, amount):
    store.use(amount)
    inline.run_due()
    return store.of_kind("usage")[-1].id


def status(store, bill):
    return store.get(f"bills/{bill}")["status"]


class TestTopUp:
    @pytest.mark.parametrize(("debt", "charged"), [(3000, 4000), (7000, 8000), (1000, 2000)])
    def test_it_repeats_until_the_debt_is_covered(self, metered, debt, charged):
        metered.top_up(amount=2000, threshold=500)
        bill = owe(metered, debt)
        assert status(metered, bill) == "success"
        assert metered.net() == charged
        assert metered.credit() == 1000
        metered.reserve(1)

    def test_credit_above_the_threshold_and_below_the_debt_is_topped_up(self, metered):
        metered.buy_credit(2500)
        metered.top_up(amount=2000, threshold=500)
        assert status(metered, owe(metered, 3000)) == "success"
        assert metered.credit() == 1500

    def test_it_stops_at_the_monthly_limit_and_goes_on_next_month(self, metered):
        metered.top_up(amount=2000, threshold=0, monthly_limit=4000)
        bill = owe(metered, 5000)
        metered.until("01-31 23:00")
        assert (metered.net(), status(metered, bill)) == (4000, "action_required")
        assert metered.notices().count("topup_limit_reached") == 1
        metered.until("02-01 12:00")
        assert (metered.net(), status(metered, bill)) == (6000, "success")

    def test_signing_covers_a_debt_from_before(self, metered):
        bill = owe(metered, 3000)
        metered.top_up(amount=2000, threshold=0)
        assert (metered.net(), status(metered, bill)) == (4000, "success")

    def test_a_refused_charge_is_repeated_only_with_each_reminder(self, metered):
        metered.top_up(amount=2000, threshold=0)
        controls.decline("c1", times=None)
        owe(metered, 3000)
        metered.wait(days=20)
        assert len(metered.of_kind("credit")) == 4

    @pytest.mark.parametrize("amount", [2000, 500])
    def test_a_refunded_top_up_is_not_charged_again_at_once(self, metered, amount):
        metered.top_up(amount=2000, threshold=0, monthly_limit=2000)
        owe(metered, 3000)
        (bought,) = metered.of_kind("credit")
        metered.post("refunds", bill=bought.id, amount=amount, reason="Unwanted")
        metered.until("02-01 12:00")
        assert metered.net() == 2000 - amount

    def test_a_purchase_is_no_debt_and_buys_one(self, store):
        store.agent(approval_above=None)
        store.top_up(amount=200, threshold=0)
        store.buy(1000)
        inline.run_due()
        assert store.net() == 200


class TestReturnedCredit:
    @pytest.fixture
    def pack_bill(self, store):
        """A pack that took 900 of a lot of 1,000, which lasts two days."""
        store.buy_credit(1000, valid_days=2)
        return store.post("packs/boost/buy", customer="c1", use_credit=True)["id"]

    @pytest.mark.parametrize("written_off", [True, False])
    def test_an_expired_lot_gives_it_thirty_days(self, store, pack_bill, written_off):
        (store.until if written_off else store.jump)("01-15 14:00")
        store.post("refunds", bill=pack_bill, reason="Unused")
        fulfil_due_bills(clock.now())
        inline.run_due()
        assert store.ledger()[2:] == [("expired", -100), ("returned", 900)]
        store.until("02-14 13:59")
        assert store.credit() == 900
        store.until("02-14 14:00")
        assert store.credit() == 0

    def test_a_live_lot_keeps_its_expiry(self, store, pack_bill):
        store.post("refunds", bill=pack_bill, reason="Unused")
        store.until("01-12 13:59")
        assert store.credit() == 1000
        store.until("01-12 14:00")
        assert store.credit() == 0

    def test_a_refund_that_fails_after_the_expiry_loses_nothing(self, store):
        bill = store.buy_credit(1000, valid_days=2)
        controls.inject(
            "c1", "decline", method="alipay.trade.refund", code="ACQ.TRADE_NOT_ALLOW_REFUND"
        )
        store.post("refunds", bill=bill, reason="Leaving")
        store.jump("01-15 14:00")
        inline.run_due()
        assert store.credit() == 1000

    def test_it_pays_a_waiting_usage_bill(self, metered):
        metered.buy_credit(500)
        first, second = owe(metered, 500), owe(metered, 400)
        metered.post("refunds", bill=first, reason="Goodwill")
        inline.run_due()
        assert (status(metered, second), metered.credit()) == ("success", 100)


class TestReminders:
    def reminders(self, store):
        return store.notices().count("usage_bill_reminder")

    def test_they_come_after_3_7_and_14_days_and_then_a_case(self, metered):
        bill = owe(metered, 3000)
        for moment, sent in [("01-13 13:59", 0), ("01-13 14:00", 1), ("01-24 13:59", 2)]:
            metered.until(moment)
            assert (self.reminders(metered), metered.cases()) == (sent, [])
        metered.until("01-24 14:00")
        assert (self.reminders(metered), metered.cases()) == (3, ["usage_unpaid"])
        assert Case.objects.values_list("bill", "amount").get() == (bill, 3000)
        metered.until("02-05 00:00")
        assert self.reminders(metered) == 3
        metered.settle(bill)
        assert metered.cases() == []

    @pytest.mark.parametrize("ending", ["pay", "waive"])
    def test_they_stop_when_nothing_is_owed(self, metered, ending):
        bill = owe(metered, 3000)
        if ending == "pay":
            metered.settle(bill)
        else:
            metered.post(f"bills/{bill}/waive", reason="Goodwill")
        metered.wait(days=15)
        assert (self.reminders(metered), metered.cases()) == (0, [])

    def test_one_waits_for_a_payment_under_way(self, metered):
        bill = owe(metered, 3000)
        metered.until("01-13 13:59")
        metered.post(f"bills/{bill}/pay")
        metered.wait(minutes=2)
        assert self.reminders(metered) == 0
        metered.wait(hours=5)
        assert self.reminders(metered) == 1

    def test_those_missed_in_an_outage_come_as_one(self, metered):
        owe(metered, 3000)
        metered.jump("01-20 14:00")
        inline.run_due()
        assert self.reminders(metered) == 1
