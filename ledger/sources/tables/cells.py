"""Delimited text as people save it. Each line is a header, a row, a counted skip or a refusal."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import islice

from ledger.base import limits
from ledger.base.errors import BadInput
from ledger.sources.inputs import Input
from ledger.sources.items import Invalid, Skipped
from ledger.sources.tables import markdown
from ledger.sources.tables.headers import Headers, is_numeric, main_header, width_of
from ledger.sources.tables.locales import Locale
from ledger.sources.tables.sheet import Line, Row, Sheet, column_key, positions
from ledger.sources.tables.spellings import is_unit
from ledger.sources.values import tidy

_DELIMITERS = ",\t;|"
_FACT = re.compile(r"#\s*([\w.-]+)\s*[=:]\s*(.*)")
_FIRST_LINES = 200  # they decide the delimiter and the main header
_SAMPLE = 20_000  # rows; they decide the locale and the columns that a mapping may name

_ABOVE_THE_HEADER = Skipped("lines above the header")
_TITLE = Skipped("titles and notes, which have one cell")
_UNITS = Skipped("rows of units")
_COMMENTED_OUT = Skipped("rows that are commented out")

_Parsed = Iterable[tuple[int, list[str]]]  # each row's line and cells
_Headed = tuple[int, list[str], list[str] | Skipped | None]  # and its header; None for a header


def read_sheet(file: Input, wanted: Collection[str]) -> Sheet | None:
    """None if the text is not a table. `wanted` has the names of the mapping's columns."""
    csv.field_size_limit(limits.DOCUMENT)
    lines = file.head.split("\n")
    first_lines = lines[:_FIRST_LINES]
    is_markdown = any(markdown.is_rule(cells) for _, cells in _sample(first_lines, "|"))
    delimiter = "|" if is_markdown else _delimiter(first_lines)
    sample = list(_sample(lines, delimiter))
    rows = (cells for _, cells in sample if not (_is_comment(cells) or markdown.is_rule(cells)))
    if not (main := main_header(list(islice(rows, _FIRST_LINES)))):
        return None
    headed = list(_headed(sample, Headers(main, wanted)))
    names = (name for _, cells, header in headed if header is None for name in cells if name)

    def locale(keys: Iterable[str]) -> Locale:
        return Locale.of(map(markdown.unmarked, _cells_under(headed, set(keys))), delimiter)

    return Sheet(
        list(dict.fromkeys(names)),
        _rows(file, delimiter, Headers(main, wanted), wanted),
        locale,
        facts=[*dict(filter(None, (_fact(line, delimiter) for line in first_lines)))],
        is_delimited=True,
        is_markdown=is_markdown,
    )


def _headed(parsed: _Parsed, headers: Headers) -> Iterator[_Headed]:
    """All but empty lines, comments and rules, each with the header that holds for it."""
    header: list[str] = []
    named = 0  # columns
    for number, cells in parsed:
        filled = [cell for cell in cells if cell]
        if not filled or _is_comment(cells):
            headers.note_gap()
            if header and len(cells) == len(header) and any(map(is_numeric, cells[1:])):
                yield number, cells, _COMMENTED_OUT
        elif markdown.is_rule(cells) or filled == ["sep="]:
            continue
        elif len(filled) == 1 and (not header or (named > 2 and not is_numeric(filled[0]))):
            headers.note_gap()
            yield number, cells, _TITLE
        elif header and all(map(is_unit, filled)):
            yield number, cells, _UNITS
        elif headers.is_header(cells):
            header, named = cells, len(filled)
            yield number, cells, None
        else:
            yield number, cells, header or _ABOVE_THE_HEADER


def _rows(file: Input, delimiter: str, headers: Headers, wanted: Collection[str]) -> Iterator[Line]:
    """Each fact and header holds for the rows below it."""
    facts: Row = {}
    places: dict[str, int] = {}

    def noting_facts() -> Iterator[str]:
        for line in file.lines():
            if fact := _fact(line, delimiter):
                facts[column_key(fact[0])] = fact[1]
            yield line

    for number, cells, header in _headed(_parse(noting_facts(), delimiter), headers):
        place = f"line {number}"
        if unclosed := _unclosed_quote(cells, header, delimiter):
            yield place, unclosed
        elif header is None:
            try:
                places = positions(cells, wanted)
            except BadInput as error:
                raise BadInput(f"{place}: {error}") from None
        elif isinstance(header, Skipped):
            yield place, header
        elif width_of(cells) > len(header) or len(cells) < width_of(header) - 1:
            yield place, Invalid(f"it has {len(cells)} cells, and the header has {len(header)}")
        else:
            own = {key: cells[n] for key, n in places.items() if n < len(cells)}
            yield place, dict.fromkeys(places, "") | facts | own


def _unclosed_quote(
    cells: list[str], header: list[str] | Skipped | None, delimiter: str
) -> Invalid | None:
    """It swallows the rows below it into one cell."""
    delimiters = max(1, len(header) - 1) if isinstance(header, list) else 2
    for cell in cells if header else ():
        if "\n" in cell and cell.count(delimiter) >= delimiters and cell[0] != "{":
            return Invalid(f"a quote {cell.count(chr(10))} lines above is not closed on its line")
    return None


def _cells_under(headed: list[_Headed], keys: set[str]) -> Iterator[str]:
    places: list[int] = []
    for _, cells, header in headed:
        if header is None:
            places = [n for n, name in enumerate(cells) if column_key(name) in keys]
        elif not isinstance(header, Skipped):
            yield from (cells[n] for n in places if n < len(cells))


def _fact(line: str, delimiter: str) -> tuple[str, str] | None:
    found = "#" in line[:2] and _FACT.fullmatch(line.rstrip(delimiter + " \n").strip('"'))
    return (found[1], tidy(found[2])) if found else None


def _parse(lines: Iterable[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            yield reader.line_num, [*map(tidy, cells)]
    except csv.Error as error:
        raise BadInput(f"line {reader.line_num}: {error}") from None


def _sample(lines: list[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    return islice(_parse((line + "\n" for line in lines), delimiter), _SAMPLE)


def _delimiter(lines: list[str]) -> str:
    stated = re.fullmatch(r'"?sep=(.)"?\s*', lines[0])
    return stated[1] if stated else max(_DELIMITERS, key=lambda d: _agreement(lines, d))


def _agreement(lines: list[str], delimiter: str) -> tuple[int, int]:
    """How many rows share one width under this delimiter, and that width.

    `csv.Sniffer` gives up on a table with a title or comments. CleverCSV reads those, but picks
    the commas of a shape such as `64,128,256` over the delimiter beside them.
    """
    rows = [cells for _, cells in _sample(lines, delimiter) if not _is_comment(cells)]
    widths = Counter(len(cells) for cells in rows if len(cells) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))


def _is_comment(cells: list[str]) -> bool:
    return bool(cells) and bool(re.match(r"//|#[^0-9]", cells[0]))
