"""A host that signs two histories, against four real witnesses and a quorum of three."""

import shutil
import socket
import threading
from contextlib import ExitStack
from pathlib import Path

import pytest

from ledger import AuditFailed, BadInput, Ledger
from ledger.base import times
from ledger.home import Home
from ledger.jobs.audit import cosignatures
from ledger.tlog.checkpoint import Checkpoint
from tests.support import ORIGIN
from tests.support.cosigning import DAY, Notary, grow, store_of
from tests.support.hosts import hosting
from tests.support.witnesses import witnesses, write_policy


@pytest.fixture
def closing():
    with ExitStack() as stack:
        yield stack.enter_context


@pytest.fixture
def four(book, closing, tmp_path):
    return closing(witnesses(tmp_path, 4, book.view().status().vkey))


def branch(trunk, name, closing):
    """A copy of the ledger and its keys, with one entry of its own."""
    shutil.copytree(trunk._opened.location.folder, f"{name}/ledger")
    own, copied = (home.keys(trunk._opened.id) for home in (Home(), Home(f"{name}/home")))
    shutil.copytree(own.path, copied.path)
    copy = closing(Ledger(f"{name}/ledger", home=f"{name}/home"))
    grow(copy, name)
    return copy


def audit(host, policy, **options):
    """What an auditor who has never seen this host finds in its published copy."""
    site = host._opened.location.folder.with_name("site")
    host.publish(site)
    shutil.rmtree("auditor", ignore_errors=True)
    with Ledger(site, home="auditor") as copy:
        try:
            return copy.audit(witnesses=policy, **{"projections": False} | options)
        except AuditFailed as failure:
            return failure.report


def test_at_most_one_branch_passes_even_with_a_dishonest_witness(closing, tmp_path):
    trunks = [closing(Ledger.create(f"t{n}", origin=f"{ORIGIN}/{n}")) for n in range(4)]
    four = closing(witnesses(tmp_path, 4, *(each.view().status().vkey for each in trunks)))
    *honest, liar = four
    liar.dishonest = True
    policy = write_policy("policy", four, quorum=3)
    passed = []
    for for_a, trunk in enumerate(trunks):  # every way to split the honest three
        a, b = (branch(trunk, f"{side}{for_a}", closing) for side in "ab")
        a.collect(write_policy("some", [*honest[:for_a], liar]))
        b.collect(write_policy("some", [*honest[for_a:], liar]))
        for host in (a, b):  # then it offers more of each branch to every witness
            grow(host, "more")
            host.collect(policy)
        passed.append([audit(host, policy).ok for host in (a, b)])
    assert passed == [[False, True], [False, True], [True, False], [True, False]]


def test_an_honest_host_passes_with_one_witness_down(book, four):
    policy = write_policy("policy", four, quorum=3)
    four[0].stop()
    grow(book)
    book.collect(policy)
    report = audit(book, policy, max_age="1h", ask_witnesses=True, projections=True)
    assert (report.ok, report.witnessed.size, report.findings) == (True, 2, [])
    [note] = report.notes
    assert "w0.example gave no checkpoint" in note


def test_what_the_losing_branchs_auditor_sees(book, four, closing, monkeypatch):
    policy = write_policy("policy", four, quorum=3)
    four[3].dishonest = True
    book.collect(policy)
    winner, loser = (branch(book, name, closing) for name in ("winner", "loser"))
    winner.collect(policy)
    loser.collect(policy)
    assert audit(winner, policy, ask_witnesses=True).witnessed.size == 2

    # It passes, but only the common prefix is witnessed.
    report = audit(loser, policy, max_age="1h")
    assert (report.ok, report.witnessed.size, report.size) == (True, 1, 2)

    # Asking the witnesses shows the fork at once.
    report = audit(loser, policy, ask_witnesses=True)
    assert report.failure.startswith("fork")
    theirs, ours = (Checkpoint.claimed_by(Path(path).read_bytes()) for path in report.evidence)
    assert [theirs, ours] == [Checkpoint.claimed_by(each.checkpoint()) for each in (winner, loser)]
    assert audit(book, policy, ask_witnesses=True).failure.startswith("rollback")

    # And a day on, only the winner can be fresh.
    tomorrow = times.now() + DAY * 1000
    monkeypatch.setattr(times, "now", lambda: tomorrow)
    for witness in four:
        witness.time = tomorrow // 1000
    for host in (winner, loser):
        host.collect(policy)
    assert audit(winner, policy, max_age="1h").ok
    assert audit(loser, policy, max_age="1h").failure.startswith("stale")


