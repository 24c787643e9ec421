"""The files inside a submission, each laid out so that an ordinary reader can read it."""

import json
from collections.abc import Generator, Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from ledger.base import limits
from ledger.base.canonical import Json
from ledger.base.errors import BadInput
from ledger.base.strict import load_json
from ledger.events.submission import Payload, ResultsFile
from ledger.sources.bundles import manifest_at
from ledger.sources.cited import CitedLibrary
from ledger.sources.compressed import decompressed, too_large
from ledger.sources.inputs import Input
from ledger.sources.items import Declared, Register
from ledger.sources.problems import Problems
from ledger.sources.reading import Reading
from ledger.sources.recorded import declared_in


class UnpackingLimit:
    """A small submission must not unpack into a large one."""

    def __init__(self) -> None:
        self._left = limits.SUBMISSION_UNPACKED

    def spend(self, size: int) -> None:
        self._left -= size
        if self._left < 0:
            raise too_large("the unpacked submission", limits.SUBMISSION_UNPACKED)

    def spend_on(self, path: Path) -> None:
        with decompressed(path) as stream:
            while chunk := stream.read(limits.MIB):
                self.spend(len(chunk))


class _PackedLibrary(CitedLibrary):
    def folder_beside(self, file: Input) -> Path:
        """It holds nothing but the file and its side files."""
        return file.path.parent


def declared_of(payload: Payload) -> Declared:
    """A table's runs name the source that was declared, so readers are given the label as that."""
    return replace(declared_in(json.dumps(payload.declared).encode()), source=payload.label)


def readings(payload: Payload) -> Generator[tuple[str, Reading]]:
    """Each results file by its name. It lasts until the next is asked for.

    A reader gets nothing from outside: not the ledger's problems, the maintainer's declarations or
    any folder. Nor does what it learns here reach the other files of an ingest.
    """
    declared, allowance = declared_of(payload), UnpackingLimit()
    problems = Problems(
        [
            Register(manifest_at(f"problems[{n}]", each.manifest), tuple(each.names))
            for n, each in enumerate(payload.problems)
        ],
        payload.implementations,
    )
    for file in payload.files:
        with TemporaryDirectory(prefix="kledger-") as folder:
            try:
                library = _PackedLibrary(_documents(payload, file, allowance), {})
                path = _write_out(payload, file, Path(folder), allowance)
            except BadInput as error:
                raise BadInput(f"{file.name}: {error}") from None
            yield file.name, Reading(Input(path, copy=False), declared, library, problems)


def _documents(payload: Payload, file: ResultsFile, allowance: UnpackingLimit) -> Iterator[Json]:
    for companion in file.companions:
        if companion.kind != "side":
            allowance.spend(len(data := payload.content(companion.digest)))
            if not isinstance(document := load_json(data), dict):
                raise BadInput(f"{companion.name} is not a {companion.kind}")
            yield document


def _write_out(
    payload: Payload, file: ResultsFile, folder: Path, allowance: UnpackingLimit
) -> Path:
    results = folder / file.name
    _write(results, payload.content(file.digest))
    allowance.spend_on(results)
    for companion in file.companions:
        if companion.kind == "side":
            allowance.spend(len(data := payload.content(companion.digest)))
            _write(results.parent / companion.name, data)
    return results


def _write(path: Path, data: bytes) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as written:
            written.write(data)
    except (FileExistsError, NotADirectoryError):
        raise BadInput("the names of its side files clash") from None
