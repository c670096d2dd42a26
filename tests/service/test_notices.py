"""Messages about budgets, to a real mail server and a real webhook on loopback."""

import email
import email.policy
import json
import logging
import shutil
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest
from aiosmtpd.controller import Controller

from corehours.model.errors import Code, Problem
from corehours.model.time import clock
from corehours.service import deliveries, due_notices, notices
from corehours.store.tables import notices as table
from support.billing import run
from support.command import corehours, serving
from support.records import HOUR, job, ms
from support.site import Site, answer
from support.stand_ins import eventually

# Apprise imports it on Python 3.11 and 3.12.
pytestmark = pytest.mark.filterwarnings("ignore:.imghdr. is deprecated")
SECRET = "hunter2"


class Webhook(ThreadingHTTPServer):
    """Each path is a recipient. One in `statuses` fails, and one in `held` waits for its event."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Hook)
        self.tries, self.taken, self.statuses, self.held = [], [], {}, {}

    def url(self, name="a"):
        return f"json://bot:{SECRET}@127.0.0.1:{self.server_port}/{name}?rto=60"

    def titles(self, name="a"):
        return [message["title"] for path, message in self.taken if path == name]


class Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        name, message = self.path[1:], json.loads(self.rfile.read(int(self.headers["content-length"])))
        status = self.server.statuses.get(name, 200)
        self.server.tries.append(name)
        if name in self.server.held:
            self.server.held[name].wait()
        if status == 200:
            self.server.taken.append((name, message))
        self.send_response(status)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def hook():
    with Webhook() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        for event in server.held.values():
            event.set()
        server.shutdown()


class Mailbox:
    def __init__(self):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"mailto://127.0.0.1:{self.port}?from=hpc@example.org&to=pi@example.org"
        self.mails = []

    async def handle_DATA(self, _server, _session, envelope):
        self.mails.append((envelope.rcpt_tos, email.message_from_bytes(envelope.content, policy=email.policy.default)))
        return "250 OK"

    @contextmanager
    def open(self):
        server = Controller(self, hostname="127.0.0.1", port=self.port, server_hostname="localhost")
        server.start()
        try:
            yield
        finally:
            server.stop()


@pytest.fixture
def today(monkeypatch):
    """Sets the service's clock. It starts on a day after which a March of little use cannot run out."""

    def set_to(moment):
        monkeypatch.setattr(clock, "now", lambda: ms(moment))

    set_to("2024-03-31T12:00")
    return set_to


@pytest.fixture
def hurried(monkeypatch):
    for name, seconds in {"_TICK_SECONDS": 0.01, "_REST_SECONDS": 0.01, "_REST_TIMES": 0, "_GRACE_SECONDS": 0}.items():
        monkeypatch.setattr(notices, name, seconds)
    monkeypatch.setattr(deliveries, "FIRST_PAUSE_SECONDS", 0.01)


def budget(notify, **fields):
    return {"name": "lab", "period": "this-month", "core_hours": 100, "notify": notify, **fields}


def look(site):
    return answer(site.http.post("/v1/notices"))["rows"]


def sent(site):
    """What the new messages say of their budgets."""
    rows = look(site)
    assert [row["error"] for row in rows if row["error"]] == []
    return [row["title"].partition('" ')[2] for row in rows]


def test_each_threshold_is_told_once_even_across_a_restart(site, hook, today):
    today("2024-04-01")
    site.restart(budgets=[budget(hook.url(), period="2024-03")])
    site.load(run("2024-03-01", cores=79), job(ms("2024-03-31"), ms("2024-03-31") + HOUR - 1))
    assert sent(site) == []
    site.load(job(ms("2024-03-02"), ms("2024-03-02") + 1))
    assert sent(site) == ["has reached 80 % of its 100 core-hours"]
    site.restart()
    assert sent(site) == []
    site.load(run(cores=20))
    assert sent(site) == ["has reached 100 % of its 100 core-hours"]
    assert len(hook.titles()) == 2


def test_a_share_is_compared_exactly_and_a_limit_of_0_needs_some_use(embedded, hook, today):
    # As floats, 0.07 * 100 is over 7.
    embedded.restart(budgets=[budget(hook.url(), thresholds=["0.07"], gpu_hours=0)])
    embedded.load(run("2024-03-01", cores=6), run("2024-03-31"))
    assert sent(embedded) == ["has reached 7 % of its 100 core-hours"]


def test_a_mail_says_it_all_as_text_and_comes_when_the_server_is_back(embedded, today):
    box, name = Mailbox(), "<b>Café</b>\r\nBcc: other@example.org"
    rules = {"site_name": "Example HPC", "currency": "EUR", "rates": [{"core_hour": "12.505"}]}
    embedded.restart(budgets=[budget(box.url, name=name, core_hours=None, cost=1000)], **rules)
    embedded.load(run(cores=100))
    assert ["could not be reached" in row["error"] for row in look(embedded)] == [True, True]
    with box.open():
        assert len(sent(embedded)) == 2
    to, mail = box.mails[1]
    assert (to, mail["bcc"], mail.get_content_type()) == (["pi@example.org"], None, "text/plain")
    assert (
        mail["subject"] == 'Example HPC: budget " b Café /b Bcc: other example.org" has reached 100 % of its 1,000 EUR'
    )
    assert mail.get_content().splitlines() == [
        'Example HPC: budget "<b>Café</b>  Bcc: other@example.org" has reached 100 % of its 1,000 EUR.',
        "",
        "Period: 2024-03-01 through 2024-03-31",
        "Used: 1,250.50 of 1,000 EUR",
        "Ran out: 2024-03-05 19:11 UTC",
        "The figure is incomplete: part of the use is unknown or in doubt. `corehours budgets` says why.",
    ]


