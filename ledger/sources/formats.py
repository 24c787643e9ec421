"""The table of readers, and reading a file with the one that recognises it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ledger.base.errors import BadInput
from ledger.base.model import validated
from ledger.events.bodies import SourceDescribed
from ledger.sources import bundles, catalog, definition_files, kernelindex_page, mlperf, signed
from ledger.sources.dates import zone_of
from ledger.sources.gpumode import harness, report
from ledger.sources.gpumode import reader as gpumode
from ledger.sources.inputs import Input
from ledger.sources.items import Declared, Invalid, Located, Notice, Register, Result, Skipped
from ledger.sources.kernelbench import reader as kernelbench
from ledger.sources.leaderboard import responses
from ledger.sources.library import Library
from ledger.sources.nvbench import reader as nvbench
from ledger.sources.problems import Problems
from ledger.sources.reading import (
    FileReader,
    Inside,
    NotYet,
    Reading,
    Undeclared,
    Unrecognised,
    ValueReader,
    joined,
)
from ledger.sources.recorded import record_of
from ledger.sources.submissions import reader as submissions
from ledger.sources.tables import reader as tables
from ledger.sources.traces import reader as traces

# The first reader that recognises a file or a value reads it. `--format` takes these names.
READERS: tuple[FileReader | ValueReader, ...] = (
    FileReader("page", kernelindex_page.is_page, kernelindex_page.read),
    FileReader("submission", submissions.is_submission, lambda file: submissions.read(file, read)),
    FileReader("mlperf", mlperf.is_summary, mlperf.read, mlperf.LATE_KEYS),
    FileReader("gpumode", gpumode.is_gpumode, gpumode.read, late_keys=("submission_id",)),
    ValueReader("catalog", catalog.is_row, catalog.read),
    ValueReader("manifest", bundles.is_manifest, bundles.read_manifest),
    ValueReader("run", bundles.is_run, bundles.read_run),
    ValueReader("signed", signed.is_signed, signed.read),
    ValueReader("trace", traces.is_trace, traces.read, late_keys=("evaluation",)),
    ValueReader(
        "leaderboard",
        responses.is_response,
        responses.read,
        late_keys=("submissions", "rankings", "submission_mode"),
        waits=responses.needs_detail,
    ),
    ValueReader("definition", definition_files.is_declaration, definition_files.read),
    ValueReader("bundle", bundles.is_bundle, bundles.read_bundle),
    FileReader("kernelbench", kernelbench.is_results, kernelbench.read),
    FileReader("nvbench", nvbench.is_results, nvbench.read),
    FileReader("gpumode-harness", harness.is_output, harness.read, late_text=harness.START),
    FileReader("gpumode-report", report.is_report, report.read, late_text=report.SIGN),
    FileReader("table", tables.is_table, tables.read),
)

_LATE_KEYS = [key for each in READERS for key in each.late_keys]
_HAS_LATE_KEY = re.compile(rf'"(?:{"|".join(_LATE_KEYS)})"\s*:')
_LATE_TEXTS = [r.late_text for r in READERS if isinstance(r, FileReader) and r.late_text]
_NAMES = ", ".join(reader.name for reader in READERS)

_Value = tuple[str, Any, ValueReader]  # with its place and its reader


class PassedOver(BadInput):
    """A file that was only found in a folder holds nothing to read. That is no fault."""


def check_declared(declared: Declared) -> None:
    """Raises BadInput for a declaration that would be wrong for any file."""
    zone_of(declared.timezone)
    if declared.source is not None:
        validated(SourceDescribed, {"source": declared.source, "name": "given"})


def comes_late(file: Input) -> bool:
    """Traces, lists and boards are read after the files that may define their problems."""
    try:
        return any(pattern.search(file.head) for pattern in (_HAS_LATE_KEY, *_LATE_TEXTS))
    except (BadInput, OSError):
        return False


def read_given(
    file: Input, declared: Declared, library: Library, problems: Problems
) -> Iterator[Located]:
    """`read`, for a file or folder that a user gave. Raises PassedOver, or else BadInput."""
    try:
        yield from read(file, declared, library, problems)
    except Unrecognised as error:
        if file.named:
            raise
        raise PassedOver(f"passed over: {error}") from None
    except OSError as error:
        if error.filename is None:  # such as a full disk, which is not this file's fault
            raise
        raise BadInput(str(error.strerror)) from None


def read(
    file: Input, declared: Declared, library: Library, problems: Problems
) -> Iterator[Located]:
    """A bad row comes as Invalid. A fault that spoils the whole file is raised."""
    file.read_as(declared.encoding)
    record = record_of(declared)
    for located in _read_file(Reading(file, declared, library, problems)):
        if isinstance(located[1], Register):
            problems.learn(located[1])
        elif isinstance(located[1], Result | Skipped):
            for result in (located[1], located[1].former):
                if isinstance(result, Result) and not result.submitted:
                    result.declared = record
        yield located
    if guess := file.guess():
        yield "", Notice(guess)


def _read_file(reading: Reading) -> Iterable[Located]:
    chosen = reading.declared.format
    readers = [reader for reader in READERS if chosen in (None, reader.name)]
    if not readers:
        raise BadInput(f"--format {chosen}: there is no such format; use one of {_NAMES}")
    if not reading.file.head.strip():
        raise Unrecognised("the file is empty")
    if not chosen and tables.is_mapped(reading):
        return tables.read(reading)
    for reader in readers:
        if isinstance(reader, FileReader):
            if (chosen and reading.file.named) or reader.recognises(reading):
                return reader.read(reading)
        elif _fits_sample(reader, reading):
            return _read_values([r for r in readers if isinstance(r, ValueReader)], reading)
    raise Unrecognised(_not_recognised(chosen))


def _fits_sample(reader: ValueReader, reading: Reading) -> bool:
    """A file of nothing but broken lines fits every reader, so that each line's fault is told."""
    values = reading.outlines
    if values and all(isinstance(value, Invalid) for value in values):
        return True
    return any(isinstance(value, dict) and reader.recognises(value) for value in values)


