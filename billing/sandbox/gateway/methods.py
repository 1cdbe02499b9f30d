"""Every server call that the gateway answers."""

from collections.abc import Callable

from billing.sandbox.gateway import (
    agreements,
    charges,
    delegations,
    per_request,
    refunds,
    statements,
    trades,
)
from billing.sandbox.gateway.call import Call, Reply
from billing.sandbox.gateway.managed import catalog, queries, subscriptions
from billing.sandbox.gateway.managed import refunds as managed_refunds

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
    "alipay.data.dataservice.bill.downloadurl.query": statements.download_url,
    "alipay.trade.product.create": catalog.create_product,
    "alipay.trade.price.create": catalog.create_price,
    "alipay.trade.customer.create": catalog.create_payer,
    "alipay.trade.subscription.create": subscriptions.create,
    "alipay.trade.subscription.modify": subscriptions.modify,
    "alipay.trade.subscription.estimatedrefund.query": subscriptions.estimate_refund,
    "alipay.trade.subscription.query": queries.list_subscriptions,
    "alipay.trade.subscription.payment.query": queries.list_payments,
    "alipay.trade.subscription.refund": managed_refunds.refund,
    "alipay.trade.commercial.batchrefund.query": managed_refunds.query,
    "alipay.aipay.agent.payment.verify": per_request.verify,
    "alipay.aipay.agent.fulfillment.confirm": per_request.confirm_fulfilment,
    "alipay.trade.order.prepay": delegations.prepay,
    "alipay.trade.agent.delegation.pay": delegations.pay,
    "alipay.user.agreement.delegation.query": delegations.query,
    "alipay.user.agreement.delegation.cancel": delegations.cancel,
}
