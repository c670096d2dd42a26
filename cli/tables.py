"""Rows for a person to read."""

import shutil
import sys
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any, cast

import click

_BAR_CELLS = 24


def warn(message: str) -> None:
    click.echo(f"{click.style('warning:', fg='yellow')} {printable(message)}", file=sys.stderr)


def printable(text: str) -> str:
    """A job's name must not be able to steer the terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def print_table(columns: Sequence[str], rows: Sequence[Mapping[str, Any]], bars: Sequence[float | None] = ()) -> None:
    """Numbers stand to the right. On a terminal, the first rows get a bar each."""
    cells = [list(columns), *([_shown(row.get(column)) for column in columns] for row in rows)]
    widths = [max(len(line[index]) for line in cells) for index in range(len(columns))]
    numeric = [any(type(row.get(column)) in (int, float, Decimal) for row in rows) for column in columns]
    room = min(_BAR_CELLS, shutil.get_terminal_size().columns - sum(widths) - 2 * len(widths))
    largest = max((bar or 0 for bar in bars), default=0) if sys.stdout.isatty() and room >= 5 else 0
    for number, line in enumerate(cells):
        parts = zip(line, widths, numeric, strict=True)
        text = "  ".join(cell.rjust(width) if right else cell.ljust(width) for cell, width, right in parts)
        if largest and 0 < number <= len(bars):
            text += "  " + click.style("█" * round(room * (bars[number - 1] or 0) / largest), fg="cyan")
        click.echo(click.style(text.rstrip(), bold=True) if number == 0 else text.rstrip())


def _shown(value: Any) -> str:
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
        return ", ".join(map(_shown, cast(list[object], value))) or "-"
    if isinstance(value, dict):
        return " ".join(map(_shown, filter(lambda part: part is not None, cast(dict[str, object], value).values())))
    return printable(str(value))