def _read_values(readers: Sequence[ValueReader], reading: Reading) -> Iterator[Located]:
    waiting: list[_Value] = []
    for place, value in reading.values():
        reader = _reader_of(value, readers)
        if isinstance(value, Invalid):
            yield place, value
        elif reader is None:
            yield place, Invalid(_not_recognised(reading.declared.format))
        elif reader.waits and reader.waits(value):
            waiting.append((place, value, reader))
        else:
            yield from _read_value((place, value, reader), reading, waiting)
    while waiting:  # each round may bring the values that others wait for
        again: list[_Value] = []
        for each in waiting:
            yield from _read_value(each, reading, again)
        if len(again) == len(waiting):
            for each in again:
                yield from _read_value(each, reading, None)
            return
        waiting = again


def _reader_of(value: Any, readers: Sequence[ValueReader]) -> ValueReader | None:
    if isinstance(value, dict):
        for reader in readers:
            if reader.recognises(value):
                return reader
    return None


def _read_value(given: _Value, reading: Reading, waiting: list[_Value] | None) -> list[Located]:
    """A value that cannot be read yet is added to `waiting`, or without one is invalid."""
    place, value, reader = given
    try:
        return [
            (joined(place, found.place), found.item)
            if isinstance(found, Inside)
            else (place, found)
            for found in reader.read(value, reading)
        ]
    except Undeclared:
        raise
    except BadInput as error:
        if isinstance(error, NotYet) and waiting is not None:
            waiting.append(given)
            return []
        return [(place, Invalid(str(error)))]


def places_around(place: str) -> Iterator[str]:
    """A place, and then each that holds it. A value that is refused whole has only its own."""
    whole = place if place.startswith("line ") else f"line 1, {place}"
    yield place
    while whole := whole.rpartition(", ")[0]:
        yield from dict.fromkeys((whole, whole.removeprefix("line 1, ")))


def _not_recognised(chosen: str | None) -> str:
    if chosen:
        return f"this is not in the format {chosen!r}; leave out --format to have it detected"
    return f"this is not in any format that is read ({_NAMES})"
