"""Every server call that the gateway answers."""

from collections.abc import Callable

from billing.sandbox.gateway import agreements, charges, refunds, trades
from billing.sandbox.gateway.call import Call, Reply

METHODS: dict[str, Callable[[Call], Reply]] = {
    "alipay.trade.pay": charges.pay,
    "alipay.trade.query": trades.query,
    "alipay.trade.close": trades.close,
    "alipay.trade.refund": refunds.refund,
    "alipay.trade.fastpay.refund.query": refunds.query,
    "alipay.user.agreement.query": agreements.query,
    "alipay.user.agreement.unsign": agreements.unsign,
    "alipay.user.agreement.executionplan.modify": agreements.move_plan,
    "alipay.user.agreement.permission.create": charges.create_permission,
}
