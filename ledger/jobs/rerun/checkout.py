"""Writing out a run's definition, workload and solution, as its harness loads them."""

import os
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import orjson

from ledger.base.canonical import Json
from ledger.base.errors import BadInput
from ledger.base.files import write_whole
from ledger.jobs.rerun.command import config_notice
from ledger.manifests.identity import software_of
from ledger.reports import CheckedOut
from ledger.sources.traces.lines import FLASHINFER, SOL
from projections.model.run import Run
from projections.queries.conditions import declarations

# These names are fixed, so nothing in the ledger chooses a path.
_SOL_FILES = {
    "definition": "definition.json",
    "workload": "workload.jsonl",
    "solution": "solution.json",
}
_FLASHINFER_FILES = {role: f"{role}s/{name}" for role, name in _SOL_FILES.items()}
_SOL_INPUTS = "FLASHINFER_TRACE_DIR"  # where SOL-ExecBench looks for recorded inputs


def checkout(run: Run, folder: Path) -> CheckedOut:
    view, harness = run.view, _harness(run)
    held, missing = _files(run)
    if not held:
        raise BadInput("there is nothing to check out. Missing:\n  " + "\n  ".join(missing))
    documents = {role: _object(data) for role, data in held.items()}
    if workload := documents.get("workload"):
        held["workload"] = _workload_line(run, workload, harness)
    names = _FLASHINFER_FILES if harness == FLASHINFER else _SOL_FILES
    files = {folder / names[role]: data for role, data in held.items()}
    _write(files)
    missing += _missing_code(documents) if harness else []
    declare = declarations(view.manifest(run.row.protocol))
    return CheckedOut(
        files=[str(path) for path in files],
        # A runner can fetch recorded inputs elsewhere, so they leave the command in place.
        missing=[*missing, *_missing_inputs(workload or {}, harness, folder)],
        software=software_of(view.manifest(run.row.environment)),
        declare=declare,
        command=None if missing else _command(harness, folder, "--clocks=locked" in declare),
        notices=list(_strays(harness, folder, files)),
    )


def _harness(run: Run) -> str | None:
    for row in run.ingests:
        parser = run.view.body(row.entry).get("provenance", {}).get("parser", "")
        for harness in (SOL, FLASHINFER):
            if parser.startswith(f"{harness}-trace/"):
                return harness
    return None


def _files(run: Run) -> tuple[dict[str, bytes], list[str]]:
    """The files that can be had, by their role, and why the others cannot."""
    view = run.view
    named = {k: d for row in run.ingests for k, d in view.body(row.entry).get("files", {}).items()}
    held, missing = {}, []
    for role in _SOL_FILES:
        if role not in named:
            missing.append(f"the {role}: it did not come with the run")
        elif data := view.blob(named[role]):
            held[role] = data
        elif view.erasure(named[role]):
            missing.append(f"the {role}: {named[role]} was erased")
        else:
            missing.append(
                f"the {role}: {named[role]} is private; "
                "a maintainer can ingest its file again with --public"
            )
    return held, missing


def _workload_line(run: Run, workload: Json, harness: str | None) -> bytes:
    if not workload.get("uuid"):  # older traces have none, and both harnesses now need one
        workload = workload | {"uuid": str(uuid.uuid5(uuid.NAMESPACE_URL, run.row.workload))}
    if harness == FLASHINFER:  # it takes a workload as a trace that has no result yet
        workload = {
            "definition": run.row.benchmark,
            "workload": workload,
            "solution": None,
            "evaluation": None,
        }
    return orjson.dumps(workload) + b"\n"


def _write(files: dict[Path, bytes]) -> None:
    for path, data in files.items():
        if path.exists() and (not path.is_file() or path.read_bytes() != data):
            raise BadInput(f"{path} exists already; choose another folder")
    for path, data in files.items():
        write_whole(path, data)


def _missing_code(documents: dict[str, Json]) -> list[str]:
    """Both harnesses refuse an empty source, and a definition with no reference."""
    missing = [
        f"the code of {source.get('path')}: the solution was ingested without it"
        for source in _objects_in(documents.get("solution", {}).get("sources"))
        if not source.get("content")
    ]
    if (definition := documents.get("definition")) and not definition.get("reference"):
        missing.append("the reference code: the definition was ingested without it")
    return missing


def _missing_inputs(workload: Json, harness: str | None, folder: Path) -> Iterator[str]:
    """A trace names its recorded inputs, but the ledger never holds them."""
    recorded = [i for i in _objects_in(workload.get("inputs")) if i.get("type") == "safetensors"]
    for name in dict.fromkeys(str(each.get("path")) for each in recorded):
        path = Path(name)
        if path.is_absolute():
            places, where = [path], "at that path"
        elif harness == FLASHINFER:
            places, where = [folder / path], f"under {folder}"
        else:
            places, where = _sol_places(path), f"under the absolute path in {_SOL_INPUTS}"
        if not any(map(os.path.isfile, places)):
            yield f"the recorded input {name}: the ledger does not hold it; put it {where}"


def _sol_places(path: Path) -> list[Path]:
    """SOL-ExecBench also tries the path without each of its leading folders. It runs in a
    temporary folder, so a relative root finds nothing."""
    root = Path(os.environ.get(_SOL_INPUTS, ""))
    tails = [path.parts[start:] for start in range(len(path.parts))]
    return [root.joinpath(*tail) for tail in tails] if root.is_absolute() else []


def _command(harness: str | None, folder: Path, clocks_locked: bool) -> list[str] | None:
    if harness == FLASHINFER:  # it has no option for clocks
        return [FLASHINFER, "run", "--local", str(folder)]
    if harness == SOL:
        command = [SOL, str(folder), "--solution", str(folder / _SOL_FILES["solution"]), "--json"]
        return [*command, "--lock-clocks"] if clocks_locked else command
    return None


def _strays(harness: str | None, folder: Path, written: dict[Path, bytes]) -> Iterator[str]:
    """What else in the folder the harness will load without being asked."""
    if harness == SOL and (folder / "config.json").exists():
        yield config_notice(folder / "config.json")
    if harness == FLASHINFER:
        for name in map(Path, _FLASHINFER_FILES.values()):
            found = sorted((folder / name.parent).rglob(f"*{name.suffix}"))
            if others := [path for path in found if path not in written]:
                more = f" and {len(others) - 1} more" if len(others) > 1 else ""
                yield f"the harness will also load {others[0]}{more}"


def _object(data: bytes) -> Json:
    """Empty for a file that is no JSON object. An importer can name any blob."""
    try:
        document = orjson.loads(data)
    except ValueError:
        return {}
    return document if isinstance(document, dict) else {}


def _objects_in(value: Any) -> list[Json]:
    members = list(value.values()) if isinstance(value, dict) else value
    return [each for each in members if isinstance(each, dict)] if isinstance(members, list) else []
