"""Checking a snapshot: its signature, files and root. `replay` checks its rows."""

from functools import partial
from pathlib import Path

from ledger.base import limits
from ledger.base.canonical import digest_bytes
from ledger.base.errors import BadInput, TooNew, VerificationFailed
from ledger.base.files import file_digest, read_small
from ledger.base.model import validated
from ledger.base.progress import Progress
from ledger.base.strict import load_json, unb64
from ledger.base.text import read_text
from ledger.jobs.snapshots import archive, citing, cover, resaved
from ledger.jobs.snapshots.cover import SnapshotManifest
from ledger.jobs.snapshots.formats import FORMATS
from ledger.jobs.snapshots.replay import blaming, log_for, replay_rows
from ledger.jobs.snapshots.tables import LAYOUTS
from ledger.replay.proofs import verify_tree
from ledger.replay.requirement import Requirement
from ledger.reports import Verified
from ledger.signing import dsse
from ledger.signing.note import Verifier
from ledger.signing.public import fingerprint, verifies
from ledger.tlog.checkpoint import Checkpoint
from projections.answers import Citation

_COVER = 4 * limits.MIB
# What is said of a snapshot that was not replayed.
_PROVES = "its files are as the exporter signed them, and its root is in the signed log"
_DOES_NOT_PROVE = "that its rows, policy or packed log are the ledger's; only --replay does"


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
        manifest, _, exporter = _signed_manifest(folder)
        with blaming(folder / cover.PROOF):
            proof = load_json(read_text(folder / cover.PROOF, _COVER))
        with blaming(folder):
            tree = Checkpoint(manifest.origin, manifest.size, unb64(manifest.root, 32))
            proven = partial(verify_tree, proof, tree)
            listed = requirement.listed_key(tree.origin, proven) if requirement else None
            key = key or listed
            trusted = key or Verifier.parse(manifest.vkey)
            note = proven(trusted)
        _check_files(folder, manifest)
        witnessed = existed_by = outcome = None
        if requirement:
            witnessed, existed_by = requirement.of_proof(note, "snapshot")
        packed = not ledger and (folder / cover.LOG).is_dir()
        if replay:
            log = log_for(folder, manifest, packed, ledger)
            outcome = replay_rows(folder, manifest, log, progress)
    return Verified(
        kind="snapshot",
        origin=manifest.origin,
        size=manifest.size,
        root=manifest.root,
        vkey=str(trusted),
        trust="given" if key else "ledger" if replay and not packed else "unchecked",
        proves=outcome.proves if outcome else _PROVES,
        does_not_prove=outcome.does_not_prove if outcome else _DOES_NOT_PROVE,
        exporter=exporter,
        replayed=replay,
        trust_file=manifest.trust_file,
        outdated=outcome.outdated if outcome else None,
        witnessed=witnessed,
        existed_by=existed_by,
    )


def cite(path: Path) -> Citation:
    with archive.as_folder(path, lambda name: name in (cover.MANIFEST, cover.SIGNATURE)) as folder:
        return citing.cite(*_signed_manifest(folder))


def _signed_manifest(folder: Path) -> tuple[SnapshotManifest, str, str]:
    """The manifest, its digest, and the fingerprint of the key that signed it."""
    if not any((folder / name).exists() for name in (cover.MANIFEST, cover.SIGNATURE)):
        raise BadInput(f"{folder} is not a snapshot: it has no {cover.MANIFEST}")
    with blaming(folder):
        data = read_small(folder / cover.MANIFEST, _COVER)
        envelope = load_json(read_text(folder / cover.SIGNATURE, _COVER))
        kind, payload, signatures = dsse.unpack(envelope)
        signer = str(envelope["signatures"][0].get("keyid"))
        signed = verifies(signer, dsse.signed_bytes(kind, payload), signatures[0])
        if not signed or (kind, payload) != (cover.PAYLOAD_TYPE, data):
            hint = ""
            if data != payload:
                hint = resaved.hint(folder / cover.MANIFEST, digest_bytes(payload))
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
