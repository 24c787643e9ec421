"""The filters that every selection of runs shares."""

import re
from collections.abc import Mapping
from typing import Annotated, Literal

from pydantic import BeforeValidator

from ledger.base.errors import BadInput
from projections.answers import Answer
from projections.model.evidence import Level

Flag = Literal["contested", "disputed", "faster_than_bound", "excessive_speedup"]

NUMBER = r"(?:[0-9]{1,9}[kK]|[0-9]{1,3}(?:,[0-9]{3}){1,5}|[0-9]{1,18})(?![0-9])"
"""A whole number, written as `32768`, `32,768` or `32k`."""
_AXIS = re.compile(rf"([^=]+)=\s*(-?{NUMBER})(?:\s*$|\s*[\s,;]\s*(?![0-9]+(?:$|[\s,])))")


def _as_texts(given: object) -> object:
    if isinstance(given, Mapping):
        return [f"{name}={size}" for name, size in given.items()]
    return [given] if isinstance(given, str) else given


class Filters(Answer):
    """A selection of runs. A run must match every filter that is set.

    Most names match in part, and in upper or lower case.

    Args:
        words: A search, such as `rmsnorm bf16 h100`.
        source: The source's name, such as `sol-execbench`.
        gpu: Words of the GPU's name, such as `h100`, or an architecture.
        operation: Part of the operation's name, or its digest.
        project: Part of the project's name.
        level: Exactly this evidence level.
        status: A run's own status, or failed, eligible, retracted, superseded or barred.
        submission: The id that the run has at its source.
        implementation: The implementation's name or digest.
        protocol: Part of the protocol's name, or its digest.
        flag: A flag that the run has.
        file: The name or digest of the file that the run was ingested from.
        group: The start of a comparison key or group id.
        kind: Only kernel runs, or only serving runs.
        min_level: This evidence level or a higher one.
        entrant: The entrant's whole name, as rankings show it.
        dtype: The data type of any tensor, such as `bf16`.
        axis: Sizes, as `"M=128"`, a list of such strings, or a mapping.
        license: The implementation's licence, such as `apache`.
        with_source: Only runs whose source code is known.

    Raises:
        ValueError: A filter is unknown, or its value has the wrong type or is not a choice.
    """

    words: str | None = None
    source: str | None = None
    gpu: str | None = None
    operation: str | None = None
    project: str | None = None
    level: Level | None = None
    status: str | None = None  # a run's status, failed, eligible, retracted, superseded or barred
    submission: str | None = None
    implementation: str | None = None
    protocol: str | None = None
    flag: Flag | None = None
    file: str | None = None
    group: str | None = None
    kind: Literal["kernel", "serving"] | None = None
    min_level: Level | None = None
    entrant: str | None = None  # the whole name, exactly
    dtype: str | None = None
    # Each is NAME=VALUE. One text may hold several, and a mapping will do as well.
    axis: Annotated[tuple[str, ...] | None, BeforeValidator(_as_texts)] = None
    license: str | None = None
    with_source: bool | None = None

    def as_texts(self) -> dict[str, str]:
        """The filters that are set, as strings. `Filters(**texts)` selects the same runs."""
        texts = {name: value for name, value in self if isinstance(value, str)}
        if self.axis:
            texts["axis"] = " ".join(self.axis)
        if self.with_source:
            texts["with_source"] = "true"
        return texts


def default_kind(words: object, entrant: object) -> str | None:
    """For a listing that names no kind. Someone who looks for a name wants it wherever it is."""
    return None if words or entrant else "kernel"


def whole_number(text: str) -> int:
    """A `k` is 1,024, as in the sizes of tensors."""
    if text[-1] in "kK":
        return int(text[:-1]) * 1024
    return int(text.replace(",", ""))


def axes_in(text: str) -> list[tuple[str, int]]:
    """`M=128, N=32,768` as two names with their sizes. Raises BadInput."""
    found, rest = [], text.strip()
    while match := _AXIS.match(rest):
        found.append((match[1].strip(), whole_number(match[2])))
        rest = rest[match.end() :]
    if rest or not found:
        raise BadInput(
            f"axis: expected NAME=VALUE with a whole number, such as M=128; found {text!r}"
        )
    return found
