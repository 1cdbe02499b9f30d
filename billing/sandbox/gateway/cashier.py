"""What a customer can do with a signed link."""

from dataclasses import dataclass
from datetime import timedelta
from urllib.parse import parse_qs

from billing.sandbox.gateway import agreements, owners, trades, wire
from billing.sandbox.gateway.call import Call, Refusal, accept
from billing.sandbox.gateway.world import read_world
from billing.sandbox.models import Agreement, Trade

PRODUCT_CODES = {
    "alipay.trade.page.pay": ("FAST_INSTANT_TRADE_PAY", "CYCLE_PAY_AUTH", "GENERAL_WITHHOLDING"),
    "alipay.trade.wap.pay": ("QUICK_WAP_WAY", "QUICK_WAP_PAY"),
    "alipay.trade.app.pay": ("QUICK_MSECURITY_PAY", "CYCLE_PAY_AUTH", "GENERAL_WITHHOLDING"),
}
SIGNING_METHOD = "alipay.user.agreement.page.sign"
# The Alipay app's own links carry the signed parameters in one of these.
WRAPPERS = ("orderStr", "sign_params", "url")


@dataclass(frozen=True)
class Visit:
    """A link asks for a payment, a signature or both."""

    call: Call
    trade: Trade | None = None
    agreement: Agreement | None = None
    sign_notify_url: str = ""

    def open(self) -> Trade:
        """Creates the trade and leaves it unpaid, as scanning the code does."""
        trade = self.payable_trade()
        trades.store(trade)
        return trade

    def pay(self) -> Trade:
        trade = self.payable_trade()
        trades.take_money(trade, self.call.world)
        return trade

    def sign(self) -> Agreement:
        if self.agreement is None:
            raise Refusal("INVALID_PARAMETER", "This link asks for no agreement")
        url = self.sign_notify_url or self.call.notify_url
        return agreements.sign(self.agreement, self.call.world, url)

    def payable_trade(self) -> Trade:
        if self.trade is None:
            raise Refusal("INVALID_PARAMETER", "This link asks for no payment")
        return trades.payable(self.trade, self.call.world)


def read_link(link: str) -> Call:
    """Takes an address, or the bare order string that an app hands to Alipay's SDK."""
    query = link.split("?", 1)[-1]
    outer = parse_qs(query)
    if wrapper := next((name for name in WRAPPERS if name in outer), None):
        return read_link(outer[wrapper][0])
    return accept(wire.read_params(query.encode()), read_world())


def visit(call: Call) -> Visit:
    fields = call.fields
    if call.method == SIGNING_METHOD:
        if life := fields.optional("effect_time", int):
            issued_at = wire.read_stamp(call.params["timestamp"])
            if call.now > issued_at + timedelta(seconds=life):
                raise Refusal("SIGN_LINK_EXPIRED", "The link has expired")
        return Visit(call, agreement=agreements.proposed(fields, call.world))
    if call.method not in PRODUCT_CODES:
        raise Refusal("isv.invalid-method", f"{call.method} is not a page for customers")
    if fields.get("product_code", PRODUCT_CODES[call.method][0]) not in PRODUCT_CODES[call.method]:
        raise Refusal("ACQ.ACCESS_FORBIDDEN", f"product_code does not fit {call.method}")
    trade = trades.requested(call, owners.of_order(fields.text("out_trade_no")))
    if "agreement_sign_params" not in fields:
        return Visit(call, trade)
    terms = fields.part("agreement_sign_params")
    if "product_code" not in terms:
        raise Refusal("ACQ.MERCHANT_AGREEMENT_NOT_EXIST", "The terms have no product_code")
    return Visit(call, trade, agreements.proposed(terms, call.world), terms.get("sign_notify_url"))
