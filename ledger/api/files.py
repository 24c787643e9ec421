"""What needs no open ledger: verifying files, copying a ledger, checking manifests."""

from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ledger.api.paths import Paths, paths_of
from ledger.base.progress import Progress, silent
from ledger.opened.location import Location
from ledger.reports import Copied, ManifestDigest, Verified

if TYPE_CHECKING:
    from projections.answers import Citation


def verify(
    path: str | Path,
    *,
    vkey: str | None = None,
    replay: bool = False,
    ledger: str | Path | None = None,
    progress: Progress = silent,
    witnesses: str | Path | None = None,
    max_age: str | timedelta | None = None,
) -> Verified:
    """Check a proof file, or a snapshot's folder or zip, offline.

    Args:
        path: The proof or the snapshot.
        vkey: The log's public key, which you got from somewhere that you trust. Without it, the
            answer's `trust` says where the key was taken from.
        replay: Also compute a snapshot's rows again from the log, and compare them.
        ledger: The ledger to replay if the snapshot has no packed log. A proof that has no other
            key is checked against this ledger's.
        progress: It is called with the stage, the work done, and the total or None.
        witnesses: A witness policy's path. Its quorum must have cosigned the checkpoint.
        max_age: How recently the quorum must have cosigned, such as `"2h"`.

    Raises:
        VerificationFailed: It was changed, another key signed it, it lacks the quorum, or the
            replay gives other rows.
        BadInput: `path` is neither a proof nor a snapshot, there is no key to check a proof
            against, or `replay` is set for a proof.
        Unavailable: There is no log to replay, or a later release wrote the snapshot.
    """
    from ledger.jobs.verify import verify
    from ledger.opened.policy_file import policy_if_named
    from ledger.replay.requirement import Requirement

    requirement = Requirement.of(policy_if_named(witnesses), max_age)
    return verify(Path(path), vkey, requirement, replay, ledger, progress)


def cite_snapshot(folder: str | Path) -> "Citation":
    """Cite a snapshot, by the title, authors and DOI that its exporter signed.

    Args:
        folder: The snapshot's folder or zip.

    Raises:
        BadInput: It is not a snapshot.
        VerificationFailed: Its manifest was changed.
    """
    from ledger.jobs.snapshots.check import cite

    return cite(Path(folder))


def clone(
    source: str | Path, target: str | Path, *, vkey: str | None = None, progress: Progress = silent
) -> Copied:
    """Make a verified copy of a ledger, or bring such a copy up to date.

    Args:
        source: A folder, a postgresql URL, a server's URL or a published copy.
        target: The folder or postgresql URL of the copy.
        vkey: The log's public key, which you got from somewhere that you trust.
        progress: It is called with the stage, the work done, and the total or None.

    Raises:
        BadInput: `target` is `source` itself, or cannot hold a ledger.
        VerificationFailed: The source fails a check, or does not extend the copy.
        Unavailable: The source cannot be reached, or the target cannot be written.
    """
    from ledger.jobs.clone import clone

    return clone(Location(source), Location(target), vkey, progress)


def manifest_digests(paths: Paths) -> list[ManifestDigest]:
    """Check manifests, and compute the digest of each.

    Args:
        paths: One or more JSON or YAML files, or folders of them.

    Raises:
        BadInput: A manifest is invalid, or there is none. The message names the file and field.
    """
    from ledger.jobs.manifests import digests

    return digests(paths_of(paths))


def manifest_schema(kind: str) -> dict[str, Any]:
    """The JSON Schema of one kind of manifest.

    Args:
        kind: The kind's name, such as `"BenchmarkRun"`.

    Raises:
        BadInput: There is no such kind. The message lists them.
    """
    from ledger.manifests.kinds import json_schema

    return json_schema(kind)
