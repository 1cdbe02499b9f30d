"""Bills in the states that staff meet. Each function renews one customer on 8 February."""

from billing.models import Attempt, Customer
from billing.sandbox import controls
from config.jobs import inline
from tests.billing.shop import FUNDS


def paid(shop, customer="c1", plan="pro"):
    if not Customer.objects.filter(id=customer, subscriptions__isnull=False).exists():
        shop.adopt(customer, plan)
    shop.until("02-08 22:00")
    return shop.bill(customer)


def declined(shop, customer="c1", code=FUNDS):
    controls.decline(customer, code)
    return paid(shop, customer)


def unknown(shop, customer="c1"):
    """The money is taken, and neither the reply nor the notification says so."""
    shop.adopt(customer)
    controls.inject(customer, "lose_reply")
    controls.inject(customer, "drop_notification", times=None)
    controls.inject(customer, "garbled", method="alipay.trade.query", times=None)
    shop.until_first_charge(customer)
    inline.run_due()
    shop.wait(hours=2)
    return shop.bill(customer)


def paid_twice_unnoticed(shop, customer="c1"):
    """The gateway takes money for an order that had been proved dead."""
    controls.inject(customer, "unreachable")
    bill = paid(shop, customer)
    dead = Attempt.objects.get(bill=bill, status="failed")
    controls.take_payment(dead.order_no, dead.amount, customer=customer)
    return bill
