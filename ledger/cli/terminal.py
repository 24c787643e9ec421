"""Printing. Whatever came from a ledger or a file passes `safe`, so it cannot drive a terminal."""

import re
import shutil
import sys
import tempfile
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import Any, TypeVar

import click
import orjson

from ledger.base.characters import UNSAFE, json_escaped, spelled_out

T = TypeVar("T")

TABLE_ROWS = 50  # that a listing shows unless it is given a limit
REPORT_ROWS = 200  # likewise, for what a command did or found

_UNSAFE_IN_JSON = re.compile(UNSAFE.pattern.replace("\x00-\x1f", ""))
_COLOURS = {
    "green": ("verified", "replicated", "agrees", "appended", "upheld"),
    "cyan": ("reproducible",),
    "yellow": ("contested", "disputed", "diverges", "faster than bound", "open", "unmatched"),
    "red": ("retracted", "barred", "fails", "refused", "voided"),
}
_COLOUR_OF = {word: colour for colour, words in _COLOURS.items() for word in words}


def safe(text: object) -> str:
    return spelled_out(str(text))


def say(text: object = "", **style: Any) -> None:
    click.echo(click.style(safe(text), **style) if style else safe(text))


def warn(text: object) -> None:
    """To standard error. The message's own line breaks stay."""
    click.echo("\n".join(map(safe, str(text).split("\n"))), err=True)


def heading(text: str) -> None:
    say()
    say(text, bold=True)


def first(items: Sequence[T], most: int = TABLE_ROWS, margin: str = "  ") -> Iterator[T]:
    """The first few, for the caller to print. After the last, it says how many are left."""
    yield from items[:most]
    say_how_many_more(len(items) - most, margin)


def say_how_many_more(left: int, margin: str = "") -> None:
    if left > 0:
        say(f"{margin}and {left:,} more; --json lists all")


def facts(pairs: Iterable[tuple[str, object]], indent: int = 2) -> None:
    """Labels and values, in two columns. A pair whose value is None is left out."""
    rows = [(safe(label), safe(value)) for label, value in pairs if value is not None]
    width = min(28, max((len(label) for label, _ in rows), default=0))
    margin = indent + width + 2
    room = max(30, _columns() - margin)
    for label, value in rows:
        if len(value) > room:
            lines = textwrap.wrap(value, room, break_long_words=False, break_on_hyphens=False)
            value = ("\n" + " " * margin).join(lines)
        click.echo(f"{' ' * indent}{click.style(label.ljust(width), dim=True)}  {_tinted(value)}")


def table(columns: Sequence[str], rows: Iterable[Sequence[object]], indent: int = 0) -> None:
    """A `>` before a column's name aligns it right.

    On a narrow terminal, columns with a `?` after their name go, and then long cells are wrapped.
    """
    from rich.cells import cell_len

    body = [["" if cell is None else safe(cell) for cell in row] for row in rows]
    whole = [[name.strip(">?") for name in columns], *body]
    natural = [max(map(cell_len, column)) for column in zip(*whole, strict=True)]
    used = [n for n in range(len(columns)) if any(row[n] for row in body)]
    room = _columns() - indent
    if sum(natural[n] + 2 for n in used) - 2 > room:
        used = [n for n in used if not columns[n].endswith("?")]
    lines, widths = [[line[n] for n in used] for line in whole], [natural[n] for n in used]
    while sum(widths) + 2 * (len(widths) - 1) > room and max(widths) > 12:
        widths[widths.index(max(widths))] -= 1
    for number, line in enumerate(lines if body else ()):
        wrapped = [
            textwrap.wrap(c, w) if len(c) > w else [c] for c, w in zip(line, widths, strict=True)
        ]
        for parts in zip_longest(*wrapped, fillvalue=""):
            cells = []
            for n, cell, width in zip(used, parts, widths, strict=True):
                space = " " * (width - cell_len(cell))
                cell = _tinted(cell) if number else click.style(cell, dim=True)
                cells.append(space + cell if columns[n].startswith(">") else cell + space)
            click.echo(" " * indent + "  ".join(cells).rstrip())


def emit(value: Any) -> None:
    """One JSON value. A long array waits on disk, so that it is printed whole or not at all."""
    out = sys.stdout.buffer
    if not isinstance(value, (Iterator, list)):
        out.write(json_bytes(value, orjson.OPT_INDENT_2) + b"\n")
    else:
        with tempfile.SpooledTemporaryFile(16 << 20) as spool:
            spool.write(b"[")
            for n, item in enumerate(value):
                spool.write((b",\n" if n else b"\n") + json_bytes(item))
            spool.write(b"\n]\n")
            spool.seek(0)
            shutil.copyfileobj(spool, out)
    out.flush()


def json_bytes(value: Any, option: int = 0) -> bytes:
    text = orjson.dumps(value, default=vars, option=option).decode()
    return json_escaped(text, _UNSAFE_IN_JSON).encode()


def _tinted(cell: str) -> str:
    return click.style(cell, fg=_COLOUR_OF[cell]) if cell in _COLOUR_OF else cell


def _columns() -> int:
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize
