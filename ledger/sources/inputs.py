"""Input files as text, however they were compressed or encoded, within the size limits."""

import codecs
import io
import os
import re
import stat
import sys
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import TextIO

from ledger.base import limits
from ledger.base.errors import BadInput
from ledger.base.files import file_digest
from ledger.base.text import LEGACY, encoding_of
from ledger.sources.compressed import decompressed, too_large
from ledger.sources.copies import copy_of

_BINARY = {b"PK\x03\x04": "a zip archive or a workbook", b"\xd0\xcf\x11\xe0": "a workbook"}
_SUFFIXES = {".json", ".jsonl", ".ndjson", ".yaml", ".yml", ".csv", ".tsv", ".txt", ".zst", ".gz"}
_SAMPLE = limits.MIB
_PIECE = 64 * 1024  # characters
_MARKS = re.compile("^\ufeff+", re.MULTILINE)  # files joined end to end keep their byte-order marks
_NOT_ASCII = re.compile(r".{0,20}[^\x00-\x7f].{0,40}")
_NAME_THE_ENCODING = "name its encoding with --encoding, or save it as UTF-8"


class Input:
    """One file to read. It is copied when first used, so that its digest, its text and the blob
    that the ledger keeps are the same bytes, even if a harness is still appending to it."""

    def __init__(
        self, path: Path, label: str | None = None, *, named: bool = True, copy: bool = True
    ) -> None:
        """`named` is false for a file that was only found in a folder. Without `copy` the file is
        read in place, which suits one that is private already or is never stored."""
        self.path, self.named, self._copy = path, named, copy
        self.label = label or os.fsencode(path).decode(errors="replace")
        self.name = self.label.rpartition("/")[2]
        self._declared_encoding: str | None = None
        self._cleanup = ExitStack()
        weakref.finalize(self, self._cleanup.close)

    @cached_property
    def stored(self) -> Path:
        """The private copy. It lasts until `close`, or as long as this object."""
        if not self._copy:
            return self.path
        with self.path.open("rb") as original:
            if os.fstat(original.fileno()).st_size > limits.INPUT:
                raise too_large("the file", limits.INPUT)
            return self._cleanup.enter_context(copy_of(original, "the file"))

    def close(self) -> None:
        self._cleanup.close()

    @cached_property
    def blob(self) -> tuple[str, int]:
        """The digest and size of the file as it is stored."""
        return file_digest(self.stored), self.stored.stat().st_size

    def read_as(self, encoding: str | None) -> None:
        """Read the text in this encoding from now on. With None it is detected."""
        try:
            "a".encode("utf-8" if encoding is None else encoding)
        except (LookupError, ValueError):
            raise BadInput(
                f"--encoding {encoding}: there is no such encoding; write cp1251, gbk or the like"
            ) from None
        if encoding != self._declared_encoding:
            self._declared_encoding = encoding
            vars(self).pop("head", None)

    @property
    def encoding(self) -> str:
        return codecs.lookup(self._declared_encoding or self._detected_encoding).name

    def is_longer_than_head(self) -> bool:
        with decompressed(self.stored) as stream:
            return len(stream.read(_SAMPLE + 1)) > _SAMPLE

    def is_unicode(self) -> bool:
        """Whether the start of the file is valid in the form of Unicode that was detected."""
        text = self._sample.decode(self._detected_encoding, errors="replace")
        return self._detected_encoding != LEGACY and "\ufffd" not in text

    def guess(self) -> str | None:
        """What to tell the user if the encoding was guessed. Only they can see that it is wrong."""
        if self._declared_encoding or self.encoding != LEGACY:
            return None
        example = _NOT_ASCII.search(self.head)
        return (
            "the file is not Unicode, so it was read as Windows-1252: "
            f"{example[0] if example else self.head[:60]!r}. If that is wrong, {_NAME_THE_ENCODING}"
        )

    @cached_property
    def head(self) -> str:
        """The start of the text, enough to tell its format by."""
        if kind := _BINARY.get(self._sample[:4]):
            raise BadInput(f"this is {kind}; unpack it, or save the sheet as CSV")
        try:
            text = self._sample.decode(self.encoding, errors="replace")
        except UnicodeError:
            raise self._not_text() from None
        if "\0" in text[:64]:
            raise BadInput("this is not a text file; if it is, name its encoding with --encoding")
        return io.StringIO(text, newline=None).read().lstrip("\ufeff")

    def lines(self) -> Iterator[str]:
        """Each line, ending in LF. Raises BadInput, with the line where it can."""
        for number, line in self._parts(lambda text: text.readline(limits.DOCUMENT + 1)):
            if len(line) > limits.DOCUMENT:
                raise too_large(f"line {number}", limits.DOCUMENT)
            yield line

    def pieces(self, size: int) -> Iterator[str]:
        """The same text in pieces of up to `size` characters, wherever its lines end."""
        return (piece for _, piece in self._parts(lambda text: text.read(size)) if piece)

    def _parts(self, read: Callable[[TextIO], str]) -> Iterator[tuple[int, str]]:
        """What each call of `read` gives, with the number of its first line."""
        number, begins_a_line = 1, True
        with decompressed(self.stored) as stream:
            # A bad byte is let through and found below, where its line is known.
            text = io.TextIOWrapper(stream, self.encoding, errors="surrogateescape")
            try:
                while part := read(text):
                    if not part.isascii():
                        part.encode()
                        if "\ufeff" in part:
                            before = "\n" if begins_a_line else " "
                            part = _MARKS.sub("", before + part)[1:]
                    yield number, part
                    number += part.count("\n")
                    begins_a_line = part.endswith("\n") if part else begins_a_line
            except UnicodeEncodeError as error:
                number += error.object.count("\n", 0, error.start)
                raise BadInput(f"line {number}: {self._not_text()}") from None
            except UnicodeError:
                raise BadInput(f"line {max(1, number - 1)}: {self._not_text()}") from None

    def text(self, limit: int = limits.DOCUMENT) -> str:
        whole = io.StringIO()
        for piece in self.pieces(_PIECE):
            whole.write(piece)
            if whole.tell() > limit:
                raise too_large("a document that is read whole", limit)
        return whole.getvalue()

    def _not_text(self) -> BadInput:
        return BadInput(f"this is not {self.encoding.upper()} text; {_NAME_THE_ENCODING}")

    @cached_property
    def _sample(self) -> bytes:
        """The first bytes, ending on a whole character."""
        with decompressed(self.stored) as stream:
            sample = stream.read(_SAMPLE)
        end = len(sample)
        if end == _SAMPLE:  # no encoding has half a character in four aligned bytes below 0x80
            while end > 4 and not sample[end - 4 : end].isascii():
                end -= 4
        return sample[:end]

    @cached_property
    def _detected_encoding(self) -> str:
        return encoding_of(self._sample)


