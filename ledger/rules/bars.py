"""Rules for barring a protocol, and for lifting a bar.

Each bar stands alone. Spans may overlap, and lifting one bar leaves the others in force.
"""

from ledger.base.canonical import short
from ledger.base.errors import NotFound
from ledger.rules.fact_values import BarFact, SignedEntry
from ledger.rules.facts import Changes, Facts, of_bars
from ledger.rules.proposal import Place, Proposal, Unchanged


def bar(facts: Facts, event: Proposal, place: Place) -> Changes:
    """The protocol need not be registered, so that a bar can come before its first run."""
    protocol, span = event.body["protocol"], (event.body.get("from"), event.body.get("until"))
    for earlier in in_force(facts, protocol):
        if (earlier.start, earlier.until) == span:
            raise Unchanged(f"entry {earlier.entry} already bars the protocol for this span")
    return {of_bars(protocol): [*facts.bars(protocol), BarFact(event.signer, place.entry, *span)]}


def lift(facts: Facts, event: Proposal, place: Place) -> Changes:
    protocol, entry = event.body["protocol"], event.body["bar"]
    bars = facts.bars(protocol)
    named = next((each for each in bars if each.entry == entry), None)
    if not named or facts.voided(named.signer, named.entry):
        raise NotFound(f"entry {entry} is not a bar on protocol {short(protocol)}")
    if _is_lifted(facts, named):
        raise Unchanged(f"the bar in entry {entry} is already lifted")
    lifted = named._replace(liftings=(*named.liftings, SignedEntry(event.signer, place.entry)))
    return {of_bars(protocol): [lifted if each is named else each for each in bars]}


def in_force(facts: Facts, protocol: str) -> list[BarFact]:
    return [
        each
        for each in facts.bars(protocol)
        if not facts.voided(each.signer, each.entry) and not _is_lifted(facts, each)
    ]


def _is_lifted(facts: Facts, bar: BarFact) -> bool:
    return any(not facts.voided(*lifting) for lifting in bar.liftings)
