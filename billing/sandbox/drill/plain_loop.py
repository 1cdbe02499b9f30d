"""A naive retry loop, for comparison: after anything but success it uses a new order number."""

from collections import Counter
from datetime import timedelta
from random import Random

from billing.channels.protocol import Order, Result
from billing.channels.registry import get_channel
from billing.sandbox import controls
from billing.sandbox.drill.fixtures import MONTH, PRICES, START, sign_agreements
from billing.sandbox.drill.gateway_faults import GatewayFaults, switches_for
from billing.sandbox.gateway import server, trades
from config.core import clock

# The waits of Tideover's own default policy, from the first charge.
TRIES = [timedelta(minutes=minutes) for minutes in (0, 1, 11, 71, 431)]
LIFE = timedelta(minutes=15)


def run_plain_loop(seed: int, bills: int) -> Counter[str]:
    """Runs the loop on an empty database, with gateway faults but no crashes or customers."""
    switches = switches_for(seed)
    # It would take "accepted" for failure every time, which no one would ship.
    controls.behave(**switches | {"charges_asynchronously": False, "notifies": False})
    unpaid, channel = sign_agreements(bills), get_channel("alipay")
    first = (START + MONTH).replace(hour=9)
    gateway_faults = GatewayFaults(Random(seed), bills)
    with controls.picking_faults(gateway_faults):
        for number, wait in enumerate([*TRIES, timedelta(days=1)], 1):
            clock.set_test_clock(now := first + wait)
            while server.receive_late_calls(now) + trades.complete_due(now):
                pass
            if wait not in TRIES:
                break
            outcomes = [
                channel.charge(
                    Order(
                        order_no=f"{agreement.customer}A{number}",
                        amount=PRICES["pro"],
                        currency="CNY",
                        subject="pro",
                        expires_at=now + LIFE,
                        agreement_no=agreement.agreement_no,
                    ),
                    now,
                )
                for agreement in unpaid
            ]
            pairs = zip(unpaid, outcomes, strict=True)
            unpaid = [each for each, outcome in pairs if outcome.result is not Result.PAID]
    money = controls.money()
    return Counter(
        {
            "bills": bills,
            "calls": gateway_faults.tally["calls"],
            "faulty calls": gateway_faults.tally["faulty calls"],
            "double charges": money.double_charges,
            "payments unrecorded": money.payments - (bills - len(unpaid)),
        }
    )
