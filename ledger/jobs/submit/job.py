"""Submit: sign an author's results into a file, and say where each run would rank."""

from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from ledger.base.canonical import digest_bytes
from ledger.base.errors import BadInput
from ledger.base.files import write_whole
from ledger.base.model import validated
from ledger.events import submission
from ledger.events.bodies import IngestFields
from ledger.jobs.ingest.body import ingest_body
from ledger.jobs.ingest.job import IngestJob, Options
from ledger.jobs.submit.packing import Packer, SubmitRequest
from ledger.opened.ledger import OpenLedger
from ledger.reports import PlannedRun, SubmitReport
from ledger.signing.keys import Key
from ledger.sources import formats
from ledger.sources.inputs import Input
from ledger.sources.items import Declared, Notice, Result, Skipped
from ledger.sources.library import Library
from ledger.sources.problems import Problems
from projections.tables.rows import ingest_row


class _Preview(NamedTuple):
    runs: list[PlannedRun]
    skipped: dict[str, int]
    notices: list[str]
    new: int | None = None
    known: int | None = None


def submit(
    opened: OpenLedger | None, ledger_id: str, key: Key, request: SubmitRequest, out: Path
) -> SubmitReport:
    """The file is written only once it has been read back, as a maintainer will read it."""
    packer = Packer(request, opened.view() if opened else None)
    data = submission.sign(key, {"ledger": ledger_id} | packer.members())
    signed = submission.kept(data)
    with TemporaryDirectory(prefix="kledger-") as folder:
        path = Path(folder, "submission")
        path.write_bytes(data)
        file = Input(path, Input(out).label, copy=False)
        preview = _in_ledger(opened, key, file) if opened else _alone(file)
    write_whole(out, data, replace=False)
    return SubmitReport(
        file=file.label,
        digest=digest_bytes(data),
        ledger=ledger_id,
        submitted_by=key.fingerprint,
        source=signed.authorship.source,
        packed=packer.packed,
        declared=signed.payload.declared,
        signed=len(signed.authorship.runs),
        new=preview.new,
        known=preview.known,
        runs=preview.runs,
        skipped=preview.skipped,
        notices=[*packer.notices, *(n for n in preview.notices if key.fingerprint not in n)],
    )


def _in_ledger(opened: OpenLedger, key: Key, file: Input) -> _Preview:
    options = Options(Declared(), public=False, skip_invalid=False)
    report = IngestJob(opened, lambda: key, [file], Library(), options, dry_run=True).run()
    [read] = report.files
    return _Preview(report.runs, read.skipped, read.notices, report.new, report.known)


def _alone(file: Input) -> _Preview:
    runs: dict[str, PlannedRun] = {}
    skipped, notices = Counter[str](), dict[str, None]()
    for place, item in formats.read(file, Declared(), Library(), Problems()):
        if isinstance(item, Skipped):
            skipped[item.reason] += 1
        elif isinstance(item, Notice):
            notices[item.text] = None
        elif isinstance(item, Result):
            if item.submitted and item.submitted.odd_runs:
                raise BadInput(
                    "reading the packed submission gives different runs from reading your files, "
                    "so nothing was signed"
                )
            body = ingest_body(item, None, file.blob[0], place)
            validated(IngestFields, body)
            row = ingest_row(0, "", body)
            runs[row.run] = PlannedRun(
                digest=row.run,
                title=row.title,
                value=row.value,
                unit=row.unit,
                group=row.grp,
                rank=None,
                ranked=0,
            )
    return _Preview(list(runs.values()), skipped, list(notices))
