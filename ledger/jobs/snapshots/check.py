"""Checking a snapshot: its signature, files and root, and by replay its rows."""

import csv
import sqlite3
from collections.abc import Container, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from itertools import zip_longest
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from ledger.base import limits
from ledger.base.canonical import Json, digest_bytes
from ledger.base.errors import BadInput, TooNew, Unavailable, VerificationFailed
from ledger.base.files import file_digest, read_small
from ledger.base.model import validated
from ledger.base.progress import Progress
from ledger.base.strict import load_json, unb64
from ledger.base.text import read_text
from ledger.home import Home
from ledger.jobs.snapshots import archive, citing, cover, resaved
from ledger.jobs.snapshots.cover import SnapshotManifest
from ledger.jobs.snapshots.export import describe, write_data
from ledger.jobs.snapshots.formats import FORMATS
from ledger.jobs.snapshots.selection import Selection
from ledger.jobs.snapshots.tables import LAYOUTS
from ledger.opened import trust_file
from ledger.opened.ledger import OpenLedger
from ledger.opened.location import Location
from ledger.replay.copy import copy_log
from ledger.replay.proofs import verify_tree
from ledger.replay.requirement import Requirement
from ledger.replay.trust import Trust
from ledger.reports import Verified
from ledger.signing import dsse
from ledger.signing.note import Verifier
from ledger.signing.public import fingerprint, verifies
from ledger.tlog.checkpoint import Checkpoint
from projections.answers import Citation
from projections.model.evidence_standard import Standard
from projections.model.view import View
from projections.queries.search import Filters

_COVER = 4 * limits.MIB
_TRUE = (True, "true")


class _Replayed(NamedTuple):
    erased: int = 0  # rows whose text was erased since
    outdated: str | None = None  # how it differs from today's rows, if it is release 1.0's


def verify_snapshot(
    path: Path,
    key: Verifier | None,
    requirement: Requirement | None,
    replay: bool,
    ledger: str | Path | None,
    progress: Progress,
) -> Verified:
    """`path` is a snapshot's folder or zip."""
    needs_log = replay and not ledger
    with archive.as_folder(path, lambda name: needs_log or name != cover.LOG) as folder:
        return _verify_folder(folder, key, requirement, replay, ledger, progress)


def _verify_folder(
    folder: Path,
    key: Verifier | None,
    requirement: Requirement | None,
    replay: bool,
    ledger: str | Path | None,
    progress: Progress,
) -> Verified:
    manifest, _, exporter = _opened(folder)
    with _blaming(folder / cover.PROOF):
        proof = load_json(read_text(folder / cover.PROOF, _COVER))
    with _blaming(folder):
        tree = Checkpoint(manifest.origin, manifest.size, unb64(manifest.root, 32))
        proven = partial(verify_tree, proof, tree)
        listed = requirement.listed_key(tree.origin, proven) if requirement else None
        key = key or listed
        trusted = key or Verifier.parse(manifest.vkey)
        note = proven(trusted)
    _check_files(folder, manifest)
    witnessed, existed_by = requirement.of_proof(note, "snapshot") if requirement else (None, None)
    packed = not ledger and (folder / cover.LOG).is_dir()
    source = _log_for(folder, manifest, packed, ledger) if replay else None
    erased, outdated = _replay(folder, manifest, source, progress) if source else _Replayed()
    spared = (
        f"the text of {erased} of its notes and reasons, which was erased since" if erased else None
    )
    gave = "release 1.0 computed from the log" if outdated else "the log gives"
    corrected = outdated and (
        "that its levels and flags hold today, since some are corrected now. "
        f"The first difference from a new export is in {outdated}"
    )
    return Verified(
        kind="snapshot",
        origin=manifest.origin,
        size=manifest.size,
        root=manifest.root,
        vkey=str(trusted),
        trust="given" if key else "ledger" if replay and not packed else "unchecked",
        proves=f"its rows are exactly those that {gave} at this size"
        if replay
        else "its files are as the exporter signed them, and its root is in the signed log",
        does_not_prove="; ".join(filter(None, (spared, corrected))) or None
        if replay
        else "that its rows, policy or packed log are the ledger's; only --replay does",
        exporter=exporter,
        replayed=replay,
        trust_file=manifest.trust_file,
        outdated=outdated,
        witnessed=witnessed,
        existed_by=existed_by,
    )


