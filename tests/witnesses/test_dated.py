"""What cosignatures say of time: in proofs, snapshots, reads and pages."""

import json
import re
from pathlib import Path

import httpx
import pytest

from ledger import Key, Ledger, VerificationFailed, verify
from ledger.base import times
from ledger.server.host import Host
from ledger.signing.note import Verifier
from ledger.store.alarms import Alarm
from ledger.tlog.proof import ProofFile
from tests.support import ORIGIN, run_document, runs, write_lines
from tests.support.commands import serving
from tests.support.cosigning import DAY, HOUR, Notary, cosign_latest, grow, now, store_of
from tests.support.witnesses import write_policy

FOUR = [Notary(f"w{n}.example") for n in range(4)]
START = now() - 10 * DAY


@pytest.fixture
def policy():
    return write_policy("policy", FOUR, quorum=3)


@pytest.fixture
def run(book):
    book.ingest(write_lines("runs.jsonl", [run_document(1000)]))
    return runs(book)[0].digest


@pytest.fixture
def vkey(book):
    return book.view().status().vkey


def iso(seconds):
    return times.iso(seconds * 1000)


def proof_of(book, target, **options):
    Path("proof").write_bytes(book.view(**options).prove(target))
    return Path("proof")


def rounds(book, *each):
    """One more entry for each round, which these witnesses cosign this long after START."""
    sizes = []
    for notaries, seconds in each:
        grow(book, f"importer-{seconds}")
        sizes.append(cosign_latest(book, notaries, START + seconds))
    return sizes


def test_a_proof_says_when_it_has_no_cosignatures(book, run, policy, vkey, kledger):
    assert "No witness has cosigned this yet" in kledger("prove", run, "-o", "proof").out
    refused = kledger("verify", "proof", "--vkey", vkey, "--witnesses", policy, code=1).err
    assert "none of the policy's witnesses did" in refused
    Path("none").write_text(f"log {vkey}\nquorum none\n")
    assert "only the host's word" in kledger("verify", "proof", "--witnesses", "none").out
    cosign_latest(book, FOUR[:2])
    told = kledger("prove", run, "-o", "proof", "--witnesses", policy).out
    assert "No single checkpoint that holds this has the quorum yet" in told
    assert (
        "only w0.example, w1.example"
        in kledger("verify", "proof", "--witnesses", policy, code=1).err
    )
    cosign_latest(book, FOUR[2:3])
    assert kledger.json("prove", run, "-o", "proof")["existed_by"]["chosen_by"] == "ledger"
    told = kledger("verify", "proof", "--vkey", vkey, "--witnesses", policy).out
    assert "existed by" in told
    assert "only the host's word" in told
    with pytest.raises(VerificationFailed, match="did not cosign"):
        verify(proof_of(book, grow(book)), vkey=vkey, witnesses=policy)


def test_the_default_proof_is_early_and_suits_three_of_four(book, run, policy, vkey):
    sizes = rounds(book, (FOUR[:1], 0), (FOUR[1:3], 60), (FOUR[:3], 120), (FOUR, DAY))
    found = verify(proof_of(book, run), vkey=vkey, witnesses=policy)
    assert (found.run, found.size, found.existed_by.time) == (run, sizes[2], iso(START + 120))
    for members, size in [(FOUR[:1], sizes[0]), (FOUR, sizes[3])]:
        own = write_policy("own", members)
        assert verify(proof_of(book, run, witnesses=own), vkey=vkey, witnesses=own).size == size


def test_the_default_proof_waits_a_little_for_one_more_witness(book, run, vkey):
    sizes = rounds(book, (FOUR[:3], 0), (FOUR, 60), (FOUR, 120))
    assert verify(proof_of(book, run), vkey=vkey).size == sizes[1]


def test_a_proof_has_the_first_time_and_the_last(book, run, policy, vkey):
    cosign_latest(book, FOUR, [START + n for n in range(4)])
    with pytest.raises(VerificationFailed, match="stale"):
        verify(proof_of(book, run), vkey=vkey, witnesses=policy, max_age="7d")
    cosign_latest(book, FOUR, [START + 9 * DAY + n for n in range(4)])
    found = verify(proof_of(book, run), vkey=vkey, witnesses=policy, max_age="7d")
    assert found.existed_by.time == iso(START + 2)
    assert found.witnessed.time == iso(START + 9 * DAY + 1)


def test_lines_moved_from_another_checkpoint_date_nothing(book, policy, vkey):
    earlier = book.checkpoint()
    proof = proof_of(book, grow(book))
    proof.write_bytes(proof.read_bytes() + b"".join(each.line(earlier) for each in FOUR))
    with pytest.raises(VerificationFailed, match="is invalid"):
        verify(proof, vkey=vkey, witnesses=policy)


def test_proofs_across_a_rotation(book, run, vkey):
    before = cosign_latest(book, FOUR, START)
    book.rotate_log_key()
    new = book.view().status().vkey
    after = cosign_latest(book, FOUR, START + HOUR)
    for key in (vkey, new):
        listing = write_policy("listing", FOUR, logs=[key])
        found = verify(proof_of(book, run), witnesses=listing, ledger="nowhere")
        assert (found.size, found.trust, found.vkey) == (after, "given", key)
    first = write_policy("first", FOUR, logs=[new, vkey])
    assert verify(proof_of(book, run, witnesses=first), witnesses=first).size == before
    for name in (ORIGIN, "other.example"):
        wrong = write_policy("wrong", FOUR, logs=[Verifier(name, Key().public)])
        with pytest.raises(VerificationFailed, match="witness policy"):
            verify("proof", vkey=vkey, witnesses=wrong)


