"""The demo: it writes a small history from the bundled data, then tells it from the log."""

import os
import shlex
import shutil
import sys
from collections import Counter
from pathlib import Path

import click

import ledger
from ledger import Filters, Key, Ledger
from ledger.base.canonical import short
from ledger.base.errors import BadInput
from ledger.base.files import draft_folder
from ledger.cli import tables
from ledger.cli.audit import print_audit
from ledger.cli.command import command
from ledger.cli.demo_forgery import audit_of_a_forgery
from ledger.cli.demo_witness import POLICY, have_witnessed
from ledger.cli.shell import Shell
from ledger.cli.terminal import heading, say
from ledger.home import Home
from ledger.present import words

_ORIGIN = "demo.example.org/kernels"
_RMSNORM = Filters(words="rmsnorm_w2048")
_FIRST_PASS = "h100-card-a-pass-1.jsonl"
_RUNNERS = {"runner-a": "h100-card-a-pass-2", "runner-b": "h100-card-b-pass-1"}


@command()
@click.argument(
    "folder", required=False, help="Where to make the ledger. The default is kledger-demo."
)
def demo(shell: Shell, folder: str | None) -> None:
    """Make a demo ledger from real measurements, and tour it.

    The ledger stays in FOLDER for you to explore, and the files that it read are in FOLDER/samples.
    The examples in `--help` name its runs.

    \b
    kledger demo
    """
    where = folder or shell.location or os.environ.get("KLEDGER_LEDGER") or "kledger-demo"
    if "://" in where:
        raise BadInput("the demo needs a folder: kledger demo FOLDER")
    path = Path(where).expanduser()
    if not path.exists() or not any(path.iterdir()):
        _write_history(path.resolve())
    shell.location = where
    if not (path / "log.db").exists() or shell.view.status().origin != _ORIGIN:
        raise BadInput(f"{where} holds something else; name another folder: kledger demo FOLDER")
    vkey = shell.view.status().first_vkey
    policy = path / POLICY if (path / POLICY).exists() else None  # release 1.0 wrote none
    report = shell.ledger.audit(full=True, vkey=vkey, sources=True, witnesses=policy)

    def tell(_: object) -> None:
        run = _tell(shell.ledger)
        heading("6. An audit replays all of it, trusting only the log's public key")
        if policy:
            say("  It also requires a witness's cosignature. This witness is made up:", dim=True)
            say("  a real one is run by others, and never cosigns two histories.", dim=True)
        print_audit(report)
        _tell_of_a_forgery()
        _suggest(where, run)

    shell.answer({"ledger": where, **vars(shell.view.status()), "audit": report}, tell)


def bundled_data() -> Path:
    """Inside the package in a wheel, beside it in a checkout."""
    package = Path(ledger.__file__).parent
    return package / "data" if (package / "data").is_dir() else package.parent / "data"


def _write_history(folder: Path) -> None:
    data = bundled_data()
    traces = data / "rmsnorm" / "traces"
    with draft_folder(folder) as scratch:
        draft = scratch / "ledger"
        with Ledger.create(draft, origin=_ORIGIN) as created:
            keys = Home().keys(created.view().status().id)
        with Ledger(draft, key=keys.default_key) as maintainer:
            maintainer.ingest(data / "kernelindex")
            maintainer.ingest(traces / _FIRST_PASS, public=True)
            for name, trace in _RUNNERS.items():
                key = Key()
                place = {"operator": f"operator {name[-1]}", "machine": f"card {name[-1]}"}
                maintainer.grant(key.public, role="runner", name=name, **place)
                with Ledger(draft, key=key) as runner:
                    runner.rerun(traces / f"{trace}.jsonl")
            view = maintainer.view()
            best = next(view.records(_RMSNORM)).run
            unsteady = next(view.runs(Filters(flag="contested"))).digest
            with Ledger(draft, key=Key()) as visitor:
                visitor.attest(best, "environment_note", "Measured with the clocks unlocked.")
                opened = visitor.dispute(unsteady, "comparability", "Reruns differ by over 5%.")
            reason = "Launch overhead dominates this timing, and it does not repeat."
            maintainer.resolve(opened.entry or 0, "upheld", reason, retract=True)
            have_witnessed(maintainer, draft)
        shutil.copytree(data, draft / "samples")  # an installed package has them out of sight
        draft.rename(folder)


def _tell(book: Ledger) -> str:
    """Every figure is read from the ledger as of that step. Returns the retracted run."""
    now = book.view()
    granted = [next(now.log(signer=name)).index for name in _RUNNERS]
    attested, retracted = (next(now.log(type=kind)) for kind in ("attested", "retracted"))
    first = book.view(granted[0])

    def levels(size: int) -> str:
        runs = list(book.view(size).runs(_RMSNORM))
        tally = Counter(word for run in runs for word in (run.evidence, *run.flags))
        return ", ".join(f"{tally[w]} {w}" for w in ("verified", "replicated", "contested"))

    say("1. Five results from NVIDIA's SOL-ExecBench leaderboard become signed events", bold=True)
    for run in first.runs(Filters(source="sol-execbench")):
        say(f"  {short(run.digest)}  {words.value(run):>8}  {run.title}")
    runs = list(first.runs(_RMSNORM))
    heading(
        f"2. So do {len(runs)} RMSNorm timings from an H100. Only like runs are ranked together"
    )
    record = next(first.records(_RMSNORM))
    say(f"  {words.problem(record)}")
    tables.runs(first.rank(record.run).runs, indent=2)
    heading("3. Reruns earn evidence")
    say(
        "  The timings are real. One operator took them all: these two runners are made up.",
        dim=True,
    )
    say(f"  runner-a, on the same card:  {levels(granted[1])}")
    say(f"  runner-b, on another card:   {levels(attested.index)}")
    heading("4. Anyone may add a note, and no note changes a level")
    say(f"  after a visitor's attestation: {levels(attested.index + 1)}")
    heading("5. A correction adds to history, and removes nothing")
    name = short(retracted.run or "")
    for moment in book.view(retracted.index + 1).history(name)[-3:]:
        changes = "; ".join(map(words.transition, moment.changes))
        say(f"  entry {moment.cause.index}: {moment.cause.summary} ({changes})")
    return name


def _tell_of_a_forgery() -> None:
    heading("7. In another ledger, a maintainer signs a faster time than the file gives")
    say("  Every signature and hash is valid. `audit --sources` reads the file again:", dim=True)
    report = audit_of_a_forgery(bundled_data() / "rmsnorm" / "traces" / _FIRST_PASS)
    for mismatch in report.sources.mismatches if report.sources else ():
        say(f"  entry {mismatch.entry}: {mismatch.text}", fg="red")


def _suggest(where: str, run: str) -> None:
    if not shutil.which("kledger"):
        heading("First, put kledger on your path")
        say(f"  {_onto_the_path()}")
    heading("Try next")
    for line in (
        f"export KLEDGER_LEDGER={shlex.quote(where)}",
        "kledger best rmsnorm rows=4096 --gpu h100",
        "kledger standings --source local",
        "kledger diff --news --entrant triton_8_warps --limit 2",
        "kledger show submission/21578",
        f"kledger history {run}",
        f"kledger rank {run} --as-of 60",
        "kledger serve",
    ):
        say(f"  {line}")


def _onto_the_path() -> str:
    """A line for the shell, after which `kledger` runs this program."""
    program = Path(sys.argv[0]).absolute()
    if program.name == "kledger":
        return f'export PATH={shlex.quote(str(program.parent))}:"$PATH"'
    return f'kledger() {{ {shlex.quote(sys.executable)} -m ledger "$@"; }}'
