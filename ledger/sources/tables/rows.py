"""One row of a table, as a run."""

import re
import unicodedata

from ledger.base.canonical import canonical, present
from ledger.base.errors import BadInput
from ledger.base.units import NANOSECONDS, unit_token
from ledger.manifests import gpus
from ledger.manifests.identity import Manifest
from ledger.manifests.kinds import make_manifest
from ledger.sources.dates import observed_at
from ledger.sources.items import Declared, Register, Result, Skipped
from ledger.sources.tables.locales import Locale
from ledger.sources.tables.manifests import (
    REPORTED_TIMER,
    Spelling,
    environment_of,
    implementation_of,
    problem_of,
    protocol_of,
)
from ledger.sources.tables.mapping import REQUIRED, SKIPPED, Columns
from ledger.sources.tables.overruling import Overruling
from ledger.sources.tables.sheet import Row
from ledger.sources.tables.spellings import UNIT_IN_HEADER, WITH_UNIT, status_of, status_word
from ledger.sources.tables.workloads import settings_of
from ledger.sources.values import clip, duration, measured, slug

_PLACEHOLDER = re.compile(r"[^0-9]*|#DIV/0!", re.IGNORECASE)


class RowReader:
    def __init__(
        self, columns: Columns, locale: Locale, declared: Declared, spell: Spelling, taken: set[str]
    ) -> None:
        """`taken` has the keys of columns that are no axes, though they lie in a dict of them."""
        self._columns, self._locale, self._declared = columns, locale, declared
        self._spell, self._taken = spell, taken
        self._overruling = Overruling(columns)

    def read(self, row: Row, value_key: str | None) -> Result | Skipped:
        """`value_key` is one of the mapping's `[values]`, if it has any. Raises BadInput."""
        given = self._fields(row, value_key)
        status = given["status"] = self._status(given.get("status", "passed"))
        if status == SKIPPED:
            return Skipped("rows whose status the mapping skips")
        for field in REQUIRED:
            if field != "value" and not given[field].strip():
                raise BadInput(f"{field} is empty")
        unit = unit_token(given["unit"])
        self._check_unit(value_key or self._columns.value_column(), unit)
        amount = self._amount(given["value"], unit) if status == "passed" else None
        if unit in NANOSECONDS:
            amount = duration(amount, unit)
        # A row that says it passed is a result even with no time. Among `[values]` the status is
        # the whole row's, and an empty cell means that this implementation was not run.
        says_so = "status" in self._columns.keys and not value_key
        if status == "passed" and not amount and not says_so:
            return Skipped("values that are placeholders (empty, 0, negative, NaN or words)")
        result = self._result(row, given, amount, unit)
        result.overruled = self._overruling.of(row, given, value_key)
        return result

    def _fields(self, row: Row, value_key: str | None) -> Row:
        given = {f: row.get(keys[0], "") for f, keys in self._columns.keys.items() if keys}
        given |= self._columns.constants
        if value_key:
            implementation = self._columns.values[value_key]
            given |= {"value": row.get(value_key, ""), "implementation": implementation}
            if given.get("external_id"):
                given["external_id"] += f"/{implementation}"
        given["gpu"] = gpus.real_name(given["gpu"], self._declared.gpu) or ""
        return given

    def _result(self, row: Row, given: Row, amount: float | None, unit: str) -> Result:
        """A time's `amount` is in nanoseconds."""
        spell = self._spell
        source = self._declared.source or given.get("source") or "local"
        statistic = spell(given.get("statistic") or "reported")
        operation, workload = self._problem(given, row)
        software = {spell(name): cell for name, cell in self._listed("software", row).items()}
        parts = {
            "implementation": implementation_of(
                operation.digest, given["implementation"], given.get("version")
            ),
            "workload": workload,
            "protocol": protocol_of(
                given.get("harness") or source,
                given.get("harness_version"),
                statistic,
                self._declared.clocks,
                spell(given.get("timer") or REPORTED_TIMER),
            ),
            "environment": environment_of(given["gpu"], tuple(software.items())),
        }
        figures = {
            spell(name): figure
            for name, cell in self._listed("figures", row).items()
            if (figure := measured(self._locale.number(cell)))
        }
        spec = present(
            **{f"{part}Digest": manifest.digest for part, manifest in parts.items()},
            status=given["status"],
            observedAt=observed_at(
                given["observed_at"], self._declared.timezone, self._locale.day_first
            ),
            sourceNative=present(
                source=source,
                benchmark=clip(given["operation"]),
                externalId=given.get("external_id") or None,
                metrics=figures or None,
            ),
        )
        if amount and unit in NANOSECONDS:
            slot = "mean" if statistic == "mean" else "median"
            spec["timing"] = {"primaryStatistic": statistic, "latencyNs": {slot: amount}}
        elif amount:
            metric = spell(given.get("metric") or "value")
            spec["measurements"] = [
                {"metric": metric, "unit": unit, "statistic": statistic, "value": amount}
            ]
        title = clip(f"{given['implementation']} · {workload.title}")
        return Result(
            make_manifest("BenchmarkRun", slug(title), spec, title=title),
            "table/1",
            parts=[Register(operation), *map(Register, parts.values())],
            source=source,
            external_id=given.get("external_id") or None,
            project=clip(given["project"]) if given.get("project") else None,
            solution=clip(given["implementation"]),
        )

    def _status(self, cell: str) -> str:
        declared = self._columns.statuses
        if status := declared.get(status_word(cell)) or status_of(cell):
            return status
        if "passed" in declared.values():  # the mapping has said what a pass looks like
            return "incomplete_evidence"
        word = clip(cell, 40)
        raise BadInput(
            f"status: {word!r} is neither a pass (passed, ok, true, 1) nor a known failure "
            "(failed, false, 0, error, timeout, oom); say what it means with --status-word "
            "WORD=passed, or under [statuses] in the mapping"
        )

    def _check_unit(self, column: str, unit: str) -> None:
        name = self._columns.names.get(column, "")
        stated = UNIT_IN_HEADER.search(name)
        if stated and unit in NANOSECONDS and unit_token(stated[1]) != unit:
            who = "the mapping" if "unit" in self._columns.constants else "the row"
            raise BadInput(f"the column {name!r} says {stated[1]}, and {who} says {unit}")

    def _amount(self, cell: str, unit: str) -> float | None:
        cell = unicodedata.normalize("NFKC", cell)
        if _PLACEHOLDER.fullmatch(cell):
            return None
        found = WITH_UNIT.fullmatch(cell.replace("−", "-"))
        if found and found[2] and unit_token(found[2]) != unit:
            raise BadInput(f"value: {cell!r} is not in {unit}, the unit that the mapping gives")
        number = self._locale.number(found[1].strip() if found else cell)
        if number is None:
            raise BadInput(f"value: {clip(cell, 40)!r} is not a number")
        return measured(number)

    def _problem(self, given: Row, row: Row) -> tuple[Manifest, Manifest]:
        cells = self._listed("axes", row) | present(axes=self._columns.constants.get("axes"))
        if given.get("axis_name"):
            cells[given["axis_name"]] = given.get("axis_value", "")
        settings = canonical(settings_of(cells, self._locale, self._taken))
        name = " ".join(filter(None, (given["operation"], given.get("mode"))))
        return problem_of(given["operation"], name, settings, self._spell)

    def _listed(self, field: str, row: Row) -> Row:
        keys = self._columns.keys.get(field, ())
        return {self._columns.spelled[key]: row[key] for key in keys if row.get(key)}
