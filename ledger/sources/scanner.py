"""A file's JSON, read through a window, so that neither its size nor a line's length is a limit.

A value that fits in the window is left to the strict decoder. An object or list that does not is
taken apart here, member by member, and comes back as a `large.Large`. Either way the values, the
faults and their places are those that the decoder would give for the whole text.

The ijson package was rejected: it refuses the NaN that harnesses write, and names no line.
"""

import re
from collections.abc import Iterator
from typing import Any

from ledger.base import limits
from ledger.base.errors import BadInput
from ledger.base.strict import Start, brackets, load_json_prefix, too_deep
from ledger.sources.compressed import too_large
from ledger.sources.inputs import Input
from ledger.sources.large import Extent, MemberStore

_SHORT = 64  # characters in an item
_SPACE = re.compile(r"[ \t\n]*")
_IN_STRING = re.compile(r'(?:[^"\\]++|\\.)*+', re.DOTALL)
_IN_WORD = re.compile(r"[-+.0-9A-Za-z]*")  # a number, or a word such as `true` or `NaN`


class Scanner:
    """Each method raises BadInput at the first fault."""

    def __init__(self, file: Input) -> None:
        self._pieces, self._store = file.pieces(limits.JSON_WINDOW), MemberStore()
        self._window, self._position = "", 0
        self._start = Start()  # of the window
        self._characters_before = 0  # the window
        self._brackets = 0  # in all that was read
        self._line, self._counted_to = 1, 0

    @property
    def line(self) -> int:
        self._line += self._window.count("\n", self._counted_to, self._position)
        self._counted_to = self._position
        return self._line

    def peek(self, size: int = 1) -> str:
        """The next characters. There are fewer only at the end of the file."""
        while self._unread() < size and self._read_more():
            pass
        return self._window[self._position : self._position + size]

    def skip(self, run: re.Pattern[str] = _SPACE) -> str:
        """Pass a run of characters of one class. Returns the next one, if there is one."""
        while True:
            self._position = _end_of(run, self._window, self._position)
            if self._position < len(self._window):
                return self._window[self._position]
            if not self._read_more():
                return ""

    def value(self, depth: int = 0) -> Any:
        """`depth` is the number of containers around it."""
        first = self.skip()
        if depth > limits.NESTING:
            raise too_deep()
        if first not in ("{", "["):
            # The window must hold all of it. Cut short, `1234` would be read as `12`.
            self._read_to_end_of(_IN_STRING if first == '"' else _IN_WORD, self._position + 1)
            return self._decode(depth)
        while True:
            try:
                return self._decode(depth)
            except BadInput:
                # The window may only have cut it short. If not, the fault is met again inside.
                if self._unread() >= limits.JSON_WINDOW:
                    break
                if not self._read_more():
                    raise
        return self._large(depth)

    def members(self, depth: int = 0) -> Iterator[tuple[str | int, Any]]:
        """Those of the object or list that comes next. A list's keys are its positions."""
        is_object = self.skip() == "{"
        self._position += 1
        self._brackets += 1
        position, tried_window = 0, ""
        while self.skip() != ("}" if is_object else "]"):
            if position:
                self._take(",")
            key = self._key() if is_object else position
            begin = self._offset()
            yield key, self.value(depth + 1)
            position += 1
            is_short = self._offset() - begin < _SHORT
            if is_short and not is_object and tried_window is not self._window:
                tried_window = self._window
                items = self._items_in_window(depth)
                yield from enumerate(items, position)
                position += len(items)
        self._position += 1

    def fault(self, cause: str) -> BadInput:
        cause = cause if self.skip() else "the text ends early"
        line, column = self._here()
        return BadInput(f"line {line}: invalid JSON at column {column}: {cause}")

    def _large(self, depth: int) -> Any:
        is_object, number = self.peek() == "{", next(self._store.numbers)
        line, offset, brackets_before = self.line, self._offset(), self._brackets
        if is_object:
            length = self._store.add_object(number, self.members(depth))
        else:
            length = self._store.add_list(number, self._batches(depth))
        if not length:  # it was only white space that was long
            return {} if is_object else []
        size = self._offset() - offset, self._brackets - brackets_before
        return self._store.container(Extent(number, is_object, length, line, *size))

    def _batches(self, depth: int) -> Iterator[list[Any]]:
        """A list's items, about a window of them at a time."""
        batch: list[Any] = []
        end = self._offset() + limits.JSON_WINDOW
        for _, item in self.members(depth):
            batch.append(item)
            if self._offset() > end:
                yield batch
                batch, end = [], self._offset() + limits.JSON_WINDOW
        if batch:
            yield batch

    def _items_in_window(self, depth: int) -> list[Any]:
        """A list's next items, decoded at once. Raw timings are too many to take one by one.

        The window's last comma is guessed to lie between two items, or past the list's end. If it
        lies anywhere else, the text before it does not decode as a list, and no items are taken.
        """
        last_comma = self._window.rfind(",", self._position + 1)
        if last_comma < 0 or self._window[self._position] != ",":
            return []
        text = f"[{self._window[self._position + 1 : last_comma]}]"
        try:
            items, end = load_json_prefix(text, 0, depth=depth)
        except BadInput:
            return []
        if items:
            self._position += end - 1  # to that comma, or to the list's own `]`
            self._brackets += brackets(text[1:end])
        return list(items)

    def _key(self) -> str:
        if self.skip() != '"':
            raise self.fault("Expecting property name enclosed in double quotes")
        key: str = self.value()
        self._take(":")
        return key

    def _take(self, delimiter: str) -> None:
        if self.skip() != delimiter:
            raise self.fault(f"Expecting {delimiter!r} delimiter")
        self._position += 1

    def _decode(self, depth: int) -> Any:
        begin = self._position
        value, self._position = load_json_prefix(self._window, begin, self._start, depth)
        if isinstance(value, (dict, list)):
            self._brackets += brackets(self._window[begin : self._position])
        return value

    def _read_to_end_of(self, run: re.Pattern[str], begin: int) -> None:
        """Each piece is searched once. A backslash at its end is searched again with the next."""
        pieces, size = [], self._unread()
        end = _end_of(run, self._window, begin)
        rest = self._window[end : end + 2]
        while rest in ("", "\\") and (piece := next(self._pieces, "")):
            if size > limits.DOCUMENT:
                raise too_large(f"line {self.line}: one value", limits.DOCUMENT)
            pieces.append(piece)
            size += len(piece)
            text = rest + piece
            rest = text[_end_of(run, text, 0) :]
        if pieces:
            self._move_window(pieces)

    def _read_more(self) -> bool:
        if piece := next(self._pieces, ""):
            self._move_window([piece])
        return bool(piece)

    def _move_window(self, pieces: list[str]) -> None:
        """It then holds what was unread, and these pieces."""
        self._start, self._characters_before = self._here(), self._offset()
        self._window = "".join([self._window[self._position :], *pieces])
        self._position = self._counted_to = 0

    def _here(self) -> Start:
        line_break = self._window.rfind("\n", 0, self._position)
        if line_break < 0:
            return Start(self.line, self._start.column + self._position)
        return Start(self.line, self._position - line_break)

    def _offset(self) -> int:
        return self._characters_before + self._position

    def _unread(self) -> int:
        return len(self._window) - self._position


def _end_of(run: re.Pattern[str], text: str, begin: int) -> int:
    found = run.match(text, begin)
    return found.end() if found else begin
