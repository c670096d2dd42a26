"""A command for each report, with the options of its REST route.

They come from the checked-in OpenAPI document, which loads a hundred times faster than the schema.
"""

import json
import re
import sys
from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any

import click
import httpx

from ..model import limits
from ..model.questions import Caveat
from .client import checked, connected
from .tables import print_table, printable, warn

_Json = dict[str, Any]
_Query = dict[str, list[str]]
# A table has no room for every field. CSV and JSON have them all.
_COLUMNS = {
    "jobs": ["cluster", "jobId", "user", "queue", "result", "submittedAt", "runSeconds", "cores", "coreHours"],
    "clusters": ["name", "scheduler", "cores", "coverage", "lastCollectedAt", "lastError"],
    "profiles": ["start", "name", "dedicatedCoreHours", "cpuEfficiency", "jobsEnded", "waitSecondsMean"],
    "findings": ["at", "cluster", "code", "message"],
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
    "parameters": ["cluster", "name", "value", "condition", "default"],
    "reconciliation": ["start", "spread", "figures"],
}
_PERIODS = (
    *("today", "yesterday", "last-7d", "last-30d", "last-12m"),
    *(f"{which}-{length}" for which in ("this", "last") for length in ("month", "quarter", "year")),
)
_EXAMPLES = {
    "usage": "--period last-month --group-by cluster,user --top 10",
    "jobs": "--user user01 --order-by coreHours --first 20",
    "statement": "--period last-quarter --group-by unit --unit-depth 2 --output csv",
    "budgets": "--name physics",
    "clusters": "--output json",
    "saturation": "--cluster demo-yarn --period last-30d",
    "queues": "--cluster demo-yarn",
    "queue-history": "--cluster demo-yarn --queue root.adhoc --period last-7d --interval day",
    "daily-statistics": "--period last-month --group-by queue --summarize",
    "parameters": "--search sleep",
    "parameter-changes": "--period last-12m",
    "shared-resources": "--cluster demo-lsf",
    "resource-pools": "--cluster demo-lsf",
    "profiles": "--cluster demo-moab --type account --period last-month --interval week",
    "scheduler-statistics": "--cluster demo-moab",
    "reconciliation": "--cluster demo-moab --period last-30d",
    "findings": "--period last-30d",
}


def commands() -> Iterator[click.Command]:
    document = json.loads((Path(__file__).parents[1] / "openapi" / "openapi.json").read_bytes())
    for path, methods in document["paths"].items():
        if "reports" in (operation := methods.get("get", {})).get("tags", ()):
            name = path.removeprefix("/v1/")
            parameters = {
                _identifier(entry["name"]): entry for entry in operation["parameters"] if entry["name"] != "format"
            }
            output = click.Option(["--output"], type=click.Choice(["table", "csv", "json"], False), default="table")
            output.help = "How to print the answer. Default: table."
            yield click.Command(
                name,
                callback=partial(_run, path, parameters),
                params=[*(_option(key, entry) for key, entry in parameters.items()), output],
                help=operation["summary"],
                epilog=f"\b\nExample:\n  corehours {name} {_EXAMPLES[name]}",
            )


def _identifier(name: str) -> str:
    return re.sub("[A-Z]", lambda capital: "_" + capital[0].lower(), name).replace(".", "_")


def _option(key: str, entry: _Json) -> click.Option:
    schema = entry["schema"]
    choices = schema.get("items", schema).get("enum")
    about = entry["description"] + (f" One of: {', '.join(choices)}." if choices else "")
    flag = "--" + key.replace("_", "-")
    if schema["type"] == "boolean":
        return click.Option([flag, key], is_flag=True, help=about)
    # Each may repeat here, so that the service refuses a second value that would silently replace the first.
    flags = [flag, *(["--" + entry["name"]] if "." in entry["name"] else [])]
    completed = partial(_completions, choices or (_PERIODS if key == "period" else ()))
    return click.Option(
        [*flags, key],
        multiple=True,
        required=entry.get("required", False),
        help=about,
        metavar="VALUE",
        shell_complete=completed,
    )


