"""A table as its mapping sees it, whether it was delimited text or JSON."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from ledger.base.errors import BadInput
from ledger.sources.items import Invalid, Notice, Skipped
from ledger.sources.tables.locales import Locale

Row = dict[str, str]
"""Cells by the keys of their columns. It has a key for each column of its header."""


class RecutRow(dict[str, str]):
    """A row that release 1.0 cut into other cells."""

    def __init__(self, row: Row, formerly: Row) -> None:
        super().__init__(row)
        self.formerly = formerly


LocatedRow = tuple[str, Row | Invalid | Skipped | Notice]


@dataclass
class Sheet:
    columns: list[str]  # of all its headers
    rows: Iterable[LocatedRow]
    locale: Callable[[Iterable[str]], Locale]  # from the columns with these keys
    facts: list[str] = field(default_factory=list)  # `# name=value` lines read as columns too
    is_delimited: bool = False
    is_markdown: bool = False
    is_nested: bool = False  # whether its rows lie inside a JSON object


@lru_cache(maxsize=4096)
def _short_key(name: str) -> str:
    return re.sub(r"[^\w+]+|_", "", name.casefold().replace("μ", "u")) or name.strip()


def column_key(name: str) -> str:
    """Columns are matched without regard to case, spaces or punctuation other than `+`."""
    return _short_key(name) if len(name) < 200 else _short_key.__wrapped__(name)


def positions(names: Sequence[str], wanted: Collection[str]) -> dict[str, int]:
    """Where each key's column is among `names`. `wanted` has the names that the mapping uses.

    Several columns may have one key. That matters only if the mapping uses it, and then it must
    spell just one of them exactly: `B` is told from `b`, but `spread` not from `spread`.
    """
    by_key = defaultdict(list)
    for position, name in enumerate(names):
        by_key[column_key(name)].append(position)
    chosen = {key: places[-1] for key, places in by_key.items() if key}
    for name in wanted:
        key = column_key(name)
        if key and len(places := by_key.get(key, [])) > 1:
            exact = [position for position in places if names[position] == name]
            if len(exact) != 1:
                raise BadInput(f"more than one column is named {name!r}")
            chosen[key] = exact[0]
    return chosen
