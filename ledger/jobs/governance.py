"""A ledger's own affairs: creating it, its policy, and revoking and replacing keys."""

from collections.abc import Mapping
from contextlib import closing
from typing import NamedTuple

from ledger.base.canonical import Json, is_digest, present
from ledger.base.errors import BadInput, NotFound
from ledger.events.types import Type
from ledger.home import Home
from ledger.opened.ledger import OpenLedger
from ledger.opened.location import Location
from ledger.opened.writer import Draft, EventWriter, reasoned, until_current
from ledger.reports import Written
from ledger.rules.form import check, sign_event
from ledger.signing.keys import Key
from ledger.store.append import Appender
from projections.model.evidence_standard import DEFAULT_TOLERANCE
from projections.model.view import View
from projections.queries.journal import unvoidable
from projections.queries.lookup import find_group, protocols_named

DEFAULT_POLICY = {
    "rules": 1,
    "ranking": "ranking-v1",
    "tolerance": DEFAULT_TOLERANCE,
    "protocolTolerances": {},
    "groupTolerances": {},
    "attesters": "any",
}


def create(
    location: Location, home: Home, origin: str, name: str, key: Key | None, url: str | None
) -> None:
    """Without `key`, the first maintainer gets a new one, which then signs by default."""
    if location.folder and home.data.resolve().is_relative_to(location.folder):
        raise BadInput(
            "KLEDGER_HOME is inside the ledger's folder, where private keys must not be kept; set "
            "it to another folder"
        )
    maintainer, log_key = key or Key(), Key()
    policy = DEFAULT_POLICY | present(url=url)
    body = {"origin": origin, "logKey": log_key.public, "name": name, "policy": policy}
    first = check(sign_event(maintainer, None, Type.CREATED, body))
    with closing(location.prepare()) as store:
        Appender(store, home).create(first, log_key, None if key else maintainer)


class PolicyChange(NamedTuple):
    """What is None stays. A protocol's or group's None, or an empty URL, removes that setting."""

    tolerance: float | None
    protocols: Mapping[str, float | None]
    groups: Mapping[str, float | None]
    attesters: str | None
    url: str | None


def set_policy(opened: OpenLedger, writer: EventWriter, change: PolicyChange) -> Written:
    """An event holds the whole policy, so it must be made from the very latest one."""

    def attempt() -> Written:
        view = opened.view()
        draft = Draft(Type.POLICY, {"policy": _changed_policy(view, change)})
        return writer.commit([draft], planned_at=view.size)

    return until_current(attempt)


def _changed_policy(view: View, change: PolicyChange) -> Json:
    tolerance, protocols, groups, attesters, url = change
    policy = view.policy | present(tolerance=tolerance, attesters=attesters, url=url)
    by_protocol = {_protocol(view, name): value for name, value in protocols.items()}
    by_group = {find_group(view, name): value for name, value in groups.items()}
    policy["protocolTolerances"] = present(**policy["protocolTolerances"] | by_protocol)
    policy["groupTolerances"] = present(**policy["groupTolerances"] | by_group)
    return {field: value for field, value in policy.items() if value != ""}


def revoke(
    opened: OpenLedger, writer: EventWriter, key: str, reason: str, since: int | None
) -> Written:
    written = writer.commit([reasoned(Type.REVOKED, reason, key=key, compromisedSince=since)])
    if since is None:
        return written
    standing = [e for e in unvoidable(opened.view(), key, since) if e != written.entry]
    return written.model_copy(update={"unvoided": standing})


def replace_key(view: View, writer: EventWriter, old: str, new: str) -> Written:
    """One commit grants the new key what the old one had, and revokes the old."""
    if not (held := view.grant(old)):
        raise NotFound(
            "that key has no grant, so there is nothing to replace; see `kledger key list`"
        )
    if old == new:
        raise BadInput("the new key is the old key")
    grant = {field: held.get(field) for field in ("role", "name", "operator", "machine")}
    return writer.commit(
        [
            Draft(Type.GRANTED, present(key=new, **grant)),
            reasoned(Type.REVOKED, "Replaced by a new key.", key=old),
        ]
    )


def _protocol(view: View, name: str) -> str:
    if is_digest(name):
        return name
    found = protocols_named(view, name)
    if len(found) != 1:
        raise NotFound(
            f"{len(found)} protocols match {name!r}; `kledger show RUN` gives the digest"
        )
    return found.pop()
