"""Subscriptions that Alipay runs, and agents that pay by the request."""

from datetime import timedelta

from billing.sandbox.demo.scenario import Scenario

# Code, name, price in fen and tokens a week.
PLANS = [
    ("weekly", "Weekly 周卡", 9_00, 400_000),
    ("weekly-max", "Weekly Max 大周卡", 25_00, 1_500_000),
]
SEARCH = {"resource": "/v1/search", "amount": 20}


def subscribe(scenario: Scenario) -> None:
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
        scenario.confirm(scenario.post(f"/subscriptions/{id}/sign"))
    scenario.post("/test/faults", customer=customers[0], kind="decline", times=None)
    scenario.at(scenario.now + timedelta(days=3), _change_minds, scenario, *ids[1:3])


def _change_minds(scenario: Scenario, upgrader: str, leaver: str) -> None:
    scenario.confirm(scenario.post(f"/subscriptions/{upgrader}/change_plan", plan="weekly-max"))
    scenario.post(f"/subscriptions/{leaver}/cancel")


def sell_requests(scenario: Scenario) -> None:
    """Sells five requests. One is never paid, one is never redeemed, and three are served."""
    _, *challenges = (scenario.post("/paid_requests", **SEARCH) for _ in range(5))
    _, *proofs = (
        scenario.post("/test/pay_challenge", payment_needed=each["payment_needed"])["payment_proof"]
        for each in challenges
    )
    for proof in proofs:
        paid = scenario.post("/paid_requests/redeem", payment_proof=proof, **SEARCH)
        scenario.post(f"/paid_requests/{paid['id']}/fulfil")
