"""Reading a table, whether it is delimited text or JSON objects, by its mapping."""

from collections.abc import Iterator

from ledger.base.canonical import present
from ledger.base.errors import BadInput
from ledger.sources import documents
from ledger.sources.items import (
    Declared,
    Described,
    Invalid,
    Item,
    Located,
    Notice,
)
from ledger.sources.reading import Reading, Unrecognised
from ledger.sources.tables.cells import Sheet, read_sheet
from ledger.sources.tables.mapping import LIGER, Columns, is_liger, suggest_mapping
from ledger.sources.tables.objects import sheet_of_objects
from ledger.sources.tables.rows import Table

_LIGER_SOURCE = {
    "source": "liger-kernel",
    "name": "Liger-Kernel",
    "url": "https://github.com/linkedin/Liger-Kernel",
    "licence": "BSD-2-Clause",
    "credit": "Liger-Kernel, by LinkedIn",
}


def is_table(reading: Reading) -> bool:
    return reading.once(sheet_of) is not None


def read(reading: Reading) -> Iterator[Located]:
    sheet = reading.once(sheet_of)
    if sheet is None:
        raise Unrecognised("this is not a table")
    if not (reading.file.named or reading.declared.mapping or is_liger(sheet)):
        raise Unrecognised("a table with no mapping")
    return _items(sheet, reading.declared)


def sheet_of(reading: Reading) -> Sheet | None:
    file, mapping = reading.file, reading.declared.mapping
    if documents.is_document(file):
        # Any JSON object could be a row, so one that was only found in a folder is not taken.
        return sheet_of_objects(reading.sample, reading.values()) if file.named or mapping else None
    try:
        return read_sheet(file)
    except BadInput as error:
        if mapping and file.name.lower().endswith((".csv", ".tsv")):
            raise
        raise Unrecognised(str(error)) from None


def _items(sheet: Sheet, declared: Declared) -> Iterator[Located]:
    mapping = declared.mapping or {}
    if is_liger(sheet) and not mapping.get("columns") and not mapping.get("values"):
        if not isinstance(given := mapping.get("constants", {}), dict):
            raise BadInput("the mapping: constants: expected a table of FIELD = VALUE")
        mapping = {**LIGER, "constants": LIGER["constants"] | given}
        yield "", Described(_LIGER_SOURCE)
    if not mapping:
        raise BadInput(suggest_mapping(sheet))
    columns, constants = (mapping.get(part, {}) for part in ("columns", "constants"))
    if isinstance(columns, dict) and isinstance(constants, dict):
        gpu = None if "gpu" in columns else declared.gpu
        stated = present(gpu=gpu, harness_version=declared.harness_version)
        mapping = {**mapping, "constants": constants | stated}
    table = Table(Columns(mapping, sheet), sheet, declared)
    for place, row in sheet.rows:
        for key, implementation in table.columns.values.items() or [(None, None)]:
            item: Item
            try:
                item = row if isinstance(row, Invalid) else table.read(row, key, implementation)
            except BadInput as error:
                item = Invalid(str(error))
            yield (f"{place}, {table.columns.names[key]}" if key else place), item
            if isinstance(row, Invalid):
                break
    if table.repeats:
        yield (
            "",
            Notice(
                "an implementation has several values for one workload and time; "
                "if those rows are different sizes, name their columns as axes"
            ),
        )
