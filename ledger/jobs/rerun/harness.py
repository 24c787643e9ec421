"""Running a harness, and collecting the traces that it prints or writes."""

import os
import re
import shlex
import shutil
import signal
import subprocess
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from ledger.base.canonical import digest_bytes, short
from ledger.base.errors import BadInput, LedgerError, Unavailable
from ledger.home import Home, private_folder
from ledger.jobs.rerun.command import HarnessCommand
from ledger.reports import RerunReport
from ledger.signing.key_text import holds_private_key
from ledger.sources.inputs import Input

_TIME_WITHOUT_ZONE = re.compile(rb'("timestamp"\s*:\s*")(\d{4}-\d\d-\d\d[T ][\d:.]+)"')
_INDENTED_TRACE = re.compile(rb'(?m)^\s+"evaluation"')
_TYPE_IT_IN = "If the solution is at fault, record that with --run, --gpu and --status"
# What a harness's last words mean, where it gave no trace.
_CAUSES = {
    "Compilation failed": (
        f"The solution did not compile. SOL-ExecBench prints no trace in that case. {_TYPE_IT_IN} "
        "compile_error."
    ),
    "TimeoutExpired": (
        "The harness ran into its own --timeout or --compile-timeout. SOL-ExecBench prints no "
        f"trace in that case. {_TYPE_IT_IN} timeout."
    ),
    "Failed to run workload": (
        "FlashInfer-Bench writes no trace for a workload whose inputs or reference fail."
    ),
}


class HarnessOutput(NamedTuple):
    traces: Input
    log: Input


def run_harness(
    command: HarnessCommand, seconds: float, scratch: Path, *, local_times: bool
) -> HarnessOutput:
    """Its exit status is not judged: SOL-ExecBench exits 1 when a case fails, which is a result.

    With `local_times`, times that have no zone are given this machine's.
    """
    printed, log, traces = (scratch / name for name in ("printed", "harness.log", "traces.jsonl"))
    seen = {_identity(line) for line in _written(command)}
    status = _run(command.words, seconds, printed, log)
    with traces.open("wb") as kept:
        for line in _printed(printed, log):
            seen.add(_identity(line))  # a harness may both print a trace and write it
            kept.write(line)
        kept.writelines(line for line in _written(command) if _identity(line) not in seen)
    if not traces.stat().st_size:
        if not _INDENTED_TRACE.search(printed.read_bytes()):
            raise _no_trace(command, status, log)
        traces = printed
    if local_times:
        traces.write_bytes(_TIME_WITHOUT_ZONE.sub(_with_local_zone, traces.read_bytes()))
    return HarnessOutput(Input(traces, "the harness's output"), Input(log, "harness.log"))


def _run(words: list[str], seconds: float, printed: Path, log: Path) -> int:
    """No shell is involved. Returns the exit status."""
    with printed.open("wb") as out, log.open("wb") as err:
        try:
            process = subprocess.Popen(
                words,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                env=_without_secrets(),
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            raise BadInput(f"cannot run {words[0]}: {getattr(error, 'strerror', error)}") from None
        try:
            return process.wait(seconds)
        except subprocess.TimeoutExpired:
            raise Unavailable(
                f"{words[0]} was stopped after {seconds:g} seconds, and nothing was appended; "
                "allow it more with --timeout"
            ) from None
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def _without_secrets() -> dict[str, str]:
    """A harness runs other people's kernels, and what it prints is kept and shown."""
    environment = dict(os.environ)
    if holds_private_key(environment.get("KLEDGER_KEY", "")):
        del environment["KLEDGER_KEY"]
        environment.pop("KLEDGER_PASSPHRASE", None)
    return environment


def _printed(printed: Path, log: Path) -> Iterator[bytes]:
    """The traces among the printed lines. The other lines are added to the log."""
    with printed.open("rb") as lines, log.open("ab") as chatter:
        for line in lines:
            if _is_trace(line):
                yield line.rstrip() + b"\n"
            else:
                chatter.write(line)


def _written(command: HarnessCommand) -> Iterator[bytes]:
    """The traces in the harness's files. FlashInfer-Bench appends to those of earlier runs."""
    for path in command.trace_files():
        try:
            with path.open("rb") as lines:
                yield from (line.rstrip() + b"\n" for line in lines if _is_trace(line))
        except OSError as error:
            raise BadInput(f"{path}: {error.strerror}") from None


def _is_trace(line: bytes) -> bool:
    is_object = line.lstrip().startswith((b"{", b"[{"))
    return is_object and b'"evaluation"' in line and b'"workload"' in line


def _identity(line: bytes) -> str:
    return digest_bytes(line.strip())


def _with_local_zone(found: re.Match[bytes]) -> bytes:
    """Both harnesses write the local time with no zone. The zone goes into the traces themselves,
    so that they mean the same if they are kept and recorded later."""
    try:
        moment = datetime.fromisoformat(found[2].decode()).astimezone()
    except (ValueError, OverflowError):
        return found[0]  # the reader will name the line
    return found[1] + moment.isoformat().encode() + b'"'


def _no_trace(command: HarnessCommand, status: int, log: Path) -> BadInput:
    words = log.read_bytes().decode(errors="replace").strip()
    cause = next((cause for sign, cause in _CAUSES.items() if sign in words), None)
    if not cause and command.datasets():
        cause = "It added none under traces/ either, as with --no-save-results or --resume."
    if not cause and not command.has("--json", "--output", "-o"):
        cause = "SOL-ExecBench prints them with --json."
    last = "\n".join(words.splitlines()[-12:])[-2000:]
    return BadInput(
        f"{command.words[0]} exited with status {status} and printed no trace, so nothing was "
        f"appended. {cause or 'A crash, a compile error or a timeout prints none.'}"
        + (f" Its last words:\n{last}" if last else "")
    )


def record_or_keep(
    traces: Input, home: Home, problem: list[Path], record: Callable[[], RerunReport]
) -> RerunReport:
    """GPU time is dear, so a harness's traces stay on disk until all of them are recorded.

    `problem` has the definitions and solutions that they name, which do not lie near that file.
    """
    path = private_folder(home.data / "traces") / f"{short(traces.blob[0])}.jsonl"
    shutil.copyfile(traces.stored, path)
    options = shlex.join(_option_for(each) for each in problem)
    advice = [f"to match the kept traces by source, give `rerun` {options}"] if problem else []
    try:
        report = record()
    except LedgerError as error:
        error.add_note("; ".join([f"The harness's traces are kept in {path}", *advice]) + ".")
        raise
    if any(line.outcome in ("unmatched", "refused", "planned") for line in report.lines):
        return report.model_copy(update={"kept": str(path)}).with_notices(advice)
    path.unlink()
    return report


def _option_for(path: Path) -> str:
    """Either option takes both kinds of file, so the choice only has to read well."""
    return f"--definition={path}" if "definition" in path.name else f"--solution={path}"
