from datetime import timedelta

import pytest

from billing import operations
from billing.channels.protocol import PaymentOutcome, Result
from billing.collection import charge as charging
from billing.collection.proofs import Report, Source
from billing.collection.settle import settle
from billing.models import ChannelMessage, Pause
from billing.sandbox import controls
from config.core import clock
from config.jobs import inline
from entitlements.models import Grant
from tests.billing.shop import FUNDS

QUERY = "alipay.trade.query"


def charge(shop, *faults, **options):
    controls.behave(notifies=False)
    for fault in faults:
        controls.inject("c1", fault, **options)
    shop.adopt()
    moment = shop.until_first_charge()
    inline.run_due()
    return moment


def claim_without_sending(shop, monkeypatch):
    shop.adopt()
    shop.until_first_charge()
    with monkeypatch.context() as patch:
        patch.setattr(charging, "send", lambda attempts: None)
        charging.charge_due(clock.now())
    return shop.attempts()[0]


def apply_outcome(asked, source, result, started_at=None, **fields):
    outcome = PaymentOutcome(result=result, **fields)
    assert settle([Report(asked, outcome, source, started_at or clock.now())], clock.now())
    return type(asked).objects.get(id=asked.id)


@pytest.mark.parametrize(
    "fault", ["lose_reply", "server_error", "system_error", "garbled", "bad_signature", "unsigned"]
)
def test_money_taken_behind_a_bad_reply_is_found_by_query_and_never_taken_again(shop, fault):
    charge(shop, fault)
    assert (shop.bill().status, shop.bill().next_retry_at) == ("unknown", None)

    shop.wait(seconds=15)
    (attempt,) = shop.attempts()
    assert attempt.status == "succeeded"
    assert attempt.sends == 1
    assert shop.bill().status == "success"
    assert controls.money("c1").payments == 1


@pytest.mark.parametrize("replays_success", [False, True])
@pytest.mark.parametrize("fault", ["lose_request", "deliver_late"])
def test_a_request_that_is_lost_or_late_is_sent_again_under_its_own_number(
    shop, fault, replays_success
):
    controls.behave(replays_success=replays_success, enforces_window=False)
    charge(shop, fault, delay_seconds=16)
    shop.wait(hours=1)

    (attempt,) = shop.attempts()
    methods = ChannelMessage.objects.filter(record_id=attempt.id).order_by("id")
    assert [message.method for message in methods] == [
        "alipay.trade.pay",
        QUERY,
        "alipay.trade.pay",
    ]
    assert attempt.sends == 2
    assert shop.bill().status == "success"
    assert shop.net() == 5000


def test_an_unanswered_attempt_is_queried_on_schedule_and_becomes_a_case(shop):
    controls.inject("c1", "lose_request", method=QUERY, times=None)
    started = charge(shop, "lose_reply")
    shop.wait(hours=2)

    queries = ChannelMessage.objects.filter(method=QUERY).order_by("id")
    seconds = [(message.at - started).total_seconds() for message in queries]
    assert seconds == [15, 60, 300, 900, 1201, 3600, 7200]
    assert (shop.cases(), len(shop.attempts())) == (["unknown_payment"], 1)
    assert shop.pay()["result"] == "confirming"

    controls.clear_faults()
    assert shop.pay()["result"] == "paid"
    assert (shop.cases(), shop.net()) == ([], 5000)


def test_the_customer_stays_in_grace_for_a_week_while_our_charge_is_unresolved(shop):
    controls.inject("c1", "lose_request", method=QUERY, times=None)
    charge(shop, "lose_reply")
    inline.run_due()
    shop.jump("02-17 13:59")
    assert shop.tier() == "grace"
    shop.jump("02-17 14:00")
    assert shop.tier() == "suspended"


@pytest.mark.parametrize("route", ["query", "notification", "operator"])
def test_every_route_settles_an_unknown_attempt_and_grants_once(shop, route):
    controls.inject("c1", "lose_reply")
    controls.inject("c1", "delay_notification", delay_seconds=3600)
    shop.adopt()
    shop.until_first_charge()
    inline.run_due()

    if route == "query":
        shop.wait(seconds=15)
    elif route == "notification":
        controls.deliver(controls.notifications("c1")[0])
    else:
        operations.query_now(bill_id=shop.bill().id, actor="staff", now=clock.now())
    assert (shop.bill().status, shop.bill().next_retry_at) == ("success", None)
    shop.wait(hours=2)
    assert Grant.objects.filter(source=shop.bill().id).count() == 1
    assert shop.notices().count("receipt") == 1


def test_a_run_of_unanswered_charges_pauses_the_channel_until_a_probe_is_answered(shop):
    for number in range(8):
        shop.adopt(f"c{number}")
    shop.until("02-08 07:00")
    controls.start_outage()
    shop.until("02-08 20:00")
    assert shop.cases() == ["channel_paused"]
    assert Pause.objects.get().cause == "unanswered"

    controls.end_outage()
    shop.until("02-09 20:00")
    assert shop.cases() == []
    assert controls.money().double_charges == 0


