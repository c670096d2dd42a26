"""corehours notify."""

import logging
import sys

import click

from ..model.errors import printable, quoted
from .client import checked, connected


@click.command(epilog="\b\nExample:\n  corehours notify")
def notify() -> None:
    """Send the messages about budgets that are due and not yet sent. Exit 1 if one fails.

    A running server does this by itself.
    """
    # Without a server the sending is done here, and would tell of each message twice.
    logging.getLogger("corehours.service.deliveries").setLevel(logging.ERROR)
    with connected() as client:
        rows = checked(client.post("/v1/notices")).json()["rows"]
    for row in rows:
        address = f"Budget {quoted(row['budget'])} (number {row['budgetNumber']}), recipient {row['recipient']}"
        if row["error"]:
            about = f" The message: {row['title']}" if row["title"] else ""
            click.echo(printable(f"Error: {address}: {row['error']}{about}"), err=True)
        else:
            click.echo(printable(f"{address}: sent: {row['title']}"))
    if not rows:
        click.echo("There is nothing new to send.")
    if any(row["error"] for row in rows):
        sys.exit(1)
