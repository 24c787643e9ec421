"""The paths of the pages that are named after an operation, a GPU or an entrant.

Such a name is anybody's text. Percent-encoding carries all of it but one case: a browser reads
the segments `.` and `..` as steps between folders, however they are encoded. So a name of dots
alone gets a `~` in front. A name of tildes and then dots gets one too, to keep the two apart.

A route takes the name as `{name:text}`, since it may hold a slash, and reads it with `name_in`.
"""

import re
from collections.abc import Mapping
from urllib.parse import quote, urlencode

from starlette.convertors import PathConvertor, register_url_convertor

_NEEDS_TILDE = re.compile(r"~*\.+")


class _Text(PathConvertor):
    """Unlike `path`, it is never empty. So `/gpus/` is an unknown address, and no unknown GPU."""

    regex = ".+"


register_url_convertor("text", _Text())


def with_query(path: str, parameters: Mapping[str, object]) -> str:
    """Empty parameters are left out."""
    given = {name: value for name, value in parameters.items() if value}
    return f"{path}?{urlencode(given, doseq=True)}" if given else path


def operation_path(name: str) -> str:
    return f"/operations/{_segment(name)}"


def gpu_path(name: str) -> str:
    return f"/gpus/{_segment(name)}"


def entrant_path(name: str) -> str:
    return f"/entrants/{_segment(name)}"


def name_in(segment: str) -> str:
    """The name that the decoded end of one of these paths stands for."""
    return segment.removeprefix("~") if _NEEDS_TILDE.fullmatch(segment) else segment


def _segment(name: str) -> str:
    return quote(f"~{name}" if _NEEDS_TILDE.fullmatch(name) else name, safe="")
