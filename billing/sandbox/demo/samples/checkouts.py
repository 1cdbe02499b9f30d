"""New customers at the cashier, and what some of them ask for later."""

from datetime import timedelta
from functools import partial

from billing.sandbox.demo.scenario import Scenario

CASHIER_ACTIONS = ("confirm", "confirm", "confirm", "confirm", "pay_only", "sign_only", "open")


def schedule(scenario: Scenario) -> None:
    scenario.at(scenario.end - timedelta(days=12), partial(_check_out, scenario))


def _check_out(scenario: Scenario) -> None:
    started = []
    for customer, action in zip(
        scenario.add_customers(len(CASHIER_ACTIONS)), CASHIER_ACTIONS, strict=True
    ):
        subscription = scenario.post("/subscriptions", customer=customer, plan="plus")
        bill = scenario.latest_bill(customer)
        offer = scenario.post(f"/bills/{bill['id']}/pay", sign=True)
        scenario.post("/test/cashier", url=offer["url"], action=action)
        started.append(subscription["id"])
    scenario.at(scenario.now + timedelta(days=3), partial(_change_minds, scenario, *started[:2]))


def _change_minds(scenario: Scenario, leaver: str, complainer: str) -> None:
    scenario.post(f"/subscriptions/{leaver}/cancel")
    bill = scenario.get("/bills", subscription=complainer)["data"][0]
    scenario.post("/refunds", bill=bill["id"], amount=10_00, reason="Images were slow for a day")
