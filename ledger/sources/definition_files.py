"""Definitions, solutions and workloads. They hold no results, but traces may name them."""

from ledger.base.canonical import Json
from ledger.sources.definitions import is_definition, is_solution
from ledger.sources.items import Item, Skipped
from ledger.sources.library import folder_of
from ledger.sources.reading import Reading

ONLY_A_WORKLOAD = Skipped("lines that only declare a workload")


def is_declaration(value: Json) -> bool:
    is_workload = "axes" in value and isinstance(value.get("inputs"), dict)
    return is_workload or is_definition(value) or is_solution(value)


def read(value: Json, reading: Reading) -> list[Item]:
    if reading.library.add(reading.file.label, value, folder_of(reading.file)):
        return [Skipped("definitions and solutions, which are kept with a trace's runs")]
    return [ONLY_A_WORKLOAD]
