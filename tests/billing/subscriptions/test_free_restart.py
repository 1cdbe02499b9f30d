from datetime import datetime

from billing.sandbox import controls


def move_to(time):
    controls.move_clock(datetime.fromisoformat(f"{time}+08:00"))


def test_a_free_plan_restarted_on_its_periods_last_day_renews(api):
    free = {"code": "free", "name": "Free", "amount": 0, "currency": "CNY", "interval": "month"}
    api.post("/api/v1/plans", free)
    api.post("/api/v1/customers", {"id": "ann"})
    order = {"customer": "ann", "plan": "free"}
    first = api.post("/api/v1/subscriptions", order).json()
    move_to("2027-02-10T13:30")
    api.post(f"/api/v1/subscriptions/{first['id']}/cancel", {"at_period_end": False})
    second = api.post("/api/v1/subscriptions", order).json()
    assert second["current_period_end"] == "2027-02-10T14:00:00+08:00"

    move_to("2027-02-10T14:00")

    renewed = api.get(f"/api/v1/subscriptions/{second['id']}").json()
    assert renewed["current_period_end"] == "2027-03-10T14:00:00+08:00"
