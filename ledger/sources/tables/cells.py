"""Delimited text as people save it. Each line is a header, a row, a counted skip or a refusal."""

import csv
import re
from collections import Counter, deque
from collections.abc import Collection, Iterable, Iterator
from itertools import islice

from ledger.base import limits
from ledger.base.errors import BadInput
from ledger.sources.inputs import Input
from ledger.sources.items import Invalid, Skipped
from ledger.sources.tables import markdown
from ledger.sources.tables.headers import (
    HeaderFinder,
    is_message,
    is_numeric,
    main_header,
    width_of,
)
from ledger.sources.tables.locales import Locale
from ledger.sources.tables.records import DelimitedRecord, cut, is_comment, records
from ledger.sources.tables.sheet import LocatedRow, RecutRow, Row, Sheet, column_key, positions
from ledger.sources.tables.spellings import is_unit
from ledger.sources.values import tidy

_DELIMITERS = ",\t;|"
_FACT = re.compile(r"#\s*([\w.-]+)\s*[=:]\s*(.*)")
_FIRST_LINES = 200  # they decide the delimiter and the main header
_SAMPLE = 20_000  # rows; they decide the locale and the columns that a mapping may name
_AHEAD = 8  # lines in which to look for the row below a doubtful header

_ABOVE_THE_HEADER = Skipped("lines above the header")
_TITLE = Skipped("titles and notes, which have one cell")
_MESSAGE = Skipped("warnings and other messages")
_UNITS = Skipped("rows of units")
_COMMENTED_OUT = Skipped("rows that are commented out")

_Role = list[str] | Skipped | Invalid | None  # for a row, its header; None for a header
_Headed = tuple[DelimitedRecord, _Role]


def read_sheet(file: Input, wanted: Collection[str]) -> Sheet | None:
    """None if the text is not a table. `wanted` has the names of the mapping's columns."""
    csv.field_size_limit(limits.DOCUMENT)
    lines = file.head.split("\n")
    first_lines = lines[:_FIRST_LINES]
    is_markdown = any(markdown.is_rule(each.cells) for each in _sample(first_lines, "|"))
    delimiter = "|" if is_markdown else _delimiter(first_lines)
    sample = list(_sample(lines, delimiter, is_markdown=is_markdown))
    sound = (each.cells for each in sample if not each.is_unclosed)
    rows = (cells for cells in sound if not (is_comment(cells) or markdown.is_rule(cells)))
    if not (main := main_header(list(islice(rows, _FIRST_LINES)))):
        return None
    headed = list(_with_roles(sample, HeaderFinder(main, wanted)))
    names = (name for record, role in headed if role is None for name in record.cells if name)

    def locale(keys: Iterable[str]) -> Locale:
        return Locale.of(map(markdown.unmarked, _cells_under(headed, set(keys))), delimiter)

    return Sheet(
        list(dict.fromkeys(names)),
        _rows(file, delimiter, HeaderFinder(main, wanted), wanted, is_markdown=is_markdown),
        locale,
        facts=[*dict(filter(None, (_fact(line, delimiter) for line in first_lines)))],
        is_delimited=True,
        is_markdown=is_markdown,
    )


def _with_roles(parsed: Iterable[DelimitedRecord], headers: HeaderFinder) -> Iterator[_Headed]:
    """All but empty lines, comments and rules, each with the header that holds for it."""
    header: list[str] = []
    named = 0  # columns
    for record, ahead in _looking_ahead(parsed):
        cells = record.cells
        filled = [cell for cell in cells if cell]
        if record.is_unclosed and not is_comment(cells):
            yield record, Invalid("a quote is not closed on its line")
        elif not filled or is_comment(cells):
            headers.note_gap()
            if header and len(cells) == len(header) and any(map(is_numeric, cells[1:])):
                yield record, _COMMENTED_OUT
        elif markdown.is_rule(cells) or filled == ["sep="]:
            continue
        elif len(filled) == 1 and (not header or (named > 2 and not is_numeric(filled[0]))):
            headers.note_gap()
            yield record, _TITLE
        elif header and all(map(is_unit, filled)):
            yield record, _UNITS
        elif header and is_message(cells) and set(filled).isdisjoint(header):
            headers.note_gap()
            yield record, _MESSAGE
        elif headers.is_header(cells, (each.cells for each in ahead)):
            header, named = cells, len(filled)
            yield record, None
        else:
            yield record, header or _ABOVE_THE_HEADER


