"""What is said beside a level. Citations say it too, so it lies below `ledger.present`."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from projections.answers import Tally, TrustFile

CAVEATS = {
    "loose_tolerance": "loose tolerance",
    "typed_or_named": "typed or name-matched",
}


def tally(counted: "Tally") -> str:
    return f"{counted.agree:,} of {counted.of:,} rerun{' agrees' if counted.of == 1 else 's agree'}"


def doubts(counted: "Tally | None", caveats: Iterable[str] = ()) -> list[str]:
    """What a reader should know before believing a level. Most levels have nothing.

    A lone rerun that disagrees is left out, since the flag `contested` says just that.
    """
    said = [CAVEATS[caveat] for caveat in caveats]
    if counted and counted.agree < counted.of and counted.of > 1:
        said.append(tally(counted))
    return said


def qualified(level: str, counted: "Tally | None", caveats: Iterable[str] = ()) -> str:
    """Such as `verified (loose tolerance, 1 of 6 reruns agree)`."""
    said = doubts(counted, caveats)
    return f"{level} ({', '.join(said)})" if said else level


def trust(file: "TrustFile", *, in_full: bool = False) -> str:
    """What a trust file asks for. `in_full` names its runners, so that others can apply it."""
    asked = []
    if file.runners == []:
        asked.append("no runner")
    elif file.runners and in_full:
        asked.append(f"only the runners {', '.join(file.runners)}")
    elif file.runners:
        asked.append(f"only {len(file.runners)} runner key{'s' * (len(file.runners) > 1)}")
    if file.tolerance is not None:
        asked.append(f"a tolerance of at most {file.tolerance * 100:g}%")
    if not file.typed:
        asked.append("no typed or name-matched reruns")
    return "; ".join(asked) or "no limits"


def flagged(name: str, flags: Iterable[str]) -> str:
    """Such as `triton (flagged: faster than bound)`."""
    said = ", ".join(flags).replace("_", " ")
    return f"{name} (flagged: {said})" if said else name
