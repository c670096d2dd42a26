import pytest
from playwright.sync_api import expect, sync_playwright

from support.servers import find_program

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-gpu"]
    with sync_playwright() as playwright:
        # Users' browsers have the back/forward cache, which Playwright would turn off.
        options = {"args": quiet, "ignore_default_args": ["--disable-back-forward-cache"]}
        yield playwright.chromium.launch(executable_path=find_program("chromium"), **options)


@pytest.fixture
def page(browser):
    """Its test fails on a script's error, a breach of the security policy, or a request to another host."""
    faults = []
    # Far from the service's zone, whose clock the page must show.
    with browser.new_context(timezone_id="Pacific/Auckland", viewport={"width": 1280, "height": 900}) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error.message))
        page.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
        page.on("dialog", lambda dialog: faults.append(dialog.message))
        local = ("http://127.0.0.1:", "blob:", "data:")
        page.on("request", lambda request: request.url.startswith(local) or faults.append(request.url))
        yield page
    assert faults == []
