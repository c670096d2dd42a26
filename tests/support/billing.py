"""Short ways to set rules, read a statement and close a month."""

from decimal import Decimal

from support.records import HOUR, job, ms
from support.site import answer

GIB = 1024


def run(day="2024-03-05", hours=1, cores=1, nodes=1, gpus=0, gib=0, **fields):
    """From midnight, with all that a Slurm record says of its size."""
    wall = round(hours * HOUR)
    size = {"nodes": nodes, "node_ms": nodes * wall, "gpus": gpus, "gpu_ms": gpus * wall}
    return job(ms(day), ms(day) + wall, cores, **{**size, "memory_mib_ms": round(gib * GIB * wall), **fields})


def statement(site, period="2024-03-05", by="account", headers=None, **more):
    return answer(site.ask("statement", headers, period=period, groupBy=by, **more))


def due(site, period="2024-03-05", by="account", headers=None, **more):
    """What each group comes to."""
    totals = {}
    for row in statement(site, period, by, headers, **more)["rows"]:
        key = row["keys"][0] if len(row["keys"]) == 1 else tuple(row["keys"])
        totals[key] = totals.get(key, 0) + Decimal(row["amount"] or 0)
    return {key: str(total) for key, total in totals.items()}


def lines(bill, *fields):
    return [tuple(row[field] for field in fields) for row in bill.get("lines") or bill["rows"]]


def codes(bill):
    return [warning["code"] for warning in bill["warnings"]]


def whole_months(site, since="2024-01-01", until="2025-01-01", cluster="c1"):
    """Has an admin accept that the cluster was idle where it has no run, so that its months can be closed."""
    asked = {"code": "GAP", "since": since, "until": until, "cluster": cluster, "note": "idle"}
    response = site.http.post("/v1/acceptances", params=asked)
    assert response.is_success or response.status_code == 404, response.text


def closing(site, period, by="account", headers=None, **more):
    return site.http.post("/v1/closings", params={"period": period, "groupBy": by, **more}, headers=headers)


def close(site, period, by="account", **more):
    """Each payer's total."""
    return {row["payer"]: row["total"] for row in answer(closing(site, period, by, **more))["rows"]}


def credit(site, to, amount, note="Outage"):
    return site.http.post("/v1/credits", params={"to": to, "amount": amount, "note": note})


def invoices(site, headers=None, **more):
    return answer(site.ask("invoices", headers, **more))["rows"]
