"""Balances that billing wants to hear about, such as for an automatic top-up."""

from datetime import datetime

from django.db.models import QuerySet

from entitlements.database import call
from entitlements.models import BalanceWatch


def watch_balance(customer_id: str, meter: str, threshold: int) -> None:
    """Sets or re-arms a watch.

    It trips once: at the next usage or refusal with the balance at or below this.
    """
    BalanceWatch.objects.update_or_create(
        account_id=customer_id, meter=meter, defaults={"threshold": threshold, "crossed_at": None}
    )


def unwatch_balance(customer_id: str, meter: str) -> None:
    BalanceWatch.objects.filter(account_id=customer_id, meter=meter).delete()


def trip_watch(customer_id: str, meter: str, balance: int, now: datetime) -> None:
    """Trips a watch if a balance that the gate does not keep, such as money, is low enough."""
    call("gate_trip_watch", customer_id, meter, balance, now)


def tripped_watches() -> QuerySet[BalanceWatch]:
    return BalanceWatch.objects.filter(crossed_at__isnull=False)
