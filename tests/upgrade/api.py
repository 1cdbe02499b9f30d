"""A merchant's backend, which knows only the documented HTTP API."""

from datetime import datetime, timedelta


class Api:
    def __init__(self, client, key):
        self.client, self.key = client, key

    def send(self, method, path, body=None, *, idempotency_key=None, **query):
        """Returns the reply, whatever its status."""
        headers = {"Authorization": f"Bearer {self.key}"}
        if idempotency_key:
            headers["Idempotency-Key"] = idempotency_key
        return self.client.request(
            method, f"/api/v1/{path}", json=body, params=query, headers=headers, timeout=900
        )

    def get(self, path, **query):
        return _body(self.send("GET", path, **query))

    def post(self, path, /, **body):
        return _body(self.send("POST", path, body))

    def all(self, path, **filters):
        """The records of every page of a list, newest first."""
        records, after = [], {}
        while True:
            page = self.get(path, limit=100, **filters, **after)
            records += page["data"]
            if not page["has_more"]:
                return records
            after = {"starting_after": record_id(path, records[-1])}

    def latest(self, path, **filters):
        return self.get(path, limit=1, **filters)["data"][0]

    def tokens(self, customer):
        return self.get(f"customers/{customer}/entitlement")["meters"]["tokens"]

    def gateway_money(self, customer):
        """The simulated gateway's own record."""
        return self.get("test/money", customer=customer)

    def now(self):
        return datetime.fromisoformat(self.get("test/clock")["now"])

    def run_until(self, moment):
        """Moves the test clock, doing each piece of work at its due time."""
        self.post("test/clock", now=moment.isoformat())

    def run_for(self, **span):
        self.run_until(self.now() + timedelta(**span))


def record_id(path, record):
    """What names a record in an address."""
    return record["code"] if path in ("plans", "packs", "resources") else record["id"]


def _body(reply):
    assert reply.is_success, f"{reply.request.method} {reply.url}: {reply.text[:500]}"
    return reply.json()
