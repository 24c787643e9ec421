"""Of all that files can say, a submission may only add its author's own results."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import orjson

from ledger.base.canonical import Json
from ledger.sources.items import (
    Board,
    Bound,
    Described,
    Invalid,
    Item,
    Notice,
    Register,
    Result,
    Signed,
    Skipped,
)
from ledger.sources.values import clip

_DIGEST = re.compile(r"sha256:[0-9a-f]{64}")
_LEFT_OUT: dict[type, str] = {
    Described: "descriptions of sources, which a submission cannot give",
    Bound: "bounds, which a submission cannot give",
    Board: "lists of a board's results, which a submission cannot give",
    Signed: "signed events, which a submission cannot carry",
    Invalid: "rows that cannot be read, and that the author did not sign for",
}


def permitted(item: Item) -> Result | Register | Skipped | Notice:
    """The item, or why it is skipped. Some formats yield these unasked, so they are no fault."""
    if isinstance(item, Result) and (item.disqualified or item.retracted or item.only_to_correct):
        return Skipped("rows that are withdrawn or only correct, which a submission cannot give")
    if isinstance(item, Skipped):
        return Skipped(item.reason)  # with no advice to retract what it was once taken for
    if isinstance(item, (Result, Register, Notice)):
        return item
    return Skipped(_LEFT_OUT[type(item)])


def as_own(result: Result, source: str) -> Result:
    """Under the author's source, with nothing by which it could be taken for another's result."""
    return replace(
        result,
        source=source,
        external_id=result.external_id and clip(f"{source}/{result.external_id}", 500),
        stated=None,
        supersedes=None,
        former=None,
    )


def digests_in(spec: Json) -> list[str]:
    return _DIGEST.findall(orjson.dumps(spec).decode())


def needed_by(spec: Json, offered: Mapping[str, Register]) -> list[Register]:
    """The offered manifests that a spec names, and those that they name in turn."""
    found: dict[str, Register] = {}
    specs = [spec] if offered else []
    while specs:
        for digest in digests_in(specs.pop()):
            if digest in offered and digest not in found:
                found[digest] = offered[digest]
                specs.append(offered[digest].manifest.spec)
    return list(reversed(found.values()))


def by_digest(manifests: Iterable[Register]) -> dict[str, Register]:
    """Each once, with all the names that it was given."""
    merged: dict[str, Register] = {}
    for item in manifests:
        first = merged.get(item.manifest.digest, item)
        names = tuple(dict.fromkeys((*first.names, *item.names)))
        merged[item.manifest.digest] = Register(first.manifest, names)
    return merged


def notices(result: Result) -> Iterator[Notice]:
    if result.supersedes:
        yield Notice("a run says that it supersedes another; only a maintainer can decide that")
    if result.source and result.external_id:
        yield Notice(f"runs claim to come from {result.source}; they rest on the author's word")
