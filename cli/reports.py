"""A command for each report, with the options of its REST route.

They come from the checked-in OpenAPI document, which loads a hundred times faster than the schema.
"""

import json
import re
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import click
import httpx

from ..model import limits
from ..model.questions import WarningCode
from .client import checked, connected
from .layouts import print_answer
from .tables import warn

_Json = dict[str, Any]
_Query = dict[str, list[str]]
_PERIODS = (
    *("today", "yesterday", "last-7d", "last-30d", "last-12m"),
    *(
        f"{which}-{length}"
        for which in ("this", "last")
        for length in ("month", "quarter", "year", "fiscal-quarter", "fiscal-year")
    ),
)
_EXAMPLES = {
    "usage": "--period last-month --group-by cluster,user --top 10",
    "jobs": "--user user01 --order-by coreHours --first 20",
    "statement": "--period last-quarter --group-by unit --unit-depth 2 --output csv",
    "budgets": "--name physics",
    "invoices": "--period last-quarter --output csv",
    "clusters": "--output json",
    "saturation": "--cluster demo-yarn --period last-30d",
    "availability": "--cluster demo-lsf --period last-30d --interval week",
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
    "loads": "--cluster demo-lsf",
    "me": "--output json",
    "job": "--id ID",
    "users": "--search user0",
    "accounts": "--first 10",
    "values": "--dimension queue --period last-30d",
}


def commands() -> Iterator[click.Command]:
    document = json.loads((Path(__file__).parents[1] / "openapi" / "openapi.json").read_bytes())
    for path, methods in document["paths"].items():
        if "reports" in (operation := methods.get("get", {})).get("tags", ()):
            name = path.removeprefix("/v1/")
            parameters = {
                _identifier(entry["name"]): entry
                for entry in operation["parameters"]
                if entry["name"] not in ("format", "allRows")
            }
            formats = next(entry["schema"]["enum"] for entry in operation["parameters"] if entry["name"] == "format")
            output = click.Option(["--output"], type=click.Choice(["table", *sorted(formats)], False), default="table")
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
        if output not in ("table", "json"):
            return _print_document(client, path, query, output)
        answer = _all_pages(client, path, query, paged="first" in parameters and "first" not in query)
    if output == "json":
        click.echo(json.dumps(answer, indent=2, ensure_ascii=False))
    elif answer is None:
        click.echo("Nothing is stored for this.", err=True)
    else:
        print_answer(path.removeprefix("/v1/"), answer, query.get("orderBy", [""])[0])
        _tell_of_more(answer.get("next"))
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


def _print_document(client: httpx.Client, path: str, query: _Query, output: str) -> None:
    with client.stream("GET", path, params=query | {"format": [output]}) as response:
        for chunk in checked(response).iter_bytes():
            sys.stdout.buffer.write(chunk)
    sys.stdout.buffer.flush()
    for code in filter(None, response.headers.get("corehours-warnings", "").split(",")):
        meaning = WarningCode[code].meaning if code in WarningCode.__members__ else ""
        warn(f"{code}. {meaning} Another --output gives the details.")
    _tell_of_more(response.headers.get("corehours-next"))


def _tell_of_more(cursor: str | None) -> None:
    if cursor:
        click.echo(f"There are more rows. Leave out --first, or add --after={cursor}", err=True)
