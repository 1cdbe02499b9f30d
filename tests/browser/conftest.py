"""The system's Chromium against a live server. SCREENSHOTS=folder keeps what `snap` sees."""

import os
import shutil
from pathlib import Path

import pytest
from django.db import connections
from playwright.sync_api import sync_playwright

PHONE = {
    "viewport": {"width": 375, "height": 740},
    "is_mobile": True,
    "has_touch": True,
    "user_agent": "Mozilla/5.0 (Linux; Android 14) AppleWebKit/537.36 Chrome/130 Mobile Safari",
}
DESKTOP = {"viewport": {"width": 1360, "height": 900}}


@pytest.fixture(scope="module")
def browser():
    # Playwright keeps an event loop on this thread, which Django would take for async code.
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))
        connections.close_all()


@pytest.fixture
def site(live_server, transactional_db, settings):
    """The live server's address, which links and the simulated gateway now use."""
    settings.TIDEOVER_PUBLIC_URL = live_server.url
    return live_server.url


@pytest.fixture
def open_page(browser, site):
    """Each page is a device of its own. Script errors and outside requests fail the test."""
    contexts, faults = [], []

    def note_request(request):
        if not request.url.startswith((site, "data:", "blob:")):
            faults.append(request.url)

    def open_page(device=DESKTOP, **options):
        contexts.append(browser.new_context(base_url=site, **{**device, **options}))
        page = contexts[-1].new_page()
        page.set_default_timeout(15_000)
        page.on("pageerror", faults.append)
        page.on("request", note_request)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture
def page(open_page):
    return open_page()


@pytest.fixture
def phone(open_page):
    return open_page(PHONE)


@pytest.fixture
def snap():
    def snap(page, name):
        if folder := os.environ.get("SCREENSHOTS"):
            page.screenshot(path=Path(folder) / f"{name}.png", full_page=True)

    return snap
