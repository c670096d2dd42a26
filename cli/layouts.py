"""Which rows and columns each report shows as a table."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import click

from ..model.enums import bare
from ..model.errors import printable
from .tables import print_table, shown

_Json = dict[str, Any]
_SPAN = ("start", "end")
_LINE_FIGURES = ("quantity", "rate", "amount")
# A table has no room for every field. CSV and JSON have them all.
_COLUMNS = {
    "jobs": ["cluster", "jobId", "user", "queue", "result", "submittedAt", "runSeconds", "cores", "coreHours"],
    "clusters": ["name", "scheduler", "cores", "origin", "since", "until", "lastCollectedAt", "lastError"],
    "profiles": ["start", "name", "dedicatedCoreHours", "cpuEfficiency", "jobsEnded", "waitSecondsMean"],
    "findings": ["id", "at", "cluster", "code", "blocks", "message"],
    "loads": ["id", "cluster", "name", "loadedAt", "timezone", "since", "until", "new", "updated", "setAside"],
    "queues": [
        "cluster",
        "name",
        "partition",
        "runningJobs",
        "waitingJobs",
        "allocatedCores",
        "pendingCores",
        "seenAt",
    ],
    "queue-history": [
        *("start", "hoursObserved", "allocatedCoresMean", "pendingCoresMean", "waitingJobsMean"),
        *("containerAllocations", "containerReleases"),
    ],
    "saturation": [
        *("start", "hoursFull", "hoursObserved", "hoursWaiting", "utilization"),
        *("waitingJobsWhenFullMean", "waitSecondsWhenFullMean", "reconstructed"),
    ],
    "availability": [
        *("start", "allocatedCoreHours", "idleCoreHours", "idleWhileWaitingCoreHours", "downCoreHours"),
        "hoursObserved",
    ],
    "users": ["name", "person"],
    "accounts": ["name"],
    "parameters": ["cluster", "name", "value", "condition", "default"],
}


def print_answer(name: str, answer: _Json, ranked_by: str) -> None:
    if "rows" not in answer:
        _print_fields(answer)
    elif name == "statement":
        _print_statement(answer)
    elif name == "invoices" and answer["rows"]:
        _print_invoices(answer["rows"])
    elif answer.get("total"):
        _print_totalled(name, answer, ranked_by)
    elif rows := [line for row in answer["rows"] for line in _lines(name, row)]:
        keys = dict.fromkeys(key for row in rows for key in row if key != "keys")
        columns = _COLUMNS.get(name) or list(keys)
        print_table([*columns, *(key for key in keys if key.lower() == bare(ranked_by) and key not in columns)], rows)
    else:
        click.echo("No rows.", err=True)
    if answer.get("count") is not None:
        click.echo(f"{answer['count']:,} in all.")


def _print_fields(answer: _Json) -> None:
    lists = ("users", "accounts", "units", "clusters")
    names = {key: [node.get("name") or node["path"] for node in answer[key]] for key in lists if key in answer}
    fields = [{"name": key, "value": value} for key, value in (answer | names).items() if key != "attributes"]
    print_table(["name", "value"], fields)
    if "attributes" in answer:
        click.echo()
        print_table(["name", "value", "unit", "description"], answer["attributes"])


def _lines(name: str, row: _Json) -> list[_Json]:
    """A list within a row becomes lines or columns."""
    if name == "clusters":
        return [row | stretch for stretch in row["coverage"]] or [row]
    if name == "reconciliation":
        hours = {(each["credentialType"] or each["origin"]).lower(): each["coreHours"] for each in row["figures"]}
        return [{"start": row["start"], "spread": row["spread"], **hours}]
    if name == "resource-pools":
        pool = {key: row[key] for key in ("cluster", "name", "type", "status", "total", "free")}
        own = [row | {"name": "(all)"}, *row["consumers"]]
        return [pool | {"sla": each["name"], "guaranteed": each["guaranteed"], "used": each["used"]} for each in own]
    return [row]


def _print_totalled(name: str, answer: _Json, ranked_by: str) -> None:
    rows, total = list(map(_beside_previous, answer["rows"])), _beside_previous(answer["total"])
    if "previous" in answer["total"]:
        before = answer["total"]["previous"]
        click.echo(f"Previous: from {shown(before['start'])} up to {shown(before['end'])}")
    columns = _COLUMNS.get(name) or [key for key in next(iter(rows), total) if key not in ("keys", "other")]
    names = [column for column in columns if column not in total]
    figures = [column for column in columns if column in total and column not in _SPAN]
    drawn = next((figure for figure in figures if figure.lower() == bare(ranked_by)), figures[0])
    bars = [row[drawn] for row in rows] if len(rows) > 1 else []
    rows = [row | dict.fromkeys(names, "(other)") if row.get("other") else row for row in rows]
    columns = _without_span(columns, rows) if names else [column for column in columns if column != "end" or not bars]
    if len(rows) != 1 or answer.get("next"):
        rows.append(total | dict.fromkeys((*names, *_SPAN), "") | {columns[0]: "total"})
    print_table(columns, rows, drawn, bars)


def _beside_previous(row: _Json) -> _Json:
    own = {key: value for key, value in row.items() if key != "previous"}
    if "previous" not in row:
        return own
    earlier: _Json = row["previous"] or {}
    return own | {f"previous{key[0].upper()}{key[1:]}": value for key, value in earlier.items() if key not in _SPAN}


def _without_span(columns: list[str], rows: list[_Json]) -> list[str]:
    """A span that all rows share is said once, above them."""
    if len({(row["start"], row["end"]) for row in rows}) != 1:
        return columns
    click.echo(f"From {shown(rows[0]['start'])} up to {shown(rows[0]['end'])}")
    return [column for column in columns if column not in _SPAN]


def _with_decimals(rows: list[_Json], figures: Sequence[str]) -> list[_Json]:
    return [row | {key: row[key] and Decimal(row[key]) for key in figures} for row in rows]


def _print_invoices(invoices: list[_Json]) -> None:
    """A single one with its lines."""
    figures = ("use", "factors", "tiers", "splits", "adjustments", "credits", "total")
    rows = _with_decimals(invoices, figures)
    used = [figure for figure in figures if figure == "total" or any(row[figure] for row in rows)]
    print_table(_without_span(["number", "payer", *_SPAN, *used, "currency"], rows), rows)
    if len(rows) == 1:
        click.echo()
        print_table(["kind", "description", *_LINE_FIGURES], _with_decimals(rows[0]["lines"], _LINE_FIGURES))


def _print_statement(answer: _Json) -> None:
    if rows := _with_decimals(answer["rows"], _LINE_FIGURES):
        shown_last = [*_SPAN, "description", *_LINE_FIGURES]
        names = [key for key in rows[0] if key not in ("keys", "resource", "currency", "kind", *shown_last)]
        print_table(_without_span([*names, *shown_last], rows), rows)
    state = "" if answer["complete"] else " (not complete)"
    click.echo(printable(f"Total: {Decimal(answer['total']):,f} {answer['currency']}{state}"))
