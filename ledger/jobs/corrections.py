"""Remarks and corrections, as events: finding what each one must name."""

from typing import Any

from ledger.base import times
from ledger.base.canonical import Json, short
from ledger.base.errors import BadInput
from ledger.base.units import parse_quantity
from ledger.base.warn import warn
from ledger.events.types import Type
from ledger.opened.writer import Draft, reasoned
from ledger.rules.remarks import CLOSES
from projections.model.run import Run
from projections.model.view import View
from projections.queries import bars, journal


def quantity(text: str | None) -> Json | None:
    return None if text is None else dict(zip(("value", "unit"), parse_quantity(text), strict=True))


def close(view: View, kind: Type, entry: int, reason: str, **more: Any) -> Draft:
    """Withdraw, hide or resolve the attestation or dispute at `entry`."""
    found = journal.entry(view, entry)
    noun, kinds = CLOSES[kind]
    if found.type not in kinds:
        raise BadInput(f"entry {entry} is not {noun}; it {found.summary}")
    return reasoned(kind, reason, run=found.run, entry=entry, **more)


def resolve(view: View, entry: int, outcome: str, reason: str, retract: bool) -> list[Draft]:
    resolution = close(view, Type.RESOLVED, entry, reason, outcome=outcome)
    if not retract:
        return [resolution]
    if outcome != "upheld":
        raise BadInput("only a dispute that is upheld can retract its run")
    run = resolution.body["run"]
    if any(event.entry == entry and view.closing(event) for event in view.events(run)):
        raise BadInput(f"entry {entry} is already closed; use `kledger retract`")
    return [resolution, reasoned(Type.RETRACTED, reason, run=run)]


def reinstate(run: Run, reason: str, undo: str | None) -> Draft:
    """By default it undoes the retraction if there is one, else the supersession."""
    if run.bars and not (run.retraction or run.supersession):
        warn(
            f"{short(run.digest)} is not retracted, but its protocol is barred by entry "
            f"{run.bars[0].entry}; `kledger bar PROTOCOL --lift` ends that"
        )
    undo = undo or ("supersession" if run.supersession and not run.retraction else "retraction")
    return reasoned(Type.REINSTATED, reason, run=run.digest, undo=undo)


def supersede(run: Run, by: Run, reason: str) -> Draft:
    if by.retraction or by.bars:
        state = "retracted" if by.retraction else "barred"
        raise BadInput(f"{short(by.digest)} is {state}, so it cannot take another run's place")
    return reasoned(Type.SUPERSEDED, reason, run=run.digest, by=by.digest)


def bar(view: View, name: str, reason: str, span: bars.Span) -> Draft:
    start, until = (None if end is None else times.iso(end) for end in span)
    protocol = bars.find_protocol(view, name)
    return reasoned(Type.BARRED, reason, protocol=protocol, until=until, **{"from": start})


def lift(view: View, name: str, reason: str, span: bars.Span) -> list[Draft]:
    protocol = bars.find_protocol(view, name)
    lifted = bars.to_lift(view, protocol, span)
    return [reasoned(Type.LIFTED, reason, protocol=protocol, bar=each.entry) for each in lifted]
