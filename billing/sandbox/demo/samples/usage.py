"""Model calls: reported in batches through the last weeks, and a few through the gate."""

from datetime import timedelta
from functools import partial

from billing.sandbox.demo.stage import Stage

DAYS_AGO = (20, 15, 10, 7, 4, 2, 0)
EVENTS_A_DAY = 120
GATED_CALLS = 20
# The largest call of each resource.
SIZES = {"chat-lite": 60_000, "chat-pro": 120_000, "image": 4}


def script(stage: Stage) -> None:
    for days in DAYS_AGO:
        stage.at(stage.end - timedelta(days=days), partial(_report, stage, days))
    stage.at(stage.end, partial(_call_through_gate, stage))


def _call(stage: Stage) -> dict[str, str | int]:
    resource = stage.random.choice(list(SIZES))
    return {
        "customer": stage.random.choice(stage.subscribers),
        "resource": resource,
        "quantity": stage.random.randint(1, SIZES[resource]),
    }


def _report(stage: Stage, day: int) -> None:
    events = [{"key": f"demo-{day}-{number}", **_call(stage)} for number in range(EVENTS_A_DAY)]
    stage.post("/usage", events=events)


def _call_through_gate(stage: Stage) -> None:
    for _ in range(GATED_CALLS):
        call = _call(stage)
        if held := stage.try_post("/reservations", **call):
            stage.post(f"/reservations/{held['id']}/settle", quantity=call["quantity"])
