"""Rows of a table, as runs."""

import ast
import re
import unicodedata
from typing import Any

from ledger.base.canonical import Json, canonical, present
from ledger.base.errors import BadInput
from ledger.base.strict import load_json
from ledger.base.units import NANOSECONDS, unit_token
from ledger.manifests import gpus
from ledger.manifests.identity import Manifest
from ledger.manifests.kinds import make_manifest
from ledger.sources.dates import observed_at
from ledger.sources.items import (
    Declared,
    Item,
    Register,
    Result,
    Skipped,
)
from ledger.sources.tables.cells import Locale, Row, Sheet
from ledger.sources.tables.manifests import (
    environment_of,
    implementation_of,
    problem_of,
    protocol_of,
)
from ledger.sources.tables.mapping import REQUIRED, Columns
from ledger.sources.tables.overruling import Overruling
from ledger.sources.tables.spellings import UNIT_IN_HEADER, WITH_UNIT, status_of
from ledger.sources.values import clip, duration, measured, slug, token

_PLACEHOLDER = re.compile(r"[^0-9]*|#DIV/0!", re.IGNORECASE)


class Table:
    def __init__(self, columns: Columns, sheet: Sheet, declared: Declared) -> None:
        self.columns, self._declared = columns, declared
        read = ("value", "axes", "axis_value", "figures", "observed_at")
        seen = sheet.locale([*columns.values, *(k for f in read for k in columns.keys.get(f, ()))])
        self._locale = Locale(
            self._choice("decimal", {"point": ".", "comma": ","}, seen.decimal),
            self._choice("date_order", {"dmy": True, "mdy": False}, seen.day_first),
        )
        self._latest: dict[str, tuple[str, ...]] = {}
        self._overruling = Overruling(columns)
        self.repeats = False

    def read(self, row: Row, value_key: str | None, implementation: str | None) -> Item:
        given = {f: row.get(keys[0], "") for f, keys in self.columns.keys.items() if keys}
        given |= self.columns.constants
        if value_key:
            given |= {"value": row.get(value_key, ""), "implementation": implementation or ""}
            if given.get("external_id"):
                given["external_id"] += f"/{implementation}"
        given["gpu"] = gpus.real_name(given["gpu"], self._declared.gpu) or ""
        for field in REQUIRED:
            if field != "value" and not given[field].strip():
                raise BadInput(f"{field} is empty")
        if (status := status_of(given.get("status", "passed"))) is None:
            raise BadInput(f"status: {given['status']!r} is neither a pass nor a known failure")
        unit = unit_token(given["unit"])
        self._check_unit(value_key or next(iter(self.columns.keys.get("value", ())), ""), unit)
        amount = self._amount(given["value"], unit) if status == "passed" else None
        latency = duration(amount, unit) if unit in NANOSECONDS else None
        if status == "passed" and not (latency if unit in NANOSECONDS else amount):
            return Skipped("values that are placeholders (empty, 0, negative, NaN or words)")
        source = self._declared.source or given.get("source") or "local"
        statistic = token(given.get("statistic") or "reported")
        operation, workload = self._problem(given, row)
        software = tuple(self._listed("software", row).items())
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
            ),
            "environment": environment_of(given["gpu"], software),
        }
        figures = {
            token(name): figure
            for name, cell in self._listed("figures", row).items()
            if (figure := measured(self._locale.number(cell)))
        }
        spec = present(
            **{f"{part}Digest": manifest.digest for part, manifest in parts.items()},
            status=status,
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
        if latency:
            slot = "mean" if statistic == "mean" else "median"
            spec["timing"] = {"primaryStatistic": statistic, "latencyNs": {slot: latency}}
        elif amount:
            metric = token(given.get("metric") or "value")
            spec["measurements"] = [
                {"metric": metric, "unit": unit, "statistic": statistic, "value": amount}
            ]
        measurement = *(part.digest for part in parts.values()), unit, given["observed_at"]
        self.repeats |= self._latest.get(given["implementation"]) == measurement
        self._latest[given["implementation"]] = measurement
        title = clip(f"{given['implementation']} · {workload.title}")
        return Result(
            make_manifest("BenchmarkRun", slug(title), spec, title=title),
            "table/1",
            parts=[Register(operation), *map(Register, parts.values())],
            source=source,
            external_id=given.get("external_id") or None,
            project=clip(given["project"]) if given.get("project") else None,
            solution=clip(given["implementation"]),
            overruled=self._overruling.of(row, given, value_key),
        )

    def _check_unit(self, column: str, unit: str) -> None:
        name = self.columns.names.get(column, "")
        stated = UNIT_IN_HEADER.search(name)
        if stated and unit in NANOSECONDS and unit_token(stated[1]) != unit:
            raise BadInput(f"the column {name!r} says {stated[1]}, and the mapping says {unit}")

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
        settings: Json = {}
        cells = self._listed("axes", row) | present(axes=self.columns.constants.get("axes"))
        if given.get("axis_name"):
            cells[given["axis_name"]] = given.get("axis_value", "")
        for name, cell in cells.items():
            if cell.startswith("{"):
                settings |= _dictionary(name, cell)
            else:
                number = self._locale.number(cell)
                settings[name.strip().lower().replace(" ", "_")] = (
                    cell if number is None else number
                )
        name = " ".join(filter(None, (given["operation"], given.get("mode"))))
        return problem_of(given["operation"], name, canonical(settings))

    def _listed(self, field: str, row: Row) -> Row:
        keys = self.columns.keys.get(field, ())
        return {self.columns.spelled[key]: row[key] for key in keys if row.get(key)}

    def _choice(self, field: str, choices: dict[str, Any], otherwise: Any) -> Any:
        given = self.columns.constants.get(field)
        if given is not None and given not in choices:
            raise BadInput(f"the mapping: {field} is {' or '.join(choices)}, not {given!r}")
        return otherwise if given is None else choices[given]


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
