"""What one line of a trace holds."""

from dataclasses import dataclass
from typing import Any

from ledger.base.canonical import Json
from ledger.manifests.identity import Manifest
from ledger.sources.definitions import Solution
from ledger.sources.items import File
from ledger.sources.values import Foreign

SOL, FLASHINFER = "sol-execbench", "flashinfer-bench"
STATUSES = {
    **{s: s for s in ("passed", "timeout", "runtime_error", "compile_error", "invalid_reference")},
    **{s: s for s in ("incorrect_shape", "incorrect_dtype", "incorrect_numerical")},
    "incorrect": "incorrect_numerical",
    "reward_hack": "suspected_reward_hack",
}


class Tolerance(Foreign):
    max_atol: float | None = None
    max_rtol: float | None = None
    required_matched_ratio: float | None = None
    max_error_cap: float | None = None
    allow_negative_inf: bool | None = None


class WorkloadInput(Foreign):
    type: str
    value: float | None = None
    path: str | None = None
    tensor_key: str | None = None


class _Workload(Foreign):
    axes: dict[str, int]
    inputs: dict[str, WorkloadInput] | None = None
    tolerance: Tolerance | None = None


class _Environment(Foreign):
    hardware: str | None = None
    device: str | None = None
    libs: dict[str, Any] | None = None


class _Evaluation(Foreign):
    status: str
    environment: _Environment
    timestamp: str
    log: str | None = None
    correctness: dict[str, Any] | None = None
    performance: dict[str, Any] | None = None


class TraceLine(Foreign):
    definition: str
    solution: str
    workload: _Workload
    evaluation: _Evaluation


@dataclass
class Trace:
    line: TraceLine
    workload: Json  # as the file has it
    harness: str
    operation: Manifest | None = None
    definition: File | None = None
    solution: Solution | None = None
    # The solution as release 1.0 read it, without its side files, if that differs.
    former_solution: Solution | None = None
    unread: tuple[str, ...] = ()  # the solution's side files that were not read, and why

    @property
    def has_code(self) -> bool:
        return bool(self.solution and self.solution.is_whole)

    def notices(self) -> list[str]:
        return [
            f"the solution {self.line.solution} is known only by name, since its source {cause}"
            for cause in self.unread
        ]
