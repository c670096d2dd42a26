"""Whatever removes or issues something asks first."""

import sys

import click


def require_consent(yes: bool, otherwise: str) -> None:
    """`otherwise` says what has not happened."""
    if yes:
        return
    if not sys.stdin.isatty():
        raise click.ClickException(f"There is no terminal to ask on. {otherwise} To go on, add --yes.")
    click.echo("Go on? [y/N] ", nl=False, err=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise click.ClickException(otherwise)
