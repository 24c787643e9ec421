"""One measurement on its way to becoming a rerun. Each is a line of the report."""

from collections.abc import Mapping
from typing import NamedTuple

from ledger.base import times
from ledger.base.canonical import Json, present, short
from ledger.base.errors import BadInput
from ledger.events.types import Type
from ledger.jobs.corrections import quantity
from ledger.log import Content
from ledger.manifests.identity import Manifest
from ledger.opened.writer import Draft
from ledger.sources.dates import observed_at
from projections.tables.rows import measurement

Files = Mapping[tuple[str, int], Content]  # to keep with a rerun, by digest and size


class PendingLine(NamedTuple):
    fields: Json  # those of its `RerunLine` that are known so far
    draft: Draft | None = None  # its event, unless there turns out to be nothing to sign


def traced_line(
    place: str, title: str, run: str, own: Manifest, by: str, files: Files
) -> PendingLine:
    """`own` is the measurement's manifest, and `by` says how it was matched to `run`."""
    body = present(
        run=run,
        traced={"digest": own.digest, "manifest": own.document, "matchedBy": by},
        files=[{"digest": d, "size": size, "visibility": "private"} for d, size in files] or None,
    )
    blobs = {digest: content for (digest, _), content in files.items()}
    return _line(place, title, Draft(Type.RERUN, body, blobs))


def typed_line(
    run: str, gpu: str, value: str | None, status: str | None, when: str | None
) -> PendingLine:
    if value is None and status in (None, "passed"):
        raise BadInput("a rerun needs --latency, or the --status with which it failed")
    if value is not None and status not in (None, "passed"):
        raise BadInput("a rerun that failed has no latency; give --latency or --status")
    said = present(
        gpu=gpu,
        status=status or "passed",
        measured=quantity(value),
        observedAt=observed_at(when) if when else times.iso(times.now()),
    )
    return _line("typed in", short(run), Draft(Type.RERUN, {"run": run, "typed": said}))


def _line(place: str, title: str, draft: Draft) -> PendingLine:
    measured = measurement(draft.body)
    fields = {
        "row": place,
        "title": title,
        "outcome": "signed",
        "run": draft.body["run"],
        "matched_by": measured["how"],
        "status": measured["status"],
        "measured": measured.get("value"),
        "unit": measured.get("unit"),
    }
    return PendingLine(fields, draft)
