"""Timing whole commands, and the baselines that they are compared with."""

import os
import resource
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import click
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from ledger.events.entry import PAYLOAD_TYPE
from ledger.opened.location import Location
from ledger.signing.dsse import signed_bytes

KLEDGER = [sys.executable, "-m", "ledger"]
IMPORTS = [
    sys.executable,
    "-c",
    "import click, sqlite_utils, eventsourcing.application, eventsourcing.sqlite\n"
    "from pydantic import BaseModel\n"
    "from cryptography.hazmat.primitives.asymmetric import ed25519",
]


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # the peak of the summed resident memory of all its processes
    main_share: float  # of the CPU time of all its processes
    cpu_seconds: float


def cost(command: Sequence[object]) -> Cost:
    started, peak, ended = time.perf_counter(), [0], threading.Event()
    used_before = _cpu_of_children()
    process = subprocess.Popen(
        [*map(str, command)], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    )

    def watch() -> None:
        while not ended.wait(0.1):
            peak.append(max(peak.pop(), _resident(process.pid)))

    threading.Thread(target=watch, daemon=True).start()
    with process:
        errors = process.stderr.read() if process.stderr else b""
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)  # which leaves its times to read
        seconds, main_share = time.perf_counter() - started, _main_share(process.pid)
    ended.set()
    if process.returncode:
        raise SystemExit(f"{command} failed: {errors.decode()}")
    return Cost(seconds, max(peak, default=0) / 1e6, main_share, _cpu_of_children() - used_before)


def medians(commands: dict[str, Sequence[object]], times: int) -> dict[str, float]:
    """The commands take turns, so that a slow spell of the machine falls on all alike."""
    rounds = [{name: cost(c).seconds for name, c in commands.items()} for _ in range(times)]
    return {name: statistics.median(each[name] for each in rounds) for name in commands}


def signature_rates(folder: Path, size: int) -> tuple[float, float]:
    """S and V: one core's bare `cryptography` rates, on a sample of the ledger's own payloads."""
    with closing(Location(folder).open()) as log:
        sample = [log.entries(n, n + 1)[0] for n in range(0, size, max(1, size // 2000))]
    messages = [signed_bytes(PAYLOAD_TYPE, entry.envelope.payload) for entry in sample]
    key = Ed25519PrivateKey.generate()
    public, signatures = key.public_key(), [key.sign(message) for message in messages]

    def rate(loop: Callable[[], object]) -> float:
        return len(messages) / statistics.median(_seconds(loop) for _ in range(9))

    signing = rate(lambda: [*map(key.sign, messages)])
    return signing, rate(lambda: [*map(public.verify, signatures, messages)])


def git_rates(commits: int) -> tuple[float, float]:
    """Results a second with one SSH-signed commit each: written, and verified."""
    with TemporaryDirectory() as name:
        folder = Path(name)
        subprocess.run(
            ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / "key"], check=True
        )
        (folder / "signers").write_text("bench@example.org " + (folder / "key.pub").read_text())
        settings = {
            "user.name": "bench",
            "user.email": "bench@example.org",
            "user.signingKey": folder / "key",
            "gpg.format": "ssh",
            "gpg.ssh.allowedSignersFile": folder / "signers",
        }

        def git(*arguments: str) -> str:
            options = [f for name, value in settings.items() for f in ("-c", f"{name}={value}")]
            return subprocess.check_output(["git", *options, *arguments], cwd=folder, text=True)

        def write() -> None:
            for n in range(commits):
                (folder / f"{n}.json").write_text(f'{{"run": {n}, "pad": "{"x" * 1200}"}}')
                git("add", f"{n}.json")
                git("commit", "-qS", "-m", f"Add result {n}")

        def verify() -> None:
            if git("log", "--format=%G?").split() != ["G"] * commits:
                raise SystemExit("git did not verify its own commits")

        git("init", "-q", "-b", "main")
        return commits / _seconds(write), commits / _seconds(verify)


def print_row(*cells: str, head: bool = False) -> None:
    """Of a Markdown table."""
    line = f"| {' | '.join(cells)} |"
    click.echo(f"\n{line}\n|{'---|' * len(cells)}" if head else line)


def _cpu_of_children() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def _seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def _resident(pid: int) -> int:
    with suppress(OSError):
        own = int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        return own + sum(_resident(int(child)) for child in children)
    return 0


def _main_share(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    user, system, workers_user, workers_system = map(int, fields[11:15])
    return (user + system) / max(1, user + system + workers_user + workers_system)
