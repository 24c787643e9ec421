"""What Markdown adds to a table."""

import re

_RULE_CELL = re.compile(r":?-+:?")
_EMPHASIS = re.compile(r"(\*{1,3}|`{1,3}|__(?=[0-9]))(.{1,500}?)\1(?=\s|$)")
_LINK = re.compile(r"\[([^\]]{1,500})\]\([^)]*\)")


def is_rule(cells: list[str]) -> bool:
    """The line of dashes under a header. A row of lone dashes is placeholders."""
    filled = [*filter(None, cells)]
    return all(map(_RULE_CELL.fullmatch, filled)) and len(filled) > 1 and set(filled) != {"-"}


def within_borders(cells: list[str]) -> list[str]:
    """Without the empty cells that a line's first and last pipes seem to make."""
    start = 0 if cells[0] else 1
    return cells[start:] if cells[-1] else cells[start:-1]


def unmarked(cell: str) -> str:
    """A cell without the link, bold, italics or backticks that it begins with."""
    if link := _LINK.fullmatch(cell):
        cell = link[1]
    for _ in range(3):  # they can be nested
        if not (found := _EMPHASIS.match(cell)):
            break
        cell = found[2] + cell[found.end() :]
        if found[1].startswith("`"):  # code is literal
            return cell.strip()
    return cell.replace("\\_", "_").strip()
