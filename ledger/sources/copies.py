"""Private copies of inputs, in the temporary folder."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import BinaryIO

from ledger.base import limits
from ledger.base.errors import Unavailable
from ledger.sources.compressed import too_large


def copy_of(stream: BinaryIO, what: str) -> AbstractContextManager[Path]:
    """A file with all that `stream` holds. It is not kept open, so there may be thousands."""
    return copy_of_chunks(iter(lambda: stream.read(limits.MIB), b""), what)


@contextmanager
def copy_of_chunks(chunks: Iterable[bytes], what: str) -> Iterator[Path]:
    with _using_temporary_space():
        descriptor, name = tempfile.mkstemp(prefix="kledger-")
    os.close(descriptor)
    copy, size = Path(name), 0
    try:
        for chunk in chunks:
            size += len(chunk)
            if size > limits.INPUT:
                raise too_large(what, limits.INPUT)
            with _using_temporary_space(), copy.open("ab") as file:
                file.write(chunk)
        yield copy
    finally:
        copy.unlink(missing_ok=True)


@contextmanager
def _using_temporary_space() -> Iterator[None]:
    """A full disk is no fault of the input, so it must never be skipped as an invalid file."""
    try:
        yield
    except OSError as error:
        raise Unavailable(
            f"cannot copy the input to the temporary folder: {error.strerror}; "
            "make room there, or name another in TMPDIR"
        ) from None
