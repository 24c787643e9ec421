"""What a logger or a CI job puts before each line of the text that it saves."""

import re

_DATE = r"[0-9]{4}[-/][0-9]{2}[-/][0-9]{2}[T ]"
_CLOCK = r"[0-9]{2}:[0-9]{2}:[0-9]{2}(?:[.,][0-9]{1,9})?(?:Z|[-+][0-9]{2}:?[0-9]{2})?"
_LEVEL = r"(?:DEBUG|INFO|WARNING|WARN|ERROR)"
_LOGGER = r"[\w.]{1,80}"
_PARTS = (
    rf"(?:{_DATE})?{_CLOCK}",  # 2026-03-01T10:00:00.123Z
    rf"\[(?:(?:{_DATE})?{_CLOCK}|{_LEVEL}|rank ?[0-9]{{1,5}})\]:?",  # [10:00:00], [rank0]:
    rf"{_LEVEL}:{_LOGGER}:",  # INFO:root:
    rf"(?:{_LOGGER} - )?{_LEVEL}(?::|(?= ))",  # app - INFO
)

PREFIX = rf"(?>(?:{'|'.join(_PARTS)})(?: [-|](?= ))?[ \t]{{0,20}}){{0,5}}"
"""A pattern for any few of those parts. It matches the empty text too."""

_AT_START = re.compile(PREFIX)


def without_prefix(line: str) -> str:
    return _AT_START.sub("", line, count=1)