def _looking_ahead(
    parsed: Iterable[DelimitedRecord],
) -> Iterator[tuple[DelimitedRecord, deque[DelimitedRecord]]]:
    ahead: deque[DelimitedRecord] = deque()
    for record in parsed:
        ahead.append(record)
        if len(ahead) > _AHEAD:
            yield ahead.popleft(), ahead
    while ahead:
        yield ahead.popleft(), ahead


def _rows(
    file: Input,
    delimiter: str,
    headers: HeaderFinder,
    wanted: Collection[str],
    *,
    is_markdown: bool,
) -> Iterator[LocatedRow]:
    """Each fact and header holds for the rows below it."""
    facts: Row = {}
    facts_ahead: deque[tuple[int, str, str]] = deque()  # read, but maybe below the row in hand
    places: dict[str, int] = {}
    header_text = ""

    def noting_facts() -> Iterator[str]:
        for number, line in enumerate(file.lines(), 1):
            if fact := _fact(line, delimiter):
                facts_ahead.append((number, *fact))
            yield line

    parsed = records(noting_facts(), delimiter, is_markdown=is_markdown)
    for (number, cells, text, _), role in _with_roles(parsed, headers):
        place = f"line {number}"
        while facts_ahead and facts_ahead[0][0] <= number:
            _, name, value = facts_ahead.popleft()
            facts[column_key(name)] = value
        if role is None:
            try:
                places, header_text = positions(cells, wanted), text
            except BadInput as error:
                raise BadInput(f"{place}: {error}") from None
        elif not isinstance(role, list):
            yield place, role
        elif misfit := _misfit(cells, role, has_borders=is_markdown):
            yield place, misfit
        else:
            own = {key: cells[n] for key, n in places.items() if n < len(cells)}
            row = dict.fromkeys(places, "") | facts | own
            if is_markdown and "\\|" in header_text + text:
                row = RecutRow(row, facts | _cut_at_every_pipe(header_text, text))
            yield place, row


def _misfit(cells: list[str], header: list[str], *, has_borders: bool) -> Invalid | None:
    """A row may leave out its last cell. What lies outside a Markdown table's pipes is no cell."""
    fits = width_of(cells) <= len(header) and len(cells) >= width_of(header) - 1
    if has_borders:
        is_shifted = bool(cells[0]) and not header[0]
        fits = fits and not is_shifted and width_of(cells) <= len(header) - (not header[-1])
        cells, header = markdown.within_borders(cells), markdown.within_borders(header)
        if is_shifted and len(cells) == len(header):
            return Invalid("it does not begin with a pipe, as its header does")
    return None if fits else Invalid(f"it has {len(cells)} cells, and the header has {len(header)}")


def _cut_at_every_pipe(header: str, row: str) -> Row:
    """As release 1.0 read a row of Markdown."""
    return dict(zip(map(column_key, cut(header, "|")), cut(row, "|"), strict=False))


def _cells_under(headed: list[_Headed], keys: set[str]) -> Iterator[str]:
    places: list[int] = []
    for (_, cells, _, _), role in headed:
        if role is None:
            places = [n for n, name in enumerate(cells) if column_key(name) in keys]
        elif isinstance(role, list):
            yield from (cells[n] for n in places if n < len(cells))


def _fact(line: str, delimiter: str) -> tuple[str, str] | None:
    found = "#" in line[:2] and _FACT.fullmatch(line.rstrip(delimiter + " \n").strip('"'))
    return (found[1], tidy(found[2])) if found else None


def _sample(
    lines: list[str], delimiter: str, *, is_markdown: bool = False
) -> Iterator[DelimitedRecord]:
    ended = (line + "\n" for line in lines)
    return islice(records(ended, delimiter, is_markdown=is_markdown), _SAMPLE)


def _delimiter(lines: list[str]) -> str:
    stated = re.fullmatch(r'"?sep=(.)"?\s*', lines[0])
    return stated[1] if stated else max(_DELIMITERS, key=lambda d: _agreement(lines, d))


def _agreement(lines: list[str], delimiter: str) -> tuple[int, int]:
    """How many rows share one width under this delimiter, and that width.

    `csv.Sniffer` gives up on a table with a title or comments. CleverCSV reads those, but picks
    the commas of a shape such as `64,128,256` over the delimiter beside them.
    """
    rows = [each.cells for each in _sample(lines, delimiter) if not is_comment(each.cells)]
    widths = Counter(len(cells) for cells in rows if len(cells) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))
