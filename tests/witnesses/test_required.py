"""`audit --witnesses`: the quorum, its age, the policy's log keys, and bad cosignatures."""

import shutil
from datetime import timedelta
from pathlib import Path

import pytest

from ledger import AuditFailed, BadInput, Key, Ledger
from ledger.base import durations, times
from ledger.signing.note import Verifier, sign_note
from ledger.tlog.checkpoint import Checkpoint
from tests.support import ORIGIN
from tests.support.cosigning import DAY, HOUR, Notary, cosign_latest, grow, now, store_of
from tests.support.forge import execute
from tests.support.hosts import hosting
from tests.support.witnesses import write_policy

FOUR = [Notary(f"w{n}.example") for n in range(4)]


@pytest.fixture
def policy():
    return write_policy("policy", FOUR, quorum=3)


def failure(book, **options):
    with pytest.raises(AuditFailed) as failed:
        book.audit(**options)
    return failed.value.report


def later(monkeypatch, seconds):
    """Move this host's clock on, until the test ends."""
    real = times.time.time_ns
    monkeypatch.setattr(times.time, "time_ns", lambda: real() + seconds * 10**9)


def test_the_quorum_must_cosign_one_checkpoint(book, policy, kledger):
    assert "none of the policy's" in failure(book, witnesses=policy).failure
    cosign_latest(book, [*FOUR[:2], Notary("stranger.example"), Notary(FOUR[2].name)])
    grow(book, "a")
    cosign_latest(book, FOUR[2:])
    failed = kledger.json("audit", "--witnesses", policy, code=1)
    assert "only w2.example, w3.example did, at tree size 2" in failed["failure"]
    assert failed["witnessed"] is None

    start = now()
    cosign_latest(book, FOUR[:1], start - 100)
    grow(book, "b")
    witnessed = kledger.json("audit", "--witnesses", policy)["witnessed"]
    assert (witnessed["size"], witnessed["time"]) == (2, times.iso((start - 100) * 1000))
    told = kledger("audit", "--witnesses", policy).out
    assert "the first 2 of 3 entries" in told
    assert "entries from 2 on are only the host's word" in told
    assert book.audit().witnessed is None


def test_freshness_is_the_third_largest_of_four_times(book, policy, monkeypatch):
    start = now()
    cosign_latest(book, FOUR, start)
    cosign_latest(book, FOUR, [start + hours * HOUR for hours in (9, 8, 6, 1)])
    later(monkeypatch, 9 * HOUR)
    assert book.audit(witnesses=policy, max_age=timedelta(hours=4)).ok
    report = failure(book, witnesses=policy, max_age="2h")
    assert "stale: the quorum last cosigned 3 hours ago" in report.failure
    assert report.witnessed.time == times.iso((start + 6 * HOUR) * 1000)


@pytest.mark.parametrize("ahead", [30 * DAY, 2**62])
def test_a_time_in_the_future_makes_nothing_fresh(book, policy, monkeypatch, ahead):
    cosign_latest(book, FOUR, now() + ahead)
    assert "ahead of this host's clock" in failure(book, witnesses=policy).failure
    assert book.view().status().witnessed is None
    cosign_latest(book, FOUR)
    later(monkeypatch, DAY)
    report = failure(book, witnesses=policy, max_age="2h")
    assert "stale" in report.failure
    assert "dated in the future" in report.notes[0]


def test_fresh_times_for_an_old_checkpoint_do_not_excuse_the_entries_after_it(
    book, policy, monkeypatch
):
    old = book.checkpoint()
    grow(book)
    store_of(book).cosignatures.keep(each.cosigned(old, now() + DAY) for each in FOUR)
    later(monkeypatch, DAY)
    assert book.audit(witnesses=policy, max_age="2d").witnessed.size == 1
    assert "entry 1 was recorded" in failure(book, witnesses=policy, max_age="2h").failure


def test_lines_of_the_hosts_checkpoint_and_of_a_given_one_count(book, policy):
    first = book.checkpoint()
    grow(book)
    book.publish("site")
    given = [first + FOUR[0].line(first), first + FOUR[1].line(first) + FOUR[2].line(first)]
    assert book.audit(witnesses=policy, checkpoints=given).witnessed.size == 1
    head = book.checkpoint()
    Path("site/checkpoint").write_bytes(head + b"".join(each.line(head) for each in FOUR[1:]))
    with Ledger("site") as copy:
        assert copy.audit(witnesses=policy).witnessed.size == 2
        Path("site/checkpoint").write_bytes(head + FOUR[0].line(first))
        assert "w0.example is invalid" in failure(copy, witnesses=policy).failure


@pytest.mark.parametrize("projections", [True, False])
def test_it_works_from_a_url_and_a_published_copy(book, policy, projections):
    cosign_latest(book, FOUR[:3])
    grow(book)
    book.publish("site")
    with hosting("site") as host:
        for place in ("site", host.url, host.url):
            with Ledger(place, home="auditor") as copy:
                report = copy.audit(witnesses=policy, max_age="1h", projections=projections)
            assert (report.witnessed.size, report.size, report.cosignatures) == (1, 2, 3)


