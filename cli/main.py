"""The `corehours` command."""

import gc
import json
import sys
from typing import Any

import click

from .. import __version__
from ..model.errors import Code, Problem, printable
from . import reports
from .client import checked, connected
from .collect import collect
from .first_steps import completion, init
from .imports import import_files
from .invoicing import close, credit
from .loads import accept, rename_cluster, undo
from .maintenance import backup, check, forget, restore, set_timezone
from .notify import notify
from .serve import serve, start_logging
from .tokens import token

_USAGE_ERRORS = (Code.INVALID_ARGUMENT, Code.UNKNOWN_PARAMETER)


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except Problem as problem:
            click.echo(f"Error: {printable(problem.message)}", err=True)
            sys.exit(2 if problem.code in _USAGE_ERRORS else 1)
        except BrokenPipeError:
            raise  # click ends quietly
        except OSError as error:
            raise click.ClickException(f"{error.strerror}{f': {error.filename}' if error.filename else ''}.") from None
        except UnicodeEncodeError:
            raise click.UsageError("An argument or setting holds characters that cannot be sent.") from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="corehours")
def main() -> None:
    """Accounting data from cluster schedulers, in one shape.

    Every command works whether or not a server is running on the data folder. If one is, its settings hold.
    """
    start_logging()
    # At the usual 700, collecting takes a fifth of the start, and of a load that makes many records.
    gc.set_threshold(50_000)


@main.command(epilog="\b\nExample:\n  corehours query '{ clusters { rows { name } } }'")
@click.argument("document")
@click.option("--variables", help="The query's variables, as a JSON object.")
def query(document: str, variables: str | None) -> None:
    """Run a GraphQL query, or with - the one on standard input, and print the response as JSON."""
    try:
        asked = {
            "query": sys.stdin.read() if document == "-" else document,
            "variables": json.loads(variables or "null"),
        }
    except ValueError as error:
        raise click.UsageError(f"The query must be UTF-8 text, and --variables JSON: {error}") from None
    with connected() as client:
        response = checked(client.post("/graphql", json=asked)).json()
    click.echo(json.dumps(response, indent=2, ensure_ascii=False))
    if response.get("errors"):
        sys.exit(1)


_COMMANDS = (
    init,
    completion,
    serve,
    import_files,
    collect,
    token,
    check,
    backup,
    restore,
    forget,
    set_timezone,
    undo,
    rename_cluster,
    accept,
    close,
    credit,
    notify,
)
for _command in (*_COMMANDS, *reports.commands()):
    main.add_command(_command)
