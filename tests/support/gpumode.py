"""GPU MODE's shapes, made up here, and rows rebuilt from KernelIndex's export."""

import json
from collections import defaultdict
from pathlib import Path

from ledger import Declared
from ledger.manifests.kinds import make_manifest
from tests.support import runs, write_lines

BOARD = "scale_rows"
SIZES = (256, 1024)
MEANS = (2000.5, 8000.25)
CODE = "def custom_kernel(data):\n    return data * 2  # ×2\n"
LISTING = {"id": 12, "name": BOARD, "deadline": "2026-09-01T00:00:00Z", "gpu_types": ["MI300"]}
_SUBMISSION = {
    "submission_id": 7,
    "user_id": 44,
    "submission_time": "2026-06-02T19:14:36.811714",
    "file_name": "submission.py",
    "code": CODE,
}


def problem_file():
    """The board's operation and suite, in the form that KernelIndex gives them."""
    variable = {"role": "variable", "type": "integer"}
    blocks = {"role": "derived", "type": "integer", "expression": "n // 128"}
    tensor = {"shape": ["blocks", 128], "dtype": "fp16", "layout": "row_major"}
    operation = make_manifest(
        "OperationSpec",
        "gpumode-scale-rows",
        {
            "family": "scale",
            "axes": {"n": variable, "seed": variable, "blocks": blocks},
            "inputs": [{"name": "x", "tensor": tensor}],
            "outputs": [{"name": "y", "tensor": tensor}],
            "semantics": {"mutation": "none", "determinism": "unspecified"},
        },
        title="Scale each row",
    )
    suite = make_manifest(
        "WorkloadSuite",
        "gpumode-scale-rows-suite",
        {
            "operationSpecDigest": operation.digest,
            "cases": [{"externalId": str(n), "axes": {"n": n, "seed": 1}} for n in SIZES],
            "correctness": {"comparator": "kernelbot_eval"},
            "aggregation": {"metric": "score", "statistic": "geomean"},
        },
    )
    return write_lines("problem.jsonl", [operation.document, suite.document])


def harness_log(means=MEANS):
    log = {"benchmark-count": str(len(means))}
    for number, (n, mean) in enumerate(zip(SIZES, means, strict=True)):
        fields = {"spec": f"N: {n}; seed: 1", "runs": 100, "mean": mean, "std": 50.0, "err": 5.0}
        fields |= {"best": 1900.0, "worst": 9000.0}
        log |= {f"benchmark.{number}.{name}": str(value) for name, value in fields.items()}
    return log


def flat_row(**changes):
    ranked = {"status": "succeeded", "mode": "leaderboard", "passed": True, "score": 4e-6}
    where = {"problem_name": BOARD, "runner": "MI300", "user_name": "ada"}
    return _SUBMISSION | ranked | where | changes


def per_case_row(**changes):
    ranked = {"run_mode": "leaderboard", "run_passed": True, "run_score": 4e-6}
    where = {"leaderboard_id": 12, "run_system_info": {"gpu": "AMD Instinct MI300X"}}
    return _SUBMISSION | ranked | where | {"run_result": harness_log()} | changes


def page(*rows, cut=()):
    wrapped = [{"row": row, "truncated_cells": list(cut)} for row in rows]
    return {"rows": wrapped, "num_rows_total": len(rows), "partial": False}


def live_board(*submissions):
    rows = [
        {"rank": 1, "submission_id": each, "user_name": "ada", "score": 4e-6, "file_name": "a.py"}
        | {"submission_time": "Tue, 02 Jun 2026 19:14:36 GMT"}
        for each in submissions
    ]
    return {"code": 0, "data": {"name": BOARD, "rankings": {"MI300": rows, "H100": []}}}


def saved(name, value):
    Path(name).write_text(value if isinstance(value, str) else json.dumps(value, indent=1))
    return Path(name)


def declared(**changes):
    given = {"operation": BOARD, "implementation": "mine", "gpu": "MI300X"}
    given |= {"observed_at": "2026-07-01"} | changes
    return Declared(mapping={"constants": {name: value for name, value in given.items() if value}})


def standing(ledger):
    return sorted(run.value for run in runs(ledger, status="eligible"))


def audited(ledger):
    found = ledger.audit(sources=True).sources
    return found.matched, found.mismatched, found.omitted, found.unchecked


def rebuilt_rows(catalog_runs):
    """The dataset rows that the export's runs came from, less their code, and their boards."""
    flat, cases = [], defaultdict(dict)
    for row, workload in catalog_runs:
        spec = row["manifest"]["run"]["spec"]
        native, hardware = spec["sourceNative"], row["manifest"]["environment"]["spec"]["hardware"]
        board, _, case = native["benchmark"].partition("/")
        number = int(native["externalId"].removeprefix("submission/"))
        shared = {"submission_id": number, "submission_time": spec["observedAt"], "code": None}
        score = native["metrics"]["leaderboard_score_s"]
        if not case:
            runner = hardware["formFactor"].removeprefix("runner:")
            flat.append(flat_row(**shared, problem_name=board, runner=runner, score=score))
            continue
        fields = {
            "spec": "; ".join(f"{name}: {size}" for name, size in workload["axes"].items()),
            "runs": spec["timing"]["samples"],
            "mean": native["metrics"]["mean_ns"],
            "std": spec["measurements"][0]["value"],
            "best": native["metrics"].get("best_ns"),
            "worst": spec["timing"]["latencyNs"].get("maximum"),
        }
        log = cases[board, number, spec["observedAt"], score]
        log |= {f"benchmark.{case}.{name}": value and str(value) for name, value in fields.items()}
    ids = {board: n for n, board in enumerate(sorted({key[0] for key in cases}), 1)}
    per_case = [
        per_case_row(
            submission_id=number,
            leaderboard_id=ids[board],
            submission_time=when,
            run_score=score,
            run_result=log,
            code=None,
        )
        for (board, number, when, score), log in cases.items()
    ]
    return [*(LISTING | {"id": n, "name": board} for board, n in ids.items()), *flat, *per_case]
