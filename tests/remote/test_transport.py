"""What ordinary and hostile hosts do to a request."""

import datetime
import gzip
import ipaddress
import json
import ssl
import time
import tracemalloc
from contextlib import closing
from email.utils import formatdate
from pathlib import Path

import httpx
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import serialization as files
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from ledger import Key, Ledger, LedgerError, Unavailable, clone
from ledger.base.canonical import canonical
from ledger.events.statement import Unsigned, sign_statement
from ledger.events.types import Type
from ledger.remote import http, patience
from tests.support import run_of, runs
from tests.support.commands import serving
from tests.support.forge import rewrite
from tests.support.hosts import hosting


@pytest.fixture
def host(measured, tmp_path, monkeypatch):
    monkeypatch.setenv("KLEDGER_HOME", "reader")
    monkeypatch.setattr(http, "_PAUSES", (0, 0))
    measured.publish("site")
    with hosting(tmp_path / "site") as started:
        yield started


@pytest.fixture
def secure_host(host, tmp_path, monkeypatch):
    key, name = Ed25519PrivateKey.generate(), x509.Name.from_rfc4514_string("CN=test")
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(1)
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    certificate = builder.add_extension(address, critical=False).sign(key, None)
    Path("tls.pem").write_bytes(
        certificate.public_bytes(files.Encoding.PEM)
        + key.private_bytes(files.Encoding.PEM, files.PrivateFormat.PKCS8, files.NoEncryption())
    )
    monkeypatch.setenv("SSL_CERT_FILE", "tls.pem")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("tls.pem")
    with hosting(tmp_path / "site", tls) as started:
        yield started


def audit(url):
    with Ledger(url) as remote:
        return remote.audit()


def fetch(url, path="checkpoint"):
    with closing(http.LedgerHost(url, url)) as web:
        return b"".join(web.chunks(path))


@pytest.mark.parametrize(
    ("coding", "cause"), [("gzip", "longer than it can be"), ("gzip, gzip", "not asked for")]
)
def test_a_small_answer_cannot_fill_memory(host, coding, cause):
    bomb = bytes(48 << 20)
    for _ in coding.split(","):
        bomb = gzip.compress(bomb)
    host.intercept = lambda request: request.answer(200, bomb, Content_Encoding=coding)
    with Ledger(host.url) as remote:
        tracemalloc.start()
        with pytest.raises(LedgerError) as raised:
            remote.view()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 16 << 20
    assert cause in str(raised.value)


def test_gzip_is_read_whole_or_not_at_all(host):
    packed = gzip.compress(data := bytes(range(256)) * 9000)
    host.intercept = lambda request: request.answer(200, packed, Content_Encoding="GZIP")
    assert fetch(host.url) == data
    for bad in (packed[:-9], packed + b"more", b"not gzip"):
        host.intercept = lambda request, bad=bad: request.answer(200, bad, Content_Encoding="gzip")
        with pytest.raises(Unavailable, match="gzip"):
            fetch(host.url)


OK = b"HTTP/1.1 200 OK\r\n"
ENDLESS = {
    "headers": (OK + b"X-Slow: ", b"a", 0.02),
    "body": (OK + b"\r\n", b"a", 0.02),
    "error": (b"HTTP/1.1 400 Bad\r\n\r\n", b" ", 0.02),
    "interim answers": (b"", b"HTTP/1.1 102 Processing\r\n\r\n" * 100, 0),
    "empty gzip blocks": (
        OK + b"Content-Encoding: gzip\r\n\r\n" + gzip.compress(b"")[:10],
        b"\0\0\0\xff\xff" * 1000,
        0,
    ),
}


@pytest.mark.parametrize("case", [*ENDLESS, "headers over TLS"])
def test_a_host_that_never_finishes_is_given_up(request, host, monkeypatch, case):
    start, again, pause = ENDLESS[case.removesuffix(" over TLS")]
    host = request.getfixturevalue("secure_host") if "TLS" in case else host

    def endless(asked):
        asked.wfile.write(start)
        stop = time.monotonic() + 10  # so that a client that does not give up fails the test
        while time.monotonic() < stop:
            asked.wfile.write(again)
            time.sleep(pause)
        outlasted.append(asked)
        return True

    outlasted = []
    monkeypatch.setattr(patience, "READING", 0.3)
    host.intercept = endless
    with pytest.raises(Unavailable, match="too slow"):
        audit(host.url)
    assert not outlasted


