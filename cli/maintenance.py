"""corehours check, backup, restore, forget and set-timezone."""

import os
import shutil
import sys
import tempfile
import zipfile
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO, Any
from urllib.parse import quote

import click
from filelock import FileLock

from ..model.errors import Code, Problem, printable
from ..model.settings.declared import checked_name
from .asking import require_consent
from .client import checked, connected

_MANIFEST = "backup.json"
_SCRATCH, _IN_USE = ".corehours-", "unpacking.lock"
_KINDS = {
    "runs": "runs",
    "figures": "reported figures",
    "polls": "queue samples",
    "snapshots": "snapshots",
    "findings": "findings",
}


def _counted(rows: dict[str, Any]) -> str:
    return ", ".join(f"{rows[table]:,} {words}" for table, words in _KINDS.items())


@click.command(epilog="\b\nExample:\n  corehours check")
@click.option("--repair", is_flag=True, help="Work out again what derives from the records, if it is wrong.")
def check(repair: bool) -> None:
    """Verify that no record is stored twice, and that the roll-up matches the records. Exit 1 if not."""
    with connected() as client:
        verdict = checked(client.post("/v1/checks", params={"repair": repair})).json()
    for fault in verdict["repaired"]:
        click.echo(f"Repaired: {printable(fault.partition('. `')[0])}.")
    for fault in verdict["faults"]:
        click.echo(f"Error: {printable(fault)}", err=True)
    if verdict["faults"]:
        sys.exit(1)
    click.echo(f"The store is sound: {_counted(verdict['rows'])}.")


@click.command(epilog="\b\nExample:\n  corehours backup /srv/backups/corehours-$(date +%F)")
@click.argument("path", type=click.Path(path_type=Path))
def backup(path: Path) -> None:
    """Write the whole store to a new folder of Parquet files. A server can go on serving."""
    path = path.resolve()
    beside = path if path.is_dir() else path.parent
    _remove_abandoned(beside)
    if path.exists() and not (path.is_dir() and not any(path.iterdir())):
        raise Problem(Code.ALREADY_EXISTS, f"{path} exists, and a backup overwrites nothing. Give a new folder.")
    beside.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=beside) as file:
        with connected() as client, client.stream("GET", "/v1/backup") as response:
            file.writelines(checked(response).iter_bytes())
        # It gets its name only once it is whole.
        with tempfile.TemporaryDirectory(dir=beside, prefix=_SCRATCH) as scratch, FileLock(Path(scratch, _IN_USE)):
            _unpack(file, scratch, path)
    click.echo(f"Backed up to {printable(str(path))}.")


def _unpack(file: IO[bytes], scratch: str, folder: Path) -> None:
    with zipfile.ZipFile(file) as archive:
        parts = [Path(archive.extract(name, scratch)) for name in archive.namelist()]
    for part in parts:
        part.chmod(0o600)
        with part.open("rb") as written:
            os.fsync(written.fileno())
    folder.mkdir(0o700, exist_ok=True)
    # The manifest comes last, and a folder without one is no backup.
    for part in parts:
        part.replace(folder / part.name)


def _remove_abandoned(folder: Path) -> None:
    """What a backup left that was killed while it unpacked. One that is at work holds its lock."""
    for lock in folder.glob(f"{_SCRATCH}*/{_IN_USE}"):
        with suppress(OSError), FileLock(lock, blocking=False):
            shutil.rmtree(lock.parent)


@click.command(epilog="\b\nExample:\n  corehours restore /srv/backups/corehours-2026-03-01")
@click.option("--replace", is_flag=True, help="Drop what the store holds. Its tokens stay.")
@click.argument("path", type=click.Path(exists=True, path_type=Path))
def restore(path: Path, replace: bool) -> None:
    """Load a backup into an empty store, on any engine: whole, or not at all."""
    with _zipped(path) if path.is_dir() else path.open("rb") as file, connected() as client:
        chunks = iter(partial(file.read, 1 << 20), b"")
        manifest = checked(client.post("/v1/restorations", params={"replace": replace}, content=chunks)).json()
    click.echo(f"Restored the backup of {printable(manifest['madeAt'])}: {_counted(manifest['rows'])}.")


def _zipped(folder: Path) -> IO[bytes]:
    if not (folder / _MANIFEST).is_file():
        raise Problem(Code.BAD_INPUT, f"{folder} has no {_MANIFEST}, so it is no whole backup of corehours.")
    file = tempfile.TemporaryFile()  # noqa: SIM115
    with zipfile.ZipFile(file, "w", strict_timestamps=False) as archive:
        for part in (*folder.glob("*.parquet"), folder / _MANIFEST):
            archive.write(part, part.name)
    file.seek(0)
    return file


@click.command(epilog="\b\nExample:\n  corehours forget --cluster hpc1 --until 2020-01-01 --dry-run")
@click.option("--cluster", required=True, help="The cluster. With no span, all of it goes.")
@click.option("--since", help="The first moment to remove.")
@click.option("--until", help="The first moment to keep.")
@click.option("--through", help="Instead of --until: the last day to remove.")
@click.option("--period", help="Instead of these three: 2019, 2019-Q1, 2019-03 and so on.")
@click.option("--dry-run", is_flag=True, help="Only say what would be removed.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask. Without a terminal, this is needed.")
def forget(cluster: str, dry_run: bool, yes: bool, **span: str | None) -> None:
    """Remove a cluster, or a span of it, after saying what will go. A run goes whole, by the time of its end."""
    route = f"/v1/clusters/{quote(checked_name('cluster', cluster))}"
    given = {name: value for name, value in span.items() if value is not None}
    with connected() as client:
        removal = checked(client.delete(route, params=given | {"dryRun": "true"})).json()
        edges = {edge: removal[edge] for edge in ("since", "until") if removal[edge]}
        what = "".join(f" {edge} {moment}" for edge, moment in edges.items()) or ", and the cluster itself"
        click.echo(f"This {'would' if dry_run else 'will'} remove from {cluster}: {_counted(removal)}{what}.")
        if dry_run:
            return
        require_consent(yes, "Nothing was removed.")
        checked(client.delete(route, params=edges))
    click.echo("Removed.")


@click.command("set-timezone", epilog="\b\nExample:\n  corehours set-timezone Europe/Brussels")
@click.argument("zone")
@click.option("--yes", "-y", is_flag=True, help="Do not ask. Without a terminal, this is needed.")
def set_timezone(zone: str, yes: bool) -> None:
    """Change the store's reporting zone, and so where every day and month begins. Servers can go on serving."""
    with connected() as client:
        change = checked(client.put("/v1/timezone", params={"to": zone, "dryRun": "true"})).json()
        if change["old"] == change["new"]:
            click.echo(f"The store reports in {change['new']} already.")
            return
        click.echo(f"The store reports in {change['old']}. In {change['new']}, the figures of past months will differ.")
        require_consent(yes, "Nothing was changed.")
        checked(client.put("/v1/timezone", params={"to": zone}))
    click.echo("Changed. If the settings name a timezone, make it this one, or `serve` will change it back.")
