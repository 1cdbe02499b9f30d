"""New customers at the cashier, and what some of them ask for later."""

from datetime import timedelta
from functools import partial

from billing.sandbox.demo.stage import Stage

CASHIER_ACTIONS = ("confirm", "confirm", "confirm", "confirm", "pay_only", "sign_only", "open")


def script(stage: Stage) -> None:
    stage.at(stage.end - timedelta(days=12), partial(_check_out, stage))


def _check_out(stage: Stage) -> None:
    started = []
    for customer, action in zip(
        stage.add_customers(len(CASHIER_ACTIONS)), CASHIER_ACTIONS, strict=True
    ):
        subscription = stage.post("/subscriptions", customer=customer, plan="plus")
        bill = stage.latest_bill(customer)
        offer = stage.post(f"/bills/{bill['id']}/pay", sign=True)
        stage.post("/test/cashier", url=offer["url"], action=action)
        started.append(subscription["id"])
    stage.at(stage.now + timedelta(days=3), partial(_change_minds, stage, *started[:2]))


def _change_minds(stage: Stage, leaver: str, complainer: str) -> None:
    stage.post(f"/subscriptions/{leaver}/cancel")
    bill = stage.get("/bills", subscription=complainer)["data"][0]
    stage.post("/refunds", bill=bill["id"], amount=10_00, reason="Images were slow for a day")
