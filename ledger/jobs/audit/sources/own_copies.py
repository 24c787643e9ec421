"""The files that `--file` names. They are listed first, so that a slip costs no whole audit."""

import os
from collections.abc import Iterator
from pathlib import Path

from ledger.base.errors import BadInput


def files_at(path: Path) -> Iterator[Path]:
    """In a folder every file counts, whatever its suffix, unless it lies in a hidden folder."""
    if path.is_file():
        yield path
        return
    if not path.is_dir():
        cause = "it is neither a file nor a folder" if path.exists() else "no such file or folder"
        raise BadInput(f"--file {path}: {cause}")
    for folder, subfolders, names in os.walk(path):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        yield from (file for name in sorted(names) if (file := Path(folder, name)).is_file())
