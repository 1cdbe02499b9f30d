"""What customers, their agents and Alipay itself do in the AI Pay products."""

from django.db import transaction

from billing.sandbox.gateway import per_request, trades
from billing.sandbox.gateway.environment import read_environment
from billing.sandbox.gateway.managed import cycle, orders, refunds
from billing.sandbox.models import BatchRefund, Delegation, Subscription, SubscriptionStatus, Trade
from config.core.errors import Conflict, NotFound


@transaction.atomic
def managed_subscription(customer: str) -> Subscription:
    """The customer's live managed subscription, or else their latest."""
    found = list(Subscription.objects.filter(customer=customer).select_for_update())
    if not found:
        raise NotFound(f"{customer} has no managed subscription.", param="customer")
    return max(found, key=lambda row: (row.status in orders.LIVE, row.created_at))


def _in_status(customer: str, *statuses: str) -> Subscription:
    subscription = managed_subscription(customer)
    if subscription.status not in statuses:
        raise Conflict(f"The managed subscription is {subscription.status}.", param="customer")
    return subscription


@transaction.atomic
def unsign_managed(customer: str) -> None:
    """The customer turns renewal off in the Alipay app."""
    cycle.stop_renewing(_in_status(customer, *orders.LIVE), read_environment())


@transaction.atomic
def pay_overdue(customer: str) -> Trade | None:
    """The customer pays by the link that Alipay sends during the grace days."""
    return cycle.renew(_in_status(customer, SubscriptionStatus.PAST_DUE), read_environment()).trade


@transaction.atomic
def refund_as_penalty(order_no: str) -> BatchRefund:
    """Alipay returns a managed payment by itself, as it does after too many complaints."""
    trade = trades.numbered(order_no)
    if not Subscription.objects.filter(pk=trade.reference).exists():
        raise Conflict("That is not a managed subscription's payment.", param="order_no")
    return refunds.start(trade, refunds.refundable(trade), read_environment(), scene="AUTO_PENALTY")


@transaction.atomic
def pay_challenge(payment_needed: str, customer: str = "") -> str:
    """An agent pays a `Payment-Needed` header, and gets its `Payment-Proof` header."""
    return per_request.pay_challenge(payment_needed, read_environment(), customer)


@transaction.atomic
def is_fulfilled(order_no: str) -> bool:
    """Whether the seller confirmed delivery of a paid challenge."""
    return bool(per_request.proof_of(trades.numbered(order_no)).content["fulfilled"])


def cancel_delegations(customer: str) -> None:
    """The customer withdraws their delegations in the Alipay app. No notification follows."""
    Delegation.objects.filter(customer=customer).update(cancelled=True)