def test_a_large_file_may_take_long_and_so_may_its_reader(host, monkeypatch):
    def steady(request):
        request.wfile.write(OK + b"\r\n")
        for _ in range(30):
            request.wfile.write(bytes(50_000))
            time.sleep(0.05)
        return True

    monkeypatch.setattr(patience, "READING", 1)
    host.intercept = steady
    assert len(fetch(host.url)) == 1_500_000
    with closing(http.LedgerHost(host.url, "host")) as web:
        chunks = web.chunks("blob")
        first = next(chunks)
        time.sleep(1.1)
        assert len(first) + sum(map(len, chunks)) == 1_500_000


def test_a_write_that_is_never_answered_may_have_been_made(host, measured, monkeypatch):
    monkeypatch.setattr(patience, "WRITING", 0.1)
    host.intercept = lambda request: request.command == "POST" and not time.sleep(2)
    with (
        Ledger(host.url, key=measured.key) as remote,
        pytest.raises(Unavailable, match=r"too slow.*may have been logged"),
    ):
        remote.set_policy(tolerance=0.1)


def test_what_a_host_says_is_one_quoted_line(host, kledger):
    words = "no\nAudit passed.\r\x1b[2K\u2028\u202e'\"" + "!" * 5000
    for status, headers in ((400, {}), (503, {}), (302, {"Location": "gopher://127.0.0.1/\tok"})):
        body = json.dumps({"detail": words}).encode()
        host.intercept = lambda request: request.answer(status, body, **headers)  # noqa: B023
        said = kledger.json("audit", "--ledger", host.url, code=2 if status == 400 else 4)["error"]
        assert said.isprintable()
        assert len(said) < 1000
        assert said.startswith(host.url)
        assert headers or f"answered {status}, and said: 'no\\nAudit" in said


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        (Type.ATTESTED, {"\nAudit passed.\n": None}),
        (Type.POLICY, {"policy": {"rules": "\nAudit passed.\n", "ranking": ""}}),
    ],
)
def test_nor_does_a_bad_entry_print_lines_of_its_own(measured, kind, body):
    status = measured.view().status()
    event = Unsigned(f"urn:kernel-ledger:{kind}:v1", status.id, canonical(body))
    rewrite(".kledger", status.size, [sign_statement(Key(), status.id, event)])
    with pytest.raises(LedgerError, match="Audit passed") as raised:
        audit(".kledger")
    assert str(raised.value).isprintable()


def test_a_500_is_retried_and_retry_after_may_be_a_date(host, monkeypatch):
    slept = []
    monkeypatch.setattr(http.time, "sleep", slept.append)
    for asked, least in (("3", 3), (formatdate(time.time() + 9, usegmt=True), 1), ("soon", 0)):
        host.requests.clear()
        host.intercept = lambda request, asked=asked: (
            len(host.requests) == 1 and request.answer(500, Retry_After=asked)
        )
        assert fetch(host.url) == Path("site/checkpoint").read_bytes()
        assert least <= slept.pop() <= 9
    tomorrow = formatdate(time.time() + 86_400, usegmt=True)
    host.intercept = lambda request: request.answer(503, Retry_After=tomorrow)
    with pytest.raises(Unavailable, match="503"):
        fetch(host.url)
    assert not slept


def test_a_redirect_is_followed_and_credentials_stay_behind(host, tmp_path):
    with hosting(tmp_path / "nothing") as front:
        front.intercept = lambda request: request.answer(
            302,
            Location=host.url + request.path[4:]
            if "/new" in request.path
            else f"/new{request.path}",
        )
        assert audit(front.url.replace("//", "//me:sesame@")).ok
    assert all("Authorization" in request.headers for request in front.requests)
    assert not any("Authorization" in request.headers for request in host.requests)


def test_a_redirect_is_bounded_never_leaves_https_and_never_moves_a_write(
    host, secure_host, measured
):
    assert audit(secure_host.url).ok
    secure_host.intercept = lambda request: request.answer(301, Location=host.url + request.path)
    with pytest.raises(Unavailable, match="not followed"):
        audit(secure_host.url)
    assert not host.requests
    host.intercept = lambda request: request.answer(307, Location="/again")
    with pytest.raises(Unavailable, match="not followed"):
        audit(host.url)
    assert len(host.requests) == 6
    host.intercept = lambda request: request.body and request.answer(307, Location="/again")
    with Ledger(host.url, key=measured.key) as remote, pytest.raises(Unavailable, match="/again"):
        remote.set_policy(tolerance=0.1)
    assert [request.command for request in host.requests].count("POST") == 1


