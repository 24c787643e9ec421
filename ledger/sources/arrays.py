"""The items of a JSON array that fills a file, read one at a time so that its size is no limit."""

import re
from collections.abc import Iterator
from typing import Any

from ledger.base import limits
from ledger.base.errors import BadInput
from ledger.base.strict import check_containers, load_json_prefix
from ledger.sources.compressed import too_large
from ledger.sources.inputs import Input

_SPACE = re.compile(r"[ \t\n]*")
_OPENING = re.compile(r"[ \t\n]*\[[ \t\n]*")
_STEP = 64 * 1024  # characters read at a time


def first_item(file: Input) -> Any:
    """None unless the file begins with an array, and its first item lies in the file's head."""
    if opening := _OPENING.match(file.head):
        try:
            return load_json_prefix(file.head, opening.end())[0]
        except BadInput:
            pass
    return None


def items(file: Input) -> Iterator[tuple[str, Any]]:
    """Each item, with its place. Raises BadInput at the first fault in the JSON."""
    text = _Text(file)
    text.take("[")
    number = 0
    while text.next_character() != "]":
        if number:
            text.take(",")
        number += 1
        yield f"item {number}", text.value()
    text.take("]")
    if text.next_character():
        raise text.fault("more text follows the array")


class _Text:
    """A window on the file. It holds whole lines, so no number or string is ever cut in two."""

    def __init__(self, file: Input) -> None:
        self._pieces = file.lines(at_least=_STEP)
        self._window, self._position, self._first_line = "", 0, 1

    def next_character(self) -> str:
        """After any white space. It is empty at the end of the file."""
        while True:
            if space := _SPACE.match(self._window, self._position):
                self._position = space.end()
            if self._position < len(self._window) or not self._read_more():
                return self._window[self._position : self._position + 1]

    def take(self, character: str) -> None:
        if (found := self.next_character()) != character:
            raise self.fault(f"expected {character!r}" if found else "the text ends early")
        self._position += 1

    def value(self) -> Any:
        self.next_character()
        while True:
            try:
                value, self._position = load_json_prefix(
                    self._window, self._position, self._first_line
                )
                return value
            except BadInput as error:
                if not (str(error).endswith("the text ends early") and self._read_more()):
                    raise

    def fault(self, cause: str) -> BadInput:
        return BadInput(f"line {self._line()}: invalid JSON: {cause}")

    def _line(self) -> int:
        return self._first_line + self._window.count("\n", 0, self._position)

    def _read_more(self) -> bool:
        """What is unread at least doubles, so that a long item is parsed only a few times."""
        unread = self._window[self._position :]
        if len(unread) > limits.DOCUMENT:
            raise too_large(f"the item on line {self._line()}", limits.DOCUMENT)
        pieces, size = [], 0
        while size <= len(unread) and (piece := next(self._pieces, "")):
            pieces.append(piece)
            size += len(piece)
        if pieces:
            self._first_line = self._line()
            self._window, self._position = "".join([unread, *pieces]), 0
            check_containers(self._window)
        return bool(pieces)
