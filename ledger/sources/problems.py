"""The problems and models that rows name. A row gives only the name, and its digest needs more."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import orjson

from ledger.manifests.identity import Manifest
from ledger.sources.items import Register

NAMED_KINDS = ("ModelRevision", "ServingWorkload", "OperationSpec")  # what `manifests` can find


class Problem(NamedTuple):
    operation: Manifest
    suite: Manifest


class Problems:
    """Those that the ledger holds, and those that earlier files of the same ingest define."""

    def __init__(self, held: Iterable[Register] = ()) -> None:
        """`held` has the ledger's suites, their operations, and its models and serving workloads.
        It is read when first needed."""
        self._held = held
        self._read = _Index()

    def afresh(self) -> "Problems":
        """The ledger's problems alone, without reading them again."""
        fresh = Problems()
        fresh._in_ledger = self._in_ledger
        return fresh

    def learn(self, item: Register) -> None:
        self._read.add(item)

    def named(self, name: str) -> list[Problem]:
        """A problem that this ingest defines takes the place of the ledger's."""
        return self._read.named(name) or self._in_ledger.named(name)

    def manifests(self, kind: str, name: str) -> list[Manifest]:
        """Those of one of the NAMED_KINDS with this title or registered name, oldest first."""
        return self._read.manifests(kind, name) or self._in_ledger.manifests(kind, name)

    @cached_property
    def _in_ledger(self) -> "_Index":
        index = _Index()
        for item in self._held:
            index.add(item)
        return index


class _Index:
    """Manifests are kept as JSON text, which takes a tenth of the memory."""

    def __init__(self) -> None:
        self._named: dict[tuple[str, str], dict[str, bytes]] = defaultdict(dict)  # then by digest
        self._suites: dict[str, dict[str, bytes]] = defaultdict(dict)  # by operation, then digest

    def add(self, item: Register) -> None:
        manifest = item.manifest
        if manifest.kind == "WorkloadSuite":
            places = [self._suites[manifest.spec["operationSpecDigest"]]]
        elif manifest.kind in NAMED_KINDS:
            names = [manifest.title, *item.names]
            if manifest.kind == "ModelRevision":  # its title is prose
                names.append(manifest.document["metadata"]["name"])
            places = [self._named[manifest.kind, name] for name in names]
        else:
            return
        for place in places:
            if manifest.digest not in place:
                place[manifest.digest] = bytes(memoryview(orjson.dumps(manifest.document)))

    def manifests(self, kind: str, name: str) -> list[Manifest]:
        return _manifests(self._named.get((kind, name), {}))

    def named(self, name: str) -> list[Problem]:
        return [
            Problem(operation, suite)
            for operation in self.manifests("OperationSpec", name)
            for suite in _manifests(self._suites.get(operation.digest, {}))
        ]


def _manifests(kept: dict[str, bytes]) -> list[Manifest]:
    return [Manifest(digest, orjson.loads(text)) for digest, text in kept.items()]
