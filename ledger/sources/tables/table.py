"""A sheet's rows under a mapping. Each becomes a run, a counted skip or a named refusal."""

from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Any

from ledger.base.errors import BadInput
from ledger.manifests.tokens import distinct_token, token
from ledger.sources.items import Declared, Invalid, Item, Located, Notice, Result, Skipped
from ledger.sources.tables.headers import is_numeric
from ledger.sources.tables.locales import Locale
from ledger.sources.tables.mapping import Columns
from ledger.sources.tables.markdown import unmarked
from ledger.sources.tables.rows import RowReader
from ledger.sources.tables.sheet import RecutRow, Row, Sheet, column_key
from ledger.sources.tables.summaries import SummaryFinder
from ledger.sources.values import clip

_OTHER_TABLE = Skipped("rows of other tables in the file, which lack the mapping's columns")
_FILTERED = Skipped("rows that the mapping's filter leaves out")
_REPEATS = (
    "an implementation has several values for one workload and time; "
    "if those rows are different sizes, name their columns as axes"
)
_NO_COLUMN = "its header has no column {1!r}, which the mapping names for {0}"
_HIDDEN = "the mapping gives both a column and a constant for {}; the constant is used"
_LOOKS_OURS = (
    "rows from {} on look like this table's, but were skipped because a line above them looks "
    "like another header. If it is not a header, put # before it"
)
_UNTIMED = "a run passed with a placeholder for its value; it is kept, unranked"


