"""corehours token."""

from urllib.parse import quote

import click

from ..model.access import Role
from .client import checked, connected
from .tables import print_table


@click.group()
def token() -> None:
    """Make, list and revoke tokens."""


@token.command(epilog="\b\nExample:\n  corehours token create --name physics-portal --account physics")
@click.option("--name", required=True, help="What it is for. Revoking takes this name.")
@click.option("--role", type=click.Choice([*map(str, Role)], False), default=Role.READER.value, show_default=True)
@click.option("--user", "users", multiple=True, help="Limit a reader to this login. May repeat.")
@click.option("--account", "accounts", multiple=True, help="Limit a reader to this account. May repeat.")
@click.option("--unit", "units", multiple=True, help="Limit a reader to this unit and those below it. May repeat.")
@click.option("--cluster", "clusters", multiple=True, help="Limit it to this cluster. May repeat.")
@click.option("--expires", help="When it stops working: a date, or a time from now like 12h or 90d. Default: never.")
def create(name: str, role: str, expires: str | None, **limits: tuple[str, ...]) -> None:
    """Make a token, and print it. It cannot be shown again."""
    asked = {"name": name, "role": role, "expiresAt": expires} | {
        kind: names for kind, names in limits.items() if names
    }
    with connected() as client:
        click.echo(checked(client.post("/v1/tokens", json=asked)).json()["token"])


@token.command("list", epilog="\b\nExample:\n  corehours token list")
def listing() -> None:
    """List the tokens, without their secrets."""
    with connected() as client:
        rows = checked(client.get("/v1/tokens")).json()["rows"]
    print_table(["name", "role", "clusters", "users", "accounts", "units", "createdAt", "expiresAt"], rows)


@token.command(epilog="\b\nExample:\n  corehours token revoke physics-portal")
@click.argument("name")
def revoke(name: str) -> None:
    """Stop a token from working."""
    with connected() as client:
        checked(client.delete(f"/v1/tokens/{quote(name, safe='')}"))
    click.echo(f"Revoked {name}.", err=True)
