"""The harness's own output: `key: value` lines, from `benchmark-count` to `check`."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from ledger.base import limits
from ledger.base.errors import BadInput
from ledger.sources.gpumode import report
from ledger.sources.gpumode.cases import FIELD, case_of, fields_by_case
from ledger.sources.gpumode.harness_runs import (
    CHECK_FAILED,
    TESTS,
    HarnessRun,
    RunMaker,
    may_be_text,
)
from ledger.sources.gpumode.prefixes import PREFIX, without_prefix
from ledger.sources.items import Invalid, Located, Skipped
from ledger.sources.reading import Reading, Unrecognised
from ledger.sources.values import finite

PARSER = "gpumode-harness/1"
START = re.compile(
    rf"^{PREFIX}[ \t]*(?:(?:benchmark|test)-count: *[0-9]+[ \t]*$|benchmark\.[0-9]+\.spec:)",
    re.MULTILINE,
)
_MEAN = re.compile(r"benchmark\.[0-9]+\.mean:")
_TEST = re.compile(r"test\.[0-9]+\.status")
_COUNTS = ("benchmark-count", "test-count")


@dataclass
class _Output:
    """What the harness wrote in one run. A file may hold several, end to end."""

    first_line: int
    count: int | None = None
    log: dict[str, str] = field(default_factory=dict)
    lines: dict[int, int] = field(default_factory=dict)  # on which each case starts
    check: str | None = None


def is_output(reading: Reading) -> bool:
    """Some harnesses print these keys with a report's times. The reader of reports takes those."""
    head = reading.file.head
    has_reported_times = "⏱" in head and report.SIGN.search(head) and not _MEAN.search(head)
    return may_be_text(reading) and bool(START.search(head)) and not has_reported_times


def read(reading: Reading) -> Iterator[Located]:
    if not START.search(reading.file.head):
        raise Unrecognised("this is not the output of GPU MODE's harness")
    maker = RunMaker(reading, PARSER, "the harness's output")
    for each in _outputs(reading.file.lines()):
        if isinstance(each, _Output):
            yield from _items(each, maker)
        else:
            yield each


def _outputs(lines: Iterable[str]) -> Iterator[_Output | Located]:
    """Lines of no known key are a program's own printing, or the rest of an error's text."""
    output = _Output(1)
    for number, line in enumerate(lines, 1):
        key, _, value = (part.strip() for part in without_prefix(line).partition(":"))
        of_a_case = FIELD.fullmatch(key)
        if key in _COUNTS or (of_a_case and (key in output.log or output.check == "pass")):
            yield output
            output = _Output(number)
        if key == "benchmark-count":
            output.count = int(finite(value) or 0)
        elif key == "check" and value in ("pass", "fail"):
            output.check = value
        elif _TEST.fullmatch(key):
            yield f"line {number}", TESTS
        elif of_a_case:
            output.log[key] = value[: limits.SPEC_CHARACTERS + 1]
            output.lines.setdefault(int(of_a_case[1]), number)
            if len(output.lines) > limits.BENCHMARK_CASES:
                raise BadInput(f"line {number}: over {limits.BENCHMARK_CASES:,} cases in one run")
    yield output


def _items(output: _Output, maker: RunMaker) -> Iterator[Located]:
    cases = fields_by_case(output.log)
    if not cases and not output.count:
        return
    if fault := _why_incomplete(output, len(cases)):
        yield f"line {output.first_line}", Invalid(fault)
        return
    # A failure that no case owns up to could be any case's.
    is_explained = any(fields.get("status") == "fail" for fields in cases.values())
    run = HarnessRun(is_complete=output.check == "pass")
    for number, fields in cases.items():
        place = f"line {output.lines[number]}"
        try:
            if output.check == "fail" and not is_explained:
                run.add(place, CHECK_FAILED)
            else:
                run.add(place, case_of(number, fields))
        except BadInput as error:
            run.add(place, Invalid(str(error)))
    if not cases:
        yield f"line {output.first_line}", Skipped("runs that failed before their first case")
    yield from maker.items(run)


def _why_incomplete(output: _Output, cases: int) -> str | None:
    """A run that fails stops early, and says so. One that passes has every case."""
    of_all = f"{cases} of {output.count} cases" if output.count else f"{cases} cases"
    if output.check is None:
        return (
            f"this run is cut off: it has {of_all}, and no line `check: pass` or `check: fail`. "
            "Save the whole output, or run the harness again"
        )
    if output.check == "pass" and output.count not in (None, cases):
        return f"this run passed, but has {of_all}; save the whole output"
    return None