class MappedTable:
    def __init__(
        self, columns: Columns, sheet: Sheet, declared: Declared, replaced: Columns | None
    ) -> None:
        """`replaced` is the mapping with the parts of its file that options took the place of."""
        self._columns, self._sheet = columns, sheet
        locale = _locale(columns, sheet)
        naming = ("operation", "implementation", "mode", "gpu", "version", "project")
        taken = {key for f in naming for key in columns.keys.get(f, ()) if sheet.is_nested}
        self._reader = RowReader(columns, locale, declared, distinct_token, taken)
        self._reader_of_1_0 = RowReader(columns, locale, declared, token, taken)
        self._replaced = replaced
        self._replaced_reader = replaced and RowReader(replaced, locale, declared, token, taken)
        self._summaries = SummaryFinder(columns, locale)
        self._has_ascii_mapping = "".join(
            (*columns.spelled.values(), *columns.constants.values())
        ).isascii()
        self._latest: dict[str | None, tuple[object, ...]] = {}  # by implementation
        self._notices = dict.fromkeys(map(_HIDDEN.format, columns.hidden()))
        self._own_row: Row = {}  # the last that was of this table

    def items(self) -> Iterator[Located]:
        for place, row in self._sheet.rows:
            if not isinstance(row, dict):
                yield place, row
                continue
            try:
                yield from self._items_of(place, row)
            except BadInput as error:
                yield place, Invalid(str(error))
        yield from (("", Notice(text)) for text in self._notices)

    def _items_of(self, place: str, written: Row) -> Iterator[Located]:
        columns, row = self._columns, written
        if self._sheet.is_markdown:
            row = {key: unmarked(cell) for key, cell in written.items()}
        if self._sheet.is_delimited and not self._is_of_this_table(place, row):
            yield place, _OTHER_TABLE
            return
        if not all(_fits(row.get(key, ""), some) for key, some in columns.only.items()):
            yield place, _FILTERED
            return
        row = row | self._split(row)
        summary = self._summaries.word_of(row)
        keys: list[str | None] = [*columns.values] or [None]
        for key in keys:
            item: Item
            if summary:
                item = Skipped(f"values in summary rows ({summary})", self._former(written, key))
            else:
                item = self._read(row, written, key)
            yield (f"{place}, {columns.names[key]}" if key else place), item

    def _is_of_this_table(self, place: str, row: Row) -> bool:
        columns = self._columns
        is_ours = columns.is_for(row)
        if is_ours or columns.shares_some(row):
            lacking = columns.lacking(row)
            if not is_ours:
                lacking += [columns.spelled[key] for key in columns.values if key not in row]
            for name in lacking:
                self._notices[f"some rows are under a header that has no column {name!r}"] = None
        elif self._repeats_a_name(row):
            self._notices[_LOOKS_OURS.format(place)] = None
        self._own_row = row if is_ours else {}
        return is_ours

    def _repeats_a_name(self, row: Row) -> bool:
        """Whether it is as wide as this table's row above it, and has one of that row's words."""
        words = {cell for cell in self._own_row.values() if cell and not is_numeric(cell)}
        return len(row) == len(self._own_row) and not words.isdisjoint(row.values())

    def _split(self, row: Row) -> Row:
        made: Row = {}
        for key, template in self._columns.split.items():
            if (parts := template.parts(cell := row.get(key, ""))) is None:
                raise BadInput(f"{clip(cell, 80)!r} does not fit the template {template.text!r}")
            made |= {column_key(name): part for name, part in parts.items()}
        return made

    def _read(self, row: Row, written: Row, value_key: str | None) -> Item:
        try:
            result = self._reader.read(row, value_key)
        except BadInput as error:
            absent = self._sheet.is_delimited and self._columns.absent_field(row)
            return Invalid(_NO_COLUMN.format(*absent) if absent else str(error))
        is_recut = isinstance(written, RecutRow)
        if isinstance(result, Skipped):
            return Skipped(result.reason, self._former(written, value_key)) if is_recut else result
        self._note(result)
        # Release 1.0 kept Markdown's marks in names, and dropped letters that are not Latin.
        text = "".join(row.values())
        is_ascii = self._has_ascii_mapping and text.isascii() and "\\u" not in text
        is_as_before = is_ascii and row == written and not is_recut
        former = None if is_as_before else self._former(written, value_key)
        if former and former.manifest.digest != result.manifest.digest:
            result.former, result.corrects_former, result.parser = former, True, "table/2"
        result.maybe_once = self._run_by_replaced(written, value_key)
        return result

    def _run_by_replaced(self, written: Row, value_key: str | None) -> str | None:
        """The digest of the run that release 1.0 made, when the mapping's file won over options.
        Another row may rightly give that very run, so it is named and not superseded."""
        if not (self._replaced and self._replaced_reader):
            return None
        if self._replaced.values and not value_key:
            value_key = next(iter(self._columns.keys.get("value", ())), None)
            if value_key not in self._replaced.values:
                return None
        former = _run_of(self._replaced_reader, written, value_key)
        return former.manifest.digest if former else None

    def _former(self, written: Row, value_key: str | None) -> Result | None:
        """The run that release 1.0 made of the row."""
        return _run_of(self._reader_of_1_0, written, value_key)

    def _note(self, result: Result) -> None:
        spec = result.manifest.spec
        units = [each["unit"] for each in spec.get("measurements", ())]
        if spec["status"] == "passed" and not units and "timing" not in spec:
            self._notices[_UNTIMED] = None
        measurement = *(part.manifest.digest for part in result.parts), *units, spec["observedAt"]
        if self._latest.get(result.solution) == measurement:
            self._notices[_REPEATS] = None
        self._latest[result.solution] = measurement


def _run_of(reader: RowReader, written: Row, value_key: str | None) -> Result | None:
    """From the cells that release 1.0 saw."""
    cells = written.formerly if isinstance(written, RecutRow) else written
    with suppress(BadInput):
        if isinstance(result := reader.read(cells, value_key), Result):
            return result
    return None


def _fits(cell: str, patterns: list[str]) -> bool:
    """Only `*` and `?` are special, since tests have brackets in their names."""
    return any(fnmatchcase(cell.casefold(), p.casefold().replace("[", "[[]")) for p in patterns)


def _locale(columns: Columns, sheet: Sheet) -> Locale:
    def choice(field: str, choices: dict[str, Any], otherwise: Any) -> Any:
        given = columns.constants.get(field)
        if given is not None and given not in choices:
            raise BadInput(f"the mapping: {field} is {' or '.join(choices)}, not {given!r}")
        return otherwise if given is None else choices[given]

    read = ("value", "axes", "axis_value", "figures", "observed_at")
    seen = sheet.locale([*columns.values, *(k for f in read for k in columns.keys.get(f, ()))])
    return Locale(
        choice("decimal", {"point": ".", "comma": ","}, seen.decimal),
        choice("date_order", {"dmy": True, "mdy": False}, seen.day_first),
    )
