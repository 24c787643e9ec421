"""A short history with every type of event in it, from the bundled data."""

import shutil
from typing import NamedTuple

from ledger import Key, Ledger
from tests.support import DATA, ORIGIN, TRACES, as_key, granted, lines_of, run_of, write_lines

SECRET = "call me on 555-0100"


class Story(NamedTuple):
    location: str
    vkey: str  # the first
    size: int
    run: str  # replicated, until one of its runners turns out to be compromised
    retracted: str
    note: int  # an attestation whose text stands
    erased: int


def write_story(location, scratch):
    shutil.copytree(DATA / "rmsnorm", problem := scratch / "rmsnorm")

    def largest(name):
        lines = [t for t in lines_of(TRACES / name) if t["workload"]["axes"]["rows"] == 32768]
        return write_lines(problem / name, lines)

    with Ledger.create(location, origin=ORIGIN) as book:
        book.ingest(
            [DATA / "kernelindex" / n for n in ("sources.json", "sol-submission-21578.json")]
        )
        book.ingest(largest("h100-card-a-pass-1.jsonl"), public=True)
        best, second, slow = (
            run_of(book, s) for s in ("triton_8_warps", "triton_4_warps", "torch_eager")
        )
        workload = book.view().show(best).manifest["spec"]["workloadDigest"]
        bound = {"source": "local", "workload": workload, "gpu": "H100", "latencyNs": 91_000}
        book.ingest(write_lines(scratch / "bounds.json", [{"bounds": [bound]}]))
        with (
            granted(book, "runner", "a") as a,
            granted(book, "runner", "b") as b,
            as_key(book, Key()) as visitor,
        ):
            a.rerun(largest("h100-card-a-pass-2.jsonl"))
            since = book.view().size
            b.rerun(largest("h100-card-b-pass-1.jsonl"))
            a.rerun_typed(slow, gpu="H100", latency="2ms")
            note = visitor.attest(
                best, "reproduced", "=1+1 <b>same</b> here", measured="91us"
            ).entry
            erased = visitor.attest(best, "environment_note", SECRET, environment=SECRET).entry
            book.hide(visitor.attest(second, "regression_observed", "Buy now").entry, "Spam")
            visitor.withdraw(visitor.dispute(second, "other", "My mistake").entry, "Sorry")
            upheld = visitor.dispute(best, "incorrect_result", "Faster than the bound").entry
            book.resolve(upheld, "upheld", "Confirmed", retract=True)
            book.rotate_log_key()
            book.reinstate(best, "The bound was wrong")
            protocol = book.view().show(best).manifest["spec"]["protocolDigest"]
            book.bar(protocol, "It can be exploited")
            book.bar(protocol, "It cannot", lift=True)
            book.set_policy(tolerance=0.001, url="https://kernels.example.org")
            book.set_policy(tolerance=0.05)
            book.supersede(run_of(book, "torch_fused"), by=second, reason="Replaced")
            book.retract(slow, "It does not repeat")
            book.erase(erased, "Private")
            visitor.dispute(second, "comparability", "Other clocks")
            book.revoke("b", "Its host was broken into", compromised_since=since)
        status = book.view().status()
        return Story(str(location), status.first_vkey, status.size, best, slow, note, erased)
