"""The one route that writes. The server holds no user's key: it checks, appends and proves."""

from collections.abc import Sequence
from functools import cache

from fastapi import APIRouter, HTTPException, Request
from starlette.concurrency import run_in_threadpool

from ledger.base import limits, times
from ledger.base.errors import BadInput, LedgerError, NotAllowed, TooNew, VerificationFailed
from ledger.base.model import validated
from ledger.base.strict import b64, load_json, unb64
from ledger.events.statement import read_envelope
from ledger.events.types import Type
from ledger.log import Receipt
from ledger.remote.wire import EVENTS_ROUTE, Acceptance, ProvenReceipt, Submission
from ledger.rules.book import first_entry_of
from ledger.rules.facts import Facts, of_key
from ledger.rules.proposal import Checked, check
from ledger.server.allowance import Allowance, Payer, network_of
from ledger.server.host import Host, host_of
from ledger.store.store import Store
from ledger.tlog.checkpoint import Checkpoint
from ledger.tlog.merkle import prove_inclusion

router = APIRouter()

_UNGRANTED_A_REQUEST = 8
_BODY = {
    "required": True,
    "content": {"application/json": {"schema": Submission.model_json_schema()}},
}


@router.post(f"/{EVENTS_ROUTE}", openapi_extra={"requestBody": _BODY})
async def events(request: Request) -> Acceptance:
    """Append signed events, all or none. Sending the same events again is safe."""
    if request.headers.get("content-type", "").partition(";")[0].strip() != "application/json":
        raise HTTPException(415, "send application/json")
    too_large = HTTPException(
        413,
        f"a request may have {limits.REQUEST // limits.MIB} MiB; "
        "ingest larger files on the server's host",
    )
    if int(request.headers.get("content-length", 0)) > limits.REQUEST:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limits.REQUEST:
            raise too_large
    address = network_of(request.client.host if request.client else "")
    allowance = request.app.state.allowance
    return await run_in_threadpool(_accept, host_of(request), allowance, address, bytes(body))


def _accept(host: Host, allowance: Allowance, address: str, body: bytes) -> Acceptance:
    store = host.site.store
    submission = validated(Submission, load_json(body))
    with store.session():
        if not (appender := host.appender()):
            raise NotAllowed("this server is a read-only mirror; write to the ledger's own")
        events, payers = _checked(submission, store.facts(), address)
    allowance.spend(payers)
    try:
        blobs = {digest: unb64(data) for digest, data in submission.blobs.items()}
        receipts = appender.append(events, blobs)
    except LedgerError as error:  # a refused event must not use up its run's share
        its_own_fault = isinstance(error, (BadInput, NotAllowed))
        allowance.refund([payer for payer in payers if not its_own_fault or payer[0] == "run"])
        raise
    return _proven(store, receipts)


def _checked(
    submission: Submission, facts: Facts, address: str
) -> tuple[list[Checked], list[Payer]]:
    events: list[Checked] = []
    payers: list[Payer] = []
    ungranted = 0
    for n, document in enumerate(submission.events):
        try:
            events.append(checked := check(read_envelope(document)))
        except (BadInput, VerificationFailed, TooNew) as error:
            raise BadInput(f"events[{n}]: {error}") from None
        event = checked.proposal
        grant = facts.get(of_key(event.signer))
        if grant and "revoked" not in grant:
            continue
        if (ungranted := ungranted + 1) > _UNGRANTED_A_REQUEST:
            raise NotAllowed(
                f"keys without a grant may send {_UNGRANTED_A_REQUEST} events at a time"
            )
        if first_entry_of(facts, event.id) is None:
            payers += [("address", address), ("key", event.signer)]
            if event.type in (Type.ATTESTED, Type.DISPUTED):
                payers.append(("run", event.body["run"]))
    return events, payers


def _proven(store: Store, receipts: Sequence[Receipt]) -> Acceptance:
    with store.session():
        note = store.checkpoint()
        size = Checkpoint.claimed_by(note).size
        one = cache(lambda node: store.hashes([node])[0])  # the paths of a batch share most nodes
        read = store.hashes if len(receipts) < 8 else lambda nodes: list(map(one, nodes))
        proven = []
        for receipt in receipts:
            recorded_at, path = None, []
            if (index := receipt.index) is not None:
                recorded_at = times.iso(store.entries(index, index + 1)[0].recorded_at)
                path = prove_inclusion(index, size, read)
            proven.append(
                ProvenReceipt(
                    event_id=receipt.event_id,
                    outcome=receipt.outcome,
                    index=index,
                    note=receipt.note,
                    recorded_at=recorded_at,
                    proof=[*map(b64, path)],
                )
            )
    return Acceptance(checkpoint=note.decode(), receipts=proven)
