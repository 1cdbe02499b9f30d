"""Products, prices and payers are created at the channel when a checkout first needs them.

A lost reply leaves an unused product or price there, which does no harm.
"""

from datetime import datetime

from billing.channels.managed import Item
from billing.models import ManagedPayer, ManagedPrice, Plan, Subscription
from billing.subscriptions.managed.calls import call_or_raise
from billing.subscriptions.mandates import require_contact
from config.core.installation import installation

Price = tuple[Plan, int]


def price_no_for(plan: Plan, amount: int, about: Subscription, now: datetime) -> str:
    prices = ManagedPrice.objects.filter(plan=plan)
    if known := prices.filter(amount=amount).first():
        return known.price_no
    product_no = prices.values_list("product_no", flat=True).first() or call_or_raise(
        lambda channel, at: channel.create_product(plan.name, at), about, now
    )
    price_no = call_or_raise(
        lambda channel, at: channel.create_price(
            product_no,
            at,
            amount=amount,
            interval=plan.interval,
            interval_count=plan.interval_count,
        ),
        about,
        now,
    )
    numbers = {"price_no": price_no, "product_no": product_no}
    return prices.get_or_create(plan=plan, amount=amount, defaults=numbers)[0].price_no


def payer_no_for(subscription: Subscription, now: datetime) -> str:
    customer = subscription.customer
    if known := ManagedPayer.objects.filter(customer=customer).first():
        return known.payer_no
    contact, request_no = require_contact(customer.id), installation().prefix + customer.sequence
    # One address is all that it needs.
    address = {"email": contact.email} if contact.email else {"phone": contact.phone}
    payer_no = call_or_raise(
        lambda channel, at: channel.create_customer(
            request_no, at, name=contact.name or customer.id, **address
        ),
        subscription,
        now,
        keep_request=False,
    )
    payers = ManagedPayer.objects
    return payers.get_or_create(customer=customer, defaults={"payer_no": payer_no})[0].payer_no


def price_of(item: Item | None) -> Price | None:
    prices = ManagedPrice.objects.select_related("plan")
    price = prices.filter(price_no=item.price_id).first() if item else None
    return (price.plan, price.amount) if price else None
