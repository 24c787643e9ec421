"""The demo's dishonest maintainer, who works in a ledger that is thrown away afterwards."""

from pathlib import Path
from tempfile import TemporaryDirectory

from ledger import AuditFailed, Filters, Ledger
from ledger.events.types import Type
from ledger.manifests.kinds import parse_manifest
from ledger.reports import AuditReport

_CLAIMED_NS = 50_000


def audit_of_a_forgery(trace: Path) -> AuditReport:
    """What an auditor finds who has only the published copy and its key."""
    with TemporaryDirectory() as name:
        work = Path(name)
        with Ledger.create(work / "ledger", origin="demo.example.org/forged", home=work) as book:
            book.ingest(trace, public=True)
            _claim_a_faster_time(book)
            book.publish(work / "site")
            vkey = book.view().status().vkey
        with Ledger(work / "site", home=work / "auditor") as copy:
            try:
                return copy.audit(vkey=vkey, sources=True)
            except AuditFailed as failure:
                return failure.report


def _claim_a_faster_time(book: Ledger) -> None:
    """Sign a real run's ingest again, with a better latency and the same file and line."""
    view = book.view()
    passed = view.runs(Filters(status="eligible", implementation="triton_8_warps"))
    largest = max(passed, key=lambda run: run.value or 0)
    body = view.entry(largest.entry).body
    timing = body["manifest"]["spec"]["timing"]
    timing["latencyNs"] = dict.fromkeys(timing["latencyNs"], _CLAIMED_NS)
    body["run"], body["manifest"] = parse_manifest(body["manifest"])
    book._sign(Type.INGESTED, **body)  # no command would sign this, and no rule forbids it
