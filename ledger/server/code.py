"""The files of a run's source code, where the ledger holds it in public."""

import re
from typing import NamedTuple
from urllib.parse import quote

import orjson

from ledger.base import limits
from ledger.base.canonical import Json
from ledger.base.characters import BIDI_CONTROLS, UNSAFE, spelled_out
from ledger.events.types import Type
from projections.answers import Artifact
from projections.model.view import View

_LARGEST_READ = 4 * limits.MIB  # a larger solution is only offered whole, as an artifact
_MOST_LISTED = 50
_CHARACTERS_SHOWN = 60_000  # on one page, of all files together
_LINES_SHOWN = 1_000  # of each file
# A page leaves these out of prose. In code they can hide what a line does, so they are shown.
_REORDERING = re.compile(f"[{BIDI_CONTROLS}]")


class CodeFile(NamedTuple):
    path: str  # as its author gave it
    content: bytes

    @property
    def name(self) -> str:
        """The end of its path, as a name that is safe to save a file under."""
        last = re.split(r"[/\\]", self.path)[-1]
        return UNSAFE.sub("_", last).strip(". ")[-200:] or "source.txt"

    @property
    def disposition(self) -> str:
        """The Content-Disposition header (RFC 6266), with a plainer name for older programs."""
        plain = re.sub(r"[^A-Za-z0-9._+-]", "_", self.name)
        return f"attachment; filename=\"{plain}\"; filename*=UTF-8''{quote(self.name, safe='')}"


class ShownFile(NamedTuple):
    """One file on a run's page."""

    number: int  # in its download's path
    file: CodeFile
    lines: list[str]  # those that are shown
    line_count: int


def files_of(view: View, artifacts: list[Artifact], implementation: Json | None) -> list[CodeFile]:
    """Those of a run's solution, or else the one file that its implementation names."""
    public = {each.role: each.digest for each in artifacts if each.held == "public"}
    if "solution" in public:
        return _of_solution(_read(view, public["solution"]))
    if "source" in public and (content := _read(view, public["source"])):
        source = implementation["spec"].get("source", {}) if implementation else {}
        return [CodeFile(source.get("fileName", ""), content)]
    return []


def listings(files: list[CodeFile]) -> list[ShownFile]:
    room, found = _CHARACTERS_SHOWN, []
    for number, file in enumerate(files[:_MOST_LISTED], start=1):
        text = file.content.decode(errors="replace").replace("\r\n", "\n")
        lines = text.removesuffix("\n").split("\n")
        shown = []
        for line in lines[:_LINES_SHOWN]:
            if len(line) >= room:
                break
            room -= len(line) + 1
            shown.append(spelled_out(line, _REORDERING))
        found.append(ShownFile(number, file, shown, len(lines)))
    return found


def capture_of(view: View, digest: str) -> Json:
    """The body of the entry that first took in a file which the ledger holds."""
    return next(event.body for event in view.events(digest) if event.type is Type.CAPTURED)


def _read(view: View, digest: str) -> bytes:
    is_small = capture_of(view, digest)["blob"]["size"] <= _LARGEST_READ
    return (view.blob(digest) or b"") if is_small else b""


def _of_solution(document: bytes) -> list[CodeFile]:
    """No rule of the log says what a solution's file holds, so it may be anything."""
    try:
        return [
            CodeFile(str(source["path"]), source["content"].encode())
            for source in orjson.loads(document)["sources"]
            if source.get("content")
        ]
    except (ValueError, LookupError, TypeError, AttributeError):
        return []
