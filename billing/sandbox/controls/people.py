"""What customers do in Alipay, and staff in its merchant console."""

from datetime import date
from typing import Any

from django.db import transaction

from billing.sandbox.gateway import agreements, cashier, refunds, trades, wire
from billing.sandbox.gateway.environment import read_environment
from billing.sandbox.models import Agreement, Delegation, Refund, Trade, TradeStatus
from config.core import clock
from config.core.errors import NotFound


@transaction.atomic
def open_link(url: str) -> Trade:
    """Reaches the cashier and leaves: the trade exists, unpaid."""
    return cashier.read_link(url).open()


@transaction.atomic
def pay_link(url: str, *, sign: bool = True) -> Trade | None:
    """Does whatever the link asks. With `sign=False`: paid but not signed."""
    cashier_link = cashier.read_link(url)
    return cashier_link.pay_and_sign() if sign else cashier_link.pay()


@transaction.atomic
def sign_link(url: str) -> Agreement | Delegation:
    """Signs only. On a pay-and-sign link: signed but not paid."""
    return cashier.read_link(url).sign()


@transaction.atomic
def pay_trade(order_no: str) -> Trade:
    """Pays an unpaid trade from the list in the Alipay app, such as a refused charge."""
    env = read_environment()
    trade = trades.payable(trades.numbered(order_no), env)
    trades.take_money(trade, env, agreements.find(trade.agreement_no, env))
    return trade


@transaction.atomic
def close_trade(order_no: str) -> None:
    """Closes an unpaid trade without the merchant's program knowing."""
    trade = trades.payable(trades.numbered(order_no), read_environment())
    trade.status, trade.completes_at = TradeStatus.CLOSED, None
    trades.store(trade)


@transaction.atomic
def refund_in_console(order_no: str, amount: int | None = None) -> Refund:
    """Refunds the amount, or all that is left, under a number that Alipay chose."""
    trade, env = trades.numbered(order_no), read_environment()
    refund_no = wire.serial(env.now, 24, "console", order_no, trade.refunded)
    amount = trade.amount - trade.refunded if amount is None else amount
    return refunds.make_refund(trade, refund_no, amount, env)[0]


@transaction.atomic
def take_payment(
    order_no: str, amount: int, *, customer: str = "", subject: str = "Sale", notify_url: str = ""
) -> Trade:
    """Takes a payment that billing never asked for, like another product's on the account."""
    env = read_environment()
    trade = trades.payable(trades.draft(env, order_no, amount, subject, customer), env)
    trade.notify_url = notify_url
    trades.take_money(trade, env)
    return trade


def add_agreement(
    agreement_no: str,
    *,
    customer: str,
    due_date: date,
    ceiling: int,
    period_type: str = "MONTH",
    period: int = 1,
) -> Agreement:
    """Adds a cyclic agreement, as if it was signed before Tideover came."""
    return Agreement.objects.create(
        agreement_no=agreement_no,
        customer=customer,
        due_date=due_date,
        ceiling=ceiling,
        period_type=period_type,
        period=period,
        signed_at=clock.now(),
    )


@transaction.atomic
def agreement(agreement_no: str) -> Agreement:
    if found := agreements.find(agreement_no, read_environment()):
        return found
    raise NotFound(f"The sandbox knows no agreement {agreement_no}.", param="agreement_no")


def change_agreement(agreement_no: str, **fields: Any) -> None:
    """Alters the gateway's record silently, such as its `due_date`, `ceiling` or `status`."""
    Agreement.objects.filter(pk=agreement(agreement_no).pk).update(**fields)


@transaction.atomic
def unsign(agreement_no: str) -> None:
    """The customer ends the agreement in the Alipay app."""
    agreements.end(agreement(agreement_no), read_environment())


def expire_agreement(agreement_no: str) -> None:
    """Expires an agreement. As at Alipay, no notification says so."""
    change_agreement(agreement_no, valid_until=clock.now())
