"""Subscriptions that Alipay runs, and agents that pay by the request."""

from datetime import timedelta
from functools import partial

from billing.sandbox.demo.scenario import Scenario

# Code, name, price in fen and tokens a week.
PLANS = [
    ("weekly", "Weekly 周卡", 9_00, 400_000),
    ("weekly-max", "Weekly Max 大周卡", 25_00, 1_500_000),
]
SEARCH = {"resource": "/v1/search", "amount": 20}


def schedule(scenario: Scenario) -> None:
    scenario.at(scenario.end - timedelta(days=8), partial(_subscribe, scenario))
    scenario.at(scenario.end - timedelta(days=2), partial(_sell_requests, scenario))


def _subscribe(scenario: Scenario) -> None:
    for code, name, amount, tokens in PLANS:
        terms = {"amount": amount, "currency": "CNY", "interval": "day", "interval_count": 7}
        allowances = {"tokens": tokens}
        scenario.post(
            "/plans", code=code, name=name, channel="alipay_managed", allowances=allowances, **terms
        )
    customers = scenario.add_customers(4)
    ids = [
        scenario.post("/subscriptions", customer=each, plan="weekly")["id"] for each in customers
    ]
    for id in ids:
        _confirm(scenario, f"/subscriptions/{id}/sign")
    scenario.post("/test/faults", customer=customers[0], kind="decline", times=None)
    scenario.at(scenario.now + timedelta(days=3), partial(_change_minds, scenario, *ids[1:3]))


def _change_minds(scenario: Scenario, upgrader: str, leaver: str) -> None:
    _confirm(scenario, f"/subscriptions/{upgrader}/change_plan", plan="weekly-max")
    scenario.post(f"/subscriptions/{leaver}/cancel")


def _confirm(scenario: Scenario, path: str, **body: str) -> None:
    scenario.post("/test/cashier", url=scenario.post(path, **body)["url"])


def _sell_requests(scenario: Scenario) -> None:
    """Sells five requests. One is never paid, one is never redeemed, and three are served."""
    _, *challenges = (scenario.post("/paid_requests", **SEARCH) for _ in range(5))
    _, *proofs = (
        scenario.post("/test/pay_challenge", payment_needed=each["payment_needed"])["payment_proof"]
        for each in challenges
    )
    for proof in proofs:
        paid = scenario.post("/paid_requests/redeem", payment_proof=proof, **SEARCH)
        scenario.post(f"/paid_requests/{paid['id']}/fulfil")