def test_what_witnesses_answer_counts_towards_the_quorum(book, four, closing):
    policy = write_policy("policy", four, quorum=3)
    shutil.copytree(".kledger", "bare/ledger")
    book.collect(policy)
    bare = closing(Ledger("bare/ledger"))
    grow(bare)
    assert not audit(bare, policy).ok
    assert audit(bare, policy, ask_witnesses=True).witnessed.size == 1


def test_a_witness_cannot_fail_an_honest_log_by_what_it_answers(book, four, closing, monkeypatch):
    book.collect(write_policy("policy", four))
    signed = store_of(book).signed_checkpoint()
    invented = Checkpoint(ORIGIN, 99, bytes(32)).text().encode() + b"\n"
    rogue = closing(hosting("."))
    four[0].url = rogue.url
    policy = write_policy("policy", four, quorum=3)
    for status, body, note in [
        (404, b"", "no monitoring route"),
        (200, b"<html>\xff", "gave no checkpoint"),
        (200, signed * 10_000, "longer than"),
        (200, invented + four[0].cosign(invented), "no key of this log signed"),
        (200, signed + four[0].cosign(invented), "without a valid cosignature"),
    ]:
        rogue.intercept = lambda request, answer=(status, body): request.answer(*answer)
        report = audit(book, policy, ask_witnesses=True)
        assert report.ok
        assert [note in each for each in report.notes] == [True]

    monkeypatch.setattr(cosignatures, "PATIENCE", 0.5)
    done = threading.Event()
    rogue.intercept = lambda request: done.wait(30)
    report = audit(book, policy, ask_witnesses=True)
    done.set()
    assert report.ok
    assert "no answer in time" in report.notes[0]


def test_a_name_lookup_that_hangs_does_not_hold_up_an_audit(book, four, monkeypatch):
    policy = write_policy("policy", four, quorum=3)
    book.collect(policy)
    released = threading.Event()
    monkeypatch.setattr(cosignatures, "PATIENCE", 0.2)
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_: released.wait(10) and [])
    try:
        report = audit(book, policy, ask_witnesses=True)
    finally:
        released.set()
    assert ["no answer in time" in note for note in report.notes] == [True] * 4


def test_a_copy_that_only_lags_behind_its_witnesses_passes_within_max_age(book, four):
    policy = write_policy("policy", four, quorum=3)
    book.collect(policy)
    book.publish("lagging")
    grow(book)
    book.collect(policy)
    with Ledger("lagging", home="auditor") as copy:
        report = copy.audit(witnesses=policy, ask_witnesses=True, max_age="1h")
        assert "behind the witness w0.example, which has 2 entries" in report.notes[0]
        with pytest.raises(AuditFailed, match="rollback"):
            copy.audit(witnesses=policy, ask_witnesses=True)


def test_a_stolen_key_from_before_the_trusted_one_cannot_fail_the_log(book, four, closing):
    thief = branch(book, "thief", closing)
    thief.collect(write_policy("some", four[:1]))
    book.rotate_log_key()
    book.collect(write_policy("some", four[1:]))
    status = book.view().status()
    report = audit(book, write_policy("new", four, 3, [status.vkey]), ask_witnesses=True)
    assert (report.ok, "may have been stolen" in report.notes[0]) == (True, True)
    # Whoever trusts the first key cannot tell which branch is the thief's.
    report = audit(book, write_policy("old", four, 3, [status.first_vkey]), ask_witnesses=True)
    assert report.failure.startswith("fork")


def test_an_audit_and_a_publish_tell_of_a_standing_alarm(book, four, closing, kledger):
    policy = write_policy("policy", four, quorum=3)
    branch(book, "newer", closing).collect(policy)
    told = kledger("witness", "collect", "--witnesses", policy, code=1).err
    assert "4 disagree and 0 cosigned" in told
    assert "ALARM" in kledger("audit").out
    assert "ALARM" in kledger("publish", "site").err


@pytest.mark.parametrize("url", ["127.0.0.1:1", "http://127.0.0.1:1/add-checkpoint"])
def test_a_mistaken_url_is_named(book, url):
    member = Notary("w.example")
    Path("policy").write_text(f"witness w {member.cosigner} {url}\nquorum w\n")
    with pytest.raises(BadInput, match="URL of the witness w"):
        book.collect("policy")
