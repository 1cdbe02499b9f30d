"""Every record reads the same after the upgrade, in the database and through the API."""

import re
from collections import Counter

import pytest

from tests.upgrade import replies
from tests.upgrade.fill import PRICE, UNKNOWN
from tests.upgrade.intended_changes import MAY_GAIN_ROWS, NOT_KEPT, RENAMED

PRODUCT_APPS = ("billing_", "core_", "entitlements_", "notifications_")
# These hold rows only after a restore, a time-out, a wrong guess at a link, or a batch of charges
# that all went unanswered.
USUALLY_EMPTY = {
    "billing_channelstate",
    "billing_recheck",
    "notifications_stall",
    "notifications_wrongcode",
}


@pytest.fixture(scope="module")
def before(released):
    return released.installation.database.tables()


def test_the_release_left_rows_in_every_table(before):
    ours = {name for name in before if name.startswith(PRODUCT_APPS)} - USUALLY_EMPTY
    assert {name for name in ours if not before[name].rows} == set()


@pytest.mark.parametrize(
    ("table", "column", "values"),
    [
        ("billing_attempt", "status", {"unknown", "processing", "succeeded", "failed"}),
        ("billing_bill", "status", {"init", "unknown", "action_required", "refunded"}),
        ("billing_bill", "kind", {"period", "upgrade", "usage", "pack", "credit", "purchase"}),
        ("billing_refund", "status", {"requested", "unknown", "succeeded"}),
        ("billing_refundapproval", "status", {"pending"}),
        ("billing_subscription", "status", {"trialing", "active", "suspended", "canceled"}),
        ("core_apikey", "scope", {"all", "billing", "gate", "read", "agent"}),
        ("entitlements_grant", "refill", {"day", "week", "month"}),
        ("entitlements_reservation", "status", {"held", "settled"}),
        ("notifications_webhookdelivery", "status", {"pending"}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_release_left_work_unfinished(before, table, column, values):
    assert values <= {row[column] for row in before[table].rows}


def test_the_release_left_payments_that_only_the_gateway_knows_the_outcome_of(api):
    assert {api.latest("bills", customer=each)["status"] for each in UNKNOWN} == {"unknown"}
    assert api.gateway_money("unknown-paid")["paid"] == PRICE
    assert api.gateway_money("unknown-unpaid")["paid"] == 0


def test_the_release_left_a_payment_that_is_not_yet_granted(before):
    bills = [row for row in before["billing_bill"].rows if row["customer_id"] == "paid-not-granted"]
    assert [bill["status"] for bill in bills] == ["success"]
    assert bills[0]["fulfilled_at"] is None


def table_differences(name, table, after):
    new_table = after.get(RENAMED.get(name, name))
    if new_table is None:
        yield f"{name} is missing"
        return
    columns = [column for column in table.columns if f"{name}.{column}" not in NOT_KEPT]
    new_names = {column: RENAMED.get(f"{name}.{column}", column) for column in columns}
    if missing := [column for column in columns if new_names[column] not in new_table.columns]:
        yield f"{name} has lost the columns {missing}"
        return
    new_rows = {tuple(row[new_names[part]] for part in table.key): row for row in new_table.rows}
    for row in table.rows:
        key = tuple(row[part] for part in table.key)
        if key not in new_rows:
            yield f"{name} has lost the row {key}"
            continue
        for column, new_name in new_names.items():
            old, new = row[column], new_rows[key][new_name]
            if old != new:
                yield f"{name}.{column} of {key} was {old!r} and is {new!r}"
    if len(new_table.rows) > len(table.rows) and name not in MAY_GAIN_ROWS:
        yield f"{name} had {len(table.rows)} rows and has {len(new_table.rows)}"


def test_every_row_and_column_is_kept(before, migrated):
    after = migrated.tables()
    found = [
        difference
        for name, table in before.items()
        if name not in NOT_KEPT
        for difference in table_differences(name, table, after)
    ]
    assert not found, summary(found, "If a change is meant, list it in intended_changes.py.")


def test_every_reply_of_the_api_is_kept(released, api):
    found = list(replies.differences(released.replies, replies.read(api, list(released.replies))))
    assert not found, summary(found, "A reply may gain fields, and must keep those it had.")


def summary(differences, advice):
    """The first few differences in each table or list."""
    seen, lines = Counter(), []
    for difference in differences:
        subject = re.match(r"\w+", difference)[0]
        seen[subject] += 1
        if seen[subject] <= 3:
            lines.append(difference)
    return "\n".join([f"Differences: {dict(seen)}", *lines, advice])
