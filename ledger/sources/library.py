"""Finding the definition and solution that a trace names.

Those given outright come first, and then those of a harness that we launched. Then the trace's own
folder is searched, and its parents, nearest first: each folder's own JSON files, and all of its
`definitions` and `solutions` folders.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from ledger.base import limits
from ledger.base.canonical import Json
from ledger.base.errors import BadInput
from ledger.manifests.identity import Manifest
from ledger.sources import definitions, documents, side_files
from ledger.sources.inputs import Input, files_under

_PARENTS = 5
_Name = tuple[str, ...]


class FoundDocument(NamedTuple):
    label: str
    document: Json  # a solution has the code of its side files
    as_written: Json
    unread: tuple[str, ...]  # the side files that were not read, and why


_Index = dict[_Name, list[FoundDocument]]


class Library:
    searches_folders = True  # otherwise it has only what it was given

    def __init__(self, given: Iterable[Path] = ()) -> None:
        self.consulted = False  # whether any definition, solution or side file has been looked up
        self._given: _Index = {}
        self._of_harness: _Index = {}
        self._folders: dict[Path, _Index] = {}
        self._near: dict[Path, list[Path]] = {}
        for path in given:
            if not path.exists():
                raise BadInput(f"{path}: no such file or folder")
            found = [(f, d) for f in files_under(path) for d in _documents(f)]
            if not [file for file, document in found if _add_from(self._given, file, document)]:
                raise BadInput(f"{path} holds no definition or solution")

    def add(self, label: str, document: Json, folder: Path | None = None) -> bool:
        """`folder` holds a solution's side files."""
        return _add(self._given, label, document, folder)

    def add_harness_files(self, paths: Iterable[Path]) -> list[Path]:
        """Read what a harness is about to read. Returns the paths that were of any use."""
        useful = []
        for path in paths:
            files = _small_files(sorted(path.rglob("*.json")) if path.is_dir() else [path])
            if [f for f in files for d in _documents(f) if _add_from(self._of_harness, f, d)]:
                useful.append(path)
        return useful

    def definition(self, name: str, near: Path) -> FoundDocument | None:
        return self._find(("definition", name), near)

    def solution(self, definition: str, name: str, near: Path) -> FoundDocument | None:
        return self._find(("solution", definition, name), near)

    def operation(self, name: str) -> Manifest | None:
        """What stands in for a definition that cannot be had. Only an audit has any."""
        return None

    def folder_beside(self, file: Input) -> Path | None:
        """Where to look for the side files that a results file names."""
        self.consulted = True
        return folder_of(file)

    def given(self) -> list[Json]:
        return [found.document for some in self._given.values() for found in some]

    def _find(self, name: _Name, near: Path) -> FoundDocument | None:
        self.consulted = True
        for index in self._indexes(near):
            if len(found := index.get(name, [])) > 1:
                raise BadInput(
                    f"{found[0].label} and {found[1].label} are different {name[0]}s with the same "
                    f"name, {name[-1]!r}; choose with --{name[0]}"
                )
            if found:
                return found[0]
        return None

    def _indexes(self, near: Path) -> Iterator[_Index]:
        yield self._given
        if not self.searches_folders:
            return
        yield self._of_harness
        if near not in self._near:
            start = near.resolve()
            self._near[near] = [start, *start.parents[:_PARENTS]]
        for folder in self._near[near]:
            if folder not in self._folders:
                index = self._folders[folder] = {}
                for file in _candidates(folder):
                    for document in _documents(file):
                        _add_from(index, file, document)
            yield self._folders[folder]


def _candidates(folder: Path) -> list[Input]:
    try:
        paths = sorted(folder.glob("*.json"))
        for name in ("definitions", "solutions"):
            paths += sorted((folder / name).rglob("*.json"))
    except OSError:
        return []
    return _small_files(paths)


def _small_files(paths: list[Path]) -> list[Input]:
    try:
        small = [p for p in paths if p.is_file() and p.stat().st_size < 16 * limits.MIB]
    except OSError:
        return []
    return [Input(path, named=False, copy=False) for path in small]


def _documents(file: Input) -> list[Json]:
    """A file that was merely found, and cannot be read, is someone else's business."""
    try:
        return [value for _, value in documents.values(file) if isinstance(value, dict)]
    except (BadInput, OSError) as error:
        if file.named:
            raise BadInput(f"{file.label}: {error}") from None
        return []


def folder_of(file: Input) -> Path | None:
    """None for a pipe, which has a label in place of its path."""
    return file.path.parent if file.label == Input(file.path).label else None


def _add_from(index: _Index, file: Input, document: Json) -> bool:
    return _add(index, file.label, document, folder_of(file))


def _add(index: _Index, label: str, document: Json, folder: Path | None) -> bool:
    name: _Name
    if definitions.is_solution(document):
        name = "solution", str(document["definition"]), str(document["name"])
        filled = side_files.fill(document, folder)
    elif definitions.is_definition(document):
        name = "definition", str(document["name"])
        filled = side_files.FilledDocument(document)
    else:
        return False
    if all(filled.document != other.document for other in index.setdefault(name, [])):
        index[name].append(FoundDocument(label, filled.document, document, filled.unread))
    return True
