"""A seeded customer acts at random while calls and messages go wrong."""

import random
from contextlib import suppress
from datetime import timedelta

import pytest

from billing.models import Attempt
from billing.sandbox import controls
from billing.sandbox.gateway.managed.orders import LIVE
from billing.sandbox.models import Subscription as Theirs
from config.core import clock
from config.core.errors import DomainError
from config.jobs import inline

CALL_FAULTS = ("lose_request", "lose_reply", "deliver_late", "bad_signature", "system_error")
MESSAGE_FAULTS = [kind for kind in controls.FaultKind if kind.endswith("_notification")]
ANY_STATUS = (200, 201, 409, 503)
PLANS = {"w1": 1000, "w2": 2000, "w3": 4000}


def take_random_action(shop, seller, dice):
    plan, reply = dice.choice(list(PLANS)), {}
    action = dice.choice(["change_plan"] * 3 + ["undo_cancel", "cancel", "unsign", "refund"])
    subscription = shop.subscription()
    if subscription.status in ("canceled", "pending"):
        shop.post("subscriptions", ANY_STATUS, customer="c1", plan=plan)
        reply = seller.post_action("sign", ANY_STATUS)
    elif action == "unsign":
        seller.unsign()
    elif action == "refund":
        shop.post("refunds", (201, 400, 409), bill=shop.bill().id, amount=100, reason="Slow")
    elif action == "cancel":
        seller.post_action(action, at_period_end=dice.random() < 0.7)
    else:
        reply = seller.post_action(
            action, ANY_STATUS, **({"plan": plan} if action == "change_plan" else {})
        )
    if reply.get("url"):
        controls.pay_link(reply["url"])


@pytest.mark.parametrize("seed", [1])
def test_both_sides_agree_in_the_end(shop, seller, seed):
    dice = random.Random(seed)

    def pick(occasion):
        kinds = MESSAGE_FAULTS if occasion.is_notification else CALL_FAULTS
        if dice.random() < (0.5 if occasion.is_notification or occasion.is_charge else 0.1):
            return controls.Fault(kind="decline" if occasion.is_charge else dice.choice(kinds))
        return None

    for code, amount in PLANS.items():
        seller.plan(code, amount=amount, interval="day", interval_count=7)
    shop.start(plan="w1")
    with controls.picking_faults(pick):
        for _ in range(20):
            with suppress(controls.Refusal, DomainError):
                take_random_action(shop, seller, dice)
            clock.set_test_clock(clock.now() + timedelta(hours=dice.choice([0, 0, 1, 20, 75, 150])))
            if dice.random() < 0.8:
                inline.run_due()
    shop.wait(hours=25)

    paid = Attempt.objects.filter(status="succeeded")
    assert {each.trade_no for each in paid} == {each.trade_no for each in controls.payments("c1")}
    assert sum(each.amount - each.refunds_committed for each in paid) == shop.net()
    ours, running = shop.subscription(), Theirs.objects.filter(status__in=LIVE)
    renewing = running.filter(cancel_at_period_end=False)
    assert renewing.count() == ours.renews
    for theirs in renewing:
        price = (theirs.pending_price or theirs.price).content["unit_amount"]
        assert (ours.paid_through, ours.renewal_amount) == (theirs.period_end, price)
    assert shop.cases() == []
