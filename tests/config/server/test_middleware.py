"""What a program gets from an https installation, when it calls by an internal name over HTTP."""

import runpy

import pytest
from django.db import OperationalError
from django.test import Client

from config.settings import environment


@pytest.fixture
def internal(settings, monkeypatch, api_key):
    monkeypatch.setattr(environment, "TIDEOVER_PUBLIC_URL", "https://pay.example.com")
    for name, value in runpy.run_path(environment.BASE_DIR / "config/settings/security.py").items():
        if name.isupper():
            setattr(settings, name, value)
    headers = {
        "Host": "tideover:8000",
        "Accept-Language": "zh-CN",
        "Authorization": f"Bearer {api_key}",
    }
    return Client(enforce_csrf_checks=True, headers=headers)


@pytest.mark.parametrize(
    ("call", "status", "code"),
    [
        ("GET /healthz", 200, None),
        ("GET /readyz", 200, None),
        ("GET /api/v1/plans", 200, None),
        ("POST /api/v1/plans", 400, "invalid_request"),
        ("POST /api/v1/reservations", 400, "invalid_request"),
        ("GET /api/v1/plans/", 404, "not_found"),
        ("GET /channels/unknown", 404, "not_found"),
        ("GET /channels/alipay/notify", 405, "method_not_allowed"),
        ("POST /healthz", 405, "method_not_allowed"),
    ],
)
def test_a_program_gets_json_in_english(internal, call, status, code):
    reply = internal.generic(*call.split())
    assert reply.status_code == status
    assert reply.json().get("error", {}).get("code") == code
    assert str(reply.json()).isascii()
    assert reply["X-Content-Type-Options"] == "nosniff"
    assert reply["X-Request-Id"].startswith("req_")
    assert ("Allow" in reply) or status != 405
    assert not reply.cookies


def test_a_scraper_gets_metrics(internal):
    assert "tideover_lane_failing" in internal.get("/metrics").text


def test_a_page_is_sent_to_the_public_address(internal):
    assert internal.get("/admin/login/")["Location"] == "https://pay.example.com/admin/login/"


def test_a_page_speaks_the_visitors_language_after_a_programs_call(internal):
    internal.get("/healthz")
    page = internal.get("/admin/login/", secure=True, headers={"Host": "pay.example.com"})
    assert page["Content-Language"] == "zh-hans"


def test_a_lost_database_is_a_503(internal, monkeypatch):
    def fail():
        raise OperationalError

    monkeypatch.setattr("config.server.monitoring.queue_states", fail)
    reply = internal.get("/readyz")
    assert reply.status_code == 503
    assert reply.json()["error"]["code"] == "unavailable"
