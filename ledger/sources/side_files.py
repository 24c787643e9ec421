"""A solution's code, where it lies in files beside the solution's JSON.

SOL-ExecBench fills each empty or absent `sources[].content` from the file that `path` names. So
do we, but never from outside that folder: the text is kept with the run, and may be published.
"""

from pathlib import Path
from typing import Any, NamedTuple

from ledger.base import limits
from ledger.base.canonical import Json
from ledger.base.errors import BadInput
from ledger.signing.key_text import holds_private_key

_LARGEST = 16 * limits.MIB


class Filled(NamedTuple):
    document: Json  # with the code that was found
    unread: tuple[str, ...] = ()  # each file that was not read, and why


def fill(solution: Json, folder: Path | None) -> Filled:
    """`folder` is None for a solution that came from no folder, such as a pipe's."""
    if not isinstance(solution["sources"], list):
        return Filled(solution)
    sources, unread = [], []
    for source in solution["sources"]:
        if not _lacks_content(source):
            sources.append(source)
            continue
        try:
            content = _read(source["path"], folder)
        except BadInput as error:
            content = ""
            unread.append(f"{source['path']!r} {error}")
        sources.append(source | {"content": content})
    return Filled(solution | {"sources": sources}, tuple(unread))


def _lacks_content(source: Any) -> bool:
    """A source of another form is left for the solution's reader to refuse."""
    has_path = isinstance(source, dict) and isinstance(source.get("path"), str)
    return has_path and source.get("content") in (None, "")


def _read(name: str, folder: Path | None) -> str:
    if Path(name).is_absolute() or ".." in Path(name).parts:
        raise BadInput("is not a path inside the solution's folder")
    try:
        if folder is None or not (folder / name).is_file():
            raise BadInput("is not a file beside the solution")
        path = (folder / name).resolve()
        if not path.is_relative_to(folder.resolve()):
            raise BadInput("is a link that leads out of the solution's folder")
        if path.stat().st_size > _LARGEST:
            raise BadInput(f"is larger than {_LARGEST:,} bytes")
        text = path.read_text(encoding="utf-8")  # as in the harness, CRLF becomes LF
    except UnicodeError:
        raise BadInput("is not UTF-8 text") from None
    except OSError as error:
        raise BadInput(f"cannot be read: {error.strerror}") from None
    if holds_private_key(text):
        raise BadInput("holds a private key")
    if not text:
        raise BadInput("is empty")
    return text