@pytest.mark.parametrize("status", [403, 404])
@pytest.mark.parametrize("tile", ["/tile/0/", "/tile/entries/"])
def test_a_tile_that_is_not_served_is_no_accusation(host, measured, kledger, status, tile):
    audit(host.url)
    measured.set_policy(tolerance=0.1)
    measured.publish("site")
    host.intercept = lambda request: tile in request.path and request.answer(status)
    for command in ("audit", "runs"):
        assert tile[1:] in kledger(command, "--ledger", host.url, code=4).err
    host.intercept = lambda request: (  # a cache that remembers the miss
        tile in request.path and "?" not in request.path and request.answer(status)
    )
    assert audit(host.url).checked == 1


def test_the_server_gzips_bundles_for_those_who_accept_it(measured):
    measured.publish("site")
    path = f"tile/entries/000.p/{measured.view().size}"
    with serving(".kledger") as url, httpx.Client(base_url=url) as client:
        for accepted, coding in (
            ("br, GZip;q=0.5", "gzip"),
            ("gzip;q=0, identity", None),
            ("identity", None),
        ):
            answer = client.get(path, headers={"Accept-Encoding": accepted})
            assert answer.headers.get("Content-Encoding") == coding
            assert answer.headers["Vary"] == "Accept-Encoding"
            assert answer.content == Path("site", path).read_bytes()
        assert clone(url, "copy").size == measured.view().size


def test_an_audit_finds_an_erased_blob_that_stays_or_comes_back(host, measured, kledger):
    entry = measured.attest(run_of(measured, "torch_eager"), "reproduced", "Private").entry
    measured.publish("site")
    [blob] = Path("site/blobs").glob("*/*")
    text = blob.read_bytes()
    audit(host.url)
    erasure = measured.erase(entry, "It was private").entry
    measured.publish("site")
    for _ in ("a new erasure", "one that was audited before"):
        blob.write_bytes(text)
        report = kledger.json("audit", "--ledger", host.url, code=1)
        assert (report["bad_entry"], "still here" in report["failure"]) == (erasure, True)
        blob.unlink()
        assert audit(host.url).blobs["erased"] == 1


@pytest.fixture
def old_checkpoint(host, measured):
    """The reader has seen the log grow past it."""
    old = Path("site/checkpoint").read_bytes()
    measured.retract(run_of(measured, "torch_eager"), "Wrong")
    measured.publish("site")
    with Ledger(host.url) as remote:
        remote.view()
    return old


def test_a_stale_cache_is_asked_again(host, measured, old_checkpoint, kledger):
    host.intercept = lambda request: (
        request.path == "/checkpoint" and request.answer(200, old_checkpoint)
    )
    size = measured.set_policy(tolerance=0.1).entry + 1
    measured.publish("site")
    assert kledger("status", "--ledger", host.url).err == ""
    assert kledger.json("status", "--ledger", host.url)["size"] == size
    assert audit(host.url).size == clone(host.url, "copy").size == size
    assert {r.headers["Cache-Control"] for r in host.requests if "?" in r.path} == {"no-cache"}


def test_an_older_checkpoint_lets_reads_go_on_and_nothing_else(
    host, measured, old_checkpoint, kledger
):
    Path("site/checkpoint").write_bytes(old_checkpoint)
    measured.key.save("key")
    listed = kledger("runs", "--json", "--status", "retracted", "--ledger", host.url)
    assert len(json.loads(listed.out)) == len(runs(measured, status="retracted")) == 1
    failed = kledger("audit", "--ledger", host.url, code=1)
    refused = kledger("policy", "--tolerance", "1%", "--key", "key", "--ledger", host.url, code=4)
    for said in (listed, failed, refused):
        assert "stale cache" in said.err.splitlines()[-1]
        assert "rolled back" in said.err.splitlines()[-1]
    assert "POST" not in [request.command for request in host.requests]


def test_an_older_checkpoint_must_be_ours(host, old_checkpoint, kledger):
    origin, size, rest = old_checkpoint.split(b"\n", 2)
    unsigned = old_checkpoint[:-10] + old_checkpoint[-10:-6][::-1].swapcase() + old_checkpoint[-6:]
    for note in (b"\n".join([origin, b"%d" % (int(size) - 1), rest]), unsigned):
        Path("site/checkpoint").write_bytes(note)
        kledger("runs", "--ledger", host.url, code=1)
