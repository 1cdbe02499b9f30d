import json
import logging
from datetime import UTC, datetime

import pytest

from config.api.keys import create_api_key
from config.core.ids import new_id
from config.core.masking import mask
from config.core.portal_links import portal_url
from config.server.logs import JsonFormatter


@pytest.fixture
def lines(caplog):
    caplog.set_level(logging.DEBUG)
    caplog.handler.setFormatter(JsonFormatter())
    return lambda: [json.loads(line) for line in caplog.text.splitlines()]


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("to li.wei+pay@example.com failed", "to l***@example.com failed"),
        ("手机13812345678", "手机138****5678"),
        ("+8613812345678", "+86138****5678"),
        ("buyer 2088102177846880", "buyer 2088********6880"),
        ("postgres://me:hunter2@db/x", "postgres://me:***@db/x"),
        ("GET /s/Ab3_x9 302", "GET /s/*** 302"),
        ("DETAIL:  Failing row contains (1, 李伟).", "DETAIL:  Failing row contains ***"),
    ],
)
def test_personal_data_and_secrets_are_masked(text, masked):
    assert mask(text) == masked


def test_record_ids_stay_searchable():
    ids = " ".join(new_id("req") for _ in range(1000))
    assert mask(ids) == ids


def test_a_request_is_logged_with_its_id_and_without_its_token(client, db, lines):
    url = portal_url("u1", datetime(2020, 1, 1, tzinfo=UTC))
    reply = client.get(f"{url}no/where/at/all/")
    [line] = [line for line in lines() if line["logger"] == "tideover.request"]
    assert line["request_id"] == reply["X-Request-Id"]
    assert line["message"].startswith("GET /portal/***/no/where/at/all/ 404")


def test_a_key_in_a_traceback_is_removed(db, lines):
    try:
        raise ValueError(create_api_key("leaky"))
    except ValueError:
        logging.getLogger(__name__).exception("Failed")
    assert lines()[-1]["traceback"].endswith("ValueError: tk_sandbox_***")
