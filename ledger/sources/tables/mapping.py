"""The mapping that says what a table's columns mean."""

from collections.abc import Collection, Mapping
from typing import Any, get_args

from ledger.base.errors import BadInput
from ledger.base.model import Strict, validated
from ledger.manifests.run import Status
from ledger.sources.tables.sheet import Row, Sheet, column_key
from ledger.sources.tables.spellings import status_word
from ledger.sources.tables.templates import Template
from ledger.sources.values import clip, tidy

REQUIRED = ("operation", "implementation", "value", "unit", "gpu", "observed_at")
FIELDS = (
    *REQUIRED,
    *("axes", "axis_name", "axis_value", "mode", "status", "metric", "statistic", "timer"),
    *("project", "version", "external_id", "harness", "harness_version"),
    *("figures", "software", "decimal", "date_order", "source"),
)
_LISTS = ("axes", "figures", "software")
_BY_VALUES = ("implementation", "value")  # the fields that `[values]` gives
_DECISIVE = (*REQUIRED, "axes", "axis_name", "axis_value", "status")  # the others only describe
SKIPPED = "skipped"  # in place of a status, for a word such as QUEUED
_STATUSES = (*get_args(Status), SKIPPED)

LIGER: Mapping[str, Any] = {
    "columns": {
        "operation": "kernel_name",
        "implementation": "kernel_provider",
        "project": "kernel_provider",
        "mode": "kernel_operation_mode",
        "metric": "metric_name",
        "unit": "metric_unit",
        "axis_name": "x_name",
        "axis_value": "x_value",
        "axes": "extra_benchmark_config_str",
        "value": "y_value_50",
        "figures": ["y_value_20", "y_value_80"],
        "gpu": "gpu_name",
        "observed_at": "timestamp",
        "version": "liger_version",
    },
    "constants": {"source": "liger-kernel", "harness": "Liger-Kernel", "statistic": "median"},
}


class Replaced(Strict):
    """What an option took the place of in a mapping's file. In release 1.0 the file won."""

    constants: dict[str, str | int] = {}
    values: dict[str, str] = {}


class TableMapping(Strict):
    """A mapping as it was written."""

    rows: str | None = None
    columns: dict[str, str | list[str]] = {}
    constants: dict[str, str | int] = {}
    values: dict[str, str] = {}
    statuses: dict[str, str] = {}
    only: dict[str, str | list[str]] = {}
    split: dict[str, str] = {}
    replaced: Replaced | None = None

    @classmethod
    def of(cls, mapping: Mapping[str, Any] | None) -> "TableMapping":
        try:
            given = {part: value for part, value in (mapping or {}).items() if value is not None}
            return validated(cls, given)
        except BadInput as error:
            raise BadInput(f"the mapping: {error}") from None

    @property
    def names_columns(self) -> bool:
        return bool(self.columns or self.values)

    def as_in_1_0(self) -> "TableMapping | None":
        """None if that is as it is today."""
        if not self.replaced:
            return None
        constants = self.replaced.constants | self.constants
        values = self.replaced.values | self.values
        return self.model_copy(update={"constants": constants, "values": values})

    def wanted(self) -> list[str]:
        """The names that it may mean. `M,N` is one column if the table has it, and else two."""
        return [name for each in self._named() for name in dict.fromkeys([each, *_parts(each)])]

    def fits(self, columns: Collection[str]) -> bool:
        """Whether a table with these columns has all that it names."""
        made = [name for text in self.split.values() for name in Template(text).names]
        keys = {column_key(name) for name in (*columns, *made)}
        return self.names_columns and all(
            column_key(each) in keys or keys.issuperset(map(column_key, _parts(each)))
            for each in self._named()
        )

    def _named(self) -> list[str]:
        mapped = (name for names in self.columns.values() for name in listed(names))
        return [*mapped, *self.values, *self.only, *self.split]


