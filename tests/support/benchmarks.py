"""Made-up results in the layouts of MLPerf Inference, KernelBench and NVBench."""

import json
from pathlib import Path

from ledger import AuditFailed, Declared

DATE = "2026-07-01"


def declaring(options=None, **constants):
    return Declared(mapping={"constants": constants}, **(options or {}))


def saved(name, document):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(json.dumps(document, indent=1))
    return name


def specs(ledger):
    return [entry.body["manifest"]["spec"] for entry in ledger.view().log(type="run-ingested")]


def audited(ledger, **options):
    """The counts of matched, mismatched, unchecked and omitted runs."""
    try:
        found = ledger.audit(sources=True, **options).sources
    except AuditFailed as failure:
        found = failure.report.sources
    return found.matched, found.mismatched, found.unchecked, found.omitted


def mlperf_row(**changes):
    return {
        "ID": "5.1-9001",
        "Submitter": "Example",
        "Availability": "available",
        "Category": "closed",
        "Suite": "datacenter",
        "System": "Rack One",
        "Model": "llama2-70b-99",
        "Scenario": "Offline",
        "Nodes": 2,
        "Accelerator": "NVIDIA H200",
        "a#": 8,
        "Software": " Engine 1.0 ",
        "Notes": "",
        "errors": 0,
        "version": "v5.1",
        "weight_data_types": "FP8",
        "Performance_Result": 1234.5,
        "Performance_Units": "Tokens/s",
    } | changes


def statistics(mean):
    return {"mean": mean, "std": 0.01, "min": 1, "max": 9, "num_trials": 50, "hardware": "Tesla T4"}


def sample(runtime=2.5, compiled=True, correctness=True, sample_id=0, **metadata):
    return {
        "sample_id": sample_id,
        "compiled": compiled,
        "correctness": correctness,
        "metadata": metadata,
        "runtime": runtime,
        "runtime_stats": statistics(runtime) if runtime > 0 else {},
    }


def named_values(kind="string", **values):
    return [{"name": name, "type": kind, "value": str(value)} for name, value in values.items()]


def state(cold=0.002, batch=0.001, device=0, axes=None, samples=None):
    """`samples` is the path that the state gives for its four raw samples."""
    figures = {
        "nv/cold/sample_size": cold and 4,
        "nv/cold/time/gpu/mean": cold,
        "nv/cold/time/cpu/mean": 0.009,
        "nv/batch/time/gpu/mean": batch,
    }
    data = {tag: named_values(value=value) for tag, value in figures.items() if value}
    if samples:
        data["nv/json/bin:nv/cold/sample_times"] = named_values(filename=samples, size=4)
    summaries = [{"tag": tag, "data": values} for tag, values in data.items()]
    return {"device": device, "axis_values": axes, "summaries": summaries, "is_skipped": False}


def nvbench(**benchmarks):
    return {
        "meta": {"argv": ["/home/someone/bench"]},
        "devices": [
            {"id": 0, "name": "NVIDIA RTX A6000", "sm_version": 860},
            {"id": 1, "name": "Tesla T4", "sm_version": 750},
        ],
        "benchmarks": [{"name": name, "states": states} for name, states in benchmarks.items()],
    }
