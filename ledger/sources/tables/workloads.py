"""The cells of a row that fix its workload."""

import ast

from ledger.base.canonical import Json
from ledger.base.errors import BadInput
from ledger.base.strict import load_json
from ledger.sources.tables.locales import Locale
from ledger.sources.tables.sheet import Row, column_key
from ledger.sources.values import clip


def settings_of(cells: Row, locale: Locale, taken: set[str]) -> Json:
    """`cells` are by their axes' names. A dict gives all its members but those in `taken`, which
    has the keys of columns such as `arguments.backend` that the mapping uses for something else."""
    settings: Json = {}
    for name, cell in cells.items():
        if cell.startswith("{"):
            members = _dictionary(name, cell).items()
            settings |= {k: v for k, v in members if column_key(f"{name}.{k}") not in taken}
        else:
            number = locale.number(cell)
            settings[name.strip().lower().replace(" ", "_")] = cell if number is None else number
    return settings


def _dictionary(column: str, cell: str) -> Json:
    """Axes written as a JSON object or as a Python dict."""
    try:
        found = load_json(cell)
    except BadInput:
        try:
            found = ast.literal_eval(cell[:10_000])
        except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            found = None
    if not isinstance(found, dict):
        raise BadInput(f"{column}: {clip(cell, 40)!r} is neither a JSON object nor a Python dict")
    return found
