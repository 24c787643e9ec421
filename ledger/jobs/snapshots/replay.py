"""`verify --replay`: exporting a snapshot again from the log, and comparing the rows."""

import csv
import sqlite3
from collections.abc import Container, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import zip_longest
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from ledger.base.canonical import Json
from ledger.base.errors import BadInput, Unavailable, VerificationFailed
from ledger.base.model import validated
from ledger.base.progress import Progress
from ledger.home import Home
from ledger.jobs.snapshots import cover
from ledger.jobs.snapshots.cover import SnapshotManifest
from ledger.jobs.snapshots.export import describe, write_data
from ledger.jobs.snapshots.formats import FORMATS
from ledger.jobs.snapshots.selection import Selection
from ledger.opened import trust_file
from ledger.opened.ledger import OpenLedger
from ledger.opened.location import Location
from ledger.replay.copy import copy_log
from ledger.replay.trust import Trust
from ledger.tlog.checkpoint import Checkpoint
from projections.model.evidence_standard import Standard
from projections.model.view import View
from projections.queries.search import Filters

_TRUE = (True, "true")  # the second is CSV's


class ReplayOutcome(NamedTuple):
    """The two ways in which a sound snapshot may differ from a new export."""

    erased: int = 0  # rows whose text was erased since
    outdated: str | None = None  # how it differs from today's rows, if it is release 1.0's

    @property
    def proves(self) -> str:
        gave = "release 1.0 computed from the log" if self.outdated else "the log gives"
        return f"its rows are exactly those that {gave} at this size"

    @property
    def does_not_prove(self) -> str | None:
        gaps = []
        if self.erased:
            gaps.append(
                f"the text of {self.erased} of its notes and reasons, which was erased since"
            )
        if self.outdated:
            gaps.append(
                "that its levels and flags hold today, since some are corrected now. "
                f"The first difference from a new export is in {self.outdated}"
            )
        return "; ".join(gaps) or None


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Within a snapshot, what is malformed has failed verification."""
    try:
        yield
    except (BadInput, ValueError, csv.Error, sqlite3.Error) as error:
        raise VerificationFailed(f"{path}: {error}") from None


def log_for(
    folder: Path, manifest: SnapshotManifest, packed: bool, ledger: str | Path | None
) -> Location:
    """Raises Unavailable if none is packed or named, and the usual ledger is not the one."""
    if packed or ledger:
        return Location(folder / cover.LOG if packed else ledger)
    usual = Location(None)
    try:
        with closing(usual.open()) as log:
            origin = Checkpoint.claimed_by(log.checkpoint()).origin
        if origin == manifest.origin:
            return usual
        found = f"{usual.label} is another ledger"
    except Unavailable:
        if not usual.folder or usual.folder.exists():
            raise
        found = f"there is no ledger at {usual.label}"
    example = f", such as --ledger {manifest.site}" if manifest.site else ""
    raise Unavailable(
        f"a replay needs the log of {manifest.origin}, with at least {manifest.size} entries. "
        f"{folder} has no packed log, and {found}. Give that ledger's URL, folder or published "
        f"copy with --ledger{example}. Or ask for an export made with --with-log"
    )


def replay_rows(
    folder: Path, manifest: SnapshotManifest, source: Location, progress: Progress
) -> ReplayOutcome:
    """Export again, from a copy that has just been audited: the source's projections may lie."""
    with TemporaryDirectory() as name, closing(source.open()) as log:
        scratch = Path(name)
        with closing(Location(scratch / "copy").prepare()) as store:
            copied = copy_log(log, store, Trust(), progress, blobs=False)
        with closing(OpenLedger(Location(scratch / "copy"), Home(scratch), progress)) as opened:
            opened.blobs = log
            view = opened.view(min(manifest.size, copied.head.size), manifest.observed_before)
            if view.root != manifest.root:
                raise VerificationFailed(
                    f"{source.label} does not hold the snapshot's {manifest.size} entries: "
                    "it is another ledger, a fork, or an older copy"
                )
            return _replay_in_any_release(folder, manifest, opened, view)


def _replay_in_any_release(
    folder: Path, manifest: SnapshotManifest, opened: OpenLedger, view: View
) -> ReplayOutcome:
    """Release 1.0 gave some levels that are corrected now, and its snapshots must still verify.

    So where one of layout 1 differs from today's rows, all of it is held against 1.0's instead,
    and the reader is told what is outdated.
    """
    if manifest.trust:  # which 1.0 did not have
        with blaming(folder):
            standard = trust_file.standard_of(manifest.trust.wire())
        return ReplayOutcome(_export_again(folder, manifest, opened, view.under(standard)))
    try:
        return ReplayOutcome(_export_again(folder, manifest, opened, view))
    except VerificationFailed as today:
        if manifest.snapshot > 1:
            raise
        then = view.under(Standard(as_release_1_0=True))
        with suppress(VerificationFailed):
            spared = _export_again(folder, manifest, opened, then)
            return ReplayOutcome(spared, outdated=str(today))
        raise


def _export_again(folder: Path, manifest: SnapshotManifest, opened: OpenLedger, view: View) -> int:
    """Raises VerificationFailed if that differs. Returns what `_compare_rows` does."""
    with TemporaryDirectory() as name:
        with blaming(folder):
            filters = validated(Filters, manifest.filters)
            selection = Selection(view, filters, opened.progress)
            rows = write_data(Path(name), selection, manifest.format, manifest.snapshot)
        spared = _compare_rows(folder, Path(name), manifest, view)
    given = manifest.format, rows, manifest.snapshot, manifest.credits
    for field, value in describe(opened, view, filters, *given):
        if field != "files" and value != getattr(manifest, field):
            raise VerificationFailed(f"the manifest's {field} is not what the log gives")
    return spared


def _compare_rows(folder: Path, replayed: Path, manifest: SnapshotManifest, view: View) -> int:
    """Returns how many rows differ only in text that was erased after the snapshot's point."""
    read, layout = FORMATS[manifest.format].read, manifest.layout
    spared = 0
    for table, name in manifest.data_files.items():
        columns = layout[table].columns if table in layout else ()
        erasable = {column.name for column in columns if column.erasable}
        with blaming(folder / name):
            pairs = zip_longest(*(read(each / name, layout, table) for each in (folder, replayed)))
            for number, (held, wanted) in enumerate(pairs, 1):
                if repr(held) == repr(wanted):  # by which true is not 1
                    continue
                if not isinstance(held, dict) or wanted is None:
                    raise BadInput(
                        f"row {number} of {table} is {'missing' if wanted else 'not in the log'}"
                    )
                is_spared = _erased_since(view, wanted)
                if fault := _fault(held, wanted, erasable if is_spared else ()):
                    raise BadInput(f"row {number} of {table} {fault}")
                spared += is_spared
    return spared


def _erased_since(view: View, row: Json) -> bool:
    if row.get("erased") not in _TRUE:
        return False
    return (view.erasure(view.body(int(row["entry"]))["text"]["digest"]) or 0) >= view.size


def _fault(held: Json, wanted: Json, spared: Container[str]) -> str | None:
    if held.get("erased") in _TRUE and wanted.get("erased") not in _TRUE:
        return "says that its text was erased, and this log does not; is it an older copy?"
    for column in (*wanted, *held):
        found, right = (repr(row.get(column, "nothing")) for row in (held, wanted))
        if column not in spared and found != right:
            return f"has {column} {found[:80]} where the log gives {right[:80]}"
    return None
