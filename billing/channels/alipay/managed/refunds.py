"""Refunds of a managed subscription's trades. Alipay carries them out later, in a batch."""

from dataclasses import replace
from datetime import datetime

from billing.channels.alipay.gateway import Gateway
from billing.channels.alipay.managed.records import read_refund_batch, refund_result
from billing.channels.alipay.refunds import unconfirmed_refund
from billing.channels.alipay.replies import Reply
from billing.channels.managed import RefundBatch
from billing.channels.protocol import RefundOrder, RefundOutcome, RefundResult, Returned


def refund(gateway: Gateway, order: RefundOrder, now: datetime) -> RefundOutcome:
    return _outcome(_request(gateway, order, now))


def query_refund(gateway: Gateway, order: RefundOrder, now: datetime) -> RefundOutcome:
    """Repeats the request, which acts once. Alipay has no query by our number, and advises this."""
    reply = _request(gateway, order, now)
    outcome = _outcome(reply)
    if outcome.result is RefundResult.NOT_DONE:
        return replace(outcome, result=RefundResult.UNKNOWN)
    batch_no = reply.fields.text("refund_order_id")
    if outcome.result is not RefundResult.UNKNOWN or not batch_no:
        return outcome
    batch = query_batch(gateway, batch_no, now)
    if batch.value is None:
        return outcome
    status = batch.value.status
    return RefundOutcome(result=refund_result(status), code=status, exchange=batch.exchange)


def query_batch(gateway: Gateway, request_no: str, now: datetime) -> Returned[RefundBatch]:
    content = {"request_no": request_no}
    reply = gateway.call("alipay.trade.commercial.batchrefund.query", content, now)
    return reply.returning(read_refund_batch(reply.fields))


def _request(gateway: Gateway, order: RefundOrder, now: datetime) -> Reply:
    content = {
        "subscription_id": order.extras.get("subscription_id"),
        "trade_no": order.trade_no,
        "refund_amount": order.amount,
        "out_request_no": order.refund_no,
    }
    return gateway.call("alipay.trade.subscription.refund", content, now)


def _outcome(reply: Reply) -> RefundOutcome:
    if not reply.accepted:
        return unconfirmed_refund(reply)
    status = reply.fields.text("refund_status")
    return RefundOutcome(result=refund_result(status), **reply.answer(status))
