"""The channel's messages. They can come in any order, so only their payments are believed.

Everything else in one is a reason to ask for the present state.
"""

from datetime import datetime

from billing.channels.alipay.managed.messages import SubscriptionChange, read_message
from billing.channels.alipay.managed.records import RefundBatch
from billing.channels.protocol import Notification, PaymentOutcome
from billing.collection.inbound import keep_notification
from billing.collection.unit_of_work import UnitOfWork, unit_of_work
from billing.models import Attempt, Bill, CaseKind, Mandate
from billing.subscriptions.managed import booking, following
from billing.subscriptions.managed.calls import CHANNEL
from billing.subscriptions.managed.catalog import price_of
from billing.subscriptions.managed.syncing import holding


def take_message(message: Notification, now: datetime) -> list[str] | None:
    """Returns the bills to follow up, or None if the message is about something else."""
    news = read_message(message)
    if news is None:
        return None
    mandates = _named_in(news)
    for named in mandates:
        with holding(named, now, CHANNEL) as (uow, mandate):
            result = news.change_type if isinstance(news, SubscriptionChange) else news.status
            keep_notification(uow, CHANNEL, message, mandate, result[:20])
            mandate.ask_about(now)
            if isinstance(news, SubscriptionChange) and news.payment:
                _take_payment(uow, mandate, news, news.payment)
    if not mandates:
        _take_stray(message, news, now)
    marked = Bill.objects.filter(subscription__in=[each.subscription_id for each in mandates])
    return list(marked.exclude(fulfilment_due_at=None).values_list("id", flat=True))


def _named_in(news: SubscriptionChange | RefundBatch) -> list[Mandate]:
    numbered = Mandate.objects.exclude(channel_no="")
    if isinstance(news, RefundBatch):
        trades = [refund.trade_no for refund in news.refunds]
        attempts = Attempt.objects.filter(trade_no__in=trades).exclude(trade_no="")
        numbers = [attempt.extras.get("subscription_id", "") for attempt in attempts]
        return list(numbered.filter(channel_no__in=numbers))
    state = news.subscription
    unnumbered = Mandate.objects.filter(id=str(state.metadata.get("mandate")), channel_no="")
    return list(numbered.filter(channel_no=state.subscription_id)) or list(unnumbered)


def _take_payment(
    uow: UnitOfWork, mandate: Mandate, news: SubscriptionChange, payment: PaymentOutcome
) -> None:
    if booking.is_booked(payment.trade_no):
        return
    state, subscription = news.subscription, mandate.subscription
    mandate.channel_no = state.subscription_id
    following.take_up(uow, mandate, state)
    price = price_of(state.item) or (subscription.renewal_plan, subscription.renewal_amount)
    if news.change_type == "item_update":
        booking.book_upgrade(uow, mandate, payment, price)
    elif state.period_start and state.period_end:
        period = state.period_start, state.period_end
        booking.book_period(uow, mandate, payment, price, period)


def _take_stray(
    message: Notification, news: SubscriptionChange | RefundBatch, now: datetime
) -> None:
    """A subscription that we did not create is a case, and never a refund."""
    with unit_of_work(now, CHANNEL) as uow:
        keep_notification(uow, CHANNEL, message, None, "unknown")
        if isinstance(news, SubscriptionChange) and (payment := news.payment):
            facts = {"trade_no": payment.trade_no, "message_id": uow.message_id}
            subject = (payment.order_no or payment.trade_no)[:255]
            uow.open_case(CaseKind.UNKNOWN_ORDER, subject, amount=payment.amount, **facts)
