"""Telling a snapshot's file that was only saved again from one whose content was changed."""

from codecs import BOM_UTF8
from hashlib import sha256
from pathlib import Path

_HINT = (
    "; it differs only in its line endings, last newline or byte-order mark, as when an editor "
    "or git saves it again. Get it again as it was exported"
)


def hint(path: Path, digest: str) -> str:
    """What to add to the news that the file does not have this digest, which may be nothing."""
    for ending in (b"\n", b"\r\n"):  # CSV is exported with the second
        content, blank_lines = sha256(), 0
        with path.open("rb") as file:
            for number, line in enumerate(file):
                text = (line if number else line.removeprefix(BOM_UTF8)).rstrip(b"\r\n")
                if text:
                    content.update(ending * blank_lines + text + ending)
                blank_lines = 0 if text else blank_lines + 1
        if f"sha256:{content.hexdigest()}" == digest:
            return _HINT
    return ""