def test_the_policys_log_lines_are_the_trusted_key(book):
    first = book.view().status().vkey
    book.rotate_log_key()
    second = book.view().status().vkey
    cosign_latest(book, FOUR)
    impostor, elsewhere = (str(Verifier(name, Key().public)) for name in (ORIGIN, "other.example"))
    for n, logs in enumerate([[first], [second], [elsewhere, second, first]]):
        with Ledger(home=f"auditor{n}") as fresh:
            assert fresh.audit(witnesses=write_policy("p", FOUR, logs=logs)).trust == "given"
    wrong = write_policy("wrong", FOUR, logs=[impostor, elsewhere])
    for vkey in (None, first):
        assert "no `log` line" in failure(book, witnesses=wrong, vkey=vkey).failure
    assert "not the trusted" in failure(book, witnesses="p", vkey=impostor).failure


def test_a_host_cannot_swap_one_listed_log_for_another(book):
    with Ledger.create("other", origin="other.example/log") as other:
        keys = [each.view().status().vkey for each in (book, other)]
        Path("both").write_text(f"log {keys[0]}\nlog {keys[1]}\nquorum none\n")
        Path("new").write_text(f"log {keys[1]}\nquorum none\n")
        book.publish("site")
        with Ledger("site") as copy:
            report = copy.audit(witnesses="both", projections=False)
            assert report.witnessed is None
            assert "only the host's word" in report.notes[0]
            shutil.rmtree("site")
            other.publish("site")
            assert "not the trusted" in failure(copy, witnesses="both", projections=False).failure
            assert copy.audit(witnesses="new", projections=False).ok


def test_every_audit_catches_a_bad_stored_cosignature(location):
    with Ledger.create(location, origin=ORIGIN) as book:
        cosign_latest(book, FOUR[:1])
        grow(book)
        assert book.audit().cosignatures == 1
        execute(location, "UPDATE cosignatures SET time = time - 1")
        assert "did not cosign it at that time" in failure(book).failure
        assert book.view().status().witnessed is None
        execute(location, "UPDATE cosignatures SET time = time + 1, size = 1000")
        assert "stored cosignature of size 1000" in failure(book, projections=False).failure


def test_a_stored_cosignature_of_another_tree_is_proof_of_a_fork(book):
    verifier = Verifier.parse(book.view().status().vkey)
    key = Key.load(book._opened.home.keys(book.view().status().id).log_key(verifier.key))
    other = sign_note(Checkpoint(ORIGIN, 1, bytes(32)).text(), verifier, key.sign)
    store_of(book).cosignatures.keep([FOUR[0].cosigned(other)])
    report = failure(book)
    assert report.failure.startswith("fork")
    assert Path(report.evidence[0]).read_bytes().startswith(other)
    assert book.view().status().witnessed is None


@pytest.mark.parametrize("edit", [(b'"time":1', b'"time":2'), (b"{", b"[")])
def test_a_later_audit_of_a_url_catches_an_edited_cosignature(book, edit):
    cosign_latest(book, FOUR[:1])
    grow(book)
    book.publish("site")
    with hosting("site") as host, Ledger(host.url) as copy:
        copy.audit(projections=False)
        bucket = Path("site/cosigned/0")
        bucket.write_bytes(bucket.read_bytes().replace(*edit))
        assert "cosignature" in failure(copy, projections=False).failure


def late(report):
    return [f.entries for f in report.findings if f.kind == "recorded_after_witnessed"]


@pytest.mark.parametrize("projections", [True, False])
def test_an_entry_recorded_after_its_witnessed_time_is_a_finding(
    book, policy, monkeypatch, projections
):
    start = now()
    grow(book, "on-time")
    later(monkeypatch, HOUR)
    postdated = [grow(book, "a"), grow(book, "b")]
    cosign_latest(book, FOUR, start - 200)  # within the skew for the first two entries
    grow(book, "unwitnessed")
    for witnesses in (policy, None):
        assert late(book.audit(witnesses=witnesses, projections=projections)) == [postdated]


def test_no_stranger_and_no_minority_can_raise_that_finding(book, policy):
    cosign_latest(book, [Notary("stranger.example"), *FOUR[:2]], now() - DAY)
    cosign_latest(book, FOUR)
    assert late(book.audit(witnesses=policy)) == []
    Path("none").write_text("quorum none\n")
    assert late(book.audit(witnesses="none")) == []
    assert late(book.audit()) == [[0]]


def test_bad_options_are_named(book, policy, kledger):
    Path("none").write_text("quorum none\n")
    Path("broken").write_text("\nquorum nobody\n")
    for options, cause in [
        (["--max-age", "2h"], "needs --witnesses"),
        (["--witnesses", "none", "--max-age", "2h"], "other than `none`"),
        (["--ask-witnesses"], "needs --witnesses"),
        (["--witnesses", ""], "policy file is empty"),
        (["--witnesses", "broken"], "broken, line 2"),
        (["--witnesses", policy, "--max-age", ""], "not a length of time"),
    ]:
        assert cause in kledger("audit", *options, code=2).err


def test_lengths_of_time():
    written = ["90s", "30m", " 2h", "1.5 h", "7d", "2w"]
    assert [*map(durations.seconds_of, written)] == [90, 1800, 7200, 5400, 7 * DAY, 14 * DAY]
    for bad in ("0s", "-1h", "2", "1e9d", "2 months", "9" * 400 + "d", timedelta(0)):
        with pytest.raises(BadInput):
            durations.seconds_of(bad)
    said = [durations.roughly(seconds) for seconds in (0, 1, 119, 5400, 2 * DAY)]
    assert said == ["0 seconds", "1 second", "119 seconds", "90 minutes", "2 days"]
