"""corehours import."""

import json
import sys
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any
from urllib.parse import quote

import click
import httpx
from xxhash import xxh3_128

from ..model.errors import Code, Problem, printable
from ..model.settings.declared import checked_name
from .client import checked, connected
from .tables import warn

# The file is at fault, so the next one may still load.
_OF_THE_FILE = (Code.UNKNOWN_FORMAT, Code.WRONG_SCHEDULER, Code.BAD_INPUT, Code.TOO_LARGE, Code.WOULD_DOUBLE)
_STDIN = Path("-")
_Advance = Callable[[str, int], None]


@click.command("import", epilog="\b\nExample:\n  corehours import --cluster hpc1 /opt/lsf/work/hpc1/logdir/lsb.acct*")
@click.option("--cluster", required=True, help="The cluster that the files come from.")
@click.option("--create", is_flag=True, help="Create the cluster if it is neither known nor configured.")
@click.option("--format", help="The kind of file. Default: told by its content.")
@click.option("--timezone", help="The zone of local times in the files. Default: the cluster's.")
@click.option("--columns", help="The columns of a file with no header: A,B,...")
@click.option("--at", help="When a sample that carries no time was taken. Default: now.")
@click.option("--strict", is_flag=True, help="Load nothing of a file that holds a bad record.")
@click.option("--allow-copies", is_flag=True, help="Load runs that seem to be stored already, or another cluster's.")
@click.option("--output", type=click.Choice(["text", "json"], False), default="text", help="json: one line a file.")
@click.argument("paths", nargs=-1, required=True, type=click.Path(allow_dash=True, readable=False, path_type=Path))
def import_files(cluster: str, output: str, paths: tuple[Path, ...], **options: str | bool | None) -> None:
    """Load files, folders or standard input (-), plain or compressed. Loading them again changes nothing."""
    files = [file for path in paths for file in _files(path)]
    route = f"/v1/clusters/{quote(checked_name('cluster', cluster))}/imports"
    options["allowCopies"] = options.pop("allow_copies")
    query = {name: value for name, value in options.items() if value}
    failed = False
    with connected(to_load=True) as client, _progress(files) as advance:
        for file in files:
            name = "standard input" if file == _STDIN else click.format_filename(file)
            try:
                _report(_send(client, route, query | {"file": name}, file, advance), output)
            except Problem as problem:
                if problem.code not in _OF_THE_FILE:
                    raise
                told = problem.message if problem.message.startswith(name) else f"{name}: {problem.message}"
                click.echo(f"Error: {printable(told)}", file=sys.stderr)
                failed = True
    if failed:
        sys.exit(1)


def _files(path: Path) -> list[Path]:
    if path == _STDIN or (path.exists() and not path.is_dir()):
        return [path]
    if not path.exists():
        raise Problem(Code.BAD_INPUT, f"{click.format_filename(path)}: there is no such file or folder.")
    found = [
        file
        for file in sorted(path.rglob("*"))
        if file.is_file() and not any(part.startswith(".") for part in file.relative_to(path).parts)
    ]
    if not found:
        raise Problem(Code.BAD_INPUT, f"{click.format_filename(path)}: the folder holds no files.")
    return found


def _chunks(file: Path, name: str, advance: _Advance) -> Iterator[bytes]:
    try:
        with nullcontext(sys.stdin.buffer) if file == _STDIN else file.open("rb") as source:
            while chunk := source.read(1 << 18):
                yield chunk
                advance(name, len(chunk))
    except OSError as error:
        raise Problem(Code.BAD_INPUT, f"It cannot be read: {error.strerror}.") from None


def _send(client: httpx.Client, route: str, query: dict[str, Any], file: Path, advance: _Advance) -> dict[str, Any]:
    if file != _STDIN and file.is_file():
        digest = xxh3_128()
        for chunk in _chunks(file, "", lambda _name, _size: None):
            digest.update(chunk)
        if (known := client.post(route, params=query | {"digest": digest.hexdigest()})).is_success:
            advance(query["file"], file.stat().st_size)
            return known.json()
    return checked(client.post(route, params=query, content=_chunks(file, query["file"], advance))).json()


def counted(counts: dict[str, Any]) -> str:
    stored = f"{counts['new']:,} new, {counts['updated']:,} updated, {counts['unchanged']:,} unchanged"
    skipped = "".join(f", {count:,} {kind} skipped" for kind, count in counts["skipped"].items())
    return f"{stored}, {counts['setAside']:,} set aside{skipped}"


def _report(receipt: dict[str, Any], output: str) -> None:
    line = f"{receipt['file']}: {counted(receipt)} ({receipt['format'] or 'empty'})"
    click.echo(json.dumps(receipt) if output == "json" else printable(line), file=sys.stdout)
    for warning in receipt["warnings"]:
        warn(warning["message"])


@contextmanager
def _progress(files: list[Path]) -> Generator[_Advance]:
    if not sys.stderr.isatty():
        yield lambda _name, _size: None
        return
    from rich import progress
    from rich.console import Console

    sized = all(file != _STDIN and file.is_file() for file in files)
    columns = (
        progress.TextColumn("{task.description}", markup=False),
        *(progress.BarColumn(), progress.DownloadColumn(), progress.TransferSpeedColumn()),
        progress.TimeRemainingColumn(),
    )
    with progress.Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()
    ) as bar:
        task = bar.add_task("", total=sum(file.stat().st_size for file in files) if sized else None)
        yield lambda name, size: bar.update(task, advance=size, description=printable(Path(name).name))