def _completions(choices: Sequence[str], _context: click.Context, _option: click.Parameter, typed: str) -> list[str]:
    before, comma, last = typed.rpartition(",")
    return [before + comma + choice for choice in choices if choice.startswith(last)]


def _run(path: str, parameters: dict[str, _Json], output: str, **options: tuple[str, ...] | bool) -> None:
    query = {
        parameters[key]["name"]: ["true"] if value is True else list(value) for key, value in options.items() if value
    }
    with connected() as client:
        if output == "csv":
            return _print_csv(client, path, query)
        answer = _all_pages(client, path, query, paged="first" in parameters and "first" not in query)
    if output == "json":
        click.echo(json.dumps(answer, indent=2, ensure_ascii=False))
    elif answer is None:
        click.echo("Nothing is stored for this.", err=True)
    else:
        _print_rows(path.removeprefix("/v1/"), answer)
    for warning in (answer or {}).get("warnings", ()):
        warn(warning["message"])
    return None


def _all_pages(client: httpx.Client, path: str, query: _Query, paged: bool) -> _Json | None:
    query = query | ({"first": [str(limits.PAGE.value)]} if paged else {})
    answer = checked(client.get(path, params=query)).json()
    while paged and answer["next"]:
        page = checked(client.get(path, params=query | {"after": [answer["next"]]})).json()
        answer["rows"] += page["rows"]
        answer["next"] = page["next"]
    return answer


def _print_csv(client: httpx.Client, path: str, query: _Query) -> None:
    with client.stream("GET", path, params=query | {"format": ["csv"]}) as response:
        for chunk in checked(response).iter_bytes():
            sys.stdout.buffer.write(chunk)
    sys.stdout.buffer.flush()
    for code in filter(None, response.headers.get("corehours-warnings", "").split(",")):
        meaning = Caveat[code].meaning if code in Caveat.__members__ else ""
        warn(f"{code}. {meaning} Another --output gives the details.")
    _tell_of_more(response.headers.get("corehours-next"))


def _print_rows(name: str, answer: _Json) -> None:
    if "rows" not in answer:
        print_table(["name", "value"], [{"name": k, "value": v} for k, v in answer.items() if k != "attributes"])
        click.echo()
        return print_table(["name", "value", "unit", "description"], answer.get("attributes", []))
    rows: list[_Json] = answer["rows"]
    if name == "statement":
        return _print_statement(answer)
    total: _Json | None = answer.get("total")
    columns = _COLUMNS.get(name) or [key for key in next(iter(rows), total or {}) if key not in ("keys", "other")]
    bars: list[float | None] = []
    if total is not None:
        names = [column for column in columns if column not in total]
        figures = [column for column in columns if column in total and column not in ("start", "end")]
        bars = [row[figures[0]] for row in rows] if len(rows) > 1 else []
        rows = [row | dict.fromkeys(names, "(other)") if row.get("other") else row for row in rows]
        if len(rows) != 1 or answer.get("next"):
            rows.append(total | dict.fromkeys(names, "") | {"start": "total", "end": ""})
    if rows:
        print_table(columns, rows, bars)
    else:
        click.echo("No rows.", err=True)
    if answer.get("count") is not None:
        click.echo(f"{answer['count']:,} in all.")
    return _tell_of_more(answer.get("next"))


def _print_statement(answer: _Json) -> None:
    figures = ("quantity", "rate", "amount")
    rows = [row | {key: row[key] and Decimal(row[key]) for key in figures} for row in answer["rows"]]
    if rows:
        names = [key for key in rows[0] if key not in ("keys", "start", "end", "resource", *figures, "currency")]
        print_table([*names, "start", "end", "resource", *figures], rows)
    state = "" if answer["complete"] else " (not complete)"
    click.echo(printable(f"Total: {Decimal(answer['total']):,f} {answer['currency']}{state}"))


def _tell_of_more(cursor: str | None) -> None:
    if cursor:
        click.echo(f"There are more rows. Leave out --first, or add --after={cursor}", err=True)
