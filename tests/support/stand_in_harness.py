"""A program that finds its files and reports as the two harnesses do, and measures nothing.

    stand_in_harness.py sol FOLDER [--solution FILE] [--json] [-o FILE] [--lock-clocks]
    stand_in_harness.py run --local FOLDER [--no-save-results]

Its evaluation comes from `evaluation.json` in the current folder.
"""

import argparse
import json
import sys
from datetime import datetime
from pathlib import Path


def read(path):
    return json.loads(Path(path).read_text())


def trace(definition, solution, workload, **changes):
    assert workload["uuid"] and definition["reference"]
    assert all(source["content"] for source in solution["sources"])
    evaluation = read("evaluation.json") | {"timestamp": datetime.now().isoformat()} | changes
    names = {"definition": definition["name"], "solution": solution["name"]}
    return json.dumps(names | {"workload": workload, "evaluation": evaluation}) + "\n"


def sol(given):
    path = given.solution or given.folder / "solution.json"
    solution = read(path)
    for source in solution["sources"]:
        source["content"] = source.get("content") or (path.parent / source["path"]).read_text()
    changes = {}
    if given.lock_clocks:  # they never are
        log = "Clocks locked: no\nlock_clocks=True but GPU clocks are not locked on this server"
        changes = {"status": "RUNTIME_ERROR", "log": log, "performance": None}
    definition = read(given.folder / "definition.json")
    line = trace(definition, solution, read(given.folder / "workload.jsonl"), **changes)
    if given.output:
        given.output.write_text(line)
    if given.json:
        sys.stdout.write(line)


def flashinfer(given):
    [definition] = map(read, (given.local / "definitions").rglob("*.json"))
    [solution] = map(read, (given.local / "solutions").rglob("*.json"))
    [declared] = map(read, (given.local / "workloads").rglob("*.jsonl"))
    assert declared["definition"] == definition["name"]
    assert not (declared.get("solution") or declared.get("evaluation"))
    if given.no_save_results:
        return
    folder = given.local / "traces" / solution["author"] / definition["op_type"]
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / f"{definition['name']}.jsonl").open("a") as traces:
        traces.write(trace(definition, solution, declared["workload"]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("mode")
    parser.add_argument("folder", nargs="?", type=Path)
    for option in (["--solution"], ["--local"], ["-o", "--output"]):
        parser.add_argument(*option, type=Path)
    for flag in ("--json", "--lock-clocks", "--no-save-results"):
        parser.add_argument(flag, action="store_true")
    arguments = parser.parse_args()
    (sol if arguments.mode == "sol" else flashinfer)(arguments)