def cite(path: Path) -> Citation:
    with archive.as_folder(path, lambda name: name in (cover.MANIFEST, cover.SIGNATURE)) as folder:
        return citing.cite(*_opened(folder))


def _log_for(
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


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    """Within a snapshot, what is malformed has failed verification."""
    try:
        yield
    except (BadInput, ValueError, csv.Error, sqlite3.Error) as error:
        raise VerificationFailed(f"{path}: {error}") from None


def _opened(folder: Path) -> tuple[SnapshotManifest, str, str]:
    """The manifest, its digest, and the fingerprint of the key that signed it."""
    if not any((folder / name).exists() for name in (cover.MANIFEST, cover.SIGNATURE)):
        raise BadInput(f"{folder} is not a snapshot: it has no {cover.MANIFEST}")
    with _blaming(folder):
        data = read_small(folder / cover.MANIFEST, _COVER)
        envelope = load_json(read_text(folder / cover.SIGNATURE, _COVER))
        kind, payload, signatures = dsse.unpack(envelope)
        signer = str(envelope["signatures"][0].get("keyid"))
        signed = verifies(signer, dsse.signed_bytes(kind, payload), signatures[0])
        if not signed or (kind, payload) != (cover.PAYLOAD_TYPE, data):
            hint = (
                resaved.hint(folder / cover.MANIFEST, digest_bytes(payload))
                if data != payload
                else ""
            )
            raise BadInput(f"{cover.MANIFEST} is not what its exporter signed{hint}")
        match document := load_json(data):
            case {"snapshot": int(version), "format": str(format)}:
                if version not in LAYOUTS or format not in FORMATS:
                    raise TooNew(f"snapshot version {version} in format {format[:20]!r}")
        return validated(SnapshotManifest, document), digest_bytes(data), fingerprint(signer)


def _check_files(folder: Path, manifest: SnapshotManifest) -> None:
    if set(manifest.files) != cover.listed_files(manifest.snapshot, manifest.format):
        raise VerificationFailed(f"{folder}: the manifest does not list its format's files")
    for name, digest in manifest.files.items():
        if not (folder / name).is_file():
            raise VerificationFailed(f"{folder / name} is missing")
        if file_digest(folder / name) != digest:
            hint = resaved.hint(folder / name, digest)
            raise VerificationFailed(f"{folder / name} was changed after it was exported{hint}")
    listed = {*manifest.files, *cover.UNLISTED}
    for path in sorted(folder.iterdir()):
        if path.name not in listed and not path.name.startswith("."):
            raise VerificationFailed(f"{path} is not part of the snapshot")


def _replay(
    folder: Path, manifest: SnapshotManifest, source: Location, progress: Progress
) -> _Replayed:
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
) -> _Replayed:
    """Release 1.0 gave some levels that are corrected now, and its snapshots must still verify.

    So where one of layout 1 differs from today's rows, all of it is held against 1.0's instead,
    and the reader is told what is outdated.
    """
    if manifest.trust:  # which 1.0 did not have
        with _blaming(folder):
            standard = trust_file.standard_of(manifest.trust.wire())
        return _Replayed(_export_again(folder, manifest, opened, view.under(standard)))
    try:
        return _Replayed(_export_again(folder, manifest, opened, view))
    except VerificationFailed as today:
        if manifest.snapshot > 1:
            raise
        then = view.under(Standard(as_release_1_0=True))
        with suppress(VerificationFailed):
            spared = _export_again(folder, manifest, opened, then)
            return _Replayed(spared, outdated=str(today))
        raise


def _export_again(folder: Path, manifest: SnapshotManifest, opened: OpenLedger, view: View) -> int:
    """Raises VerificationFailed if that differs. Returns what `_compare_rows` does."""
    with TemporaryDirectory() as name:
        with _blaming(folder):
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
        with _blaming(folder / name):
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
