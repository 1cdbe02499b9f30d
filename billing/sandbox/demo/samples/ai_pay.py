"""Subscriptions that Alipay runs, and agents that pay by the request."""

from datetime import timedelta
from functools import partial

from billing.sandbox.demo.stage import Stage

# Code, name, price in fen and tokens a week.
PLANS = [
    ("weekly", "Weekly 周卡", 9_00, 400_000),
    ("weekly-max", "Weekly Max 大周卡", 25_00, 1_500_000),
]
SEARCH = {"resource": "/v1/search", "amount": 20}


def script(stage: Stage) -> None:
    stage.at(stage.end - timedelta(days=8), partial(_subscribe, stage))
    stage.at(stage.end - timedelta(days=2), partial(_sell_requests, stage))


def _subscribe(stage: Stage) -> None:
    for code, name, amount, tokens in PLANS:
        terms = {"amount": amount, "currency": "CNY", "interval": "day", "interval_count": 7}
        allowances = {"tokens": tokens}
        stage.post(
            "/plans", code=code, name=name, channel="alipay_managed", allowances=allowances, **terms
        )
    customers = stage.add_customers(4)
    ids = [stage.post("/subscriptions", customer=each, plan="weekly")["id"] for each in customers]
    for id in ids:
        _confirm(stage, f"/subscriptions/{id}/sign")
    stage.post("/test/faults", customer=customers[0], kind="decline", times=None)
    stage.at(stage.now + timedelta(days=3), partial(_change_minds, stage, *ids[1:3]))


def _change_minds(stage: Stage, upgrader: str, leaver: str) -> None:
    _confirm(stage, f"/subscriptions/{upgrader}/change_plan", plan="weekly-max")
    stage.post(f"/subscriptions/{leaver}/cancel")


def _confirm(stage: Stage, path: str, **body: str) -> None:
    stage.post("/test/cashier", url=stage.post(path, **body)["url"])


def _sell_requests(stage: Stage) -> None:
    """One agent never pays, one pays and never returns, and the rest are served."""
    _, *challenges = (stage.post("/paid_requests", **SEARCH) for _ in range(5))
    _, *proofs = (
        stage.post("/test/pay_challenge", payment_needed=each["payment_needed"])["payment_proof"]
        for each in challenges
    )
    for proof in proofs:
        paid = stage.post("/paid_requests/redeem", payment_proof=proof, **SEARCH)
        stage.post(f"/paid_requests/{paid['id']}/fulfil")
