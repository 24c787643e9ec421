"""Damaged copies of sound input: a parser may refuse one, but only with the ledger's own errors.

FUZZ_EXAMPLES sets how many are tried; `make fuzz` asks for many.
"""

import json
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ledger import Key, Ledger, LedgerError, Outbox
from ledger.base.canonical import canonical
from ledger.events.entry import PAYLOAD_TYPE, Entry, Envelope
from ledger.remote.tiles import FolderHost, TileLog
from ledger.replay.proofs import verify_entry
from ledger.rules.form import open_event
from ledger.signing.dsse import signed_bytes
from ledger.signing.note import Verifier, open_note
from ledger.tlog.checkpoint import Checkpoint
from tests.ingest import test_leaderboard as board
from tests.ingest.test_tables import CLEAN, DECLARED
from tests.support import DATA, TRACES, lines_of
from tests.support.forge import entries_of

ODD = [
    None,
    True,
    0,
    -1,
    0.5,
    2**53,
    10**400,
    1e308,
    float("nan"),
    "",
    " ",
    "\0",
    "x" * 3000,
    "9" * 30,
    [],
    [[]],
    {},
    {"": None},
]
SPLICES = st.binary(max_size=3) | st.sampled_from(
    [b"\n", b"\n\n", b'"', b",", b"9" * 30, b"e999", "—".encode(), b"\\ud800"]
)


@st.composite
def damaged(draw, data):
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.randoms(use_true_random=False)).randrange(len(data) + 1)
        data = (
            data[:start]
            + draw(SPLICES)
            + data[start + draw(st.sampled_from([0, 1, 4, 60, 10**6])) :]
        )
    return data


@st.composite
def reshaped(draw, value):
    """The same JSON with one member changed or gone."""
    copy = json.loads(json.dumps(value))

    def slots(node):
        for key in (
            node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ()
        ):
            yield node, key
            yield from slots(node[key])

    node, key = draw(st.sampled_from(list(slots(copy))))
    if draw(st.integers(0, 5)):
        node[key] = draw(st.sampled_from(ODD))
    else:
        del node[key]
    return copy


@pytest.fixture(scope="module")
def told(story):
    with Ledger(story.location) as ledger:
        yield ledger


@given(data=st.data())
def test_notes(told, data):
    note, key = told.checkpoint(), Verifier.parse(told.view().status().vkey)
    with suppress(LedgerError):
        assert Checkpoint.parse(open_note(data.draw(damaged(note)), key)) == Checkpoint.claimed_by(
            note
        )
    with suppress(LedgerError):
        Checkpoint.claimed_by(data.draw(damaged(note)))


@given(data=st.data())
def test_proofs(story, told, data):
    proof = data.draw(damaged(told.view().prove(story.run)))
    with suppress(LedgerError):
        assert verify_entry(proof, Verifier.parse(story.vkey), "given").run == story.run


@given(data=st.data())
def test_tiles(told, data):
    told.publish("site")
    path = data.draw(st.sampled_from(sorted(Path("site/tile").glob("*/*/*"))))
    path.write_bytes(data.draw(damaged(sound := path.read_bytes())))
    with suppress(LedgerError):
        log = TileLog(FolderHost(Path("site")), "site")
        size = Checkpoint.claimed_by(log.checkpoint()).size
        assert len(log.entries(0, size)) == len(log.hashes([(0, n) for n in range(size)]))
    path.write_bytes(sound)


@given(data=st.data())
def test_entries_and_well_signed_nonsense(story, data):
    entry, key = data.draw(st.sampled_from(entries_of(story.location))), Key(b"k" * 32)
    with suppress(LedgerError):
        changed = data.draw(damaged(entry.encode()))
        assert Entry.decode(changed, entry.position).encode() == changed
    statement = json.loads(entry.envelope.payload)
    statement["predicate"]["signer"] = key.public
    with suppress(LedgerError):
        payload = canonical(data.draw(reshaped(statement)))
        open_event(
            Envelope(payload, key.fingerprint, key.sign(signed_bytes(PAYLOAD_TYPE, payload)))
        )


DOCUMENTS = {
    "run": [json.loads((DATA / "kernelindex/sol-submission-849.json").read_text())],
    "trace": [
        json.loads((DATA / "rmsnorm/definition.json").read_text()),
        json.loads((DATA / "rmsnorm/solutions/torch_eager.json").read_text()),
        lines_of(TRACES / "h200-pass-1.jsonl")[0],
    ],
    "leaderboard": [{"data": each} for each in (board.DETAIL, board.listed(), board.board(8))],
}


def try_to_ingest(ledger, content, declared=None):
    Path("input").write_bytes(content)
    with suppress(LedgerError):
        ledger.ingest("input", declared=declared, dry_run=True)


@pytest.mark.parametrize("kind", [*DOCUMENTS, "envelope"])
@given(data=st.data())
def test_documents(story, told, kind, data):
    if kind == "envelope" and not Path("signed").exists():
        Outbox("signed", key=Key(), ledger=told).attest(story.run, "reproduced", "Same")
    documents = data.draw(reshaped(DOCUMENTS.get(kind) or lines_of("signed")))
    try_to_ingest(told, "\n".join(map(json.dumps, documents)).encode())


@given(data=st.data())
def test_tables(told, data):
    try_to_ingest(told, data.draw(damaged(CLEAN.encode())), DECLARED)


@pytest.mark.parametrize(
    "name",
    ["samples/run-pages/sol-submission-849.txt", "public/kernelindex/examples/benchmark-run.yaml"],
)
@given(data=st.data())
def test_pages_and_yaml(told, shared, name, data):
    try_to_ingest(told, data.draw(damaged((shared / name).read_bytes())))
