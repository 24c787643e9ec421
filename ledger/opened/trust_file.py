"""A reader's trust file: which runners, tolerance and kinds of rerun it accepts."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ledger.base import limits
from ledger.base.errors import BadInput
from ledger.base.model import Strict, validated
from ledger.base.text import read_text
from ledger.base.units import parse_tolerance
from ledger.signing.key_text import refuse_private_key
from ledger.signing.public import fingerprint
from projections.model.evidence import Runner
from projections.model.evidence_standard import Standard
from projections.model.view import View
from projections.queries import people

GivenTrust = str | Path | Mapping[str, Any]
"""A trust file's path, or its keys and values."""

_FINGERPRINT = re.compile(r"SHA256:[A-Za-z0-9+/]{43}")


class _File(Strict):
    runners: list[str] | None = None
    tolerance: Any = None
    typed: bool = True


def standard_of(given: GivenTrust) -> Standard:
    """Raises BadInput that names the file, the key and the cause."""
    if isinstance(given, Mapping):
        return _standard(given, "trust")
    if not str(given):  # as from an unset variable, which must not pass for trusting everyone
        raise BadInput("the trust file's name is empty")
    return parse(read_text(Path(given), limits.MIB), str(given))


def parse(text: str, label: str) -> Standard:
    """The text may be a visitor's, so nothing in it is ever taken for a file's name."""
    refuse_private_key(text, label)
    try:
        document = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        example = 'tolerance = "5%"'
        raise BadInput(f"{label}: {error}; a trust file is TOML, such as {example}") from None
    return _standard(document, label)


def surprises(view: View) -> Iterator[str]:
    """Where the listed runners may not be those that the reader meant.

    A rotation is a maintainer's word, which is what a trust file is there to doubt. So a listed
    key's successor does not count until the reader lists it too.
    """
    if not (listed := view.standard.runners):
        return
    runners = {key.fingerprint: key for key in people.keys(view) if key.role == "runner"}
    for unknown in sorted(listed - runners.keys()):
        yield f"the trust file lists {unknown}, which is not a runner's key in this ledger"
    retired: set[Runner] = {
        view.runner(key.key).normalised()
        for name, key in runners.items()
        if name in listed and key.revoked
    }
    for name, key in runners.items():
        if name not in listed and not key.revoked and view.runner(key.key).normalised() in retired:
            yield (
                f"{key.operator} on {key.machine} now has the key {name}, which the trust file "
                "does not list; add it once that runner confirms it"
            )


def _standard(document: Mapping[str, Any], label: str) -> Standard:
    try:
        if unknown := [key for key in document if key not in _File.model_fields]:
            raise BadInput(f"{unknown[0]}: unknown key; the keys are runners, tolerance and typed")
        file = validated(_File, dict(document))
        return Standard(
            runners=None if file.runners is None else frozenset(_fingerprints(file.runners)),
            tolerance=None if file.tolerance is None else _tolerance(file.tolerance),
            typed=file.typed,
            from_trust_file=True,
        )
    except BadInput as error:
        raise BadInput(f"{label}: {error}") from None


def _tolerance(value: Any) -> float:
    try:
        return parse_tolerance(str(value))
    except BadInput as error:
        raise BadInput(f"tolerance: {error}") from None


def _fingerprints(runners: list[str]) -> Iterator[str]:
    from ledger.signing.keys import public_key_in

    for position, text in enumerate(map(str.strip, runners)):
        try:
            yield text if _FINGERPRINT.fullmatch(text) else fingerprint(public_key_in(text))
        except BadInput:
            raise BadInput(
                f"runners[{position}]: expected a whole fingerprint (SHA256:…) or an Ed25519 "
                "public key. A name is not accepted, since a maintainer can give any name to any "
                "key. The ledger's list of keys has the fingerprints"
            ) from None
