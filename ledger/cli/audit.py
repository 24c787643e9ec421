"""Commands for auditors and exporters."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import ledger
from ledger.base import limits
from ledger.base.canonical import short
from ledger.base.errors import BadInput
from ledger.base.files import read_small, write_whole
from ledger.base.strict import b64
from ledger.base.text import read_text
from ledger.cli import options, terminal
from ledger.cli.audit_sources import print_sources
from ledger.cli.governance import print_acts, print_findings
from ledger.cli.shell import Shell, command
from ledger.cli.terminal import say
from ledger.present import words
from ledger.present.words import count
from ledger.tlog.checkpoint import Checkpoint

if TYPE_CHECKING:
    from ledger.reports import AuditReport, Snapshot, Verified

_TRUST = {
    "given": "as given",
    "pinned": "pinned by an earlier audit",
    "first_use": "taken on first use, and pinned now; check it with the maintainers",
    "ledger": "taken from the ledger; give --vkey to trust only your own copy",
    "unchecked": "taken from the snapshot itself, so anyone could have made it; give --vkey",
}


@command()
@options.vkey
@click.option(
    "--checkpoint", "files", multiple=True, metavar="FILE", help="One that the log must extend."
)
@click.option("--full", is_flag=True, help="Check every entry again, not only the new ones.")
@click.option("--log-only", is_flag=True, help="Leave out all that needs the projections.")
@click.option("--sources", is_flag=True, help="Hold each run against the file that it cites.")
@click.option(
    "--file",
    "copies",
    multiple=True,
    metavar="PATH",
    help="Your own copy of a private file, or a folder.",
)
def audit(
    shell: Shell,
    vkey: str | None,
    files: tuple[str, ...],
    full: bool,
    log_only: bool,
    sources: bool,
    copies: tuple[str, ...],
) -> None:
    """Check every signature, rule and hash, by replay.

    It needs no private key, and exits 1 on any fault, rollback or fork. It then lists what the
    maintainers did since the last audit, and findings: reasons for doubt that break no rule.

    \b
    kledger audit --ledger https://kernels.example.org --vkey log.vkey --json > report.json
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
        )
    except ledger.AuditFailed as failure:
        shell.answer(failure.report, print_audit)
        raise
    shell.answer(report, print_audit)


def print_audit(report: "AuditReport") -> None:
    if not report.ok:
        say(f"The audit of {report.location} FAILED.", fg="red", bold=True)
        terminal.facts(("proof", path) for path in report.evidence)
        if report.sources:  # the log itself is sound, and has been reviewed
            _print_review(report)
        return
    say(f"The audit of {report.origin} passed at tree size {report.size}.", fg="green", bold=True)
    earlier = f"; {report.rehashed:,} earlier ones hashed again" if report.rehashed else ""
    sizes = ", ".join(map(str, report.consistent_with))
    terminal.facts(
        [
            ("root", report.root),
            ("vkey", f"{report.vkey} ({_TRUST[report.trust]})"),
            ("checked", f"the signatures and rules of {count(report.checked, 'entry')}{earlier}"),
            ("blobs", ", ".join(f"{number:,} {state}" for state, number in report.blobs.items())),
            ("projections", "equal a replay" if report.projections == "checked" else "not checked"),
            *([("extends", f"the checkpoints of size {sizes}")] if sizes else []),
            *(("note", note) for note in report.notes),
        ]
    )
    _print_review(report)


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
        terminal.heading(f"{count(len(report.findings), 'finding')}: no rule is broken, but look")
        print_findings(report.findings)
    elif report.governance_since is not None:
        terminal.heading("No findings.")


@command(reads=True)
def checkpoint(shell: Shell) -> None:
    """Print the latest signed checkpoint.

    Keep it, and a later audit proves that nothing before it has changed. With --as-of, it is the
    first checkpoint that covers that point.

    \b
    kledger checkpoint > today.checkpoint
    """
    note = shell.ledger.checkpoint(shell.view.size if shell.as_of else None)
    origin, size, root = Checkpoint.claimed_by(note)
    fields = {"origin": origin, "size": size, "root": b64(root), "checkpoint": note.decode()}
    shell.answer(fields, lambda _: click.echo(note, nl=False))


