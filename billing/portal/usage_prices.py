"""Describes the price of usage beyond the quota to a customer."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from django.utils.translation import gettext as _

from billing.models import Subscription
from billing.pricing.tiers import EXACT, Tier
from billing.subscriptions.overage import current_overage


@dataclass(frozen=True)
class Overage:
    subscription: Subscription
    meter: str
    quantity: int
    amount: int
    cap: int | None
    price: str


def overages(subscriptions: Sequence[Subscription]) -> list[Overage]:
    return [
        Overage(
            subscription,
            row["meter"],
            row["quantity"],
            row["amount"],
            row["spending_cap"],
            tiered_price(row["tiers"]),
        )
        for subscription in subscriptions
        if subscription.status not in ("pending", "canceled")
        for row in current_overage(subscription)
    ]


def unit_price(unit_amount: str) -> str:
    """Formats a unit price. One below a fen is given per thousand or million, never rounded."""
    fen = Decimal(unit_amount)
    count = next((each for each in (1, 1000) if fen * each >= 1 or not fen), 1_000_000)
    yuan = EXACT.multiply(fen, count).scaleb(-2, EXACT).normalize(EXACT)
    whole, _point, decimals = f"{yuan:f}".partition(".")
    parts = {"amount": f"¥{whole}.{decimals:0<2}", "count": f"{count:,}"}
    return (_("%(amount)s each") if count == 1 else _("%(amount)s per %(count)s")) % parts


def tiered_price(tiers: Sequence[Tier]) -> str:
    *bounded, last = tiers
    text = unit_price(last["unit_amount"])
    for tier in reversed(bounded):
        parts = {"price": unit_price(tier["unit_amount"]), "bound": f"{tier['up_to']:,}"}
        text = _("%(price)s up to %(bound)s, then %(rest)s") % {**parts, "rest": text}
    return text
