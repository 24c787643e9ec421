"""The values in a JSON, JSON Lines or YAML file, each with its place."""

import re
from collections.abc import Iterator
from typing import Any

from ledger.base import limits
from ledger.base.errors import BadInput
from ledger.base.strict import check_unicode, load_json, load_json_prefix, too_deep
from ledger.sources.inputs import Input
from ledger.sources.items import Invalid

_COMMENTS = r"(?:\s+|(?:#|//)[^\n]*)*+"
_GAP = re.compile(_COMMENTS)
_STARTS_JSON = re.compile(_COMMENTS + r"""(\{|\[\s*[\[{\]])""")
_WHOLE_LINE = re.compile(r"^\{.*\}[ \t]*$", re.MULTILINE)
_TRACE_LINE = re.compile(r'^\{"definition".*\}[ \t]*$', re.MULTILINE)  # among a console's chatter
_STARTS_YAML = re.compile(_COMMENTS + r"(---|%YAML|(- +)?[\"']?[A-Za-z]+[\"']?:\s)")
_YAML_KEYS = re.compile(r"^[- ]*[\"']?(apiVersion|kind|runs?)[\"']?:", re.MULTILINE)


def is_json(head: str) -> bool:
    return bool(_STARTS_JSON.match(head) or _TRACE_LINE.search(head))


def is_yaml(file: Input) -> bool:
    if file.named and file.name.lower().endswith((".yaml", ".yml")):
        return True
    return bool(_STARTS_YAML.match(file.head) and _YAML_KEYS.search(file.head))


def values(file: Input) -> Iterator[tuple[str, Any]]:
    """A line of JSON Lines that cannot be read comes as Invalid; any other fault is raised."""
    if not is_json(file.head):
        found = _yaml(file.text(limits.YAML_DOCUMENT))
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
        if line.strip() and not line.lstrip().startswith(("#", "//")):
            try:
                value = load_json(line.rstrip(), number)
            except BadInput as error:
                value = Invalid(str(error).removeprefix(f"line {number}: "))
            yield f"line {number}", value


def _json(text: str) -> Iterator[tuple[str, Any]]:
    position, line = 0, 1
    while (gap := _GAP.match(text, position)) and gap.end() < len(text):
        line += text.count("\n", position, gap.end())
        value, position = load_json_prefix(text, gap.end())
        yield f"line {line}", value
        line += text.count("\n", gap.end(), position)


def _yaml(text: str) -> Iterator[tuple[str, Any]]:
    """YAML 1.2 as plain JSON values: no tags, and a time stays the text that was written."""
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    reader = YAML(typ="safe", pure=True)
    try:
        _check_depth(reader.parse(text))
        for node in YAML(typ="safe", pure=True).compose_all(text):
            budget = [len(text) + limits.YAML_ALIAS_NODES]
            if (value := _plain(node, reader.constructor, budget, 0)) is not None:
                check_unicode(value)
                yield f"line {node.start_mark.line + 1}", value
    except YAMLError as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", None)
        place = f"line {mark.line + 1}: " if mark else ""
        raise BadInput(f"{place}invalid YAML: {problem or error}") from None
    except (ValueError, LookupError, AssertionError, OverflowError) as error:
        raise BadInput(f"invalid YAML: {error}") from None


def _check_depth(events: Iterator[Any]) -> None:
    depth = 0
    for event in events:
        name = type(event).__name__
        if name.startswith(("Mapping", "Sequence")):
            depth += 1 if "Start" in name else -1
        if depth > limits.NESTING:
            raise too_deep()


def _plain(node: Any, scalars: Any, budget: list[int], depth: int) -> Any:
    budget[0] -= 1 + (len(node.value) // 100 if node.id == "scalar" else 0)
    if budget[0] < 0:
        raise BadInput(
            f"YAML aliases add more than the limit of {limits.YAML_ALIAS_NODES:,} values"
        )
    if depth > limits.NESTING:
        raise too_deep()
    tag, line = str(node.tag).removeprefix("tag:yaml.org,2002:"), node.start_mark.line + 1
    if node.id == "sequence" and tag == "seq":
        return [_plain(item, scalars, budget, depth + 1) for item in node.value]
    if node.id == "mapping" and tag == "map":
        members: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for key, item in node.value:
            value = _plain(item, scalars, budget, depth + 1)
            if key.id != "scalar":
                raise BadInput(f"line {key.start_mark.line + 1}: a key must be text")
            if str(key.tag).endswith(":merge") and isinstance(value, dict):
                merged = value | merged
            elif key.value in members:
                raise BadInput(f"line {key.start_mark.line + 1}: the key {key.value!r} is repeated")
            else:
                members[key.value] = value
        return merged | members
    if node.id == "scalar" and tag in ("str", "timestamp", "value"):
        return node.value
    if node.id == "scalar" and tag in ("int", "float", "bool", "null"):
        return getattr(scalars, f"construct_yaml_{tag}")(node)
    raise BadInput(f"line {line}: the YAML tag {tag!r} is not allowed")
