"""Rules for remarks, which are attestations and disputes, and for closing them."""

from ledger.base.errors import NotAllowed, NotFound
from ledger.events.types import Type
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
    return {of_remark(place.entry): [event.type.value, event.signer, event.body["run"]]}


def close(facts: Facts, event: Proposal, place: Place) -> Changes:
    entry = event.body["entry"]
    noun, kinds = CLOSES[event.type]
    kind, author, run, *closings = facts.get(of_remark(entry)) or (None, "", None)
    if kind not in kinds or run != event.body["run"] or facts.voided(author, entry):
        raise NotFound(f"entry {entry} is not {noun} that counts for this run")
    if event.type is Type.WITHDRAWN and author != event.signer:
        raise NotAllowed(f"only the key that signed entry {entry} can withdraw it")
    for signer, index in closings:
        if not facts.voided(signer, index):
            raise Unchanged(f"entry {entry} was already closed by entry {index}")
    return {of_remark(entry): [kind, author, run, *closings, [event.signer, place.entry]]}
