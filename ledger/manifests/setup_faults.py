"""Failures that come from a runner's setup, and say nothing about the solution.

Both harnesses report these with the statuses of a solution's own failures, so only the log tells
them apart. A solution chooses the text of its exceptions, so each message must start the log.
"""

import re

from ledger.base.canonical import Json, digest_bytes

# Logs that are always the same. A run's manifest has its log's digest, so these are recognised
# from signed bytes alone.
_WHOLE_LOGS = (
    # SOL-ExecBench
    "Clocks locked: no\nlock_clocks=True but GPU clocks are not locked on this server",
    "Failed to load safetensors: safetensors is not available in the current environment",
    "Clocks locked: yes\n"
    "Failed to load safetensors: safetensors is not available in the current environment",
    # FlashInfer-Bench, before it hands the solution to a worker
    "Connection is closed or invalid",
    "Init not ok",
    "No baseline available for worker (rebuild may have failed)",
    "Worker failed to start within 30 seconds",
    "Worker restart failed",
    # FlashInfer-Bench's form of an invalid reference
    "DSA sparse attention reference must return exactly 2 outputs.",
)
_DIGESTS = frozenset(digest_bytes(log.encode()) for log in _WHOLE_LOGS)

# Logs that go on with a path or an exception. They are recognised only where the text is at hand.
_SOL_STARTS = (
    "lock_clocks=True but GPU clocks are not locked",
    "Failed to load safetensors",
    "gen_inputs failed",
    "Timing failed: CUPTI_ERROR_(?:INSUFFICIENT_PRIVILEGES|MULTIPLE_SUBSCRIBERS|NOT_INITIALIZED)",
)
_NO_COMPILER = (
    "Ninja is required",
    r"\[Errno 2\] No such file or directory: 'ninja'",
    "CUDA_HOME environment variable is not set",
    "Could not find CUDA installation",
)
_BUILD_ERROR = "(?:Build error: )?BuildError: "
_FLASHINFER_STARTS = (
    "Failed to rebuild baseline after restart",
    _BUILD_ERROR + "No registered builder can build solution",  # as when Triton is not installed
    _BUILD_ERROR + f"(?:Torch build|TVM-FFI compilation) failed .*?': (?:{'|'.join(_NO_COMPILER)})",
)
_START = re.compile(
    rf"(?:Clocks locked: \w+\n)?(?:{'|'.join(_SOL_STARTS)})"
    # After one failure, FlashInfer-Bench may repeat it for the solution's other workloads.
    rf"|(?:Solution skipped after \d+ failures\. Last error: )?(?:{'|'.join(_FLASHINFER_STARTS)})"
)
_SHARED_STATUSES = ("runtime_error", "compile_error", "timeout")


def is_setup_fault(spec: Json, log: str = "") -> bool:
    """Whether a run, or a typed rerun, failed before its solution could be judged."""
    if spec["status"] == "invalid_reference":
        return True
    if spec["status"] not in _SHARED_STATUSES:
        return False
    logs = spec.get("evidence", {}).get("logs", {})
    return logs.get("digest") in _DIGESTS or bool(_START.match(log))
