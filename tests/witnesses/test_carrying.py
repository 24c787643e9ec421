"""Cosignatures travel with every kind of copy, and a copy takes in only those that hold."""

import json
import shutil
import time
from contextlib import suppress
from pathlib import Path

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ledger import Key, Ledger, VerificationFailed, clone
from ledger.base import limits
from ledger.events.types import Type
from ledger.opened.writer import Draft
from ledger.signing.cosignature import Cosigner, cosign, cosignatures
from ledger.signing.note import Verifier, sign_note
from ledger.tlog.checkpoint import Checkpoint
from ledger.witnessing.buckets import (
    encode_bucket,
    encode_index,
    parse_bucket,
    parse_index,
    stamp_of,
)
from ledger.witnessing.cosigned import Cosigned, checker, cosigned_in
from tests.support import ORIGIN
from tests.support.commands import serving
from tests.support.forge import execute
from tests.support.hosts import hosting

KEY = Key(b"w" * 32)


def cosigned(note, at, name="w.example"):
    head, witness = Checkpoint.claimed_by(note), Cosigner(name, KEY.public)
    return Cosigned(head.size, witness, at, note + cosign(head.text(), witness, KEY.sign, at))


def cosign_now(ledger, *times):
    store = ledger._opened.store
    store.cosignatures.keep(cosigned(store.checkpoint(), at) for at in times)


def grow(ledger):
    ledger.grant(Key().public, role="contributor", name=f"n{ledger.view().size}")


def held(ledger):
    ledger.view()
    return [(each.size, each.time) for each in ledger._opened.store.cosignatures.between(0, 9999)]


def times_on(note):
    return [*cosignatures(note, Cosigner("w.example", KEY.public))]


def offer(data, number=0):
    Path("site/cosigned").mkdir(exist_ok=True)
    Path(f"site/cosigned/{number}").write_bytes(data)
    Path("site/cosigned/index").write_text(f"{number} {stamp_of(data)}\n")


def test_every_copy_follows_also_when_the_tree_has_not_grown(book, location, kledger):
    cosign_now(book, 10, 20)
    grow(book)
    with serving(".kledger") as url, Ledger(url) as mirror:
        for at, expected in (30, [30]), (40, [30, 40]), (50, [30, 50]):
            cosign_now(book, at)
            book.publish("site")
            clone("site", location)
            clone(".kledger", "backup")
            for place in "site", location, "backup":
                with Ledger(place) as copy:
                    assert held(copy) == [(1, 10), (1, 20), *((2, each) for each in expected)]
                    assert copy.checkpoint() == book.checkpoint()
                    assert times_on(copy._opened.store.checkpoint()) == []
            assert held(mirror) == held(book)
            for path in "checkpoint", "cosigned/index", "cosigned/0":
                answer = httpx.get(f"{url}/{path}")
                assert answer.content == Path("site", path).read_bytes()
                assert answer.headers["Cache-Control"] == "no-cache"
            assert times_on(kledger("checkpoint").out.encode()) == [at]
        assert httpx.get(f"{url}/cosigned/1").status_code == 404
        mirror._given_key = book.key
        grow(mirror)
    assert times_on(book.checkpoint(as_of=1)) == [20]
    kledger("audit", "--ledger", "site")


def test_an_unchanged_mirror_costs_one_more_request(book, caplog):
    book.publish("site")
    with hosting("site") as host, Ledger(host.url) as mirror:

        def asked():
            host.requests.clear()
            mirror.view()
            return [request.path for request in host.requests]

        assert held(mirror) == []
        host.intercept = lambda request: "cosigned" in request.path and request.answer(403)
        assert asked() == ["/checkpoint", "/cosigned/index"]
        host.intercept = lambda request: False
        mirror._opened.store.cosignatures.keep([cosigned(book.checkpoint(), 5)])  # so they differ
        cosign_now(book, 10)
        book.publish("site")
        assert asked() == ["/checkpoint", "/cosigned/index", "/cosigned/0"]
        assert asked() == ["/checkpoint", "/cosigned/index"]
    assert not caplog.text


def test_sizes_are_filed_by_256_and_wait_for_their_tree(book):

    def grow_by(count):
        grants = [{"key": Key().public, "role": "contributor"} for _ in range(count)]
        drafts = [Draft(Type.GRANTED, g | {"name": g["key"].encode().hex()[:20]}) for g in grants]
        book._writer().commit(drafts)

    for count in 254, 1:
        grow_by(count)
        cosign_now(book, 10)
    book.publish("site")
    earlier = Path("site/checkpoint").read_bytes()
    grow(book)
    cosign_now(book, 20)
    book.publish("site")
    assert len(parse_bucket(Path("site/cosigned/0").read_bytes()).cosigned) == 1
    Path("site/checkpoint").write_bytes(earlier)  # as in the middle of an upload
    with Ledger("site") as mirror:
        assert held(mirror) == [(255, 10), (256, 10)]
        book.publish("site")
        assert held(mirror) == [(255, 10), (256, 10), (257, 20)]


