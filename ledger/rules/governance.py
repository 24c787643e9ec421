"""Rules for the ledger's own affairs: its creation, keys, policy and log key."""

from ledger.base.errors import BadInput, NotAllowed
from ledger.base.strict import b64
from ledger.events.rotation import hands_over
from ledger.rules.facts import LEDGER, MAINTAINERS, POLICY, Changes, Facts, of_key
from ledger.rules.proposal import Place, Proposal, Unchanged
from ledger.signing.note import Verifier


def log_verifier(facts: Facts) -> Verifier:
    ledger = facts.get(LEDGER)
    return Verifier(ledger["origin"], ledger["logKeys"][-1])


def create(facts: Facts, event: Proposal, place: Place) -> Changes:
    body = event.body
    if body["logKey"] == event.signer:
        raise BadInput("the log key and the maintainer's key must differ")
    return {
        LEDGER: {
            "id": "sha256:" + place.leaf.hex(),
            "origin": body["origin"],
            "logKeys": [body["logKey"]],
        },
        POLICY: body["policy"],
        MAINTAINERS: 1,
        of_key(body["logKey"]): {"role": "log"},
        of_key(event.signer): {"role": "maintainer", "name": body["name"]},
    }


def grant(facts: Facts, event: Proposal, place: Place) -> Changes:
    wanted = {field: value for field, value in event.body.items() if field != "key"}
    if held := facts.get(of_key(event.body["key"])):
        if held == wanted:
            raise Unchanged("the key already has this grant")
        if "revoked" in held:
            raise NotAllowed(f"the key was revoked in entry {held['revoked']}; make a new one")
        raise NotAllowed(
            f"the key already has the role {held['role']}, and a key holds one grant; "
            "make a new one with `kledger key new FILE`"
        )
    changes: Changes = {of_key(event.body["key"]): wanted}
    if wanted["role"] == "maintainer":
        changes[MAINTAINERS] = facts.get(MAINTAINERS) + 1
    return changes


def revoke(facts: Facts, event: Proposal, place: Place) -> Changes:
    """Any key can be revoked, granted or not. A second revocation may only void more."""
    held = facts.get(of_key(event.body["key"])) or {}
    since = event.body.get("compromisedSince")
    if held.get("role") == "log":
        raise BadInput("a log key is not revoked but rotated: `kledger key rotate --log`")
    if since is not None and since > place.entry:
        raise BadInput(f"there is no entry {since}; the ledger has {place.entry}")
    if "revoked" in held and (since is None or since >= held.get("since", since + 1)):
        raise Unchanged(f"the key was already revoked in entry {held['revoked']}")
    now = {"revoked": place.entry} | held | ({} if since is None else {"since": since})
    changes: Changes = {of_key(event.body["key"]): now}
    if held.get("role") == "maintainer" and "revoked" not in held:
        if facts.get(MAINTAINERS) == 1:
            raise NotAllowed("the last maintainer cannot be revoked; grant another first")
        changes[MAINTAINERS] = facts.get(MAINTAINERS) - 1
    return changes


def set_policy(facts: Facts, event: Proposal, place: Place) -> Changes:
    if event.body["policy"] == facts.get(POLICY):
        raise Unchanged("that is already the policy")
    return {POLICY: event.body["policy"]}


def rotate(facts: Facts, event: Proposal, place: Place) -> Changes:
    body, ledger = event.body, facts.get(LEDGER)
    if not hands_over(log_verifier(facts), body):
        raise NotAllowed("the current log key did not sign this rotation")
    if (body["size"], body["root"]) != (place.entry, b64(place.root())):
        raise BadInput("the rotation was signed for another point in the log")
    if facts.get(of_key(body["key"])):
        raise BadInput("the new log key is already known to this ledger")
    return {
        LEDGER: ledger | {"logKeys": [*ledger["logKeys"], body["key"]]},
        of_key(body["key"]): {"role": "log"},
    }
