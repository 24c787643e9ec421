"""A seeded ledger of any size, shaped like the KernelIndex catalog.

As there, over half of the events register manifests, most groups hold a few runs, and some hold
hundreds. One group holds a tenth of the events' number, up to 10,000 runs. The source `board` has
about as many, in ordinary groups, and all the other runs are from the source `generated`.
"""

import random
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import orjson

from ledger import Key, Ledger
from ledger.base import times
from ledger.base.canonical import Json, digest
from ledger.events.types import Type
from ledger.manifests.identity import API_VERSION, manifest_digest
from ledger.opened.writer import Draft, EventWriter, reasoned

BOARD = "board"

_MAIN_SOURCE = "generated"
_ROUNDS = 10
_REMARKS = {Type.RERUN: 0.04, Type.ATTESTED: 0.03, Type.RETRACTED: 0.01}  # shares of all events
_GPUS = ("NVIDIA B200", "NVIDIA H100 80GB HBM3", "NVIDIA A100", "AMD Instinct MI300X")
_START = times.instant_of("2026-01-01")


class Built(NamedTuple):
    size: int
    crowded: str  # a run in the largest group
    crowded_since: int  # a tree size that has it
    runs: list[str]  # a sample of all


def _manifest(kind: str, title: str, spec: Json) -> Json:
    metadata = {"name": "-".join(title.lower().replace("_", " ").split()), "title": title}
    return {"apiVersion": API_VERSION, "kind": kind, "metadata": metadata, "spec": spec}


