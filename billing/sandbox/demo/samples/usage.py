"""Model calls: reported in batches through the last weeks, and a few through the gate."""

from datetime import timedelta

from billing.sandbox.demo.scenario import Scenario

DAYS_AGO = (20, 15, 10, 7, 4, 2, 0)
EVENTS_A_DAY = 120
GATED_CALLS = 20
# The largest call of each resource.
SIZES = {"chat-lite": 60_000, "chat-pro": 120_000, "image": 4}


def schedule(scenario: Scenario) -> None:
    for days in DAYS_AGO:
        scenario.at(scenario.end - timedelta(days=days), _report, scenario, days)
    scenario.at(scenario.end, _call_through_gate, scenario)


def _call(scenario: Scenario) -> dict[str, str | int]:
    resource = scenario.random.choice(list(SIZES))
    return {
        "customer": scenario.random.choice(scenario.subscribers),
        "resource": resource,
        "quantity": scenario.random.randint(1, SIZES[resource]),
    }


def _report(scenario: Scenario, day: int) -> None:
    events = [{"key": f"demo-{day}-{number}", **_call(scenario)} for number in range(EVENTS_A_DAY)]
    scenario.post("/usage", events=events)


def _call_through_gate(scenario: Scenario) -> None:
    for _ in range(GATED_CALLS):
        call = _call(scenario)
        if held := scenario.try_post("/reservations", **call):
            scenario.post(f"/reservations/{held['id']}/settle", quantity=call["quantity"])
