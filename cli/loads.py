"""corehours undo, rename-cluster and accept."""

from urllib.parse import quote

import click

from ..model.errors import printable
from ..model.settings.declared import checked_name
from .asking import require_consent
from .client import checked, connected

_MOST_SHOWN = 20


@click.command(epilog="\b\nExample:\n  corehours undo 12")
@click.argument("load", type=click.IntRange(min=0))
@click.option("--yes", "-y", is_flag=True, help="Do not ask. Without a terminal, this is needed.")
def undo(load: int, yes: bool) -> None:
    """Take a load out, and put back what it replaced. `corehours loads` lists them."""
    with connected() as client:
        found = checked(client.delete(f"/v1/loads/{load}", params={"dryRun": "true"})).json()
        effect = f"{found['new']:,} records go, and {found['updated']:,} become what they were"
        click.echo(printable(f"Load {load} is {found['name']}, in {found['cluster']}: {effect}."))
        require_consent(yes, "Nothing was undone.")
        checked(client.delete(f"/v1/loads/{load}"))
    click.echo("Undone.")


@click.command("rename-cluster", epilog="\b\nExample:\n  corehours rename-cluster hpc1 aurora")
@click.argument("old")
@click.argument("new")
def rename_cluster(old: str, new: str) -> None:
    """Give a stored cluster another name. Its polls go on where they stopped."""
    with connected() as client:
        checked(client.post(f"/v1/clusters/{quote(checked_name('cluster', old))}/renamings", params={"to": new}))
    click.echo(f"{old} is now {new}. Use that name in the settings, the rates, the budgets and the people file too.")


@click.command(epilog='\b\nExample:\n  corehours accept --code GAP --period 2026-11 --note "down for maintenance"')
@click.argument("findings", nargs=-1)
@click.option("--code", help="Instead of ids: all findings of this kind.")
@click.option("--cluster", help="Only this cluster's. Default: all.")
@click.option("--period", help="With --code: the time to accept them for, such as 2026-11 or last-month.")
@click.option("--since", help="Instead of --period: its first moment.")
@click.option("--until", help="With --since: the first moment after it.")
@click.option("--through", help="Instead of --until: its last day.")
@click.option("--note", required=True, help="Why these need not block. Statements show it.")
def accept(findings: tuple[str, ...], **options: str | None) -> None:
    """Accept findings by their ids, so that they no longer keep answers from being complete."""
    given = {name: value for name, value in options.items() if value is not None}
    with connected() as client:
        rows = checked(client.post("/v1/acceptances", params={**given, "finding": list(findings)})).json()["rows"]
    for row in rows[:_MOST_SHOWN]:
        click.echo(printable(f"{row['cluster']}, {row['code']}: {row['message']}"))
    click.echo(f"Accepted {len(rows):,} {'finding' if len(rows) == 1 else 'findings'}.")
