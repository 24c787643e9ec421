"""A solution's code, where it lies in files beside the solution's JSON.

SOL-ExecBench fills each empty or absent `sources[].content` from the file that `path` names. So
do we, but never from outside that folder: the text is kept with the run, and may be published.
"""

import io
from pathlib import Path
from typing import Any, NamedTuple

from ledger.base import limits
from ledger.base.canonical import Json
from ledger.base.errors import BadInput
from ledger.signing.key_text import holds_private_key

_LARGEST = 16 * limits.MIB


class FilledDocument(NamedTuple):
    document: Json  # with the code that was found
    unread: tuple[str, ...] = ()  # each file that was not read, and why


def fill(solution: Json, folder: Path | None) -> FilledDocument:
    """`folder` is None for a solution that came from no folder, such as a pipe's."""
    if not isinstance(solution["sources"], list):
        return FilledDocument(solution)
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
    return FilledDocument(solution | {"sources": sources}, tuple(unread))


def _lacks_content(source: Any) -> bool:
    """A source of another form is left for the solution's reader to refuse."""
    has_path = isinstance(source, dict) and isinstance(source.get("path"), str)
    return has_path and source.get("content") in (None, "")


def read_bytes(name: str, folder: Path | None, owner: str) -> bytes:
    """A file inside the folder of `owner`, such as "solution". Raises BadInput with what is
    wrong, in words that follow the file's name."""
    if Path(name).is_absolute() or ".." in Path(name).parts:
        raise BadInput(f"is not a path inside the {owner}'s folder")
    try:
        if folder is None or not (folder / name).is_file():
            raise BadInput(f"is not a file beside the {owner}")
        path = (folder / name).resolve()
        if not path.is_relative_to(folder.resolve()):
            raise BadInput(f"is a link that leads out of the {owner}'s folder")
        if path.stat().st_size > _LARGEST:
            raise BadInput(f"is larger than {_LARGEST:,} bytes")
        return path.read_bytes()
    except OSError as error:
        raise BadInput(f"cannot be read: {error.strerror}") from None


def _read(name: str, folder: Path | None) -> str:
    try:
        code = read_bytes(name, folder, "solution").decode()
    except UnicodeError:
        raise BadInput("is not UTF-8 text") from None
    text = io.StringIO(code, newline=None).read()  # as in the harness, CRLF becomes LF
    if holds_private_key(text):
        raise BadInput("holds a private key")
    if not text:
        raise BadInput("is empty")
    return text
