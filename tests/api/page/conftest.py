import pytest
from playwright.sync_api import expect, sync_playwright

from corehours.model.enums import Result
from support.records import job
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
def page(browser, request):
    """Its test fails on a script's error, a breach of the security policy, or a request to another host."""
    faults = []
    # Far from the service's zone, whose clock the page must show.
    options = {"timezone_id": "Pacific/Auckland", "viewport": {"width": 1280, "height": 900}}
    with browser.new_context(**options | getattr(request, "param", {})) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error.message))
        page.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
        page.on("dialog", lambda dialog: faults.append(dialog.message))
        local = ("http://127.0.0.1:", "blob:", "data:")
        page.on("request", lambda request: request.url.startswith(local) or faults.append(request.url))
        yield page
    assert faults == []


@pytest.fixture
def small(embedded):
    """On 5 March user01 uses 6 core-hours and user02 1; on the 6th user01 uses 12."""
    embedded.restart(anonymous="read", rates=[{"core_hour": "0.25"}], clusters={"c1": {"capacity": [{"cores": 6}]}})
    embedded.load(job("2024-03-05T23:00", "2024-03-06T02:00", 6), job(user_name="user02", result=Result.FAILED))
    return embedded
