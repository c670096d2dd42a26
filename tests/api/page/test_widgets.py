"""The widgets, in Chromium, on a portal's page that comes from another origin and has a strict security policy."""

import json
import shutil
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from joserfc import jwt
from joserfc.jwk import ECKey
from playwright.sync_api import expect

from corehours.model.enums import Result
from support.marks import thorough
from support.records import HOUR, job
from support.site import Site

pytestmark = pytest.mark.xdist_group("widgets")
MARKUP = '<img src=x onerror="alert(1)"><b>&amp;</b>'
POLICY = "default-src 'none'; script-src http://127.0.0.1:* 'nonce-portal'; require-trusted-types-for 'script'"
DAY = 24 * HOUR
MARCH = {"since": "2024-03-05", "through": "2024-03-06"}
BUDGETS = [
    {"name": MARKUP, **MARCH, "where": {"user": ["user01"]}, "core_hours": 16, "cost": "10"},
    {"name": "chemistry", **MARCH, "where": {"account": ["chemistry"]}, "core_hours": 400, "gpu_hours": 50},
    {"name": "current", "period": "this-month", "where": {"cluster": ["live"]}, "core_hours": 9000},
]


class Portal(ThreadingHTTPServer):
    """It serves one page, and is its users' OIDC issuer too."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            portal = self.server
            issued = {
                "/.well-known/openid-configuration": {"jwks_uri": f"{portal.url}/keys"},
                "/keys": {"keys": [portal.key.as_dict(private=False)]},
            }
            self.send_response(200)
            self.send_header("content-type", "text/html; charset=utf-8")
            self.send_header("content-security-policy", portal.policy)
            self.end_headers()
            self.wfile.write((json.dumps(issued[self.path]) if self.path in issued else portal.html).encode())

        def log_message(self, *_):
            pass

    def __init__(self):
        super().__init__(("127.0.0.1", 0), self.Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.key, self.html, self.policy = ECKey.generate_key("P-256", {"kid": "first"}), "", ""

    def token(self, login, seconds=600):
        claims = {"iss": self.url, "aud": "corehours", "exp": int(time.time()) + seconds, "preferred_username": login}
        return jwt.encode({"alg": "ES256", "kid": self.key.kid}, claims, self.key)

    def show(self, page, url, html, connect="http://127.0.0.1:*"):
        self.html = f'<!doctype html>{html}<script type="module" src="{url}/page/widgets.js"></script>'
        self.policy = f"{POLICY}; connect-src {connect}"
        page.goto(self.url)
        assert page.locator(":not(:defined)").count() == 0
        settled(page)


@contextmanager
def running_portal():
    with Portal() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture(scope="module")
def portal():
    with running_portal() as server:
        yield server


@pytest.fixture(scope="module")
def service(tmp_path_factory, template_folder, portal):
    """On c1, user01 uses 6 core-hours on 5 March 2024 and 14 on the 6th. On `live`, user03 uses 2 every day."""
    now = int(time.time()) * 1000
    settings = {
        "cors_origins": [portal.url],
        "oidc_issuer": portal.url,
        "oidc_audience": "corehours",
        "clusters": {"c1": {"until": "2024-04-01"}, "live": {"since": "2025-01-01"}},
        "currency": "EUR",
        "rates": [{"core_hour": "0.25"}],
        "budgets": BUDGETS,
    }
    with Site(shutil.copytree(template_folder, tmp_path_factory.mktemp("widgets") / "site"), **settings) as site:
        # It keeps its 6 cores busy for 9 of their 18 hours, and runs for 3 of the 4 hours that it asked for.
        measured = {"cpu_us": 9 * HOUR * 1000, "time_limit_ms": 4 * HOUR}
        site.load(
            job("2024-03-05T23:00", "2024-03-06T02:00", 6, job_id=1, name=MARKUP, **measured),
            job("2024-03-06T10:00", "2024-03-06T11:00", 2, job_id=2, account=MARKUP, result=Result.OUT_OF_MEMORY),
            job(cores=300, job_id=3, user_name="user02", account="chemistry"),
        )
        daily = [job(now - days * DAY, now - days * DAY + HOUR, 2, user_name="user03") for days in range(1, 36)]
        site.load(*daily, job(now - HOUR, seen=now, user_name="user03"), cluster="live")
        site.own, site.all = secret(site, "own", users=["user01"]), secret(site, "all")
        yield site


def secret(site, name, **limits):
    return site.token(name, **limits)["authorization"].removeprefix("Bearer ")


def settled(page):
    # Playwright's own waits back off, which would add seconds to these tests.
    page.evaluate("""async () => {
        const isBusy = (element) => element.shadowRoot?.querySelector("[aria-busy]");
        for (let tries = 0; tries < 3000 && [...document.querySelectorAll("*")].some(isBusy); tries++) {
            await new Promise(resolve => setTimeout(resolve, 10));
        }
    }""")
    assert page.locator("[aria-busy]").count() == 0


def change(widget, script, argument=None):
    widget.evaluate(script, argument)
    settled(widget.page)


def texts(place, selector):
    return [" ".join(text.split()) for text in place.locator(selector).all_text_contents()]


def totals(widget):
    return dict(zip(texts(widget, "dt"), texts(widget, "[part=total]"), strict=True))


def cells(widget):
    return [texts(row, "th > div, th:not(:has(div)), td") for row in widget.locator("tbody tr").all()]


def lines(budget):
    return texts(budget, "b, .apart > span, p")


def test_a_limited_token_sees_its_own_figures_and_names_stay_text(page, portal, service):
    page.set_viewport_size({"width": 320, "height": 700})
    html = f"""<corehours-usage token="{service.own}" period="2024-03"></corehours-usage>
        <corehours-jobs token="{service.own}" period="2024-03"></corehours-jobs>
        <corehours-budgets token="{service.own}"></corehours-budgets>"""
    portal.show(page, service.url, html)
    usage, jobs, budgets = (page.get_by_role("region", name=name) for name in ("Usage", "Jobs", "Budgets"))

    assert totals(usage) == {"Core-hours": "20", "GPU-hours": "unknown", "Jobs ended": "2", "CPU efficiency": "50 %"}
    assert texts(usage, "dl > div:has-text('of the jobs that record it') dt") == ["CPU efficiency"]
    assert texts(usage, "[part=caption]") == ["2024-03-01 to 2024-03-31"]
    assert "Not complete. Nothing is known about c1 for 2024-03-01" in usage.inner_text()
    days = usage.locator("tbody tr").evaluate_all("rows => rows.map(row => row.cells[1].textContent)")
    assert days == ["unknown"] * 4 + ["6", "14"] + ["unknown"] * 25
    fifth, sixth = (bar.bounding_box()["height"] for bar in usage.locator("[part=bar]").all())
    assert fifth / sixth == pytest.approx(6 / 14, abs=0.01)

    assert cells(jobs) == [
        ["2", "out of memory · user01 · c1 · 2024-03-06 10:00", "2", "unknown", "unknown"],
        [f"1 · {MARKUP}", "completed · user01 · c1 · 2024-03-05 23:00", "18", "50 %", "75 %"],
    ]
    assert "The latest" not in jobs.inner_text()
    assert [lines(budget)[:3] for budget in budgets.locator("[part=budget]").all()] == [
        [MARKUP, "20 of 16 core-hours", "4 over · ran out on 2024-03-06"],
        [MARKUP, "5.00 of 10.00 EUR", "5.00 left"],
    ]
    assert page.locator("img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 320

    change(page.locator("corehours-jobs"), "jobs => jobs.setAttribute('rows', 1)")
    assert "The latest 1 of 2." in jobs.inner_text()
    change(page.locator("corehours-usage"), "(usage, name) => usage.setAttribute('account', name)", MARKUP)
    assert totals(usage)["Core-hours"] == "2"
    assert texts(usage, "[part=caption] bdi") == [MARKUP]

    # The service answers 0 about someone whom the token may not see.
    change(page.locator("corehours-usage"), "usage => usage.setAttribute('user', 'user02')")
    assert totals(usage) == {}
    assert "No figures that this token may see." in usage.inner_text()


def test_an_oidc_token_comes_fresh_from_a_function_and_a_late_answer_is_dropped(page, portal, service):
    first, second = portal.token("user01"), portal.token("user02")
    html = f"""<corehours-usage period="2024-03"></corehours-usage><script nonce="portal">
        window.next = "{first}";
        document.querySelector("corehours-usage").token = async () => window.next;</script>"""
    portal.show(page, service.url, html)
    usage = page.locator("corehours-usage")
    assert totals(usage)["Core-hours"] == "20"

    changed = "usage => { usage.setAttribute('period', '2024-03-06'); return usage.shadowRoot.textContent }"
    assert usage.evaluate(changed) == "Loading …"

    # This question waits for its token, while a later one overtakes it.
    usage.evaluate("usage => { window.next = new Promise(give => window.give = give); window.late = usage.refresh() }")
    change(usage, "(usage, token) => { window.next = token; usage.setAttribute('period', '2024-03-05') }", second)
    page.evaluate("token => { window.give(token); return window.late }", first)
    assert (totals(usage)["Core-hours"], texts(usage, "[part=caption]")) == ("300", ["2024-03-05"])

    change(usage, "(usage, token) => { window.next = token; usage.refresh() }", portal.token("user02", seconds=-60))
    assert texts(usage, "section")[0].startswith("The token was not accepted.")


def test_a_period_under_way_is_no_fault_but_a_real_gap_shows(page, portal, service):
    given = f'token="{service.all}"'
    html = f"""<main><corehours-usage {given} cluster="live" period="this-month"></corehours-usage>
        <corehours-jobs {given} cluster="live" rows="1"></corehours-jobs>
        <corehours-budgets {given} name="current"></corehours-budgets></main>
        <corehours-usage id="gap" {given} cluster="live" period="last-60d"></corehours-usage>
        <corehours-budgets id="partly" {given} account="chemistry"></corehours-budgets>"""
    portal.show(page, service.url, html)
    assert texts(page, "main [part=warning], [part=error]") == []
    assert "So far" in page.locator("main corehours-usage section").inner_text()
    assert cells(page.locator("corehours-jobs"))[0][2:] == ["1", "not yet", "not yet"]
    assert texts(page, "#gap [part=warning]")[0].startswith("Not complete. Nothing is known about live")

    period = "2024-03-05 to 2024-03-06"
    assert [lines(budget) for budget in page.locator("#partly [part=budget]").all()] == [
        ["chemistry", "300 of 400 core-hours", "100 left", period],
        ["chemistry", "unknown of 50 GPU-hours", period, "Part of its use is unknown or in doubt."],
    ]


def test_an_error_names_its_cause(page, portal, service):
    importer = secret(service, "importer", role="importer")
    causes = {
        "": "The service needs a token, and this page gave none.",
        'token="wrong"': "The token was not accepted.",
        'token=""': "The portal gave a token that is empty or malformed.",
        f'token="{importer}"': "This token may not see these figures.",
        f'token="{service.all}" user=""': "The attribute user is empty.",
        f'token="{service.all}" period="soon"': 'Unknown period "soon".',
        f'token="{service.all}" rows="5"': "but not rows.",
        f'url="{portal.url}"': "answered with status 501, and no figures.",
    }
    portal.show(page, service.url, "".join(f"<corehours-usage {given}></corehours-usage>" for given in causes))
    for cause, said in zip(causes.values(), page.get_by_role("alert").all_inner_texts(), strict=True):
        assert cause in said


def test_an_origin_that_is_not_allowed_is_told_from_a_service_that_is_away(page, service):
    with running_portal() as stranger:
        stranger.show(page, service.url, f'<corehours-jobs token="{service.all}"></corehours-jobs>')
    assert f"Add {stranger.url} to its setting cors_origins." in page.get_by_role("alert").inner_text()
    page.context.set_offline(True)
    change(page.locator("corehours-jobs"), "jobs => jobs.refresh()")
    assert texts(page, "[role=alert]") == [f"The service at {service.url}/ does not answer. Try again later."]


@pytest.mark.thorough
def test_anonymous_reading_under_a_root_path_or_at_another_url(page, portal, service, embedded):
    embedded.restart(anonymous="read", root_path="/hours", cors_origins=[portal.url])
    html = f"""<corehours-usage period="2024-03-05"></corehours-usage>
        <corehours-usage period="2024-03-05" url="{service.url}" token="{service.all}"></corehours-usage>
        <corehours-jobs></corehours-jobs><corehours-budgets></corehours-budgets>"""
    portal.show(page, f"{embedded.url}/hours", html)
    here, there = page.locator("corehours-usage").all()
    assert (totals(here)["Core-hours"], totals(there)["Core-hours"]) == ("unknown", "306")
    assert texts(page, "corehours-budgets section") == ["No budget to show."]
    assert texts(page, "[role=alert]") == []
    embedded.load(job(cores=7))
    change(here, "usage => usage.refresh()")
    assert totals(here)["Core-hours"] == "7"


@pytest.mark.thorough
def test_a_policy_that_forbids_the_service_is_named(browser, portal, service):
    with browser.new_context() as context:
        portal.show(page := context.new_page(), service.url, "<corehours-jobs></corehours-jobs>", connect="'none'")
        assert f"Add {service.url} to connect-src." in page.get_by_role("alert").inner_text()


@pytest.mark.parametrize(
    ("token", "cause"),
    thorough(
        ("() => { throw new Error('signed out') }", "The portal could not get a token: signed out"),
        ("() => undefined", "The portal gave a token that is empty or malformed."),
        ("'sécret'", "The portal gave a token that is empty or malformed."),
    ),
)
def test_a_portal_that_fails_to_give_a_token_gets_no_figures(page, portal, service, token, cause):
    portal.show(page, service.url, f'<corehours-budgets token="{service.all}"></corehours-budgets>')
    change(page.locator("corehours-budgets"), f"budgets => {{ budgets.token = {token} }}")
    assert texts(page, "section") == [cause]


@pytest.mark.thorough
def test_colours_and_font_are_the_portals(page, portal, service):
    portal.show(page, service.url, f'<corehours-usage token="{service.own}" period="2024-03"></corehours-usage>')
    page.evaluate("document.body.style = 'color: #eee; font-family: monospace; --corehours-accent: #0a0'")
    expect(page.locator("[part=total]").first).to_have_css("color", "rgb(238, 238, 238)")
    expect(page.locator("[part=total]").first).to_have_css("font-family", "monospace")
    expect(page.locator("[part=bar]").first).to_have_css("background-color", "rgb(0, 170, 0)")
