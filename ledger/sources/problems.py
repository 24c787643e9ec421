"""The problems and models that rows name. A row gives only the name, and its digest needs more."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import orjson

from ledger.manifests.identity import Manifest
from ledger.sources.items import Register

NAMED_KINDS = ("ModelRevision", "ServingWorkload", "OperationSpec")  # what `manifests` can find


class OperationAndSuite(NamedTuple):
    operation: Manifest
    suite: Manifest


class Problems:
    """Those that the ledger holds, and those that earlier files of the same ingest define."""

    def __init__(self, held: Iterable[Register] = (), submissions: Iterable[str] = ()) -> None:
        """`held` has the ledger's suites, operations, models and serving workloads. `submissions`
        has the titles of its implementations that are submissions to a board. Each is read when
        first needed."""
        self._held_submissions = submissions
        self._held = held
        self._read = _Index()

    def afresh(self) -> "Problems":
        """The ledger's problems alone, without reading them again."""
        fresh = Problems()
        fresh._in_ledger, fresh._submissions = self._in_ledger, self._submissions
        return fresh

    def learn(self, item: Register) -> None:
        self._read.add(item)

    def named(self, name: str) -> list[OperationAndSuite]:
        """A problem that this ingest defines takes the place of the ledger's."""
        return self._read.named(name) or self._in_ledger.named(name)

    def manifests(self, kind: str, name: str) -> list[Manifest]:
        """Those of one of the NAMED_KINDS with this title or registered name, oldest first."""
        return self._read.manifests(kind, name) or self._in_ledger.manifests(kind, name)

    def operation(self, name: str) -> Manifest | None:
        """The oldest with this name in its metadata."""
        return self._in_ledger.operation(name) or self._read.operation(name)

    def suites(self, operation: str) -> list[Manifest]:
        """Those of the operation with this digest, oldest first."""
        return self._in_ledger.suites(operation) + self._read.suites(operation)

    def names(self, kind: str) -> list[str]:
        """Every title and registered name of one of the NAMED_KINDS, oldest first."""
        return self._in_ledger.names(kind) + self._read.names(kind)

    def submissions(self) -> list[str]:
        """Titles such as `amd-fp8-mm · submission 30771`."""
        return self._submissions + self._read.submissions

    @cached_property
    def _submissions(self) -> list[str]:
        return list(self._held_submissions)

    @cached_property
    def _in_ledger(self) -> "_Index":
        index = _Index()
        for item in self._held:
            index.add(item)
        return index


def names_of(item: Register) -> list[str]:
    """Those by which rows find a manifest of one of the NAMED_KINDS."""
    names = [item.manifest.title, *item.names]
    if item.manifest.kind == "ModelRevision":  # its title is prose
        names.append(item.manifest.document["metadata"]["name"])
    return names


class _Index:
    """Manifests are kept as JSON text, which takes a tenth of the memory."""

    def __init__(self) -> None:
        self._named: dict[tuple[str, str], dict[str, bytes]] = defaultdict(dict)  # then by digest
        self._suites: dict[str, dict[str, bytes]] = defaultdict(dict)  # by operation, then digest
        self._by_metadata: dict[str, dict[str, bytes]] = defaultdict(dict)  # operations, likewise
        self.submissions: list[str] = []

    def add(self, item: Register) -> None:
        manifest = item.manifest
        if manifest.kind == "ImplementationRevision" and " · submission " in manifest.title:
            self.submissions.append(manifest.title)
        if manifest.kind == "WorkloadSuite":
            places = [self._suites[manifest.spec["operationSpecDigest"]]]
        elif manifest.kind in NAMED_KINDS:
            places = [self._named[manifest.kind, name] for name in names_of(item)]
        else:
            return
        if manifest.kind == "OperationSpec":
            places.append(self._by_metadata[manifest.document["metadata"]["name"]])
        # orjson leaves spare room in the bytes that it returns, and a copy does not keep that.
        text = bytes(memoryview(orjson.dumps(manifest.document)))
        for place in places:
            place.setdefault(manifest.digest, text)

    def operation(self, name: str) -> Manifest | None:
        return next(iter(_manifests(self._by_metadata.get(name, {}))), None)

    def suites(self, operation: str) -> list[Manifest]:
        return _manifests(self._suites.get(operation, {}))

    def names(self, kind: str) -> list[str]:
        return [name for its_kind, name in self._named if its_kind == kind]

    def manifests(self, kind: str, name: str) -> list[Manifest]:
        return _manifests(self._named.get((kind, name), {}))

    def named(self, name: str) -> list[OperationAndSuite]:
        return [
            OperationAndSuite(operation, suite)
            for operation in self.manifests("OperationSpec", name)
            for suite in self.suites(operation.digest)
        ]


def _manifests(kept: dict[str, bytes]) -> list[Manifest]:
    return [Manifest(digest, orjson.loads(text)) for digest, text in kept.items()]