def test_a_mail_in_html_escapes_the_name(embedded, today):
    box = Mailbox()
    embedded.restart(budgets=[budget(f"{box.url}&format=html", name="<b>lab</b>", thresholds=[1])])
    embedded.load(run(cores=100))
    with box.open():
        sent(embedded)
    assert "&lt;b&gt;lab&lt;/b&gt;" in box.mails[0][1].get_body(["html"]).get_content()


def test_a_forecast_is_told_once_and_not_in_the_first_three_days(embedded, hook, today):
    embedded.restart(budgets=[budget(hook.url(), core_hours=240)])
    embedded.load(run("2024-03-01", hours=72))
    today("2024-03-03T23:00")
    assert sent(embedded) == []
    today("2024-03-04")
    assert sent(embedded) == ["is forecast to run out of its 240 core-hours"]
    assert "Runs out at the present pace: 2024-03-11 00:00 UTC" in hook.taken[0][1]["message"]
    today("2024-03-05")
    assert sent(embedded) == []


def test_a_month_starts_afresh_and_the_last_one_counts_for_three_more_days(embedded, hook, today):
    embedded.restart(budgets=[budget(hook.url(), thresholds=[1, 2, 3]), budget(hook.url("b"), period="2024-02")])
    embedded.load(run(cores=100), run("2024-02-05", cores=100))
    assert len(sent(embedded)) == 1
    today("2024-04-03T23:00")
    embedded.load(run(cores=100), run("2024-04-01", cores=100))
    assert sent(embedded) == ["has reached 200 % of its 100 core-hours", "has reached 100 % of its 100 core-hours"]
    today("2024-04-04")
    embedded.load(run(cores=100))
    assert sent(embedded) == []


def test_a_new_limit_or_filter_is_a_new_budget_and_a_new_spelling_is_not(embedded, hook, today):
    def both(limit, accounts):
        wheres = ({"account": accounts}, {"user": "user01"})
        return [budget([hook.url()] * 2, core_hours=limit, thresholds=[1], where=where) for where in wheres]

    embedded.load(run(cores=200))
    embedded.restart(budgets=both(100, ["physics", "art"]))
    assert [(row["budgetNumber"], row["recipient"]) for row in look(embedded)] == [(1, 1), (2, 1)]
    embedded.restart(budgets=both("100.0", ["art", "physics"])[::-1])
    assert sent(embedded) == []
    embedded.restart(budgets=both(150, ["physics", "art"]))
    assert sent(embedded) == ["has reached 100 % of its 150 core-hours"] * 2


def test_only_a_recipient_that_failed_is_tried_again_after_growing_pauses(embedded, hook, today, hurried, caplog):
    caplog.set_level(logging.INFO, "corehours.service.deliveries")
    embedded.restart(budgets=[budget([hook.url("down"), hook.url()], thresholds=[1])])
    embedded.load(run(cores=100))
    hook.statuses["down"] = 503
    with notices.Notifier(embedded.service).running():
        eventually(lambda: hook.tries.count("down") >= 3)
        hook.statuses.clear()
        eventually(lambda: "recipient 1: sent" in caplog.text)
    failure = 'Budget "lab" (number 1), recipient 1: The recipient answered with HTTP status 503. Next try in'
    assert [line for line in caplog.messages if "Next" in line][:3] == [f"{failure} {s} s." for s in (0.01, 0.02, 0.04)]
    assert (len(hook.titles("down")), hook.tries.count("a"), SECRET in caplog.text) == (1, 1, False)


def test_a_recipient_that_hangs_holds_up_no_other_no_load_and_no_shutdown(embedded, hook, today, hurried):
    embedded.restart(budgets=[budget([hook.url("slow"), hook.url()])])
    embedded.load(run(cores=100))
    hook.held["slow"] = threading.Event()
    with notices.Notifier(embedded.service).running():
        eventually(lambda: len(hook.titles()) == 2 and "slow" in hook.tries)
        embedded.load(run())
    assert (hook.tries.count("slow"), hook.titles("slow")) == (1, [])


def test_the_background_looks_again_only_after_a_load_or_by_the_clock(embedded, hook, today, hurried, monkeypatch):
    looks, ticks, due = [], [], due_notices.due
    monkeypatch.setattr(due_notices, "due", lambda query: looks.append(1) or due(query))
    embedded.restart(budgets=[budget(hook.url())])
    monkeypatch.setattr(embedded.service.engine, "hold", lambda name: ticks.append(name) or True)
    with notices.Notifier(embedded.service).running():
        eventually(lambda: len(ticks) > 5)
        assert len(looks) == 1
        embedded.load(run())
        eventually(lambda: len(looks) > 1)
        monkeypatch.setattr(notices, "_CLOCK_SECONDS", 0)
        eventually(lambda: len(looks) > 4)