def test_a_copy_keeps_the_good_lines_and_warns_of_each_bad_one(book, caplog):
    book.publish("site")
    note, opened = book.checkpoint(), book._opened
    head, log_key = Checkpoint.claimed_by(note), opened.sink.log_key(opened.store.facts())

    def signed(text, key=log_key):
        return sign_note(text, Verifier(ORIGIN, key.public), key.sign)

    good, bad = cosigned(note, 10), cosigned(note, 20)
    padded = good._replace(note=good.note + cosigned(note, 11, "padding").note[len(note) :])
    cases = {
        "not signed by the log key": cosigned(signed(head.text(), Key()), 20),
        "does not start with": cosigned(signed(head._replace(root=bytes(32)).text()), 20),
        "not a plain checkpoint of size 1": cosigned(signed(head.text() + "more\n"), 20),
        "not a plain checkpoint of size 0": bad._replace(size=0),
        "did not cosign it at that time": bad._replace(time=21),
        "is invalid": bad._replace(note=note + cosign("other\n", bad.witness, KEY.sign, 20)),
        "not a checkpoint": bad._replace(note=b"words"),
        "belongs in another file": bad._replace(size=256),
        "in the future": cosigned(note, int(time.time()) + 3600),
        "malformed": bad._replace(note=b"x" * limits.COSIGNED_LINE),
    }
    for n, (cause, line) in enumerate(cases.items()):
        caplog.clear()
        offer(encode_bucket([line]) + encode_bucket([padded]))
        clone("site", f"copy{n}")
        with Ledger(f"copy{n}") as copy:
            assert copy._opened.store.cosignatures.between(0, 999) == [good]
        assert cause in caplog.text


@pytest.mark.parametrize(
    ("index", "cause"),
    [("<html>", "index is malformed"), (f"0 {'a' * 32}\n", "does not serve it")],
)
def test_a_read_outlasts_a_bad_index_and_says_so_once(book, caplog, index, cause):
    book.publish("site")
    Path("site/cosigned").mkdir()
    Path("site/cosigned/index").write_text(index)
    with Ledger("site") as mirror:
        assert held(mirror) == held(mirror) == []
    assert caplog.text.count(cause) == 1


def test_what_a_host_can_make_a_copy_fetch_and_store_is_bounded(book, caplog, monkeypatch):
    monkeypatch.setattr(limits, "WITNESSES_OF_A_LOG", 70)
    notes = [book.checkpoint()]
    grow(book)
    notes.append(book.checkpoint())
    book.publish("site")
    crowd = [cosigned(notes[n // 70], 10, f"w{n}") for n in range(140)]
    offer(encode_bucket(crowd))
    with Path("site/cosigned/index").open("a") as index:
        index.writelines(f"{n} {'a' * 32}\n" for n in range(1, 500))
    with hosting("site") as host, Ledger(host.url) as mirror:
        assert held(mirror) == [(1, 10)] * 64 + [(2, 10)] * 6
        assert {r.path for r in host.requests if "cosigned" in r.path} == {
            "/cosigned/index",
            "/cosigned/0",
        }
        monkeypatch.setattr(limits, "COSIGNED_BUCKET", 1000)
        offer(encode_bucket(crowd[1:]))
        mirror.view()
    assert "over 64 witnesses" in caplog.text
    assert "longer than it can be" in caplog.text


def test_publishing_from_a_restored_copy_loses_no_cosignature(book):
    shutil.copytree(".kledger", "restored")
    cosign_now(book, 10)
    book.publish("site")
    with Ledger("restored") as restored:
        cosign_now(restored, 20)
        restored.publish("site")
    lines = Path("site/cosigned/0").read_text().splitlines()
    assert [json.loads(line)["time"] for line in lines] == [10, 20]


def test_a_damaged_cosignature_never_sinks_the_checkpoint(book, caplog):
    plain = book.checkpoint()
    book._opened.store.cosignatures.keep([cosigned(plain, 10)._replace(time=11)])
    assert book.checkpoint() == plain
    assert "without its stored cosignatures" in caplog.text


def test_an_audit_does_not_pass_over_a_stored_cosignature_that_cannot_be_read(book):
    cosign_now(book, 10)
    execute(".kledger", "UPDATE cosignatures SET witness = 'junk'")
    with pytest.raises(VerificationFailed, match="a stored cosignature is damaged"):
        book.audit()


def test_an_audit_names_a_published_file_with_too_many_lines(book):
    book.publish("site")
    offer(b"\n" * 100_000)
    with Ledger("site") as site, pytest.raises(VerificationFailed, match="cosigned/0: it has over"):
        site.audit()


def test_no_change_to_a_file_or_an_answer_gets_anything_else_in(book):
    store, note = book._opened.store, book.checkpoint()
    good = cosigned(note, 10)
    check = checker(store.facts().ledger.verifiers, Checkpoint.claimed_by(note), store.hashes)
    pieces = st.binary(max_size=4) | st.sampled_from([b"\n", b"\\n", b"-", b"9" * 30, b"\\u0000"])

    @given(st.integers(0, 500), st.integers(0, 4), pieces)
    def changed(at, cut, piece):
        def spliced(data):
            return data[: at % len(data)] + piece + data[at % len(data) + cut :]

        for claim in parse_bucket(spliced(encode_bucket([good]))).cosigned:
            with suppress(VerificationFailed):
                assert check(claim) == good
        assert {*cosigned_in(spliced(good.note[len(note) :]), note, 1, good.witness)} <= {good}
        with suppress(VerificationFailed):
            stamps = parse_index(spliced(encode_index({0: "a" * 32, 12: "b" * 32})))
            assert parse_index(encode_index(stamps)) == stamps

    changed()