def test_a_snapshot_carries_cosignatures_in_its_proof_alone(book, run, policy, vkey, kledger):
    size = book.view().size
    assert "No witness has cosigned this yet" in kledger("export", "before").out
    kledger("verify", "before", "--witnesses", policy, code=1)
    [cosigned] = rounds(book, (FOUR[:3], 0))
    grow(book, "later")
    assert f"--as-of {cosigned}" in kledger("export", "ahead", "--witnesses", policy).out
    assert book.export("after", as_of=size, witnesses=policy).existed_by.time == iso(START)
    differing = [
        path.name
        for path in Path("before").iterdir()
        if path.read_bytes() != Path("after", path.name).read_bytes()
    ]
    assert differing == ["proof.json"]
    listing = write_policy("listing", FOUR, quorum=3, logs=[vkey])
    found = verify("after", witnesses=listing, replay=True)
    assert (found.size, found.witnessed.size, found.trust) == (size, cosigned, "given")
    kledger("verify", "after", "--witnesses", policy, "--max-age", "1d", code=1)

    grow(book)
    book.export("beyond")
    kledger("verify", "beyond", "--witnesses", policy, code=1)
    Path("beyond/proof.json").write_bytes(Path("after/proof.json").read_bytes())
    assert "does not tie" in kledger("verify", "beyond", "--witnesses", policy, code=1).err


def test_a_run_existed_by_the_quorums_time(book, run, policy, kledger):
    assert "not witnessed yet" in kledger("show", run).out
    assert book.view().cite(run).existed_by is None
    rounds(book, (FOUR[:1], 0), (FOUR[1:2], 60))
    assert book.view(witnesses=policy).show(run).existed_by is None
    rounds(book, (FOUR[2:3], 120), (FOUR, 180))

    by_quorum = kledger.json("show", run, "--witnesses", policy)["existed_by"]
    assert (by_quorum["time"], by_quorum["chosen_by"]) == (iso(START + 120), "policy")
    assert [each["vkey"] for each in by_quorum["cosignatures"]] == [w.vkey for w in FOUR[:3]]
    cited = kledger("cite", run, "--witnesses", policy, "--format", "bibtex").out
    assert "on the word of w0.example, w1.example and w2.example (a quorum" in cited

    assert kledger.json("cite", run)["existed_by"]["time"] == iso(START)
    shown = kledger("show", run).out
    assert re.search(r"word of w0.example, and later of .*that the ledger chose", shown)
    book.publish("site")
    with Ledger("site") as copy:
        assert copy.view(witnesses=policy).show(run).existed_by.time == iso(START + 120)


def test_only_valid_cosignatures_date_a_run(book, run):
    note = book.checkpoint()
    backdated = FOUR[0].cosigned(note)._replace(time=START)
    store_of(book).cosignatures.keep([backdated])
    assert book.view().show(run).existed_by is None
    assert ProofFile.parse(book.view().prove(run)).note == note


def test_status_says_how_much_is_witnessed(book, policy, kledger):
    assert "nothing yet" in kledger("status").out
    rounds(book, (FOUR, 0), (FOUR[:1], DAY))
    assert "all 3 entries; last 9 days ago" in kledger("status").out
    assert "first 2 of 3 entries; last 10 days ago" in kledger("status", "--witnesses", policy).out
    assert book.view(1).status().witnessed.size == 1


def test_the_site_notices_cosignatures_and_alarms_without_a_commit(book, run, policy):
    hostile = Notary("<script>alert(1)</script>")
    policy = write_policy("policy", [*FOUR[:3], hostile], quorum=3)
    with serving(".kledger", "--witnesses", policy, "--read-only") as url:

        def get(path):
            return httpx.get(url + path).text

        assert all("not witnessed yet" in get(f"/runs/{run}") for _ in range(2))
        assert json.loads(get("/health"))["witnessed"] is None
        size = cosign_latest(book, [hostile, *FOUR[:2]], [START, START + 1, START + 2])
        page = get(f"/runs/{run}")
        assert f"{iso(START + 2)[11:19]} UTC, on the word of &lt;script&gt;" in page
        assert "This site chose that witness policy" in page
        assert "<script>alert" not in page + get("/keys")
        assert json.loads(get(f"/api/v1/runs/{run}"))["existed_by"]["chosen_by"] == "policy"
        assert "10 days ago" in get("/keys")
        health = json.loads(get("/health"))
        assert (health["witnessed"]["size"], health["alarm"]) == (size, None)
        assert health["witnessed"]["age"] >= 10 * DAY
        Path("proof").write_text(get(f"/api/v1/runs/{run}/proof"))
        assert verify("proof", witnesses=policy).witnessed.size == size

        grow(book)
        cosign_latest(book, FOUR[:3])
        assert json.loads(get("/health"))["witnessed"]["size"] == size + 1

        assert "writes are stopped" not in get("/")
        store_of(book).alarms.sound(Alarm(FOUR[0].vkey, "w0", 99, size, times.now()))
        assert "writes are stopped" in get("/")
        assert "a larger or different tree" in get("/keys")
        for told in (get("/health"), book.view().status().alarm):
            assert "knows 99 entries" in told


def test_a_cached_page_does_not_keep_its_age(book, monkeypatch):
    host = Host(book._opened)
    cosign_latest(book, FOUR)
    before, in_a_minute = host.state(), times.now() + times.MINUTE
    monkeypatch.setattr(times, "now", lambda: in_a_minute)
    assert host.state() != before
