"""The shop, selling packs, credit and usage, with agents among its buyers."""

from itertools import count

from billing.models import Agent, Bill
from billing.sandbox import controls
from config.jobs import inline
from notifications.models import EventRecord
from tests.billing.shop import Shop
from tests.factories import CustomerFactory, PackFactory

LIMITS = {"max_amount": 1000, "daily_limit": 3000, "approval_above": 500}
ALLOWED = {"merchants": ["maps.example"], "purposes": ["search"]}
WANTED = {"merchant": "maps.example", "purpose": "search", "currency": "CNY"}


class Store(Shop):
    def __init__(self, api):
        super().__init__(api)
        self.keys = count()
        CustomerFactory(id="c1", recipient__locale="en")
        PackFactory(code="boost", name="Boost", amount=900)

    def refusal(self, path, status, **body):
        return self.post(path, status, **body)["error"]["code"]

    def settle(self, bill_id):
        controls.pay_link(self.post(f"bills/{bill_id}/pay")["url"])
        inline.run_due()
        return bill_id

    def buy_pack(self, pack="boost"):
        return self.settle(self.post(f"packs/{pack}/buy", customer="c1")["id"])

    def buy_credit(self, amount, customer="c1", **fields):
        return self.settle(self.post("credits", customer=customer, amount=amount, **fields)["id"])

    def credit(self, customer="c1"):
        return self.get(f"customers/{customer}/credit")["balance"]

    def ledger(self):
        entries = reversed(self.get("credit_entries?customer=c1&limit=100")["data"])
        return [(entry["kind"], entry["amount"]) for entry in entries]

    def top_up(self, **terms):
        top_up = self.post("top_ups", customer="c1", **{"monthly_limit": 10_000, **terms})
        controls.sign_link(top_up["url"])
        inline.run_due()
        return top_up["id"]

    def price(self, *tiers, plan="pro", meter="tokens", **fields):
        tiers = [{"up_to": up_to, "unit_amount": each} for up_to, each in tiers or [(None, "0.5")]]
        fields = {"spending_cap": None, **fields}
        return self.post("usage_prices", plan=plan, meter=meter, tiers=tiers, **fields)

    def use(self, quantity, customer="c1", **fields):
        event = {"key": str(next(self.keys)), "customer": customer, "resource": "chat", **fields}
        assert self.post("usage", events=[{**event, "quantity": quantity}])["rejected"] == 0

    def reserve(self, quantity, expect=201):
        return self.post("reservations", expect, customer="c1", resource="chat", quantity=quantity)

    def of_kind(self, kind, customer="c1"):
        return list(Bill.objects.filter(customer=customer, kind=kind).order_by("id"))

    def agent(self, **fields):
        fields = {"customer": "c1", "name": "Scout", **LIMITS, **ALLOWED, **fields}
        return self.post("agents", **fields)["id"]

    def delegate(self, agent, amount=2000):
        controls.sign_link(self.post(f"agents/{agent}/delegation", amount=amount)["url"])
        self.wait(minutes=1)

    def buy(self, amount, expect=201, **fields):
        agent = Agent.objects.latest("id").id
        return self.post("purchases", expect, **{"agent": agent, **WANTED, **fields}, amount=amount)

    def post_action(self, purchase, verb, expect=200, **body):
        return self.post(f"purchases/{purchase['id']}/{verb}", expect, **body)

    def status(self, purchase):
        return self.get(f"purchases/{purchase['id']}")["status"]

    def used_today(self):
        return self.get("agents")["data"][0]["used_today"]

    def events(self, record):
        events = EventRecord.objects.filter(type__startswith=f"{record}.").order_by("id")
        return [event.type.partition(".")[2] for event in events]