def files_under(path: Path) -> list[Input]:
    """A file, or in name order the files of a folder that may hold results.

    A folder or file that cannot be looked into is among them, so that reading it names the fault.
    """
    if not path.is_dir():
        return [Input(path)]
    if (path / "manifest.sig").exists() and (path / "manifests.jsonl").exists():
        return [Input(path / "manifests.jsonl")]  # the rest of a snapshot is about that file
    found = []

    def take_unlistable(error: OSError) -> None:
        found.append(Input(Path(error.filename), named=False))

    for folder, subfolders, names in os.walk(path, onerror=take_unlistable):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith((".", "__")))
        for file in sorted(Path(folder, name) for name in names if not name.startswith(".")):
            if file.suffix.lower() in _SUFFIXES and _may_be_a_file(file):
                found.append(Input(file, named=False))
    return found


def _may_be_a_file(path: Path) -> bool:
    try:
        return stat.S_ISREG(path.stat().st_mode)
    except OSError as error:  # a broken link is none
        return isinstance(error, PermissionError)


@contextmanager
def inputs_of(paths: Iterable[Path]) -> Iterator[list[Input]]:
    """The files at or under `paths`. `-` and pipes are read at once, before any lock is taken."""
    with ExitStack() as cleanup:
        files: list[Input] = []
        for path in dict.fromkeys(paths):
            if str(path) == "-":
                label, pipe = "standard input", sys.stdin.buffer
            elif path.is_fifo() or path.is_char_device():
                label, pipe = Input(path).label, cleanup.enter_context(path.open("rb"))
            else:
                files += files_under(path)
                continue
            files.append(Input(cleanup.enter_context(copy_of(pipe, label)), label, copy=False))
        for file in files:
            cleanup.callback(file.close)
        yield files
