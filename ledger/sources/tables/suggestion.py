"""What to say when a table comes without a mapping."""

import json
import re

from ledger.sources.tables.mapping import REQUIRED
from ledger.sources.tables.sheet import Sheet
from ledger.sources.values import clip

# Each field takes the first free column that fits its first pattern, else its second, and so on.
# The value comes last, since `timestamp` and `time_unit` would pass for one.
_GUESSES = {
    "status": (r"status|verdict", r"correct|^pass"),
    "observed_at": (r"timestamp|(?<![a-z])date|_at$",),
    "unit": (r"(?<![a-z])units?$",),
    "gpu": (r"^gpu(.?name|.?model)?$|hardware|^device",),
    "implementation": (r"provider|impl|solution|variant|backend",),
    "operation": (r"^(kernel|operation|op|problem|benchmark)(.?name)?$", r"kernel|operation"),
    "axes": (r"axes|shape|config", r"^(size|case|workload)$"),
    "value": (r"latency", r"median", r"time|mean", r"(?<![a-z])[mnuµμ]s\W?$", r"value"),
}
_ALWAYS_COLUMNS = ("implementation", "value")


def suggest_mapping(sheet: Sheet, rows: str | None) -> str:
    """`rows` is the path to the rows, if they lie inside an object."""
    names = [*sheet.columns, *sheet.facts]
    guessed = _guesses(names)
    missing = [field for field in REQUIRED if field not in guessed]
    blank = {field: f'{field} = ""  # required' for field in missing}
    no_axes = "axes = []  # sizes and shapes: only equal ones are ranked together"
    lines = [
        *([f"rows = {_quoted(rows)}", ""] if rows else []),
        "[columns]",
        *(f"{field} = {_quoted(name)}" for field, name in guessed.items()),
        *(line for field, line in blank.items() if field in _ALWAYS_COLUMNS),
        *([] if "axes" in guessed else [no_axes]),
        "",
        "[constants]",
        *(line for field, line in blank.items() if field not in _ALWAYS_COLUMNS),
        "",
        "# If each implementation has its own column, use this for implementation and value:",
        "# [values]",
        f'# {_quoted(guessed.get("value", names[-1]))} = "its name"',
    ]
    return (
        f"this table needs a mapping. Its columns are: {clip(', '.join(names), 2000)}\n"
        "Save this as mapping.toml, correct it, and add --mapping mapping.toml:\n\n"
    ) + "\n".join(lines)


def _guesses(names: list[str]) -> dict[str, str]:
    guessed: dict[str, str] = {}
    for field, patterns in _GUESSES.items():
        free = [name for name in names if name not in guessed.values()]
        fits = (name for pattern in patterns for name in free if re.search(pattern, name.lower()))
        if name := next(fits, None):
            guessed[field] = name
    return guessed


def _quoted(name: str) -> str:
    return json.dumps(name, ensure_ascii=False)
