"""Delimited text, cut into cells. A quote that is never closed spoils only its own line."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from ledger.base.errors import BadInput
from ledger.sources.values import tidy

_KEPT_PIPE = "\udc7c"  # stands in for `\|` while a line is cut; no decoded text has a surrogate


class DelimitedRecord(NamedTuple):
    number: int  # of its last line, by which runs cite it
    cells: list[str]
    text: str
    is_unclosed: bool = False


def records(
    lines: Iterable[str], delimiter: str, *, is_markdown: bool = False
) -> Iterator[DelimitedRecord]:
    if not is_markdown:
        return _records(iter(lines), delimiter)
    return map(_with_pipes, _records((line.replace("\\|", _KEPT_PIPE) for line in lines), "|"))


def _with_pipes(record: DelimitedRecord) -> DelimitedRecord:
    cells = [cell.replace(_KEPT_PIPE, "|") for cell in record.cells]
    return record._replace(cells=cells, text=record.text.replace(_KEPT_PIPE, "\\|"))


def cut(text: str, delimiter: str) -> list[str]:
    """The cells of one record, with nothing escaped."""
    return [*map(tidy, next(_reader([text], delimiter), []))]


def is_comment(cells: list[str]) -> bool:
    return bool(cells) and bool(re.match(r"//|#[^0-9]", cells[0]))


def _reader(lines: Iterable[str], delimiter: str, *, strict: bool = False) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _records(lines: Iterator[str], delimiter: str) -> Iterator[DelimitedRecord]:
    taken: list[str] = []  # the lines of the record in hand
    number = width = 0  # of the record above

    def reading(*first: str) -> Iterator[list[str]]:
        def noted() -> Iterator[str]:
            for line in chain(first, lines):
                taken.append(line)
                yield line

        return _reader(noted(), delimiter)

    reader = reading()
    try:
        while (cells := next(reader, None)) is not None:
            if len(taken) > 1 and _swallows_rows(taken, cells, delimiter, width):
                # The last line may open a sound cell of several lines, so reading resumes there.
                *alone, last = taken
                for line in alone:
                    number += 1
                    yield _alone(number, line, delimiter)
                reader = reading(last)
            else:
                number += len(taken)
                cells = [*map(tidy, cells)]
                if len(cells) > 1 and not is_comment(cells):
                    width = len(cells)
                yield DelimitedRecord(number, cells, "".join(taken))
            taken.clear()
    except csv.Error as error:
        raise BadInput(f"line {number + 1}: {error}") from None


def _alone(number: int, line: str, delimiter: str) -> DelimitedRecord:
    cells = next(_reader([line], delimiter), [])
    return DelimitedRecord(number, [*map(tidy, cells)], line, any("\n" in cell for cell in cells))


def _swallows_rows(lines: list[str], cells: list[str], delimiter: str, width: int) -> bool:
    """A cell may span lines. But a stray quote runs on to the end of the file or to the next quote,
    which then makes no sense where it stands, or closes a cell that holds a whole row."""
    if not "".join(lines[1:]).strip():
        return False
    try:
        list(_reader((re.sub('" +', '"', line) for line in lines), delimiter, strict=True))
    except csv.Error:
        return True
    spanning = (cell for cell in cells if "\n" in cell.strip() and cell.lstrip()[0] != "{")
    return width > 0 and any(cell.count(delimiter) >= max(2, width - 1) for cell in spanning)
