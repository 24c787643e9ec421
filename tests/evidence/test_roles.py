"""Every role against every event type: at append, and again at audit, behind the rules' back."""

import shutil
from pathlib import Path

import pytest

from ledger import AuditFailed, BadInput, Key, Ledger, NotAllowed
from ledger.base.strict import b64
from ledger.events.rotation import handover
from ledger.events.text import blob_ref
from ledger.events.types import Type
from ledger.home import Home
from ledger.jobs.governance import DEFAULT_POLICY
from ledger.manifests.kinds import make_manifest, parse_manifest
from ledger.opened.writer import Draft, EventWriter, reasoned
from ledger.rules.form import sign_event
from tests.support import ORIGIN, as_key, run_document, write_lines
from tests.support.forge import rewrite

ANYONE = {"run-attested", "dispute-opened", "remark-withdrawn"}
IMPORTING = {
    "file-captured",
    "source-described",
    "manifest-registered",
    "bound-stated",
    "run-ingested",
}
MAY = {
    "maintainer": set(Type) - {"rerun-recorded", "ledger-created"},
    "importer": ANYONE | IMPORTING,
    "runner": ANYONE | {"rerun-recorded"},
    "contributor": ANYONE,
    "stranger": ANYONE,
    "revoked": set(),
    "log": set(),
}
A, B, C = (parse_manifest(run_document(value)) for value in (1, 2, 3))


def prepare(book, role):
    """A key with the role, and for each type an event that only the role can keep out."""
    book.ingest(write_lines("runs.jsonl", [A.document, B.document]))
    book.retract(B.digest, "To be reinstated")
    bar = book._writer().commit([reasoned(Type.BARRED, "To be lifted", protocol=C.digest)]).entry
    key, log_key = Key(), book._opened.sink.log_key(book._opened.store.facts())
    with as_key(book, key) as own:
        mine, note, dispute = (
            own.attest(A.digest, "reproduced", "Mine").entry,
            book.attest(A.digest, "reproduced", "Theirs").entry,
            book.dispute(A.digest, "other", "Theirs").entry,
        )
    if role in ("maintainer", "importer", "runner", "contributor", "revoked"):
        place = {"operator": "o", "machine": "m"} if role == "runner" else {}
        book.grant(key.public, role=role.replace("revoked", "maintainer"), name=role, **place)
    if role == "revoked":
        book.revoke(key.public, "Gone")
    status, new = book.view().status(), Key()
    new.save(Home().keys(status.id).log_key(new.public))
    signature = b64(log_key.sign(handover(ORIGIN, status.size, status.root, new.public)))
    project, file = make_manifest("SoftwareProject", "p", {"name": "p"}), blob_ref(b"x", "private")
    typed = {"gpu": "H100", "status": "timeout", "observedAt": "2026-01-01T00:00:00Z"}
    drafts = [
        Draft(
            Type.ROTATED,
            {"key": new.public, "size": status.size, "root": status.root, "signature": signature},
        ),
        Draft(Type.GRANTED, {"key": Key().public, "role": "importer", "name": "new"}),
        reasoned(Type.REVOKED, "Why", key=Key().public),
        Draft(Type.POLICY, {"policy": DEFAULT_POLICY | {"tolerance": 0.2}}),
        Draft(Type.CAPTURED, {"blob": file, "name": "x", "kind": "log"}, {file["digest"]: b"x"}),
        Draft(Type.SOURCE, {"source": "s", "name": "S"}),
        Draft(Type.REGISTERED, {"digest": project.digest, "manifest": project.document}),
        Draft(Type.BOUND, {"source": "s", "workload": A.digest, "gpu": "H100", "latencyNs": 1}),
        Draft(Type.INGESTED, {"run": C.digest, "manifest": C.document, "source": "s"}),
        Draft(Type.RERUN, {"run": A.digest, "typed": typed}),
        reasoned(Type.ATTESTED, "Why", run=A.digest, type="reproduced"),
        reasoned(Type.DISPUTED, "Why", run=A.digest, type="other"),
        reasoned(Type.RESOLVED, "Why", run=A.digest, entry=dispute, outcome="rejected"),
        reasoned(Type.WITHDRAWN, "Why", run=A.digest, entry=mine),
        reasoned(Type.HIDDEN, "Why", run=A.digest, entry=note),
        reasoned(Type.RETRACTED, "Why", run=A.digest),
        reasoned(Type.REINSTATED, "Why", run=B.digest, undo="retraction"),
        reasoned(Type.SUPERSEDED, "Why", run=A.digest, by=B.digest),
        reasoned(Type.BARRED, "Why", protocol=B.digest),
        reasoned(Type.LIFTED, "Why", protocol=C.digest, bar=bar),
        reasoned(Type.ERASED, "Why", digest=book.view().entry(note).body["text"]["digest"]),
        Draft(
            Type.CREATED,
            {"origin": ORIGIN, "logKey": Key().public, "name": "n", "policy": DEFAULT_POLICY},
        ),
    ]
    assert {draft.type for draft in drafts} == set(Type)
    return log_key if role == "log" else key, drafts


@pytest.mark.parametrize("role", MAY)
def test_each_role_appends_exactly_what_it_may(book, role):
    key, drafts = prepare(book, role)
    writer, accepted = EventWriter(key, book._opened.id, book._opened.sink), set()
    for draft in drafts:
        try:
            accepted |= {
                draft.type for r in writer.commit([draft]).receipts if r.outcome == "appended"
            }
        except (NotAllowed, BadInput) as error:
            assert isinstance(error, NotAllowed) or draft.type is Type.CREATED
    assert accepted == MAY[role]
    assert book.audit().ok


@pytest.mark.parametrize("role", MAY)
def test_a_forbidden_entry_fails_the_audit_though_every_signature_holds(book, role):
    key, drafts = prepare(book, role)
    status = book.view().status()
    for kind, body, _ in (draft for draft in drafts if draft.type not in MAY[role]):
        shutil.copytree(".kledger", copy := Path(kind))
        rewrite(
            copy,
            status.size,
            [sign_event(key, None if kind is Type.CREATED else status.id, kind, body)],
        )
        with (
            Ledger(copy) as forged,
            pytest.raises(AuditFailed, match="the rules do not admit it") as failed,
        ):
            forged.audit(vkey=status.vkey)
        assert failed.value.report.bad_entry == status.size


def test_an_importer_corrects_only_with_its_own_ingest(book):
    key, _ = prepare(book, "importer")
    with pytest.raises(NotAllowed, match="share a commit"):
        EventWriter(key, book._opened.id, book._opened.sink).commit(
            [reasoned(Type.RETRACTED, "Why", run=A.digest, source="local")]
        )
