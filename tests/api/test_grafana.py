"""The dashboard's requests, made as Grafana and its Infinity source would make them. Grafana itself is not run."""

import json
import re
from datetime import datetime
from urllib.parse import parse_qsl

import pytest

from support.records import HOUR, job, ms
from support.samples import ROOT
from support.site import Site, answer

DASHBOARD = json.loads((ROOT / "deploy" / "grafana-dashboard.json").read_text())
VARIABLES = {variable["name"]: variable for variable in DASHBOARD["templating"]["list"]}
TYPES = {"string": str, "number": int | float, "timestamp": datetime}
# Infinity turns a time that it cannot read into null, with no error.
RFC_3339 = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)"
# Grafana ends a range of whole days a millisecond before midnight.
DAYS = {"__from": ms("2024-03-05"), "__to": ms("2024-03-08") - 1}


def interpolated(text, values):
    """Grafana fills in its variables, and then Infinity its macro."""

    def variable(match):
        value = values[match[1]]
        assert match[2] or not isinstance(value, list), "without a format, several values become {a,b}"
        return ",".join(value) if isinstance(value, list) else str(value)

    def combined(match):
        before, after, between, *names = match[1].split(",")
        return "" if names == ["*"] else between.join(before + name + after for name in names)

    text = re.sub(r"\$__combineValues\((.*?)\)", combined, re.sub(r"\$\{(\w+)(:csv)?}", variable, text))
    assert "$" not in text
    return text


def replay(grafana, target, values):
    """The rows that Infinity's backend parser would select."""
    site, token = grafana
    kind = target["type"], target["source"], target["parser"], target["url_options"]["method"]
    assert kind == ("json", "url", "backend", "GET")
    path, _, in_url = interpolated(target["url"], values).partition("?")
    added = [(each["key"], interpolated(each["value"], values)) for each in target["url_options"]["params"]]
    headers = token | {"accept": "application/json;q=0.9,text/plain"}
    selected = answer(site.http.get(path, params=parse_qsl(in_url) + added, headers=headers))[target["root_selector"]]
    rows = selected if isinstance(selected, list) else [selected]
    return [tuple(cell(row, column) for column in target["columns"]) for row in rows]


def cell(row, column):
    value = row[column["selector"]]
    if column["type"] == "timestamp":
        assert re.fullmatch(RFC_3339, value)
        value = datetime.fromisoformat(value)
    assert value is None or isinstance(value, TYPES[column["type"]])
    return round(value.timestamp() * 1000) if isinstance(value, datetime) else value


def panels(grafana, **chosen):
    """The rows of every panel, by its title."""
    values = {"cluster": VARIABLES["cluster"]["allValue"], "interval": VARIABLES["interval"]["current"]["value"]}
    values |= DAYS | chosen
    return {
        interpolated(panel["title"], values): [
            row for each in panel["targets"] for row in replay(grafana, each, values)
        ]
        for panel in DASHBOARD["panels"]
    }


def run(day, cores, wait_minutes, account, user, gpus=0):
    """It takes two hours."""
    start = ms(f"2024-03-{day:02}T10:00")
    more = {"account": account, "user_name": user, "gpus": gpus, "gpu_ms": gpus * 2 * HOUR}
    return job(start, start + 2 * HOUR, cores, submit=start - wait_minutes * 60_000, **more)


@pytest.fixture(scope="module")
def grafana(tmp_path_factory):
    """A site with three clusters of ten cores and records of 5 and 6 March, and a reader's token."""
    clusters = {name: {"capacity": [{"cores": 10}]} for name in ("c1", "c2", "c3")}
    with Site(tmp_path_factory.mktemp("grafana"), clusters=clusters) as site:
        site.load(run(5, 6, 10, "physics", "user01", gpus=2), run(6, 3, 20, "music", "user02"), cluster="c1")
        site.load(run(5, 1, 20, "physics", "user02"), run(6, 2, 20, "physics", "user01", gpus=1), cluster="c2")
        site.load(run(5, 2, 30, None, "user03"), run(6, 4, 20, "music", "user02"), cluster="c3")
        yield site, site.token()


def test_every_panel_shows_the_figures_of_the_records_and_null_for_a_day_without_any(grafana):
    first, second, third = (ms(f"2024-03-0{day}") for day in (5, 6, 7))
    shown = panels(grafana)
    assert [(code, "2024-03-07" in message) for code, message in shown.pop("Warnings")] == [("NOT_COVERED", True)] * 3
    assert shown == {
        "Totals": [(36, 6, 6, 36 / (30 * 48))],
        "Core-hours by day": [(first, 18), (second, 18), (third, None)],
        "GPU-hours by day": [(first, 4), (second, 2), (third, None)],
        "Utilization": [(first, 18 / 720), (second, 18 / 720), (third, None)],
        "Waits": [(first, 20 * 60, 29 * 60), (second, 20 * 60, 20 * 60), (third, None, None)],
        "Top accounts": [("physics", 18, 6), ("music", 14, 0), (None, 4, 0)],
        "Top users": [("user01", 16, 6), ("user02", 16, 0), ("user03", 4, 0)],
    }


def test_the_cluster_variable_lists_the_clusters_and_narrows_every_panel(grafana):
    assert replay(grafana, VARIABLES["cluster"]["query"]["infinityQuery"], {}) == [("c1",), ("c2",), ("c3",)]
    for clusters, core_hours in ((["c2"], 6), (["c1", "c3"], 30)):
        shown = panels(grafana, cluster=clusters, __to=ms("2024-03-07") - 1)
        for title in ("Core-hours by day", "Top accounts", "Top users"):
            assert sum(row[1] for row in shown[title]) == shown["Totals"][0][0] == core_hours
        assert shown["Warnings"] == []
    assert len({target["url"] for panel in DASHBOARD["panels"] for target in panel["targets"]}) == 1


@pytest.mark.parametrize("interval", VARIABLES["interval"]["query"].split(","))
def test_each_interval_gives_every_row(grafana, interval):
    """By the hour, these 60 days are more than a page."""
    rows = panels(grafana, interval=interval, __from=ms("2024-01-08") + 123)[f"Core-hours by {interval}"]
    assert len(rows) == {"hour": 1440, "day": 60, "week": 9, "month": 3}[interval]
    assert sum(core_hours or 0 for _, core_hours in rows) == 36


def test_null_is_not_drawn_as_a_figure_and_the_address_and_token_stay_in_the_data_source():
    for panel in DASHBOARD["panels"]:
        defaults = panel["fieldConfig"]["defaults"]
        if panel["type"] == "timeseries":
            assert (defaults["custom"]["spanNulls"], "noValue" in defaults) == (False, False)
        else:
            assert not re.search(r"\d", defaults["noValue"])
        for target in panel["targets"]:
            assert target["datasource"] == {"type": VARIABLES["datasource"]["query"], "uid": "${datasource}"}
            assert (target["url"][:4], set(target["url_options"])) == ("/v1/", {"method", "params"})
