"""Times calls over HTTP, one at a time."""

import re
import statistics
import time
from collections import defaultdict

from config.core.ids import new_id


class Caller:
    def __init__(self, client):
        self.client = client
        self.samples = defaultdict(lambda: defaultdict(list))

    def time(self, endpoint, method, path, variant="", **request):
        started = time.perf_counter()
        reply = self.client.request(method, path, **request)
        self.samples[endpoint][variant].append((time.perf_counter() - started) * 1000)
        assert reply.is_success, (method, path, reply.text)
        return reply

    def call(self, method, template, *ids, query=None, body=None):
        """`ids` fill the braces in the template. Returns the reply's JSON, if any."""
        path = re.sub(r"\{\w*\}", "{}", template).format(*ids)
        reply = self.time(
            f"{method} {template}",
            method,
            f"/api/v1/{path}",
            "&".join(f"{name}={value}" for name, value in (query or {}).items()),
            params=query,
            json=body,
            headers={"Idempotency-Key": new_id("key")} if method == "POST" else {},
        )
        return reply.json() if reply.content else None

    def post(self, template, /, *ids, **body):
        return self.call("POST", template, *ids, body=body)

    def patch(self, template, /, *ids, **body):
        return self.call("PATCH", template, *ids, body=body)

    def slowest_variants(self):
        """For each endpoint, the median milliseconds of its slowest query, and that query."""
        return {
            endpoint: max((statistics.median(ms), variant) for variant, ms in variants.items())
            for endpoint, variants in self.samples.items()
        }
