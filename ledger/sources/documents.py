"""The values in a JSON, JSON Lines or YAML file, each with its place."""

import re
from collections.abc import Iterator
from typing import Any

from ledger.base import limits
from ledger.base.errors import BadInput
from ledger.base.strict import check_containers, load_json, load_json_prefix
from ledger.sources.inputs import Input
from ledger.sources.items import Invalid
from ledger.sources.yaml import yaml_values

_COMMENTS = r"(?:\s+|(?:#|//|```)[^\n]*)*+"  # and the code fence that a copy may bring
_GAP = re.compile(_COMMENTS)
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
    if not is_json(file.head):
        found = yaml_values(file.text(limits.YAML_DOCUMENT))
    else:
        found = _json_lines(file) if _has_a_value_a_line(file.head) else _json(file.text())
    for place, value in found:
        if isinstance(value, list):
            yield from ((f"{place}, item {n}", item) for n, item in enumerate(value, 1))
        else:
            yield place, value


def _has_a_value_a_line(head: str) -> bool:
    start = _GAP.match(head)
    lines = head[start.end() if start else 0 :].split("\n", 20)[:20]
    if not _STARTS_JSON.match(head):
        return True
    return lines[0].startswith('{"') and any(_WHOLE_LINE.match(line) for line in lines)


def _json_lines(file: Input) -> Iterator[tuple[str, Any]]:
    for number, line in enumerate(file.lines(), 1):
        line = line.rstrip()
        if line and not line.lstrip().startswith(("#", "//", "```")):
            try:
                value = load_json(line, number)
            except BadInput as error:
                value = Invalid(str(error).removeprefix(f"line {number}: "))
            yield f"line {number}", value


def _json(text: str) -> Iterator[tuple[str, Any]]:
    check_containers(text)
    position, line = 0, 1
    while (gap := _GAP.match(text, position)) and gap.end() < len(text):
        line += text.count("\n", position, gap.end())
        value, position = load_json_prefix(text, gap.end())
        yield f"line {line}", value
        line += text.count("\n", gap.end(), position)
