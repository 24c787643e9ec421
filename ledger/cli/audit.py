"""Commands for auditors."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

import ledger
from ledger.base import limits
from ledger.base.strict import b64
from ledger.base.text import read_text
from ledger.cli import options, terminal
from ledger.cli.audit_sources import print_sources
from ledger.cli.command import command
from ledger.cli.governance import print_acts, print_findings
from ledger.cli.shell import Shell
from ledger.cli.terminal import say
from ledger.present import words
from ledger.present.witnesses import facts as witness_facts
from ledger.present.words import count
from ledger.tlog.checkpoint import Checkpoint

if TYPE_CHECKING:
    from ledger.reports import AuditReport


@command()
@options.vkey
@click.option(
    "--checkpoint",
    "files",
    multiple=True,
    metavar="FILE",
    help="A checkpoint that you saved. The log must extend it. You can repeat it.",
)
@click.option("--full", is_flag=True, help="Check every entry again, not only the new ones.")
@click.option(
    "--log-only",
    is_flag=True,
    help="Check only the log. Skip the projections, and the findings that need them.",
)
@click.option(
    "--sources", is_flag=True, help="Also compare each run with the file that it was read from."
)
@click.option(
    "--file",
    "copies",
    multiple=True,
    metavar="PATH",
    help="Your own copy of a private source file, or a folder of them. Implies --sources.",
)
@options.witnesses
@options.max_age
@click.option(
    "--ask-witnesses", is_flag=True, help="Also ask each witness for its latest checkpoint."
)
def audit(
    shell: Shell,
    vkey: str | None,
    files: tuple[str, ...],
    full: bool,
    log_only: bool,
    sources: bool,
    copies: tuple[str, ...],
    witnesses: str | None,
    max_age: str | None,
    ask_witnesses: bool,
) -> None:
    """Replay the log, and check every signature, rule and hash.

    It needs no private key, and exits 1 on any fault, rollback or fork. It also lists what the
    maintainers did since the last audit, and any findings. A finding is a reason for doubt that
    breaks no rule.

    \b
    kledger audit --sources
    kledger audit --ledger https://kernels.example.org --vkey log.vkey --json > report.json
    kledger audit --ledger https://kernels.example.org --witnesses policy.txt --max-age 2h
    """
    notes = [read_text(Path(file), limits.NOTE).encode() for file in files]
    try:
        report = shell.ledger.audit(
            vkey=options.vkey_of(vkey),
            checkpoints=notes,
            full=full,
            projections=not log_only,
            sources=sources,
            files=copies,
            witnesses=witnesses,
            max_age=max_age,
            ask_witnesses=ask_witnesses,
        )
    except ledger.AuditFailed as failure:
        shell.answer(failure.report, print_audit)
        raise
    shell.answer(report, print_audit)


def print_audit(report: "AuditReport") -> None:
    if not report.ok:
        say(f"The audit of {report.location} FAILED.", fg="red", bold=True)
        terminal.facts(("proof", path) for path in report.evidence)
        terminal.facts(("note", note) for note in report.notes)
        if report.sources:  # the log itself is sound, and has been reviewed
            _print_review(report)
        return
    say(f"The audit of {report.origin} passed at tree size {report.size}.", fg="green", bold=True)
    earlier = f"; {report.rehashed:,} earlier ones hashed again" if report.rehashed else ""
    sizes = ", ".join(map(str, report.consistent_with))
    terminal.facts(
        [
            ("root", report.root),
            ("vkey", f"{report.vkey} ({words.KEY_TRUST[report.trust]})"),
            ("checked", f"the signatures and rules of {count(report.checked, 'entry')}{earlier}"),
            ("blobs", ", ".join(f"{number:,} {state}" for state, number in report.blobs.items())),
            ("projections", "equal a replay" if report.projections == "checked" else "not checked"),
            ("extends", f"the checkpoints of size {sizes}" if sizes else None),
            *_witness_facts(report),
            *(("note", note) for note in report.notes),
        ]
    )
    _print_review(report)


def _witness_facts(report: "AuditReport") -> list[tuple[str, str]]:
    if report.witnessed:
        return witness_facts(report.witnessed, report.size or 0)
    if report.cosignatures:
        held = count(report.cosignatures, "valid cosignature")
        return [("witnesses", f"none required; the log holds {held}, for --witnesses to judge")]
    return []


def _print_review(report: "AuditReport") -> None:
    if report.sources:
        print_sources(report.sources)
    if report.governance_since is None:
        terminal.heading("--log-only leaves out what the maintainers did, and findings on levels.")
    else:
        since = f" since tree size {report.governance_since}" if report.governance_since else ""
        nothing = "" if report.governance else ": nothing"
        terminal.heading(f"What the maintainers did{since}{nothing}")
        print_acts(report.governance)
    if report.findings:
        terminal.heading(f"{count(len(report.findings), 'finding')} (no rule is broken)")
        print_findings(report.findings)
    elif report.governance_since is not None:
        terminal.heading("No findings.")


@command(reads=True)
def checkpoint(shell: Shell) -> None:
    """Print the latest signed checkpoint.

    Save it and give it to a later `audit --checkpoint`, which proves that nothing before it has
    changed. With --as-of, this prints the first checkpoint that covers that point.

    \b
    kledger checkpoint > today.checkpoint
    """
    note = shell.ledger.checkpoint(shell.view.size if shell.as_of else None)
    origin, size, root = Checkpoint.claimed_by(note)
    fields = {"origin": origin, "size": size, "root": b64(root), "checkpoint": note.decode()}
    shell.answer(fields, lambda _: click.echo(note, nl=False))
