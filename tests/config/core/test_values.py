from datetime import UTC, datetime
from urllib.parse import urlsplit

import pytest
from django.core.signing import BadSignature
from hypothesis import given
from hypothesis import strategies as st

from config.core.models import StoredReply
from config.core.money import DECIMAL_PLACES, to_major, to_minor
from config.core.portal_links import PortalToken, portal_url, read_token
from config.db.bulk import insert_all, update_all


@given(st.integers(-(2**63) + 1, 2**63 - 1), st.sampled_from(sorted(DECIMAL_PLACES)))
def test_money_survives_text(amount, currency):
    assert to_minor(to_major(amount, currency), currency) == amount


@pytest.mark.parametrize(
    "text", ["", "1.005", "NaN", "sNaN", "Infinity", "1e999999999", "¥5", "1." + "0" * 40 + "1"]
)
def test_inexact_money_is_refused(text):
    with pytest.raises(ValueError, match="not an amount"):
        to_minor(text)


def test_a_portal_token_names_one_customer():
    expiry = datetime(2027, 1, 1, tzinfo=UTC)
    mine, theirs = (urlsplit(portal_url(id, expiry)).path.split("/")[2] for id in ("李/1", "u2"))
    assert read_token(mine) == PortalToken("李/1", expiry)
    with pytest.raises(BadSignature):
        read_token(f"{theirs.split('.')[0]}.{mine.split('.')[1]}")


def test_bulk_writes_keep_awkward_text_and_touch_only_named_fields(now):
    text = "'; %s {table} \\ 李"
    rows = [StoredReply(key=key, status=200, body=text, created_at=now) for key in "ab"]
    insert_all(rows)
    insert_all(rows, skip_conflicts=True)
    rows[0].status, rows[0].body = 201, "ignored"
    update_all(rows, ["status"])
    stored = StoredReply.objects.order_by("key").values_list("status", "body", "created_at")
    assert list(stored) == [(201, text, now), (200, text, now)]
