"""Reading a table, whether it is delimited text or JSON objects, by its mapping."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice

from ledger.base.canonical import present
from ledger.base.errors import BadInput
from ledger.sources import documents
from ledger.sources.items import Described, Located, Notice
from ledger.sources.large import OBJECT
from ledger.sources.reading import Reading, Unrecognised
from ledger.sources.tables import harnesses
from ledger.sources.tables.cells import read_sheet
from ledger.sources.tables.mapping import LIGER, Columns, TableMapping, is_liger
from ledger.sources.tables.nested import nested_rows, row_paths
from ledger.sources.tables.objects import (
    blank_cells_of,
    cells_of,
    flat_rows,
    flat_sample,
    sheet_of_objects,
)
from ledger.sources.tables.sheet import Sheet
from ledger.sources.tables.suggestion import suggest_mapping
from ledger.sources.tables.table import MappedTable

_LIGER_SOURCE = {
    "source": "liger-kernel",
    "name": "Liger-Kernel",
    "url": "https://github.com/linkedin/Liger-Kernel",
    "licence": "BSD-2-Clause",
    "credit": "Liger-Kernel, by LinkedIn",
}
_PATHS_TRIED = 8  # to the rows, where the mapping gives none
_ALL_ON_THE_GPU = (
    "pytest-benchmark does not say which tests used the GPU, and all are filed under it; "
    "leave out the others with a filter such as --only 'fullname=*cuda*'"
)


def is_table(reading: Reading) -> bool:
    return reading.once(sheet_of) is not None


def is_mapped(reading: Reading) -> bool:
    """Whether it is JSON that has every column of the mapping. It is then a table, even if its
    rows look like another format's."""
    if reading.declared.mapping and reading.sample:
        with suppress(BadInput):
            mapping = reading.once(_mapping)
            if mapping.rows is not None and reading.file.named:
                return True  # so that a wrong path is named as the cause
            sheet = reading.once(sheet_of) if mapping.names_columns else None
            return bool(sheet and mapping.fits(sheet.columns))
    return False


def read(reading: Reading) -> Iterator[Located]:
    sheet = reading.once(sheet_of)
    if sheet is None:
        raise Unrecognised("this is not a table")
    if not (reading.file.named or reading.declared.mapping or is_liger(sheet)):
        raise Unrecognised(f"{_kind_of_table(reading)} with no mapping")
    return _items(sheet, reading)


def sheet_of(reading: Reading) -> Sheet | None:
    file, mapping = reading.file, reading.once(_mapping)
    wanted = (mapping if mapping.names_columns else TableMapping.of(LIGER)).wanted()
    if documents.is_document(file):
        # Any JSON object could be a row, so one that was only found in a folder is not taken.
        is_meant = file.named or reading.declared.mapping or _harness(reading)
        return _sheet_of_json(reading, mapping, wanted) if is_meant else None
    try:
        return read_sheet(file, wanted)
    except BadInput as error:
        if reading.declared.mapping and file.name.lower().endswith((".csv", ".tsv")):
            raise
        raise Unrecognised(str(error)) from None


def nested_sheets(reading: Reading, wanted: Collection[str]) -> dict[str, Sheet]:
    """The tables inside the file's first object, by their paths."""
    first = next((value for _, value in reading.sample if isinstance(value, OBJECT)), {})
    paths = islice(row_paths(first), _PATHS_TRIED)
    return {path: sheet for path in paths if (sheet := _nested(reading, path, wanted))}


def _mapping(reading: Reading) -> TableMapping:
    return TableMapping.of(reading.declared.mapping)


def _sheet_of_json(reading: Reading, mapping: TableMapping, wanted: list[str]) -> Sheet | None:
    if mapping.rows is not None:
        if sheet := _nested(reading, mapping.rows, wanted):
            return sheet
        paths = ", ".join(nested_sheets(reading, ()))
        others = f"; there are some in {paths}" if paths else ""
        raise Unrecognised(
            f"there are no rows in {mapping.rows!r}, where the mapping looks{others}"
        )
    flat = sheet_of_objects(
        flat_sample(reading.sample, wanted), flat_rows(reading.values()), wanted
    )
    if flat and mapping.names_columns and not mapping.fits(flat.columns):
        inside = nested_sheets(reading, wanted).values()
        fitting = [sheet for sheet in inside if not sheet.columns or mapping.fits(sheet.columns)]
        if len(fitting) == 1:
            return fitting[0]
    return flat


def _nested(reading: Reading, path: str, wanted: Collection[str]) -> Sheet | None:
    sample = nested_rows(reading.sample, path, wanted, blank_cells_of)
    rows = nested_rows(reading.values_of_any_size(), path, wanted, cells_of)
    if sheet := sheet_of_objects(sample, rows, wanted):
        sheet.is_nested = True
    return sheet


def _harness(reading: Reading) -> harnesses.JsonHarness | None:
    return harnesses.harness_of(reading.sample[0][1]) if reading.sample else None


def _kind_of_table(reading: Reading) -> str:
    harness = _harness(reading)
    return f"{harness.name}'s JSON" if harness else "a table"


def _items(sheet: Sheet, reading: Reading) -> Iterator[Located]:
    mapping, declared = reading.once(_mapping), reading.declared
    if is_liger(sheet) and not mapping.names_columns:
        liger = TableMapping.of(LIGER)
        constants = liger.constants | mapping.constants
        mapping = mapping.model_copy(update={"columns": liger.columns, "constants": constants})
        yield "", Described(_LIGER_SOURCE)
    if not mapping.names_columns and "value" not in mapping.constants:
        raise BadInput(_how_to_map(sheet, reading, mapping))
    if not sheet.columns:  # its harness's rows were all skipped
        yield from ((place, row) for place, row in sheet.rows if not isinstance(row, dict))
        return
    gpu = None if "gpu" in mapping.columns else declared.gpu
    stated = present(gpu=gpu, harness_version=declared.harness_version)
    mapping = mapping.model_copy(update={"constants": mapping.constants | stated})
    try:
        columns = Columns(mapping, sheet)
    except BadInput as error:
        paths = "" if sheet.is_nested else ", ".join(nested_sheets(reading, ()))
        hint = f". For the rows inside {paths}, give their path with --rows" if paths else ""
        raise BadInput(f"{error}{hint}") from None
    yield from MappedTable(columns, sheet, declared, _columns_in_1_0(mapping, sheet)).items()
    if _harness(reading) is harnesses.PYTEST and not mapping.only:
        yield "", Notice(_ALL_ON_THE_GPU)


def _columns_in_1_0(mapping: TableMapping, sheet: Sheet) -> Columns | None:
    """None unless the same file and options made another mapping then."""
    with suppress(BadInput):
        if former := mapping.as_in_1_0():
            return Columns(former, sheet)
    return None


def _how_to_map(sheet: Sheet, reading: Reading, mapping: TableMapping) -> str:
    if harness := _harness(reading):
        return harnesses.needs_its_mapping(harness)
    is_one_object = len(reading.sample) == 1 and not sheet.is_nested
    if is_one_object and (inside := nested_sheets(reading, ())):
        path = max(inside, key=lambda each: sum(1 for _ in inside[each].rows))
        return suggest_mapping(inside[path], path)
    return suggest_mapping(sheet, mapping.rows)
