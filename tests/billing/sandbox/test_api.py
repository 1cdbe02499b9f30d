from datetime import datetime

import pytest

from billing.sandbox import controls
from config.core import clock
from tests.billing.sandbox.merchant import charge, link, order


def set_clock(api, now, **more):
    return api.post("/api/v1/test/clock", {"now": now, **more})


class TestClock:
    def test_it_goes_anywhere_on_an_empty_database_and_then_only_forward(self, api):
        assert set_clock(api, "2020-01-01T00:00:00Z").status_code == 200
        controls.take_payment("S1", 100)
        refused = set_clock(api, "2019-12-31T23:59:59Z")
        assert (refused.status_code, refused.json()["error"]["param"]) == (400, "now")
        assert clock.now() == datetime.fromisoformat("2020-01-01T00:00:00Z")

    @pytest.mark.parametrize(("run", "paid_at"), [(True, "2027-01-10 06:01"), (False, "None")])
    def test_work_on_the_way_is_done_at_its_own_time(self, api, agreement, mailbox, run, paid_at):
        controls.inject("c1", "pending")
        charge()
        set_clock(api, "2027-01-10T15:00:00+08:00", run=run)
        assert str(controls.trades().get().paid_at).startswith(paid_at)

    def test_it_stands_still_unless_ticking(self, api):
        set_clock(api, "2027-01-11T00:00:00Z")
        assert clock.now() == clock.now()
        set_clock(api, "2027-01-11T00:00:00Z", ticking=True)
        assert clock.now() < clock.now()
        assert api.get("/api/v1/test/clock").json()["ticking"]


def test_a_fault_can_be_added_listed_and_removed(api, agreement):
    fault = {"customer": "*", "kind": "decline", "code": "ACQ.PAYMENT_FAIL", "times": None}
    made = api.post("/api/v1/test/faults", fault).json()
    assert charge() == "ACQ.PAYMENT_FAIL"
    assert api.get("/api/v1/test/faults").json()["data"] == [made]
    api.delete(f"/api/v1/test/faults/{made['id']}")
    assert charge() == "10000"


def test_the_record_of_money_follows_the_cashier_and_the_console(api):
    api.post("/api/v1/test/cashier", {"url": link("trade.page.pay", order())})
    api.post("/api/v1/test/console_refund", {"order_no": "B1A1", "amount": 1000})
    money = api.get("/api/v1/test/money?order_no=B1A1").json()
    assert (money["net"], money["latest"][0]["order_no"]) == (4000, "B1A1")


def test_switches_and_agreements_can_be_changed(api, agreement):
    assert api.post("/api/v1/test/behaviour", {"window_days": 1}).json()["window_days"] == 1
    assert charge() == "ACQ.CYCLE_PAY_DATE_NOT_MATCH"
    api.post("/api/v1/test/end_agreement", {"agreement_no": "AG1", "how": "expire"})
    assert charge() == "ACQ.AGREEMENT_INVALID"


@pytest.mark.parametrize(
    ("path", "body", "param"),
    [
        ("clock", {"now": "2027-02-01T00:00:00"}, "now"),
        ("clock", {"now": "2999-01-01T00:00:00Z"}, "now"),
        ("faults", {"customer": "c1", "kind": "explode"}, "kind"),
        ("faults", {"customer": "c1", "kind": "stall", "times": 0}, "times"),
        ("faults", {"customer": "c1", "kind": "stall", "delay": 5}, "delay"),
        ("behaviour", {"honors_expiry": False}, "honors_expiry"),
        ("console_refund", {"order_no": "S1", "amount": 1.5}, "amount"),
    ],
)
def test_bad_input_names_its_field(api, path, body, param):
    controls.take_payment("S1", 100)
    reply = api.post(f"/api/v1/test/{path}", body)
    assert (reply.status_code, reply.json()["error"]["param"]) == (400, param)


def test_the_controls_need_a_key(client, db):
    assert client.post("/api/v1/test/clock").status_code == 401