def test_a_message_that_could_not_be_recorded_is_not_sent_again(embedded, hook, today, monkeypatch):
    def full(*_):
        raise Problem(Code.UNAVAILABLE, "The disk is full.")

    embedded.restart(budgets=[budget(hook.url(), thresholds=[1])])
    embedded.load(run(cores=100))
    with monkeypatch.context() as patch:
        patch.setattr(table, "add", full)
        assert look(embedded)[0]["error"] == "It was sent, but that could not be recorded. The disk is full."
    assert sent(embedded) == []
    embedded.restart()
    assert (sent(embedded), len(hook.titles())) == ([], 1)


def open_transactions(site):
    with site.service.engine.reading() as session:
        others = "datname = current_database() AND state = 'idle in transaction'"
        return session.rows(f"SELECT 1 FROM pg_stat_activity WHERE {others}")


def test_two_replicas_send_one_message_between_them(tmp_path, postgres_store_url, hook, today):
    settings = {"database_url": postgres_store_url, "budgets": [budget([hook.url("slow"), hook.url()], thresholds=[1])]}
    with Site(tmp_path / "a", **settings) as one, Site(tmp_path / "b", **settings) as other:
        one.load(run(cores=100))
        hook.held["slow"], refused, hold = threading.Event(), [], other.service.engine.hold
        other.service.engine.hold = lambda name: hold(name) or refused.append(name)
        with ThreadPoolExecutor() as pool:
            try:
                first = pool.submit(sent, one)
                eventually(lambda: "slow" in hook.tries)
                second = pool.submit(sent, other)
                eventually(lambda: refused)
                eventually(lambda: not open_transactions(other))
            finally:
                hook.held["slow"].set()
        assert (len(first.result() + second.result()), sorted(hook.tries)) == (2, ["a", "slow"])


def test_the_command_names_a_bad_url_by_its_place_and_serves_the_others(embedded, hook, today, caplog):
    urls = [f"nonsense://bot:{SECRET}@127.0.0.1", f"{hook.url('b')}, {hook.url('c')}", hook.url("down"), hook.url()]
    embedded.restart(budgets=[budget(urls, thresholds=[1]), budget(f"json://[{SECRET}", name="next", period="2030")])
    embedded.load(run(cores=100))
    hook.statuses["down"] = 401
    done = corehours("notify", status=1, url=embedded.url, token=embedded.service.local_token)
    title = 'corehours: budget "lab" has reached 100 % of its 100 core-hours'
    assert done.stdout == f'Budget "lab" (number 1), recipient 4: sent: {title}\n'
    assert [line.partition(".")[0] for line in done.stderr.splitlines()] == [
        'Error: Budget "lab" (number 1), recipient 1: Apprise cannot read this URL',
        'Error: Budget "lab" (number 1), recipient 2: It holds several URLs',
        'Error: Budget "lab" (number 1), recipient 3: The recipient answered with HTTP status 401',
        'Error: Budget "next" (number 2), recipient 1: Apprise cannot read this URL',
    ]
    with embedded.service.engine.reading() as session:
        assert SECRET not in f"{done.stderr} {caplog.text} {session.rows('SELECT * FROM notices')}"


def test_a_server_looks_by_itself_when_its_settings_change(tmp_path, template_folder, hook):
    day, home = datetime.now(UTC).date() - timedelta(days=1), tmp_path / "home"
    with Site(shutil.copytree(template_folder, tmp_path / "data")) as site:
        site.load(run(str(day), cores=100))
    hook.held["slow"] = threading.Event()
    home.mkdir()
    with pytest.MonkeyPatch.context() as patch, (tmp_path / "log").open("w") as log:
        patch.setenv("HOME", str(home))
        with serving(stderr=log, cwd=home) as server:
            httpx.get(f"{server.url}/healthz", timeout=60, trust_env=False, verify=False)
            (draft := tmp_path / "draft").write_text(
                f'[[budgets]]\nname = "lab"\nperiod = "{day}"\ncore_hours = 100\nthresholds = [1]\n'
                f"notify = {json.dumps([hook.url('slow'), hook.url(), f'nonsense://{SECRET}'])}\n"
            )
            draft.replace(tmp_path / "corehours.toml")
            eventually(lambda: "recipient 2: sent" in (tmp_path / "log").read_text())
    told = (tmp_path / "log").read_text()
    assert (server.returncode, told.count("recipient 3: Apprise cannot read"), SECRET in told) == (0, 1, False)
    assert "nonsense" not in told
    assert (hook.titles("slow"), list(home.iterdir())) == ([], [])

    # With no server, the command sends what the shutdown cut short, and no more.
    hook.held.pop("slow").set()
    assert [line[:40] for line in corehours("notify", status=1).stdout.splitlines()] == [
        'Budget "lab" (number 1), recipient 1: se'
    ]
    assert hook.tries.count("a") == 1
