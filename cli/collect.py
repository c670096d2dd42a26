"""corehours collect."""

import logging
import sys

import click

from ..model.errors import printable
from .client import checked, connected
from .imports import counted
from .tables import warn


@click.command(epilog="\b\nExample:\n  corehours collect --cluster hpc2")
@click.option("--cluster", help="Only this cluster. Default: every one that is polled.")
@click.option("--allow-copies", is_flag=True, help="Load runs that seem to be stored already, or another cluster's.")
def collect(cluster: str | None, allow_copies: bool) -> None:
    """Poll each configured source once, and say what it gave or why it could not. Exit 1 if one fails."""
    # Without a server the polling is done here, and would tell of each failure twice.
    logging.getLogger("corehours.service.collection").setLevel(logging.ERROR)
    query = {name: value for name, value in {"cluster": cluster, "allowCopies": allow_copies}.items() if value}
    with connected(to_load=True) as client:
        rows = checked(client.post("/v1/collections", params=query)).json()["rows"]
    for row in rows:
        name = f"{row['cluster']}, {row['source']}"
        if not row["error"] or row["new"] or row["updated"]:
            click.echo(printable(f"{name}: {counted(row)}"))
        for warning in row["warnings"]:
            warn(warning["message"])
        if row["error"]:
            click.echo(f"Error: {name}: {printable(row['error'])}", err=True)
    if any(row["error"] for row in rows):
        sys.exit(1)
