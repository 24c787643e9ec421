"""The values in a JSON, JSON Lines or YAML file, each with its place."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from ledger.base import limits
from ledger.base.errors import BadInput
from ledger.base.strict import load_json
from ledger.sources.inputs import Input
from ledger.sources.items import Invalid
from ledger.sources.large import LIST, whole
from ledger.sources.scanner import Scanner
from ledger.sources.yaml import yaml_values

_COMMENTS = r"(?:\s+|(?:#|//|```)[^\n]*)*+"  # and the code fence that a copy may bring
_GAP = re.compile(_COMMENTS)
_COMMENT_MARKS = ("#", "//", "```")
_BLANK, _REST_OF_LINE = re.compile(r"\s*"), re.compile(r"[^\n]*")
_STARTS_JSON = re.compile(_COMMENTS + r"""(\{|\[\s*[\[{\]])""")
_WHOLE_LINE = re.compile(r"^\{.*\}[ \t]*$", re.MULTILINE)
_TRACE_LINE = re.compile(r'^\{"definition".*\}[ \t]*$', re.MULTILINE)  # among a console's chatter
_STARTS_YAML = re.compile(_COMMENTS + r"(---|%YAML|(- +)?[\"']?[A-Za-z]+[\"']?:\s)")
_YAML_KEYS = re.compile(r"^[- ]*[\"']?(apiVersion|kind|runs?)[\"']?:", re.MULTILINE)


def is_json(head: str) -> bool:
    return bool(_STARTS_JSON.match(head) or _TRACE_LINE.search(head))


def is_document(file: Input) -> bool:
    return is_json(file.head) or _is_yaml(file)


def _is_yaml(file: Input) -> bool:
    if file.named and file.name.lower().endswith((".yaml", ".yml")):
        return True
    return bool(_STARTS_YAML.match(file.head) and _YAML_KEYS.search(file.head))


def values(file: Input) -> Iterator[tuple[str, Any]]:
    """A line of JSON Lines that cannot be read comes as Invalid; any other fault is raised."""
    return ((place, whole(value)) for place, value in values_of_any_size(file))


def values_of_any_size(file: Input) -> Iterator[tuple[str, Any]]:
    """The same, but a large object or list stays on disk, as a `large.Large`."""
    if not is_json(file.head):
        found = yaml_values(file.text(limits.YAML_DOCUMENT))
    else:
        found = _json_lines(file) if _has_a_value_a_line(file) else _json(file)
    for place, value in found:
        if isinstance(value, LIST):
            yield from ((f"{place}, item {n}", item) for n, item in enumerate(value, 1))
        else:
            yield place, value


def _has_a_value_a_line(file: Input) -> bool:
    head = file.head
    start = _GAP.match(head)
    lines = head[start.end() if start else 0 :].split("\n", 20)[:20]
    if not _STARTS_JSON.match(head):
        return True
    if len(lines) == 1 and file.is_longer_than_head():
        return False  # the head may end at a `}` by chance
    # A document may give each row a line too. The line above such a row leaves a list open.
    pairs = pairwise(["", *filter(None, map(str.rstrip, lines))])
    apart = (line for above, line in pairs if not above.endswith(("[", "},")))
    return lines[0].startswith('{"') and any(map(_WHOLE_LINE.match, apart))


def _json_lines(file: Input) -> Iterator[tuple[str, Any]]:
    for number, line in enumerate(file.lines(), 1):
        line = line.rstrip()
        if line and not line.lstrip().startswith(_COMMENT_MARKS):
            try:
                value = load_json(line, number)
            except BadInput as error:
                value = Invalid(str(error).removeprefix(f"line {number}: "))
            yield f"line {number}", value


def _json(file: Input) -> Iterator[tuple[str, Any]]:
    scanner = Scanner(file)
    while scanner.skip(_BLANK):
        if scanner.peek(3).startswith(_COMMENT_MARKS):
            scanner.skip(_REST_OF_LINE)
        else:
            yield f"line {scanner.line}", scanner.value()
