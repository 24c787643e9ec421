"""From the bytes of a request to checked events. Anyone may send them, so each step is bounded."""

import re
from typing import Annotated, NamedTuple

from pydantic import Field

from ledger.base import limits
from ledger.base.errors import BadInput, NotAllowed, TooNew, VerificationFailed
from ledger.base.model import Digest, validated
from ledger.base.strict import load_json, unb64
from ledger.events.statement import read_envelope
from ledger.events.types import Type
from ledger.remote.wire import PostedEvents
from ledger.rules.facts import Facts
from ledger.rules.form import check
from ledger.rules.proposal import Checked, Proposal
from ledger.server.allowance import Payer
from ledger.store.request import Request

_UNGRANTED_A_REQUEST = 8
_VALUES = 32 * 4096  # for each of the most events; an envelope takes 7, and a blob 1
_WIDE_ESCAPE = re.compile(rb"\\u(?!00)")


class Admitted(NamedTuple):
    request: Request
    payers: list[Payer]


class _PostedEvents(PostedEvents):
    """Describing every wrong blob would take seconds."""

    blobs: Annotated[dict[Digest, str], Field(fail_fast=True)] = {}


def admit(body: bytes, address: str, facts: Facts) -> Admitted:
    """Raises BadInput or NotAllowed."""
    _check_cost(body)
    posted = validated(_PostedEvents, load_json(body))
    events, payers = _checked(posted, facts, address)
    blobs = {digest: unb64(data) for digest, data in posted.blobs.items()}
    return Admitted(Request(events, blobs, posted.planned_at), payers)


def _check_cost(body: bytes) -> None:
    """Refuse what would be far larger once it is parsed, without parsing it.

    Three bytes, `{},`, become an object of 64. Every value but the outermost follows a comma or an
    opening bracket, so their count bounds the values. Those inside strings count too, and base64
    has none. Likewise, one wide character makes Python store its whole text at four bytes each.
    """
    if sum(map(body.count, b",[{")) > _VALUES:
        raise BadInput(f"a request may hold {_VALUES:,} JSON values; send fewer events or blobs")
    if len(body) > limits.MIB and (not body.isascii() or _WIDE_ESCAPE.search(body)):
        raise BadInput("a request of over 1 MiB may hold only ASCII, as envelopes and base64 do")


def _checked(posted: PostedEvents, facts: Facts, address: str) -> tuple[list[Checked], list[Payer]]:
    events: list[Checked] = []
    payers: list[Payer] = []
    ungranted = 0
    for n, document in enumerate(posted.events):
        try:
            events.append(checked := check(read_envelope(document)))
        except (BadInput, VerificationFailed, TooNew) as error:
            raise BadInput(f"events[{n}]: {error}") from None
        event = checked.proposal
        grant = facts.key(event.signer)
        if grant.role and not grant.revoked:
            continue
        if (ungranted := ungranted + 1) > _UNGRANTED_A_REQUEST:
            raise NotAllowed(
                f"keys without a grant may send {_UNGRANTED_A_REQUEST} events at a time"
            )
        if facts.entry_of(event.id) is None and not _withdraws_its_own(event, facts):
            payers += [("address", address), ("key", event.signer)]
            if event.type in (Type.ATTESTED, Type.DISPUTED):
                payers.append(("run", event.body["run"]))
    return events, payers


def _withdraws_its_own(event: Proposal, facts: Facts) -> bool:
    """Such an event is free. The rules append one for each remark, and the remark was paid for."""
    if event.type is not Type.WITHDRAWN:
        return False
    remark = facts.remark(event.body["entry"])
    return remark is not None and remark.author == event.signer
