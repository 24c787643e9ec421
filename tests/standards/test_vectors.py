"""The public vectors of each standard, and checkers that share no code with this project."""

import base64
import json
import struct

import pytest
import rfc8785
from hypothesis import given
from hypothesis import strategies as st
from securesystemslib.dsse import Envelope as TheirEnvelope
from securesystemslib.exceptions import VerificationError
from securesystemslib.signer import SSlibKey

from ledger import BadInput, VerificationFailed
from ledger.base.canonical import canonical
from ledger.remote.tiles import FolderHost, TileLog
from ledger.rules.event_types import plain_event
from ledger.signing import dsse
from ledger.signing.note import Verifier, open_note
from ledger.tlog import merkle
from ledger.tlog.checkpoint import Checkpoint
from ledger.tlog.tiles import ENTRIES, Tile
from tests.support.forge import entries_of

raw = base64.b64decode


@pytest.fixture
def vectors(shared):
    return shared / "public/vectors"


def cases(path):
    found = json.loads(path.read_text())
    assert len(found) == 98
    return [
        (name, case, [raw(item) for item in case["proof"] or ()]) for name, case in found.items()
    ]


def test_rfc6962_roots(vectors):
    given = json.loads((vectors / "rfc6962/roots.json").read_text())
    tree, roots = merkle.Frontier(), [merkle.Frontier().root().hex()]
    for leaf in given["leaves_hex"]:
        tree.append(merkle.leaf_hash(bytes.fromhex(leaf)))
        roots.append(tree.root().hex())
    assert roots == given["root_hex_by_size"]


def test_rfc6962_inclusion(vectors):
    for name, case, proof in cases(vectors / "rfc6962/inclusion.json"):
        place = case["leafIdx"], case["treeSize"]
        holds = merkle.check_inclusion(raw(case["leafHash"]), *place, proof, raw(case["root"]))
        assert holds != case["wantErr"], name


def test_rfc6962_consistency(vectors):
    for name, case, proof in cases(vectors / "rfc6962/consistency.json"):
        trees = case["size1"], raw(case["root1"]), case["size2"], raw(case["root2"])
        assert merkle.check_consistency(*trees, proof) != case["wantErr"], name


def test_every_proof_at_every_size():
    tree, stored, roots, leaves = merkle.Frontier(), [], [None], []

    def read(nodes):
        return [stored[merkle.stored_position(node)] for node in nodes]

    for size in range(1, 40):
        leaves.append(merkle.leaf_hash(b"%d" % size))
        stored += tree.append(leaves[-1])
        roots.append(root := tree.root())
        for n in range(size):
            path = merkle.prove_inclusion(n, size, read)
            assert merkle.check_inclusion(leaves[n], n, size, path, root)
            assert not merkle.check_inclusion(merkle.leaf_hash(b"other"), n, size, path, root)
            assert merkle.root_before(n, size, path) == (roots[n] or merkle.EMPTY_ROOT)
            path = merkle.prove_consistency(n + 1, size, read)
            assert merkle.check_consistency(n + 1, roots[n + 1], size, root, path)
            assert not merkle.check_consistency(n + 1, bytes(32), size, root, path)


def test_rfc8785(vectors):
    inputs = list((vectors / "rfc8785/input").iterdir())
    assert len(inputs) == 6
    for path in inputs:
        expected = (vectors / "rfc8785/output" / path.name).read_bytes()
        assert canonical(json.loads(path.read_bytes())) == expected
    for line in (vectors / "rfc8785/numbers.csv").read_text().split():
        bits, expected = line.split(",")
        [number] = struct.unpack(">d", bytes.fromhex(bits.zfill(16)))
        assert canonical([number]) == f"[{expected}]".encode()


SCALARS = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(-(2**53) + 1, 2**53 - 1),
    st.floats(allow_nan=False, allow_infinity=False),
    st.builds(lambda m, e: float(f"{m}e{e}"), st.integers(-999, 999), st.integers(-9, 22)),
    st.text(),
)
KEYS = st.text() | st.sampled_from(["\U0001f600", "\ufb33", "e", ".0"])


@given(st.recursive(SCALARS, lambda v: st.lists(v) | st.dictionaries(KEYS, v), max_leaves=8))
def test_the_fast_path_is_rfc8785(value):
    assert canonical(value) == rfc8785.dumps(value)


@pytest.mark.parametrize("plane", range(1, 17))
def test_a_key_beyond_the_first_plane_sorts_as_in_utf_16(plane):
    value = {"\ufb33": 1, chr(plane << 16): 2}
    assert list(json.loads(canonical(value)).values()) == [2, 1]


@pytest.mark.parametrize("value", [float("nan"), float("inf"), "\ud800"])
def test_what_json_cannot_hold_is_refused(value):
    with pytest.raises(BadInput):
        canonical({"a": [value]})


@pytest.mark.parametrize("name", ["c2sp", "go"])
def test_signed_notes(vectors, name):
    note = (vectors / f"signed-note/{name}.note").read_bytes()
    vkey = (vectors / f"signed-note/{name}.vkey").read_text().strip()
    verifier = Verifier.parse(vkey)
    assert str(verifier) == vkey
    assert note.decode().startswith(open_note(note, verifier) + "\n—")
    cosigned = note + "— witness.example AAAAAAAAAAAA\n".encode()
    assert open_note(cosigned, verifier) == open_note(note, verifier)
    with pytest.raises(VerificationFailed):
        open_note(b"X" + note[1:], verifier)


def test_dsse(vectors):
    given = json.loads((vectors / "dsse/hello-world.json").read_text())
    kind, payload, _ = dsse.unpack(given["envelope"])
    assert dsse.signed_bytes(kind, payload) == given["pae_utf8"].encode()


def test_securesystemslib_verifies_every_envelope(story):
    for entry in entries_of(story.location):
        public = {"public": raw(plain_event(entry).signer).hex()}
        key = SSlibKey(entry.envelope.key_id, "ed25519", "ed25519", public)
        theirs = TheirEnvelope.from_dict(json.loads(entry.encode())["envelope"])
        assert list(theirs.verify([key], 1)) == [key.keyid]
        assert rfc8785.dumps(json.loads(entry.encode())) == entry.encode()
    theirs.payload += b" "
    with pytest.raises(VerificationError):
        theirs.verify([key], 1)


def test_tesseras_log_is_read(vectors):
    folder = vectors / "tessera-log"
    log = TileLog(FolderHost(folder), "tessera")
    key = Verifier.parse((folder / "log.vkey").read_text())
    head = Checkpoint.parse(open_note(log.checkpoint(), key))
    assert head.size == 15
    assert [*map(merkle.leaf_hash, log.page(0, 15).data)] == log.hashes([(0, n) for n in range(15)])
    for size in range(16):
        earlier = Checkpoint.parse(open_note((folder / f"checkpoint.{size}").read_bytes(), key))
        assert merkle.root_at(size, log.hashes) == earlier.root


def test_tile_paths():
    assert Tile(0, 1234067, 256).path == "tile/0/x001/x234/067"
    assert Tile.parse("tile/entries/x001/000.p/8") == Tile(ENTRIES, 1000, 8)
    for path in ("tile/0/x000/001", "tile/0/001.p/256", "tile/0/001.p/08", "tile/0/1", "tile/../x"):
        assert Tile.parse(path) is None
