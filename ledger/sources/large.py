"""JSON objects and lists that are too large to hold, and so keep their members on disk.

They read as a dict and a list do, any number of times and in any order. So a reader can take a
file's context first, though it was written after the rows. A member is an ordinary value, unless
it is large too. A reader walks down to its rows, and takes each with `whole`.
"""

import hashlib
import json
import marshal
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import count, islice
from typing import Any, NamedTuple

from ledger.base import limits
from ledger.base.errors import BadInput
from ledger.base.strict import too_many_containers
from ledger.sources.compressed import too_large
from ledger.sources.scratch import Scratch

_OUTLINED_MEMBERS, _OUTLINED_ITEMS = 200, 10
# A list's keys are its positions. The second index gives members in the order of the file.
_SCHEMA = """
    CREATE TABLE members (container INTEGER, key, value BLOB, UNIQUE (container, key));
    CREATE INDEX in_order ON members (container);
"""


class Extent(NamedTuple):
    """What is known of a large container without reading its members."""

    number: int  # under which the store has its members
    is_object: bool
    length: int
    line: int  # on which it begins
    characters: int
    brackets: int


class Store:
    """The members of one file's large containers."""

    def __init__(self) -> None:
        self.numbers = count()

    @cached_property
    def _scratch(self) -> Scratch:
        return Scratch(_SCHEMA)

    def add(self, container: int, key: str | int, value: Any) -> None:
        # JSON has no tuples, so a tuple can stand for a member that is itself large.
        data = marshal.dumps(tuple(value.extent) if type(value) in _LARGE else value)
        statement = "INSERT OR IGNORE INTO members VALUES (?, ?, ?)"
        if not self._scratch.insert(statement, container, key, data):
            raise BadInput(f"the key {key!r} is repeated")

    def members(self, container: int, *, by_key: bool = False) -> Iterator[tuple[Any, Any]]:
        """By key, they come in Python's order of strings, which is also that of their UTF-8."""
        order = "key" if by_key else "rowid"
        query = f"SELECT key, value FROM members WHERE container = ? ORDER BY {order}"
        return ((key, self._value(data)) for key, data in self._scratch.select(query, container))

    def member(self, container: int, key: str | int) -> Any:
        query = "SELECT value FROM members WHERE container = ? AND key = ?"
        for (data,) in self._scratch.select(query, container, key):
            return self._value(data)
        raise KeyError(key)

    def container(self, extent: Extent) -> "Large":
        return (LargeObject if extent.is_object else LargeList)(self, extent)

    def _value(self, data: bytes) -> Any:
        value = marshal.loads(data)
        return self.container(Extent(*value)) if isinstance(value, tuple) else value


class Large:
    def __init__(self, store: Store, extent: Extent) -> None:
        self._store, self.extent = store, extent

    def __len__(self) -> int:
        return self.extent.length

    def members(self, *, by_key: bool = False) -> Iterator[tuple[Any, Any]]:
        return self._store.members(self.extent.number, by_key=by_key)


class LargeObject(Large, Mapping[str, Any]):
    def __getitem__(self, key: str) -> Any:
        return self._store.member(self.extent.number, key)

    def __iter__(self) -> Iterator[str]:
        return (key for key, _ in self.members())


class LargeList(Large, Sequence[Any]):
    def __getitem__(self, position: Any) -> Any:
        """It takes no slice."""
        return self._store.member(self.extent.number, range(len(self))[position])

    def __iter__(self) -> Iterator[Any]:
        return (item for _, item in self.members())


_LARGE = (LargeObject, LargeList)
OBJECT = (dict, LargeObject)  # for `isinstance`
LIST = (list, LargeList)


def whole(value: Any) -> Any:
    """As plain dicts and lists. Raises BadInput if it is beyond the limits of one record."""
    if not isinstance(value, Large):
        return value
    extent = value.extent
    if extent.characters > limits.DOCUMENT:
        raise too_large(
            f"line {extent.line}: a document or row that is read whole", limits.DOCUMENT
        )
    if extent.brackets > limits.JSON_CONTAINERS:
        raise too_many_containers()
    members = ((key, whole(member)) for key, member in value.members())
    return dict(members) if extent.is_object else [item for _, item in members]


def outline(value: Any) -> Any:
    """A plain value with enough of this one to tell its format by. Of a large value, that is the
    first members of each object and the first items of each list."""
    return _shortened(value) if isinstance(value, Large) else value


def _shortened(value: Any) -> Any:
    if isinstance(value, OBJECT):
        return {key: _shortened(member) for key, member in islice(value.items(), _OUTLINED_MEMBERS)}
    return [*map(_shortened, islice(value, _OUTLINED_ITEMS))] if isinstance(value, LIST) else value


def content_id(document: Any) -> str:
    """Names a JSON document by what it says, however it is spaced, encoded or compressed."""
    digest = hashlib.sha256()
    for text in _sorted_json(document):
        digest.update(text.encode())
    return digest.hexdigest()[-16:]


def _sorted_json(value: Any) -> Iterator[str]:
    """The text of `json.dumps(value, sort_keys=True)`, in pieces."""
    if not isinstance(value, Large):
        yield json.dumps(value, sort_keys=True)
        return
    opening, closing = "{}" if value.extent.is_object else "[]"
    yield opening
    for position, (key, member) in enumerate(value.members(by_key=True)):
        if position:
            yield ", "
        if value.extent.is_object:
            yield f"{json.dumps(key)}: "
        yield from _sorted_json(member)
    yield closing
