"""A product's backend and its billing, as far as the gate sees them."""

from datetime import timedelta

from config.core import clock
from config.core.ids import new_id
from entitlements.access import AccessTerms, set_access
from entitlements.grants import GrantTerms, grant_all
from tests.factories import AccountFactory, ResourceFactory

HOUR = timedelta(hours=1)
DAY = timedelta(days=1)
MONTH = 30 * DAY


class Product:
    def __init__(self, api, now):
        self.api = api
        self.start = self.now = now
        self.period_end = now + MONTH
        AccountFactory(id="ann")
        ResourceFactory(code="lite", cost_class="low")
        ResourceFactory(code="pro", cost_class="high")

    def move_to(self, moment):
        """No worker runs."""
        self.now = moment
        clock.set_test_clock(moment)

    def pay(self, quantity=1000, *, start=None, sub="sub", plan="basic", refill="", **access):
        start = start or self.start
        source = f"bill:{sub}:{start}"
        access = {"resources": [], "paid_through": start + MONTH, **access}
        set_access([AccessTerms(sub, "ann", plan, **access)], self.now)
        span = (start, access["paid_through"])
        terms = GrantTerms(
            source, "ann", sub, "tokens", quantity, *span, source, "period", 0, refill
        )
        grant_all([terms], self.now)
        return source

    def buy_pack(self, quantity, ends_at=None, meter="tokens"):
        source = new_id("bill")
        terms = GrantTerms(source, "ann", None, meter, quantity, self.now, ends_at, source, "pack")
        grant_all([terms], self.now)
        return source

    def post(self, path, key=None, /, **body):
        headers = {"Idempotency-Key": key} if key else {}
        return self.api.post(f"/api/v1/{path}", body, headers=headers)

    def get(self, path, **query):
        response = self.api.get(f"/api/v1/{path}", query)
        assert response.status_code == 200, response.json()
        return response.json()

    def reserve(self, quantity=10, resource="lite", key=None, **more):
        body = {"customer": "ann", "resource": resource, "quantity": quantity, **more}
        return self.post("reservations", key, **body)

    def hold(self, *args, **kwargs):
        response = self.reserve(*args, **kwargs)
        assert response.status_code == 201, response.json()
        return response.json()["id"]

    def refusal(self, *args, **kwargs):
        response = self.reserve(*args, **kwargs)
        assert response.status_code == 402, response.json()
        return response.json()["error"]

    def settle(self, id, quantity=None, **body):
        response = self.post(f"reservations/{id}/settle", quantity=quantity, **body)
        assert response.status_code == 200, response.json()
        return response.json()["usage"]

    def use(self, quantity=10, resource="lite"):
        return self.settle(self.hold(quantity, resource), quantity)

    def report(self, *events):
        events = [{"key": new_id("k"), "customer": "ann", "resource": "lite", **e} for e in events]
        response = self.post("usage", events=events)
        assert response.status_code == 200, response.json()
        return response.json()["data"]

    def entitlement(self):
        return self.get("customers/ann/entitlement")

    def balance(self):
        tokens = self.entitlement()["meters"]["tokens"]
        return {name: tokens[name] for name in ("quota", "used", "held", "available")}
