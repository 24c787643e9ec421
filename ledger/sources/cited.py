"""The definitions and solutions that an ingest named, for reading its file again elsewhere."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from ledger.base import limits
from ledger.base.canonical import Json
from ledger.base.errors import BadInput
from ledger.manifests.identity import Manifest
from ledger.sources.definitions import file_of, is_definition, is_solution
from ledger.sources.inputs import Input
from ledger.sources.library import Library
from ledger.sources.values import clip


class CitedLibrary(Library):
    """It has what it was given and looks in no folder, so every auditor reads alike."""

    searches_folders = False

    def __init__(self, documents: Iterable[Json], operations: Mapping[str, Manifest]) -> None:
        """`operations` stand in, by name, for definitions that the auditor cannot have."""
        super().__init__()
        self._operations = operations
        for document in documents:
            super().add("the ledger's copy", document)

    def add(self, label: str, document: Json, folder: Path | None = None) -> bool:
        """One that lies in the file itself counts only if an ingest named it."""
        return is_definition(document) or is_solution(document)

    def operation(self, name: str) -> Manifest | None:
        return self._operations.get(clip(name))

    def folder_beside(self, file: Input) -> Path | None:
        return None


def companions_in(path: Path) -> list[bytes]:
    """The definitions and solutions in a file, each spelled as an ingest would keep it."""
    if path.suffix == ".json" and path.stat().st_size < 16 * limits.MIB:
        with suppress(BadInput):
            return [file_of("solution", "", each).data for each in Library([path]).given()]
    return []
