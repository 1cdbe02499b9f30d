"""Products, prices and payers of managed subscriptions. Amounts are fen."""

from dateutil.relativedelta import relativedelta

from billing.sandbox.gateway import entries, trades
from billing.sandbox.gateway.call import Call, Reply
from billing.sandbox.models import Entry

HIGHEST_PRICE = 500_00
PERIODS = {"DAY": range(7, 94), "MONTH": range(1, 4)}


def create_product(call: Call) -> Reply:
    if "unit_label" in call.fields:
        raise call.fields.invalid("unit_label", "makes it seat-based, which is not simulated")
    return {"product_id": entries.add(call, "product", {"name": call.fields.text("name")}).pk}


def create_price(call: Call) -> Reply:
    product = entries.find("product", call.fields.text("product_id"), "PRODUCT_NOT_EXIST")
    recurring = call.fields.part("recurring")
    unit, count = recurring.text("interval"), recurring.optional("interval_count", int) or 1
    if count not in PERIODS.get(unit, ()):
        raise recurring.invalid("recurring", "is 7-93 days or 1-3 months")
    content = {
        "product_id": product.pk,
        "unit_amount": call.fields.within("unit_amount", 1, HIGHEST_PRICE),
        "recurring": {"interval": unit, "interval_count": count},
    }
    return {"price_id": entries.add(call, "price", content).pk, "product_id": product.pk}


def create_payer(call: Call) -> Reply:
    fields = call.fields
    if "phone" not in fields and "email" not in fields:
        raise fields.invalid("phone", "or email is required")
    key = fields.get("merchant_request_no")
    payer = entries.add(call, "payer", {"name": fields.text("name")}, key)
    return {"customer_id": payer.pk}


def amount_of(price: Entry) -> int:
    return int(price.content["unit_amount"])


def cycle_of(price: Entry) -> relativedelta:
    recurring = price.content["recurring"]
    return trades.cycle(recurring["interval"], recurring["interval_count"])