class TestWhenAnAttemptHasFailed:
    def test_a_send_that_never_left_ends_it(self, shop):
        charge(shop, "unreachable")
        assert (shop.attempts()[0].proof, shop.bill().status) == ("never_sent", "retry_wait")

    def test_a_resend_that_never_left_says_nothing_of_the_first_send(self, shop):
        charge(shop, "lose_request", "unreachable")
        shop.wait(seconds=15)
        (attempt,) = shop.attempts()
        assert (attempt.sends, attempt.status) == (2, "unknown")

    @pytest.mark.parametrize(("leaves_trade", "proof"), [(True, "closed"), (False, "refused")])
    def test_a_refusal_ends_it_only_after_closing(self, shop, leaves_trade, proof):
        controls.behave(refusal_leaves_trade=leaves_trade)
        controls.inject("c1", "lose_request", method="alipay.trade.close")
        controls.decline("c1", FUNDS)
        charge(shop)
        assert shop.attempts()[0].status == "closing"
        assert shop.pay()["result"] in ("confirming", "pay")
        shop.wait(minutes=1)
        assert shop.attempts()[0].proof == proof

    def test_a_refused_trade_that_the_customer_pays_before_we_close_it_counts(self, shop):
        controls.inject("c1", "lose_request", method="alipay.trade.close")
        controls.decline("c1", FUNDS)
        charge(shop)
        controls.pay_trade(shop.attempts()[0].order_no)
        shop.until("02-11 00:00")
        assert len(shop.attempts()) == 1
        assert shop.bill().status == "success"
        assert shop.net() == 5000

    def test_a_refused_resend_does_not_end_it_while_the_first_send_can_arrive(self, shop):
        controls.behave(refusal_leaves_trade=False, enforces_window=False)
        controls.inject("c1", "deliver_late", delay_seconds=600)
        controls.decline("c1", "ACQ.PAYMENT_FAIL")
        charge(shop)
        shop.wait(minutes=9)
        assert [attempt.status for attempt in shop.attempts()] == ["closing"]
        shop.wait(hours=1)
        assert (len(shop.attempts()), shop.net()) == (1, 5000)

    def test_a_close_begun_before_the_refusal_proves_nothing(self, shop, monkeypatch):
        before_refusal = claim_without_sending(shop, monkeypatch)
        refused = apply_outcome(before_refusal, Source.CHARGE, Result.DECLINED, code=FUNDS)
        assert apply_outcome(before_refusal, Source.CLOSE, Result.NOT_FOUND).status == "closing"
        assert apply_outcome(refused, Source.CLOSE, Result.NOT_FOUND).proof == "refused"

    def test_only_a_query_started_five_minutes_after_expiry_ends_it(self, shop, monkeypatch):
        attempt = claim_without_sending(shop, monkeypatch)
        margin_ends = attempt.expires_at + timedelta(minutes=5)
        clock.set_test_clock(margin_ends + timedelta(minutes=1))
        assert apply_outcome(attempt, Source.QUERY, Result.NOT_FOUND, margin_ends).is_open
        assert apply_outcome(attempt, Source.CLOSE, Result.NOT_FOUND).is_open
        assert apply_outcome(attempt, Source.QUERY, Result.UNKNOWN).is_open
        assert apply_outcome(attempt, Source.QUERY, Result.NOT_FOUND).proof == "expired"
        assert shop.bill().failure_class == "transient"

    def test_an_order_said_to_be_paid_is_never_ended_by_not_being_found(self, shop, monkeypatch):
        attempt = claim_without_sending(shop, monkeypatch)
        apply_outcome(attempt, Source.CHARGE, Result.DECLINED, code="ACQ.TRADE_HAS_SUCCESS")
        shop.wait(hours=2)
        assert (shop.attempts()[0].status, shop.cases()) == ("unknown", ["unknown_payment"])

    def test_a_stalled_worker_does_not_send_an_expired_attempt(self, shop, monkeypatch):
        attempt = claim_without_sending(shop, monkeypatch)
        clock.set_test_clock(attempt.expires_at)
        charging.send([attempt])
        assert (list(controls.trades("c1")), shop.attempts()[0].proof) == ([], "never_sent")

    @pytest.mark.parametrize("shows_payment", [True, False])
    def test_closed_after_a_payment_records_payment_and_refund(self, shop, shows_payment):
        controls.behave(refunded_trade_shows_payment=shows_payment)
        charge(shop, "lose_reply")
        controls.refund_in_console(shop.attempts()[0].order_no)
        shop.until("02-11 00:00")
        assert (len(shop.attempts()), shop.net()) == (1, 0)
        assert shop.bill().status == ("refunded" if shows_payment else "action_required")

    def test_the_watch_for_a_late_payment_outlasts_unanswered_queries(self, shop):
        controls.behave(honours_expiry=False, enforces_window=False)
        controls.behave(enforces_hours=False, notifies=False)
        controls.inject("c1", "deliver_late", delay_seconds=12 * 3600)
        charge(shop, "lose_request", times=3)
        shop.wait(hours=10)
        controls.inject("c1", "lose_reply", method="alipay.trade.query", times=2)
        shop.wait(hours=20)

        assert (controls.money("c1").payments, shop.net()) == (2, 5000)

    def test_a_payment_taken_after_its_signed_expiry_is_found_and_returned(self, shop):
        controls.behave(honours_expiry=False, enforces_window=False)
        controls.inject("c1", "deliver_late", delay_seconds=3600)
        charge(shop, "lose_request", times=3)
        shop.wait(days=1)

        late, second = shop.attempts()
        assert (late.is_surplus, second.status) == (True, "succeeded")
        assert (controls.money("c1").payments, shop.net()) == (2, 5000)
        assert (shop.bill().status, shop.cases()) == ("success", [])
        assert Pause.objects.get(cause="double_payment").lifted_at
