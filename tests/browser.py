"""A real browser for tests of pages. Use it with `from tests.browser import browser, page  # noqa: F401`."""

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

LAPTOP = {"width": 1280, "height": 800}
PHONE = {"width": 375, "height": 740}


@pytest.fixture(scope="module")
def browser():
    """The Chromium on PATH. Without one the test skips, except in CI, where that would hide a fault."""
    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if program is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no chromium on PATH")
    # Playwright allows one driver in a thread at a time, so each module closes its own.
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser):
    """A fresh tab at laptop size. An uncaught script error fails the test."""
    errors = []
    with browser.new_context(viewport=LAPTOP) as context:
        tab = context.new_page()
        tab.on("pageerror", lambda error: errors.append(error))
        yield tab
    assert not errors


def overflow(page):
    """How many pixels the page must be scrolled sideways to be read."""
    return page.evaluate("document.documentElement.scrollWidth - document.documentElement.clientWidth")


def download(page, control):
    """The bytes of the file that a click on `control` saves."""
    with page.expect_download() as started:
        control.click()
    return started.value.path().read_bytes()
