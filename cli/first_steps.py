"""corehours init and corehours completion."""

from pathlib import Path

import click
from click.shell_completion import get_completion_class

from . import configuration


@click.command(epilog="\b\nExample:\n  COREHOURS_CONFIG=/etc/corehours.toml corehours init")
def init() -> None:
    """Write a commented settings file, where the other commands look for one."""
    path = configuration.file_path()
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        path.touch(0o600, exist_ok=False)  # it may come to hold a database's password
    except FileExistsError:
        raise click.ClickException(f"{path} is there already, and was left as it is.") from None
    path.write_bytes(Path(__file__).with_name("template.toml").read_bytes())
    click.echo(f"Wrote {path}. Name your clusters in it, and try them with `corehours collect`.")


@click.command(
    epilog='\b\nIn ~/.bashrc or ~/.zshrc:\n  eval "$(corehours completion bash)"    # or zsh\n'
    "In fish:\n  corehours completion fish | source"
)
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script with which a shell completes commands, options and their values."""
    completer = get_completion_class(shell)
    assert completer is not None
    click.echo(completer(context.find_root().command, {}, "corehours", "_COREHOURS_COMPLETE").source())
