"""corehours close and credit."""

from collections import defaultdict
from decimal import Decimal
from typing import Any

import click

from ..model.errors import printable
from .asking import require_consent
from .client import checked, connected
from .tables import print_table, shown, warn

_Json = dict[str, Any]


@click.command(epilog="\b\nExample:\n  corehours close --period last-month --group-by account --dry-run")
@click.option("--period", help="The time to close, such as 2026-11 or last-month.")
@click.option("--since", help="Instead of --period: its first moment.")
@click.option("--until", help="With --since: the first moment after it.")
@click.option("--through", help="Instead of --until: its last day.")
@click.option("--group-by", required=True, help="Who pays: account, unit or person. As at the first close.")
@click.option("--unit-depth", type=click.IntRange(1), help="Cuts units to this many levels.")
@click.option("--reprice", multiple=True, help="A closed period that takes today's rates, rules and people.")
@click.option("--dry-run", is_flag=True, help="Only show what would be issued.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask. Without a terminal, this is needed.")
def close(
    group_by: str, unit_depth: int | None, reprice: tuple[str, ...], dry_run: bool, yes: bool, **span: str | None
) -> None:
    """Issue a period's invoices, one for each payer. They can never be changed."""
    options = {**span, "groupBy": group_by, "unitDepth": unit_depth, "reprice": list(reprice)}
    asked = {name: value for name, value in options.items() if value is not None}
    with connected() as client:
        preview = None
        if dry_run or not yes:
            preview = checked(client.post("/v1/closings", params={**asked, "dryRun": "true"})).json()
            _print_closing(preview)
            if dry_run:
                return click.echo("Nothing was issued, as this is a dry run.")
            require_consent(yes, "Nothing was issued.")
        closed = checked(client.post("/v1/closings", params=asked)).json()
    if closed != preview:
        if preview:
            warn("The records changed meanwhile. This is what was issued.")
        _print_closing(closed)
    numbers = [row["number"] for row in closed["rows"]]
    issued = (
        f"invoices {numbers[0]} to {numbers[-1]}"
        if len(numbers) > 1
        else f"invoice {numbers[0]}"
        if numbers
        else "no invoice"
    )
    return click.echo(f"Closed, with {issued}.")


def _print_closing(closing: _Json) -> None:
    click.echo(f"From {shown(closing['start'])} up to {shown(closing['end'])}")
    rows, totals = list[_Json](), defaultdict[str, Decimal](Decimal)
    for invoice in closing["rows"]:
        head = {"number": invoice["number"], "payer": invoice["payer"]}
        for line in invoice["lines"]:
            rows.append(
                head | {"kind": line["kind"], "description": line["description"], "amount": Decimal(line["amount"])}
            )
        rows.append(head | {"kind": "total", "description": invoice["currency"], "amount": Decimal(invoice["total"])})
        totals[invoice["currency"]] += Decimal(invoice["total"])
    if rows:
        print_table(["number", "payer", "kind", "description", "amount"], rows)
    for currency, total in totals.items():
        click.echo(printable(f"Total: {total:,f} {currency}"))
    for message in closing["warnings"]:
        warn(message)


@click.command(epilog='\b\nExample:\n  corehours credit --to physics --amount 12.50 --note "Outage of 3 November"')
@click.option("--to", help="The payer: an account, a unit or a person, as periods are closed.")
@click.option("--amount", help="In the setting `currency`, such as 12.50.")
@click.option("--note", help="What the invoice will say.")
@click.option("--withdraw", type=click.IntRange(1), help="Instead: take back the waiting credit with this id.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask before withdrawing. Without a terminal, this is needed.")
def credit(withdraw: int | None, yes: bool, **options: str | None) -> None:
    """Grant a credit, which goes on the payer's next invoice. With no option, list those that wait."""
    given = {name: value for name, value in options.items() if value is not None}
    if given and withdraw:
        raise click.UsageError("--withdraw stands instead of --to, --amount and --note.")
    with connected() as client:
        if given:
            granted = checked(client.post("/v1/credits", params=given)).json()
            return click.echo(f"{_describe(granted)} It goes on the next invoice.")
        waiting = checked(client.get("/v1/credits")).json()["rows"]
        if withdraw is None:
            return click.echo("\n".join(map(_describe, waiting)) or "No credit waits.")
        for each in (each for each in waiting if each["id"] == str(withdraw)):
            click.echo(_describe(each))
            require_consent(yes, "Nothing was withdrawn.")
        checked(client.delete(f"/v1/credits/{withdraw}"))
    return click.echo("Withdrawn.")


def _describe(granted: _Json) -> str:
    return printable('Credit {id}: {amount} {currency} to {payer}, "{note}".'.format_map(granted))
