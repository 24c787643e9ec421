"""What a snapshot's table and column are. `tables.py` defines each of them."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

Type = Literal["string", "integer", "number", "boolean", "datetime", "array", "object"]
"""As Frictionless Table Schema names them."""


class Column(NamedTuple):
    name: str
    type: Type
    description: str
    refers_to: str | None = None  # the table whose key it holds
    erasable: bool = False  # whether it changes when the text of the row's entry is erased


class Table(NamedTuple):
    name: str
    description: str
    key: tuple[str, ...]
    original: tuple[Column, ...] = ()  # the columns of layout 1, which release 1.0 wrote
    added: tuple[Column, ...] = ()  # those that layout 2 has after them

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.original + self.added

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]


Layout = Mapping[str, Table]
"""A snapshot's tables, by name."""


def foreign_keys(table: Table, layout: Layout) -> list[tuple[str, str, str]]:
    """Each as the column, the table that it refers to, and that table's key."""
    return [
        (column.name, column.refers_to, layout[column.refers_to].key[0])
        for column in table.columns
        if column.refers_to
    ]
