"""A managed subscription's payments, which Alipay lists by month and by page."""

from datetime import datetime, timedelta
from itertools import count

from billing.channels.alipay.gateway import Gateway
from billing.channels.alipay.managed.records import (
    read_payment_row,
)
from billing.channels.alipay.values import wire_time
from billing.channels.managed import PaymentRow
from billing.channels.protocol import Returned

MAX_SPAN = timedelta(days=31)
PAGE_SIZE = 50


def query_payments(
    gateway: Gateway, subscription_id: str, start: datetime, end: datetime, now: datetime
) -> Returned[list[PaymentRow]]:
    rows: list[PaymentRow] = []
    result = Returned(value=rows)
    while start < end:
        span = {"start_time": wire_time(start), "end_time": wire_time(min(start + MAX_SPAN, end))}
        for page_no in count(1):
            content = {"subscription_id": subscription_id, "page_no": page_no, **span}
            reply = gateway.call(
                "alipay.trade.subscription.payment.query", {**content, "page_size": PAGE_SIZE}, now
            )
            page = reply.fields.children("payment_details")
            rows.extend(map(read_payment_row, page))
            result = reply.returning(rows)
            if result.value is None:
                return result
            if not page or page_no * PAGE_SIZE >= (reply.fields.integer("total_count") or 0):
                break
        start += MAX_SPAN
    return result
