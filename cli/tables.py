"""Rows for a person to read."""

import re
import shutil
import sys
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any, cast

import click
from rich.cells import cell_len

from ..model.errors import printable

_BAR_CELLS = 24
_MOMENT = re.compile(r"(\d{4}-\d\d-\d\d)T(\d\d:\d\d:\d\d)(?:\.\d+)?(?:Z|[-+][\d:]+)")


def warn(message: str) -> None:
    click.echo(f"{click.style('warning:', fg='yellow')} {printable(message)}", file=sys.stderr)


# rich.table takes 40 times as long, which is seconds for a list of 10,000 jobs.
def print_table(
    columns: Sequence[str], rows: Sequence[Mapping[str, Any]], drawn: str = "", bars: Sequence[float | None] = ()
) -> None:
    """Numbers stand to the right. On a terminal, the first rows get a bar each, after the column `drawn`."""
    cells = [list(columns), *([shown(row.get(column)) for column in columns] for row in rows)]
    widths = [max(cell_len(line[index]) for line in cells) for index in range(len(columns))]
    numeric = [any(type(row.get(column)) in (int, float, Decimal) for row in rows) for column in columns]
    room = min(_BAR_CELLS, shutil.get_terminal_size().columns - sum(widths) - 2 * len(widths))
    largest = max((bar or 0 for bar in bars), default=0) if sys.stdout.isatty() and room >= 5 else 0
    for number, line in enumerate(cells):
        parts = zip(line, widths, numeric, strict=True)
        padded = [_padded(cell, width, right) for cell, width, right in parts]
        if largest:
            length = round(room * (bars[number - 1] or 0) / largest) if 0 < number <= len(bars) else 0
            bar = click.style("█" * length, fg="cyan") if length else ""
            padded[columns.index(drawn)] += f"  {bar}{' ' * (room - length)}"
        text = "  ".join(padded).rstrip()
        click.echo(click.style(text, bold=True) if number == 0 else text)


def _padded(cell: str, width: int, to_the_right: bool) -> str:
    padding = " " * (width - cell_len(cell))
    return padding + cell if to_the_right else cell + padding


def shown(value: Any) -> str:
    if value is None:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}"
    if isinstance(value, float):
        return f"{value:,.3f}"
    if isinstance(value, Decimal):
        return f"{value:,f}"
    if isinstance(value, list):
        return ", ".join(map(shown, cast(list[object], value))) or "-"
    if moment := _MOMENT.fullmatch(str(value)):  # on the report's clock
        return f"{moment[1]} {moment[2]}".removesuffix(":00").removesuffix(" 00:00")
    return printable(str(value))
