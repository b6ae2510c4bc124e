"""The system's Chromium, and a page that fails its test if it errs or leaves its own origin."""

import os
import shutil
from urllib.parse import urlsplit

import pytest

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-domain-reliability",
    "--disable-sync",
    "--no-pings",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


def lacking(reason):
    if os.environ.get("LOOPTAPE_BROWSER") == "required":
        pytest.fail(f"{reason}, and LOOPTAPE_BROWSER=required", pytrace=False)
    pytest.skip(reason)


# Playwright keeps an event loop running in this thread, so it must end before other tests use asyncio.
@pytest.fixture(scope="module")
def browser():
    executable = shutil.which("chromium") or shutil.which("chromium-browser")
    if executable is None:
        lacking("there is no chromium on PATH")
    try:
        from playwright.sync_api import expect, sync_playwright
    except ImportError:
        lacking("playwright is not installed")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable, args=QUIET)
        yield browser
        browser.close()


@pytest.fixture
def expect(browser):
    from playwright.sync_api import expect

    return expect


@pytest.fixture
def page(browser):
    page, errors, origins = browser.new_page(), [], set()
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda said: errors.append(said.text) if "Content Security Policy" in said.text else None)
    page.on("request", lambda request: origins.add(urlsplit(request.url)[:2]))
    yield page
    page.close()
    assert not errors
    assert len(origins) == 1
