"""The upgrade as the manual gives it: install the new version and start `tideover serve`."""

from datetime import timedelta

from tests.hosts import eventually
from tests.upgrade.api import Api
from tests.upgrade.database import scratch_database
from tests.upgrade.fill import PACK_BUYERS, PACK_TOKENS, REFUND

DOWNTIME = timedelta(minutes=5)


def test_serve_migrates_and_its_workers_do_what_the_release_left_queued(released, kept):
    with scratch_database(copy_of=released.installation.database) as database:
        installation = released.installation.with_todays_code(database)
        with installation.serving("serve") as (_, client):
            api = Api(client, kept.keys["all"])
            api.post("test/clock", now=(api.now() + DOWNTIME).isoformat(), run=False)

            eventually(lambda: api.gateway_money("refund-requested")["refunded"])
            eventually(lambda: all(api.all("grants", customer=each) for each in PACK_BUYERS))

            assert api.gateway_money("refund-requested")["refunded"] == REFUND
            for customer in PACK_BUYERS:
                assert api.tokens(customer)["available"] == PACK_TOKENS