@command(reads=True)
@click.argument("run", required=False)
@click.option("--entry", type=options.INDEX, metavar="N", help="Prove any entry, by its index.")
@click.option("--out", "-o", "file", metavar="FILE", help="[default: RUN.tlog-proof]")
def prove(shell: Shell, run: str | None, entry: int | None, file: str | None) -> None:
    """Write a proof that a run is in the log.

    \b
    kledger prove submission/21578 --out run.tlog-proof
    """
    if (run is None) == (entry is None):
        raise click.UsageError("Name a run or an --entry, and not both.")
    if run is None:
        found = shell.view.entry(entry or 0)
    else:
        found = next(shell.view.log(run=run, type="run-ingested", limit=1))
    proof = shell.view.prove(run or found.index)
    path = Path(file or f"{short(found.run or '') if run else f'entry-{entry}'}.tlog-proof")
    if path.exists() and not read_small(path, limits.DOCUMENT).startswith(b"c2sp.org/tlog-proof"):
        raise BadInput(f"{path} exists already and is not a proof; choose another name")
    write_whole(path, proof)
    shell.answer(
        {"file": str(path), "run": found.run},
        lambda _: say(f"Wrote {path}. Anyone can check it: kledger verify {path} --vkey KEY"),
    )


@command()
@click.argument("path")
@options.vkey
@click.option("--replay", is_flag=True, help="Compute a snapshot's rows again, from a log.")
def verify(shell: Shell, path: str, vkey: str | None, replay: bool) -> None:
    """Check a proof or a snapshot, offline.

    --replay reads the log packed in the snapshot, or else the ledger.

    \b
    kledger verify run.tlog-proof --vkey log.vkey
    kledger verify snapshot/ --vkey log.vkey --replay
    """

    def show(found: "Verified") -> None:
        say(f"Verified: {found.proves}.", fg="green", bold=True)
        facts = [
            ("run", found.run),
            ("exported by", found.exporter),
            ("log", f"{found.origin} at tree size {found.size}, root {found.root}"),
            ("vkey", f"{found.vkey} ({_TRUST[found.trust]})"),
            ("levels", found.trust_file and words.trust(found.trust_file)),
            ("does not prove", found.does_not_prove),
        ]
        terminal.facts(fact for fact in facts if fact[1])

    key, where = options.vkey_of(vkey), shell.location
    shell.answer(
        ledger.verify(path, vkey=key, replay=replay, ledger=where, progress=shell.meter), show
    )


@command(reads=True)
@click.argument("folder")
@click.argument("words", nargs=-1)
@click.option(
    "--format",
    type=click.Choice(["jsonl", "csv", "sqlite", "parquet", "manifests"]),
    default="jsonl",
)
@click.option("--with-log", is_flag=True, help="Pack the whole log in, for `verify --replay`.")
@click.option("--overwrite", is_flag=True, help="Replace the snapshot that is in FOLDER.")
@options.filters
def export(
    shell: Shell, folder: str, format: Any, with_log: bool, overwrite: bool, **filters: Any
) -> None:
    """Write a signed snapshot of one point in history.

    It holds kernel and serving runs alike, unless filters narrow it.

    \b
    kledger export snapshot/ --format sqlite --as-of 2026-12-01 --gpu h100
    """

    def show(snapshot: "Snapshot") -> None:
        say(f"Wrote {snapshot.folder}: {snapshot.origin} at tree size {snapshot.size}.")
        terminal.facts((table, f"{rows:,}") for table, rows in snapshot.rows.items())
        if snapshot.trust:
            say(words.trust(snapshot.trust))

    snapshot = shell.ledger.export(
        folder,
        format=format,
        as_of=shell.as_of,
        observed_before=shell.observed_before,
        trust=shell.trust,
        filters=options.filters_of(filters, kind=None),
        with_log=with_log,
        overwrite=overwrite,
    )
    shell.answer(snapshot, show)