class Columns:
    """A mapping, checked against one table."""

    def __init__(self, given: TableMapping, sheet: Sheet) -> None:
        templates = {name: Template(text) for name, text in given.split.items()}
        made = [name for template in templates.values() for name in template.names]
        self.names = {column_key(name): name for name in (*sheet.facts, *sheet.columns, *made)}
        self._exact = set(sheet.columns)
        self.spelled: dict[str, str] = {}  # as the mapping has them, which a saved file cannot vary
        self.constants = {field: tidy(str(value)) for field, value in given.constants.items()}
        self.keys = {
            field: [
                self._key(name)
                for each in listed(names)
                for name in ([each] if column_key(each) in self.names else each.split(","))
            ]
            for field, names in given.columns.items()
        }
        self.values = {self._key(name): who for name, who in given.values.items()}
        self.only = {self._key(name): listed(some) for name, some in given.only.items()}
        self.split = {self._key(name): template for name, template in templates.items()}
        self.statuses = {status_word(word): status for word, status in given.statuses.items()}
        self._check()
        decisive = (key for field in _DECISIVE for key in self.keys.get(field, ()))
        self._decisive = dict.fromkeys(key for key in decisive if key not in map(column_key, made))

    def value_column(self) -> str:
        """The key of the one column that has the values. Empty if the mapping names none."""
        return next(iter(self.keys.get("value", ())), "")

    def lacking(self, row: Row) -> list[str]:
        """The columns that the mapping needs, and that a row's header does not have."""
        return [self.spelled[key] for key in self._decisive if key not in row]

    def shares_some(self, row: Row) -> bool:
        """Whether a row's header has any of the columns that the mapping needs."""
        return any(key in row for key in self._decisive)

    def absent_field(self, row: Row) -> tuple[str, str] | None:
        """A field that no run can do without, and its column, if the row's header lacks that."""
        needs_status = "passed" not in self.statuses.values()
        for field in (*REQUIRED, "status") if needs_status else REQUIRED:
            is_given = field in self.constants or (self.values and field in _BY_VALUES)
            for key in () if is_given else self.keys.get(field, ()):
                if key not in row:
                    return field, self.spelled[key]
        return None

    def hidden(self) -> list[str]:
        """The fields whose columns are not read, since they have a constant too."""
        return [field for field in self.keys if field in self.constants and field not in _LISTS]

    def is_for(self, row: Row) -> bool:
        """Whether a row is of the table that the mapping names, where a file has several. That
        table has the value's column, and most of the others."""
        value_keys = [*self.values] or self.keys.get("value", [])
        if value_keys and not any(key in row for key in value_keys):
            return False
        return 2 * len(self.lacking(row)) < max(1, len(self._decisive) + bool(self.values))

    def _check(self) -> None:
        for field in (*self.keys, *self.constants):
            if field not in FIELDS:
                raise BadInput(f"the mapping: unknown field {field!r}; use {', '.join(FIELDS)}")
            if field not in _LISTS and len(self.keys.get(field, "1")) != 1:
                raise BadInput(f"the mapping: {field} takes one column")
        for word, status in self.statuses.items():
            if status not in _STATUSES:
                raise BadInput(
                    f"the mapping: statuses: {word!r} cannot mean {status!r}; "
                    f"use {', '.join(_STATUSES)}"
                )
        if self.statuses and "status" not in self.keys:
            raise BadInput("the mapping has status words, but no column for them (status=NAME)")
        covered = {*self.keys, *self.constants, *(_BY_VALUES if self.values else ())}
        if missing := [field for field in REQUIRED if field not in covered]:
            raise BadInput(
                f"the mapping gives no {', '.join(missing)}; name a column (--column "
                f"{missing[0]}=NAME) or a constant (--constant {missing[0]}=VALUE). "
                "Units are never guessed"
            )

    def _key(self, name: str) -> str:
        if (key := column_key(name)) not in self.names:
            found = clip(", ".join(self.names.values()), 2000)
            raise BadInput(f"the mapping names the column {name!r}; the table has {found}")
        other = self.spelled.get(key, name)
        if other != name and {other, name} <= self._exact:
            raise BadInput(
                f"the mapping uses the columns {other!r} and {name!r}, which differ only in case "
                "or punctuation; rename one"
            )
        self.spelled[key] = name
        return key


def is_liger(sheet: Sheet) -> bool:
    keys = set(map(column_key, sheet.columns))
    return {"kernelprovider", "yvalue50", "metricunit"} <= keys


def listed(names: str | list[str]) -> list[str]:
    return [names] if isinstance(names, str) else names


def _parts(names: str) -> list[str]:
    return [name.strip() for name in names.split(",")]
