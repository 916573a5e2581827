"""Real Chromium. A console error or a request off the disk fails any test that has a page."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=60_000)  # in ms: only a page that never gets there should fail, not a busy machine
WINDOW = {"width": 1280, "height": 720}


@pytest.fixture(scope="package")
def browser():
    with sync_playwright() as playwright:
        found = filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome")))
        yield playwright.chromium.launch(executable_path=next(found, None))


@pytest.fixture(scope="package")
def tab(browser):
    """All tests share it, since a new one has to start a process and compile plotly again."""
    page, problems = browser.new_page(offline=True), []
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(error))
    page.on("request", lambda request: request.url.startswith("file:") or problems.append(request.url))
    return page, problems


@pytest.fixture
def page(tab):
    page, problems = tab
    problems.clear()
    page.set_viewport_size(WINDOW)
    page.emulate_media(color_scheme="light")
    yield page
    page.goto("about:blank")
    assert problems == []
