"""What a reader is, and what it is given. The table of readers is in `formats`."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from itertools import chain, islice
from typing import Any, NamedTuple, TypeVar

from ledger.base.canonical import Json
from ledger.base.errors import BadInput
from ledger.sources import documents
from ledger.sources.inputs import Input
from ledger.sources.items import Declared, Invalid, Item, Located
from ledger.sources.large import LargeObject, outline, whole
from ledger.sources.library import Library
from ledger.sources.problems import Problems

T = TypeVar("T")
_SAMPLE = 100  # values by which a file is recognised


class Unrecognised(BadInput):
    """The file is in no format that is read."""


class Undeclared(Unrecognised):
    """The file cannot be read until more is declared. This is said once, and not for each row."""


class NotYet(BadInput):
    """The value names another that has not been read. It is tried again at the end of the file."""


class Reading:
    """One file as it is read, with all that its reader may know."""

    def __init__(
        self, file: Input, declared: Declared, library: Library, problems: Problems
    ) -> None:
        self.file, self.declared, self.library, self.problems = file, declared, library, problems
        self._made: dict[object, Any] = {}
        self._values = documents.values_of_any_size(file)

    def once(self, make: Callable[["Reading"], T]) -> T:
        """`make(self)`, made once for this file. A reader keeps its state between values here."""
        if make not in self._made:
            self._made[make] = make(self)
        made: T = self._made[make]
        return made

    @cached_property
    def sample(self) -> list[tuple[str, Any]]:
        """The first values, with their places. There are none unless the file is JSON or YAML.
        Any of them may be a `large.Large`."""
        return list(islice(self._values, _SAMPLE)) if documents.is_document(self.file) else []

    @cached_property
    def outlines(self) -> list[Any]:
        """The sample as plain values, with enough of a large one to recognise it."""
        return [outline(value) for _, value in self.sample]

    def values(self) -> Iterator[tuple[str, Any]]:
        """Every value of a JSON or YAML file, the sample included. They can be read only once."""
        return ((place, whole(value)) for place, value in self.values_of_any_size())

    def values_of_any_size(self) -> Iterator[tuple[str, Any]]:
        """The same, for a reader that walks down a `large.Large` to its rows."""
        return chain(self.sample, self._values)

    def only_object(self, what: str) -> Mapping[str, Any]:
        """The file's one value. Raises BadInput if it holds anything else."""
        match self.sample:
            case [(_, dict() | LargeObject() as document)]:
                return document
            case [(place, Invalid(cause))]:
                raise BadInput(f"{place}: {cause}")
        raise BadInput(f"{what} are one JSON object, and this file is not")


class Inside(NamedTuple):
    """An item with a place of its own inside a value, such as `rankings[3]`."""

    place: str
    item: Item


class FileReader(NamedTuple):
    """Reads a whole file."""

    name: str
    recognises: Callable[[Reading], bool]
    read: Callable[[Reading], Iterable[Located]]
    late_keys: tuple[str, ...] = ()  # a file with one of these keys is read after the other files
    late_text: re.Pattern[str] | None = None  # and so is a file in whose head this is found


class ValueReader(NamedTuple):
    """Reads one object of a JSON, JSON Lines or YAML file. One file may mix these kinds.

    If `read` raises BadInput, the value is invalid and nothing that it yielded is taken.
    """

    name: str
    recognises: Callable[[Json], bool]
    read: Callable[[Json, Reading], Iterable[Item | Inside]]
    late_keys: tuple[str, ...] = ()  # a file with one of these keys is read after the other files
    waits: Callable[[Json], bool] | None = None  # whether to read it after the file's other values


def joined(outer: str, inner: str) -> str:
    """A file's only value is on `line 1`, which is not worth saying."""
    return f"{outer}, {inner}".removeprefix("line 1, ").rstrip(", ") or outer
