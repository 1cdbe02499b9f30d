"""The portal's main page, and the poll that a waiting page repeats."""

import json
from datetime import datetime, timedelta
from urllib.parse import urlsplit

from rest_framework.test import APIClient

from billing.sandbox import controls
from config.api.keys import create_api_key
from config.core import clock
from config.core.portal_links import portal_url
from tests.bench.harness import Figure, settle_database
from tests.billing.shop import FUNDS, Shop

SCRIPT = """
local paths, turn = {%s}, 0
function request()
    turn = turn + 1
    return wrk.format("GET", paths[turn %% #paths + 1])
end
"""


def fail_renewals(count):
    """Returns the portal path of each customer."""
    clock.set_test_clock(datetime.fromisoformat("2027-01-10T14:00:00+08:00"))
    api = APIClient(SERVER_NAME="localhost")
    api.default_format = "json"
    api.credentials(HTTP_AUTHORIZATION=f"Bearer {create_api_key('bench')}")
    shop, customers = Shop(api), [f"c{number}" for number in range(count)]
    for customer in customers:
        shop.adopt(customer)
        controls.decline(customer, FUNDS, times=None)
    shop.until("02-08 13:00")
    assert shop.bill().failure_class == "funds"
    expiry = clock.now() + timedelta(days=1)
    return [urlsplit(portal_url(customer, expiry)).path for customer in customers]


def run(bench):
    homes = fail_renewals(bench.size(500, 10))
    settle_database()
    with bench.serve("--no-workers") as url:
        for measure, page in (("Page of a failed renewal", ""), ("Poll while waiting", "pulse/")):
            script = SCRIPT % ", ".join(json.dumps(home + page) for home in homes)
            bench.wrk(url, script, seconds=2, connections=8)
            load = bench.wrk(url, script, seconds=bench.size(10, 2), connections=8)
            note = f"{len(homes)} customers, 8 connections, p99 {load.p99_ms:.0f} ms"
            yield Figure(measure, load.rate, "per second", note)
