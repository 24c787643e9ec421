"""The one route that writes. The server holds no user's key: it checks, appends and proves."""

import asyncio
from collections.abc import Sequence
from dataclasses import asdict

from fastapi import APIRouter, HTTPException, Request
from starlette.concurrency import run_in_threadpool

from ledger.base import times
from ledger.base.errors import (
    BadEntry,
    LedgerError,
    NotAllowed,
    Unavailable,
)
from ledger.base.strict import b64
from ledger.log import Receipt
from ledger.remote.wire import EVENTS_ROUTE, Acceptance, PostedEvents, ProvenReceipt
from ledger.rules.facts import Facts
from ledger.server.allowance import Allowance, network_of
from ledger.server.batches import Batches
from ledger.server.host import Host
from ledger.server.submissions import Admitted, admit
from ledger.server.uploads import Upload, Uploads
from ledger.store.alarms import Alarmed
from ledger.store.append import Appender
from ledger.store.store import Store
from ledger.tlog.checkpoint import Checkpoint
from ledger.tlog.merkle import Node, check_inclusion, prove_inclusion

router = APIRouter()

_Outcome = Acceptance | Exception
_BODY = {
    "required": True,
    "content": {"application/json": {"schema": PostedEvents.model_json_schema()}},
}


@router.post(f"/{EVENTS_ROUTE}", openapi_extra={"requestBody": _BODY})
async def events(request: Request) -> Acceptance:
    """Append signed events, all or none. Sending the same events again is safe."""
    if request.headers.get("content-type", "").partition(";")[0].strip() != "application/json":
        raise HTTPException(415, "send application/json")
    address = network_of(request.client.host if request.client else "")
    commits: CommitQueue = request.app.state.commits
    async with commits.uploads.received(request, address) as upload:
        return await commits.submit(upload)


class CommitQueue:
    """Requests that arrive while a commit is under way share the next one, in one thread.

    That thread also reads the small ones. Large ones can take seconds, so they are read beforehand
    in another, one at a time.
    """

    def __init__(self, host: Host, allowance: Allowance) -> None:
        self._host, self._allowance = host, allowance
        self.uploads = Uploads()
        self._batches = Batches[Upload | Admitted, Acceptance](self._accept)
        self._reading_large = asyncio.Lock()

    async def submit(self, upload: Upload) -> Acceptance:
        if not upload.is_large:
            return await self._batches.submit(upload)
        async with self._reading_large:
            read = await run_in_threadpool(self._read_large, upload)
        if isinstance(read, Exception):
            raise read
        return await self._batches.submit(read)

    def _read_large(self, upload: Upload) -> Admitted | LedgerError:
        try:
            with self._host.opened.store.session():
                self._appender()
                return _admit(upload, self._host.opened.store.facts())
        except LedgerError as error:
            # Their frames hold all that was parsed, until some later collection of garbage.
            error.__traceback__ = error.__context__ = None
            return error

    def _appender(self) -> Appender:
        if not (appender := self._host.appender()):
            raise NotAllowed("this server is a read-only mirror; write to the ledger's own server")
        return appender

    def _accept(self, batch: list[Upload | Admitted]) -> list[_Outcome]:
        store, outcomes = self._host.opened.store, dict[int, _Outcome]()
        admitted: dict[int, Admitted] = {}
        with store.session():
            appender, facts = self._appender(), store.facts()
            for n, each in enumerate(batch):
                try:
                    read = _admit(each, facts) if isinstance(each, Upload) else each
                    self._allowance.spend(read.payers)
                    admitted[n] = read
                except Exception as error:  # whatever one request causes is its alone
                    outcomes[n] = error
        try:
            results = appender.append_each([r for r, _ in admitted.values()]) if admitted else []
        except LedgerError as error:
            self._allowance.refund([payer for _, payers in admitted.values() for payer in payers])
            raise (error if isinstance(error, Alarmed) else Unavailable(str(error))) from None
        with store.session():
            prover = _Prover(store)
            for (n, (_, payers)), result in zip(admitted.items(), results, strict=True):
                if isinstance(result, LedgerError):  # it must not use up its run's share
                    self._allowance.refund([payer for payer in payers if payer[0] == "run"])
                outcomes[n] = result if isinstance(result, LedgerError) else prover.prove(result)
        return [outcomes[n] for n in range(len(batch))]


def _admit(upload: Upload, facts: Facts) -> Admitted:
    return admit(upload.body.getvalue(), upload.address, facts)


class _Prover:
    """Receipts under the latest checkpoint. The paths of one commit share most of their nodes."""

    def __init__(self, store: Store) -> None:
        self._store, self._note = store, store.signed_checkpoint()
        self._head = Checkpoint.claimed_by(self._note)
        self._hashes: dict[Node, bytes] = {}

    def prove(self, receipts: Sequence[Receipt]) -> Acceptance:
        return Acceptance(checkpoint=self._note.decode(), receipts=[*map(self._proven, receipts)])

    def _proven(self, receipt: Receipt) -> ProvenReceipt:
        recorded_at, path = None, []
        if (index := receipt.index) is not None:
            [entry], (_, size, root) = self._store.entries(index, index + 1), self._head
            recorded_at = times.iso(entry.recorded_at)
            path = prove_inclusion(index, size, self._read)
            if not check_inclusion(entry.leaf(), index, size, path, root):
                raise BadEntry(index, "its receipt does not match the checkpoint; run an audit")
        return ProvenReceipt(**asdict(receipt), recorded_at=recorded_at, proof=[*map(b64, path)])

    def _read(self, nodes: Sequence[Node]) -> list[bytes]:
        if unread := [node for node in nodes if node not in self._hashes]:
            self._hashes.update(zip(unread, self._store.hashes(unread), strict=True))
        return [self._hashes[node] for node in nodes]
