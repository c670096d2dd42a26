"""One job a day of 100 core-hours makes a November of 60.00."""

import re

from support.inputs import made_up

NOVEMBER = {"period": "2026-11"}
RATES = [{"core_hour": "0.02"}]


def case(name):
    return made_up(f"complete/{name}").read_bytes()


def load(site, name="daily.sacct", cluster="alpha", **options):
    return site.imported(case(name), cluster, file=name, **options)


def bill(site, **asked):
    statement = site.get("statement", **{"groupBy": "account", **NOVEMBER, **asked})
    return statement["total"], statement["complete"]


def blocking(site, **span):
    return [row for row in site.get("findings", **(span or NOVEMBER))["rows"] if row["blocks"]]


def accept(site, **given):
    return site.http.post("/v1/acceptances", params={"note": "down for maintenance", **given})


def only(day):
    header, *rows = case("daily.sacct").splitlines(keepends=True)
    return header + b"".join(row for row in rows if re.search(day, row))
