"""A sheet's rows under a mapping. Each becomes a run, a counted skip or a named refusal."""

from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Any

from ledger.base.errors import BadInput
from ledger.sources.items import Declared, Invalid, Item, Located, Notice, Result, Skipped
from ledger.sources.tables.locales import Locale
from ledger.sources.tables.manifests import distinct_token
from ledger.sources.tables.mapping import Columns
from ledger.sources.tables.markdown import unmarked
from ledger.sources.tables.rows import RowReader
from ledger.sources.tables.sheet import Row, Sheet, column_key
from ledger.sources.tables.summaries import Summaries
from ledger.sources.values import clip, token

_OTHER_TABLE = Skipped("rows of other tables in the file, which lack the mapping's columns")
_FILTERED = Skipped("rows that the mapping's filter leaves out")
_REPEATS = (
    "an implementation has several values for one workload and time; "
    "if those rows are different sizes, name their columns as axes"
)
_UNTIMED = "a run passed with a placeholder for its value; it is kept, unranked"


class Table:
    def __init__(self, columns: Columns, sheet: Sheet, declared: Declared) -> None:
        self._columns, self._sheet = columns, sheet
        locale = _locale(columns, sheet)
        naming = ("operation", "implementation", "mode", "gpu", "version", "project")
        taken = {key for f in naming for key in columns.keys.get(f, ()) if sheet.is_nested}
        self._reader = RowReader(columns, locale, declared, distinct_token, taken)
        self._reader_of_1_0 = RowReader(columns, locale, declared, token, taken)
        self._summaries = Summaries(columns, locale)
        self._has_ascii_mapping = "".join(
            (*columns.spelled.values(), *columns.constants.values())
        ).isascii()
        self._latest: dict[str | None, tuple[object, ...]] = {}  # by implementation
        self._notices: dict[str, None] = {}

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
        if self._sheet.is_delimited and not self._is_of_this_table(row):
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

    def _is_of_this_table(self, row: Row) -> bool:
        if not self._columns.is_for(row):
            return False
        for name in self._columns.lacking(row):
            self._notices[f"some rows are under a header that has no column {name!r}"] = None
        return True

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
            return Invalid(str(error))
        if isinstance(result, Skipped):
            return result
        self._note(result)
        # Release 1.0 kept Markdown's marks in names, and dropped letters that are not Latin.
        text = "".join(row.values())
        is_ascii = self._has_ascii_mapping and text.isascii() and "\\u" not in text
        former = None if is_ascii and row == written else self._former(written, value_key)
        if former and former.manifest.digest != result.manifest.digest:
            result.former, result.corrects_former, result.parser = former, True, "table/2"
        return result

    def _former(self, written: Row, value_key: str | None) -> Result | None:
        """The run that release 1.0 made of the row."""
        with suppress(BadInput):
            if isinstance(result := self._reader_of_1_0.read(written, value_key), Result):
                return result
        return None

    def _note(self, result: Result) -> None:
        spec = result.manifest.spec
        units = [each["unit"] for each in spec.get("measurements", ())]
        if spec["status"] == "passed" and not units and "timing" not in spec:
            self._notices[_UNTIMED] = None
        measurement = *(part.manifest.digest for part in result.parts), *units, spec["observedAt"]
        if self._latest.get(result.solution) == measurement:
            self._notices[_REPEATS] = None
        self._latest[result.solution] = measurement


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