class Catalog:
    def __init__(self, events: int, seed: int = 1) -> None:
        self.random = random.Random(seed)
        self._crowding = min(10_000, events // 10) / events
        self._serial = self._events = self._crowded = self._on_board = 0
        measurement = {"timer": "cupti", "primaryStatistic": "mean", "warmupIterations": 10}
        self._protocol = _manifest(
            "BenchmarkProtocol",
            "Generated protocol",
            {"harness": {"name": "generator", "version": "1"}, "measurement": measurement},
        )
        self._environments = [
            _manifest(
                "ExecutionEnvironment",
                gpu,
                {
                    "hardware": {"vendor": "any", "product": gpu, "architecture": "any"},
                    "software": {"cudaToolkit": "13.0", "libraries": {"triton": "3.6.0"}},
                },
            )
            for gpu in _GPUS
        ]
        self._operation = self._new_operation()
        self._crowd = self._new_workload(), self._environments[0]

    def documents(self, events: int) -> Iterator[Json]:
        """Documents for `ingest` that make about this many more events."""
        stop, operation = self._events + events, self._operation
        if not self._events:
            yield from (operation, self._crowd[0])
        while self._events < stop:
            if self.random.random() < 0.2:
                self._events += 1
                yield (operation := self._new_operation())
            self._events += 1
            yield (workload := self._new_workload(operation))
            place = workload, self.random.choice(self._environments)
            runs = min(400, int(self.random.paretovariate(1.1)), (stop - self._events) // 2)
            source = self._source_of(runs)
            for _ in range(runs):
                yield from self._run(*place, source)
            while self._crowded < self._events * self._crowding:
                self._crowded += 1
                yield from self._run(*self._crowd, _MAIN_SOURCE)

    def is_crowded(self, run: Json) -> bool:
        return bool(run["spec"]["workloadDigest"] == manifest_digest(self._crowd[0]))

    def _source_of(self, runs: int) -> str:
        """Of a new group. The board takes it whenever it has fallen behind its share."""
        if self._on_board >= self._events * self._crowding:
            return _MAIN_SOURCE
        self._on_board += runs
        return BOARD

    def _next(self) -> int:
        self._serial += 1
        return self._serial

    def _new_operation(self) -> Json:
        tensor = {"shape": ["batch", "hidden"], "dtype": "bf16"}
        return _manifest(
            "OperationSpec",
            f"fused_norm_{(n := self._next())}",
            {
                "family": "norm",
                "axes": {
                    "batch": {"role": "variable", "type": "integer"},
                    "hidden": {"role": "constant", "type": "integer", "value": n},
                },
                "inputs": [{"name": name, "tensor": tensor} for name in ("x", "residual", "gain")],
                "outputs": [{"name": "y", "tensor": tensor}],
                "semantics": {"mutation": "none", "determinism": "unspecified"},
            },
        )

    def _new_workload(self, operation: Json | None = None) -> Json:
        operation, batch = operation or self._operation, self._next()
        tensor = {"shape": [batch, 4096], "dtype": "bf16", "data": {"generator": "random"}}
        return _manifest(
            "WorkloadCase",
            f"{operation['metadata']['title']} batch {batch}",
            {
                "operationSpecDigest": manifest_digest(operation),
                "axes": {"batch": batch},
                "tensors": dict.fromkeys(("x", "residual", "gain"), tensor),
                "correctness": {"comparator": "allclose", "maxAbsoluteError": 0.01},
            },
        )

    def _run(self, workload: Json, environment: Json, source: str) -> Iterator[Json]:
        n, chance = self._next(), self.random
        team, latency = f"team {chance.randrange(900)}", chance.randrange(5_000, 2_000_000)
        implementation = _manifest(
            "ImplementationRevision",
            f"{team} submission {n}",
            {
                "projectRevision": {"version": f"submission-{n}"},
                "operation": {"specDigest": workload["spec"]["operationSpecDigest"]},
                "callable": {"language": "triton"},
                "source": {"contentDigest": digest(n), "fileName": "kernel.py", "sizeBytes": n},
                "support": {"hardwareArchitectures": ["sm_100"], "dtypes": ["bf16"]},
                "licensing": {},
            },
        )
        figures = {"latency_ms": latency / 1e6, "sol_score": round(0.01 + chance.random() * 0.9, 6)}
        name = workload["metadata"]["title"]
        spec = {
            "implementationDigest": manifest_digest(implementation),
            "workloadDigest": manifest_digest(workload),
            "protocolDigest": manifest_digest(self._protocol),
            "environmentDigest": manifest_digest(environment),
            "status": "passed" if chance.random() < 0.99 else "incorrect_numerical",
            "timing": {"primaryStatistic": "mean", "latencyNs": {"mean": latency}},
            "sourceNative": {
                "source": source,
                "benchmark": name,
                "externalId": str(n),
                "metrics": figures,
            },
            "observedAt": times.iso(_START + n * 20_000),
        }
        self._events += 2
        yield implementation
        yield {
            "run": _manifest("BenchmarkRun", f"{team} {name} run {n}", spec),
            "protocol": self._protocol,
            "environment": environment,
            "project": team,
        }


def write_input(path: Path, events: int) -> None:
    """One file whose ingest appends about `events` entries."""
    with path.open("wb") as file:
        file.writelines(orjson.dumps(line) + b"\n" for line in Catalog(events).documents(events))


def build(folder: Path, events: int) -> Built:
    """Ingests in ten rounds, each followed by reruns, attestations and retractions of its runs."""
    catalog, runners, visitors = Catalog(events), [Key(), Key()], [Key() for _ in range(20)]
    crowded, crowded_since, sample = "", 0, list[str]()
    with Ledger.create(folder, origin="bench.example.org/kernels") as ledger:
        for name, key in zip("ab", runners, strict=True):
            ledger.grant(key.public, role="runner", name=name, operator=name, machine=name)
        writer = ledger._writer()
        signers = {Type.RERUN: runners, Type.ATTESTED: visitors, Type.RETRACTED: [writer.key]}
        for _ in range(_ROUNDS):
            share = int(events / _ROUNDS * (1 - sum(_REMARKS.values())))
            documents = list(catalog.documents(share))
            (path := folder / "round.jsonl").write_bytes(b"\n".join(map(orjson.dumps, documents)))
            size = ledger.ingest(path).size
            path.unlink()
            runs = [document["run"] for document in documents if "run" in document]
            if not crowded:
                crowded = manifest_digest(runs.pop([*map(catalog.is_crowded, runs)].index(True)))
                crowded_since = size
            sample += map(manifest_digest, catalog.random.sample(runs, min(100, len(runs))))
            for kind, part in _REMARKS.items():
                chosen = catalog.random.sample(runs, int(events / _ROUNDS * part))
                for n, key in enumerate(signers[kind]):
                    drafts = [
                        _remark(kind, run, catalog.random)
                        for run in chosen[n :: len(signers[kind])]
                    ]
                    EventWriter(key, writer.ledger_id, writer.target).commit(drafts)
        return Built(ledger.view().size, crowded, crowded_since, sample)


def _remark(kind: Type, run: Json, chance: random.Random) -> Draft:
    name = manifest_digest(run)
    if kind is Type.ATTESTED:
        return reasoned(kind, "The same on our machine, within noise.", run=name, type="reproduced")
    if kind is Type.RETRACTED:
        return reasoned(kind, "It reads a cached output.", run=name)
    latency = round(run["spec"]["timing"]["latencyNs"]["mean"] * chance.gauss(1, 0.03))
    timing = {"primaryStatistic": "mean", "latencyNs": {"mean": latency}}
    again = run | {"spec": run["spec"] | {"timing": timing, "observedAt": "2026-12-01T00:00:00Z"}}
    traced = {"digest": manifest_digest(again), "manifest": again, "matchedBy": "source"}
    return Draft(kind, {"run": name, "traced": traced})
