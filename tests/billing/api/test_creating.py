"""The calls that create what other tests take from factories."""

import pytest

PLAN = {"code": "max", "name": "Max", "amount": 8000, "currency": "CNY", "interval": "month"}
PLAN_OPTIONS = {
    "interval": "day",
    "interval_count": 14,
    "allowances": {"tokens": 2**63 - 1, "images": 200},
    "refill": "week",
    "resources": ["chat"],
    "group": "add-ons",
    "trial_days": 7,
    "intro_amount": 4000,
    "in_portal": True,
}
CUSTOMER = {
    "id": "c1",
    "name": "林伟",
    "email": "c1@example.com",
    "phone": "13800000000",
    "locale": "en",
    "email_consent": False,
    "sms_consent": False,
    "billing_contacts": ["finance@example.com"],
    "cohort": "vip",
}
PACK = {"code": "p", "name": "P", "amount": 900, "allowances": {"tokens": 500}, "valid_days": 7}


@pytest.mark.parametrize(
    ("path", "id", "body"),
    [
        ("plans", "max", PLAN | PLAN_OPTIONS),
        ("plans", "max", PLAN | {"channel": "alipay_managed"}),
        ("customers", "c1", CUSTOMER),
        ("packs", "p", PACK),
    ],
    ids=["plan", "managed plan", "customer", "pack"],
)
def test_a_record_is_stored_as_given_and_only_once(shop, path, id, body):
    created = shop.post(path, 201, **body)
    assert {name: created[name] for name in body} == body
    assert shop.get(f"{path}/{id}") == created
    shop.post(path, 409, **body)


@pytest.mark.parametrize(
    ("fields", "group"),
    [({}, "default"), ({"amount": 0}, "free"), ({"amount": 0, "group": "default"}, "default")],
)
def test_a_free_plan_is_in_a_group_of_its_own_unless_told_otherwise(shop, fields, group):
    assert shop.post("plans", **PLAN | fields)["group"] == group
