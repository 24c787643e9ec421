"""Checking manifests for the people who write them. No ledger is involved."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from ledger.base.errors import BadInput
from ledger.manifests.identity import Manifest
from ledger.reports import ManifestDigest
from ledger.sources import formats
from ledger.sources.inputs import Input, inputs_of
from ledger.sources.items import Declared, Invalid, Register, Result
from ledger.sources.library import Library
from ledger.sources.problems import Problems


def digests(paths: Sequence[Path]) -> list[ManifestDigest]:
    """Each distinct manifest of each file. Raises BadInput with the first fault of every file."""
    found, faults = [], []
    with inputs_of(paths) as files:
        for file in files:
            try:
                found += [
                    ManifestDigest(path=file.label, kind=m.kind, title=m.title, digest=m.digest)
                    for m in {manifest.digest: manifest for manifest in _manifests(file)}.values()
                ]
            except formats.PassedOver:
                continue
            except BadInput as error:
                faults.append(f"{file.label}: {error}")
    if faults or not found:
        raise BadInput("\n".join(faults) or "there is no manifest here")
    return found


def _manifests(file: Input) -> Iterator[Manifest]:
    for place, item in formats.read_given(file, Declared(), Library(), Problems()):
        if isinstance(item, Invalid):
            raise BadInput(f"{place}: {item.cause}")
        if isinstance(item, (Register, Result)):
            yield item.manifest
        if isinstance(item, Result):
            yield from (part.manifest for part in item.parts)
