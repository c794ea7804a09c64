import os

import pytest
from django.conf import settings
from playwright.sync_api import expect, sync_playwright

from tests.support.site import needs, program
from tests.support.visitor import session_of

expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser(django_db_setup):
    found = os.environ.get("TEST_CHROMIUM") or program("chromium", "chromium-browser", "google-chrome")
    path = needs(
        found, "No browser: install Chromium (apt install chromium), or set TEST_CHROMIUM to Chrome's path"
    )
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        patch.setenv(
            "DJANGO_ALLOW_ASYNC_UNSAFE", "1"
        )  # Playwright keeps an event loop running in this thread
        yield playwright.chromium.launch(executable_path=path, args=["--disable-background-networking"])


@pytest.fixture
def open_page(browser, server, transactional_db):
    """Any script error, or anything that the content security policy blocks, fails the test.

    Pages close before the database is emptied: one that is leaving for the sign-in page may never close.
    """
    contexts = []
    faults = []

    def open_(account, path="/", **options):
        contexts.append(browser.new_context(**{"base_url": server.url, "locale": "en-US"} | options))
        if account:
            contexts[-1].add_cookies(
                [{"name": settings.SESSION_COOKIE_NAME, "value": session_of(account), "url": server.url}]
            )
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.goto(path)
        return page

    yield open_
    for context in contexts:
        context.close()
    assert faults == []
