"""The options that give a table's mapping, as a file or in parts."""

import tomllib
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from ledger.base import limits
from ledger.base.errors import BadInput
from ledger.cli import terminal
from ledger.cli.headings import under

# Each option that may be repeated: its section of a mapping, its form, and its help.
_PARTS = {
    "column": ("columns", "FIELD=COLUMN", "Read a field from this column, such as value=ms."),
    "constant": ("constants", "FIELD=VALUE", "Give a field that the file lacks, such as gpu=H100."),
    "value": ("values", "COLUMN[=NAME]", "Read one implementation's values from this column."),
    "status-word": ("statuses", "WORD=STATUS", "Say what a word means, such as AC=passed."),
    "only": ("only", "COLUMN=PATTERN", "Take only matching rows, such as name=*cuda*."),
    "split": ("split", "COLUMN=TEMPLATE", "Split a column, such as name={op}_{impl}."),
}
_option = under("Formats and tables")
OPTIONS = [
    _option(
        "--format",
        metavar="NAME",
        help="Read the files in this format, such as trace or table. By default it is detected.",
    ),
    _option("--mapping", metavar="FILE", help="A TOML file that says what a table's columns are."),
    _option(
        "--rows",
        metavar="PATH",
        help="The path to the rows inside a JSON object, such as data.results.",
    ),
    *(
        _option(f"--{name}", multiple=True, metavar=form, help=words)
        for name, (_, form, words) in _PARTS.items()
    ),
]


def gather(given: dict[str, Any]) -> None:
    """Replace those options in `given` with the one `mapping` that they make."""
    mapping = _read(given["mapping"], given["encoding"]) if given["mapping"] else {}
    if rows := given.pop("rows"):
        mapping["rows"] = rows
    columns = {pair.partition("=")[0] for pair in given["column"]}
    constants = {pair.partition("=")[0] for pair in given["constant"]}
    _make_way(mapping, columns, constants)
    for name, (section, form, _) in _PARTS.items():
        part: dict[str, Any] = {}
        for key, value in _pairs(name, form, given.pop(name.replace("-", "_"))):
            part[key] = [*part.get(key, ()), value] if name in ("column", "only") else value
        if part and isinstance(mapping.setdefault(section, {}), dict):
            mapping[section] |= part
    given["mapping"] = mapping or None


def _make_way(mapping: dict[str, Any], columns: set[str], constants: set[str]) -> None:
    """Set aside the parts of a file that would hide the fields that options give. They are kept
    under `replaced`, so that an ingest can name the runs that were once made with them."""
    replaced = {}
    if isinstance(in_file := mapping.get("constants"), dict):
        hiding = sorted(in_file.keys() & (columns - {"axes"}))  # axes of both kinds add up
        if hiding:
            replaced["constants"] = {field: in_file.pop(field) for field in hiding}
    if mapping.get("values") and (columns | constants) & {"implementation", "value"}:
        replaced["values"] = mapping.pop("values")
    if replaced:
        mapping["replaced"] = replaced


def _pairs(name: str, form: str, given: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    for pair in given:
        key, equals, value = pair.partition("=")
        if name == "value":
            yield key, value or key
        elif equals:
            yield key, value
        else:
            raise BadInput(f"--{name} {pair}: write it as {form}")


def _read(path: str, encoding: str | None) -> dict[str, Any]:
    """`encoding` is the table's. A mapping that is Unicode keeps its own."""
    from ledger.sources.inputs import Input

    try:
        with closing(Input(Path(path))) as file:
            if not file.is_unicode():
                file.read_as(encoding)
            if guess := file.guess():
                terminal.warn(f"note: {file.label}: {guess}")
            return tomllib.loads(file.text(limits.MIB))
    except (tomllib.TOMLDecodeError, BadInput, OSError, RecursionError) as error:
        raise BadInput(f"{path}: {getattr(error, 'strerror', error)}") from None
