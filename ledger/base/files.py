"""Files that appear whole or not at all, and locks between processes."""

import fcntl
import glob
import hashlib
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ledger.base.errors import BadInput


def write_whole(path: Path, data: bytes, *, mode: int = 0o666, replace: bool = True) -> None:
    """Durably put `data` at `path`. Without `replace`, raises BadInput if something is there."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = draft_of(path)
    try:
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if replace:
            draft.replace(path)
        else:
            os.link(draft, path)
    except FileExistsError:
        raise BadInput(f"{path} exists already; choose another name or remove it") from None
    finally:
        draft.unlink(missing_ok=True)
    sync(path.parent)


def draft_of(path: Path) -> Path:
    """A hidden sibling in which to prepare `path`."""
    return path.with_name(f".{path.name}.{secrets.token_hex(4)}.draft")


@contextmanager
def draft_folder(path: Path) -> Iterator[Path]:
    """A folder to fill and then rename to `path`. One that a killed process left is removed."""
    for stale in path.parent.glob(f".{glob.escape(path.name)}.{'[0-9a-f]' * 8}.draft"):
        with suppress(OSError), locked(stale, wait=False):
            shutil.rmtree(stale)
    (draft := draft_of(path)).mkdir(parents=True)
    try:
        with locked(draft):
            yield draft
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return "sha256:" + hashlib.file_digest(file, "sha256").hexdigest()


def read_small(path: Path, limit: int) -> bytes:
    """A file that the user named. Raises BadInput if it is unreadable or over `limit` bytes."""
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None
    if len(data) > limit:
        raise BadInput(f"{path}: larger than the limit of {limit:,} bytes")
    return data


@contextmanager
def locked(path: Path, *, wait: bool = True) -> Iterator[None]:
    """Hold an exclusive lock, which the system releases if the process dies."""
    descriptor = os.open(path, os.O_RDONLY | (0 if path.is_dir() else os.O_CREAT), 0o666)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        yield
    finally:
        os.close(descriptor)
