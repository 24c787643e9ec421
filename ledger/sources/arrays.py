"""The items of a JSON array that fills a file, read one at a time so that its size is no limit."""

import re
from collections.abc import Iterator
from typing import Any

from ledger.base.errors import BadInput
from ledger.base.strict import load_json_prefix
from ledger.sources.inputs import Input
from ledger.sources.large import whole
from ledger.sources.scanner import Scanner

_OPENING = re.compile(r"[ \t\n]*\[[ \t\n]*")


def first_item(file: Input) -> Any:
    """None unless the file begins with an array, and its first item lies in the file's head."""
    if opening := _OPENING.match(file.head):
        try:
            return load_json_prefix(file.head, opening.end())[0]
        except BadInput:
            pass
    return None


def items(file: Input) -> Iterator[tuple[str, Any]]:
    """For a file that has a `first_item`. Raises BadInput at the first fault in the JSON."""
    scanner = Scanner(file)
    # Each item is a document of its own, so the array is not counted in its depth.
    for number, (_, item) in enumerate(scanner.members(depth=-1), 1):
        yield f"item {number}", whole(item)
    if scanner.skip():
        raise scanner.fault("more text follows the array")
