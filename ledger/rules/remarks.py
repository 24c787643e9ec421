"""Rules for remarks, which are attestations and disputes, and for closing them."""

from ledger.base.errors import NotAllowed, NotFound
from ledger.events.types import Type
from ledger.rules.fact_values import RemarkFact, SignedEntry
from ledger.rules.facts import Changes, Facts, of_remark
from ledger.rules.proposal import Place, Proposal, Unchanged
from ledger.rules.results import require_run

CLOSES = {
    Type.WITHDRAWN: ("an attestation or dispute", (Type.ATTESTED, Type.DISPUTED)),
    Type.HIDDEN: ("an attestation", (Type.ATTESTED,)),
    Type.RESOLVED: ("a dispute", (Type.DISPUTED,)),
}


def remark(facts: Facts, event: Proposal, place: Place) -> Changes:
    require_run(facts, event.body["run"])
    return {of_remark(place.entry): RemarkFact(event.type.value, event.signer, event.body["run"])}


def close(facts: Facts, event: Proposal, place: Place) -> Changes:
    entry = event.body["entry"]
    noun, kinds = CLOSES[event.type]
    found = facts.remark(entry)
    if (
        not found
        or found.type not in kinds
        or found.run != event.body["run"]
        or facts.voided(found.author, entry)
    ):
        raise NotFound(f"entry {entry} is not {noun} that counts for this run")
    if event.type is Type.WITHDRAWN and found.author != event.signer:
        raise NotAllowed(f"only the key that signed entry {entry} can withdraw it")
    for closing in found.closings:
        if not facts.voided(closing.signer, closing.entry):
            raise Unchanged(f"entry {entry} was already closed by entry {closing.entry}")
    closings = (*found.closings, SignedEntry(event.signer, place.entry))
    return {of_remark(entry): found._replace(closings=closings)}
