"""JSON objects and lists that are too large to hold, and so keep their members on disk.

They read as a dict and a list do, any number of times. So a reader can take a
file's context first, though it was written after the rows. A member is an ordinary value, unless
it is large too. A reader walks down to its rows, and takes each with `whole`.
"""

import hashlib
import json
import marshal
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain, count, islice
from typing import Any, NamedTuple

from ledger.base import limits
from ledger.base.errors import BadInput
from ledger.base.strict import too_many_containers
from ledger.sources.compressed import too_large
from ledger.sources.scratch import Scratch

_OUTLINED_MEMBERS, _OUTLINED_ITEMS, _OUTLINED_CHARACTERS = 200, 10, 1000
# An object has a row for each member. A list has one for each batch of items, under the position of
# the first. The second index gives rows in the order of the file.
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


class MemberStore:
    """The members of one file's large containers."""

    def __init__(self) -> None:
        self.numbers = count()

    @cached_property
    def _scratch(self) -> Scratch:
        return Scratch(_SCHEMA)

    def add_object(self, number: int, members: Iterable[tuple[Any, Any]]) -> int:
        """Returns its length."""
        length = 0
        for key, value in members:
            if not self._add(number, key, [value]):
                raise BadInput(f"the key {key!r} is repeated")
            length += 1
        return length

    def add_list(self, number: int, batches: Iterable[list[Any]]) -> int:
        """Returns its length."""
        length = 0
        for batch in batches:
            self._add(number, length, batch)
            length += len(batch)
        return length

    def rows(self, number: int, *, by_key: bool = False) -> Iterator[tuple[Any, list[Any]]]:
        """By key, they come in Python's order of strings, which is also that of their UTF-8."""
        order = "key" if by_key else "rowid"
        query = f"SELECT key, value FROM members WHERE container = ? ORDER BY {order}"
        return ((key, self._values(data)) for key, data in self._scratch.select(query, number))

    def keys(self, number: int) -> Iterator[Any]:
        query = "SELECT key FROM members WHERE container = ? ORDER BY rowid"
        return (key for (key,) in self._scratch.select(query, number))

    def member(self, number: int, key: str) -> Any:
        query = "SELECT value FROM members WHERE container = ? AND key = ?"
        for (data,) in self._scratch.select(query, number, key):
            return self._values(data)[0]
        raise KeyError(key)

    def container(self, extent: Extent) -> "Large":
        return (LargeObject if extent.is_object else LargeList)(self, extent)

    def _add(self, number: int, key: str | int, values: list[Any]) -> bool:
        # JSON has no tuples, so a tuple can stand for a member that is itself large.
        data = marshal.dumps([tuple(v.extent) if type(v) in _LARGE else v for v in values])
        statement = "INSERT OR IGNORE INTO members VALUES (?, ?, ?)"
        return self._scratch.insert(statement, number, key, data)

    def _values(self, data: bytes) -> list[Any]:
        return [self.container(Extent(*v)) if type(v) is tuple else v for v in marshal.loads(data)]


class Large:
    """It is never empty."""

    def __init__(self, store: MemberStore, extent: Extent) -> None:
        self._store, self.extent = store, extent

    def __len__(self) -> int:
        return self.extent.length


class LargeObject(Large, Mapping[str, Any]):
    def __getitem__(self, key: str) -> Any:
        return self._store.member(self.extent.number, key)

    def __iter__(self) -> Iterator[str]:
        return self._store.keys(self.extent.number)

    def sorted_items(self) -> Iterator[tuple[str, Any]]:
        return ((key, value) for key, [value] in self._store.rows(self.extent.number, by_key=True))


class LargeList(Large, Sequence[Any]):
    def __getitem__(self, position: Any) -> Any:
        """It reads from the start, and takes no slice."""
        return next(islice(self, range(len(self))[position], None))

    def __iter__(self) -> Iterator[Any]:
        return chain.from_iterable(batch for _, batch in self._store.rows(self.extent.number))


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
    return _plain(value)


def _plain(value: Any) -> Any:
    if type(value) is LargeObject:
        return {key: _plain(member) for key, member in value.items()}
    return [*map(_plain, value)] if type(value) is LargeList else value


def outline(value: Any) -> Any:
    """A plain value with enough of this one to tell its format by. Of a large value, that is the
    first members of each object, the first items of each list and the start of each string."""
    return _shortened(value) if isinstance(value, Large) else value


def _shortened(value: Any) -> Any:
    if isinstance(value, str):
        return value[:_OUTLINED_CHARACTERS]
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
    if isinstance(value, LargeObject):
        for position, (key, member) in enumerate(value.sorted_items()):
            yield f"{', ' if position else '{'}{json.dumps(key)}: "
            yield from _sorted_json(member)
        yield "}"
    elif isinstance(value, LargeList):
        for position, item in enumerate(value):
            yield ", " if position else "["
            yield from _sorted_json(item)
        yield "]"
    else:
        yield json.dumps(value, sort_keys=True)
