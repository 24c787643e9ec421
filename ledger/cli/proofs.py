"""Commands that write and check what is handed to others: proofs and snapshots."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import ledger
from ledger.base import limits
from ledger.base.canonical import short
from ledger.base.errors import BadInput
from ledger.base.files import read_small, write_whole
from ledger.cli import options, terminal
from ledger.cli.command import command
from ledger.cli.shell import Shell
from ledger.cli.terminal import say
from ledger.present import words
from ledger.present.query import reading
from ledger.present.witnesses import existed_by, proof_facts

if TYPE_CHECKING:
    from ledger.reports import Snapshot, Verified
    from projections.answers import Witnessed

_NO_QUORUM = "the policy says `quorum none`, so this is only the host's word"


@command(reads=True)
@click.argument("run", required=False, help="The run to prove, by its digest or its source's id.")
@click.option("--entry", type=options.INDEX, metavar="N", help="Prove entry N, in place of a run.")
@click.option(
    "--out",
    "-o",
    "file",
    metavar="FILE",
    help="Where to write the proof. [default: RUN.tlog-proof]",
)
@options.witnesses
def prove(
    shell: Shell, run: str | None, entry: int | None, file: str | None, witnesses: str | None
) -> None:
    """Write a proof that a run is in the log.

    Once witnesses have cosigned the run, the proof also shows a time by which it existed.

    \b
    kledger prove submission/21578 --out run.tlog-proof
    """
    if (run is None) == (entry is None):
        raise click.UsageError("Name a run or an --entry, and not both.")
    shell.witnesses = witnesses
    if run is None:
        found = shell.view.entry(entry or 0)
    else:
        found = next(shell.view.log(run=run, type="run-ingested", limit=1))
    proof = shell.view._proof(run or found.index)
    path = Path(file or f"{short(found.run or '') if run else f'entry-{entry}'}.tlog-proof")
    if path.exists() and not read_small(path, limits.DOCUMENT).startswith(b"c2sp.org/tlog-proof"):
        raise BadInput(f"{path} exists already and is not a proof; choose another name")
    write_whole(path, proof.data)

    def show(_: object) -> None:
        policy = " --witnesses POLICY" if proof.existed_by else ""
        say(f"Wrote {path}. Anyone can check it: kledger verify {path} --vkey KEY{policy}")
        say(_dated(proof.existed_by, "prove", witnesses))
        if proof.existed_by and any(e.index > found.index for e in shell.view.log(type="rotated")):
            say("To prove an earlier time, give --witnesses a policy with the old key as a `log`.")

    shell.answer({"file": str(path), "run": found.run, "existed_by": proof.existed_by}, show)


def _dated(said: "Witnessed | None", command: str, policy: str | None) -> str:
    if said:
        return f"It shows that this existed by {existed_by(said)}."
    who = "No witness has cosigned this"
    if policy:
        who = "No single checkpoint that holds this has the quorum"
    return f"{who} yet, so `verify --witnesses` will refuse it. Once that is done, {command} again."


@command()
@click.argument("path", help="A proof file, or a snapshot's folder or zip.")
@options.vkey
@click.option(
    "--replay",
    is_flag=True,
    help="Also compute a snapshot's rows again from the log, and compare them.",
)
@options.witnesses
@options.max_age
def verify(
    shell: Shell,
    path: str,
    vkey: str | None,
    replay: bool,
    witnesses: str | None,
    max_age: str | None,
) -> None:
    """Check a proof, or a snapshot's folder or zip, offline.

    --replay reads the log packed in the snapshot, or else the one at --ledger.

    \b
    kledger verify run.tlog-proof --vkey log.vkey --witnesses policy.txt
    kledger verify snapshot/ --vkey log.vkey --replay
    """

    def show(found: "Verified") -> None:
        say(f"Verified: {found.proves}.", fg="green", bold=True)
        facts = [
            ("run", found.run),
            ("exported by", found.exporter),
            ("log", f"{found.origin} at tree size {found.size}, root {found.root}"),
            ("vkey", f"{found.vkey} ({words.KEY_TRUST[found.trust]})"),
            *proof_facts(found.witnessed, found.existed_by),
            ("witnesses", witnesses and not found.witnessed and _NO_QUORUM),
            ("levels", found.trust_file and words.trust(found.trust_file)),
            ("does not prove", found.does_not_prove),
        ]
        terminal.facts(fact for fact in facts if fact[1])

    verified = ledger.verify(
        path,
        vkey=options.vkey_of(vkey),
        replay=replay,
        ledger=shell.location,
        progress=shell.meter,
        witnesses=witnesses,
        max_age=max_age,
    )
    shell.answer(verified, show)


@command(reads=True)
@click.argument("folder", metavar="FOLDER|NAME.zip", help="Where to write the snapshot.")
@options.words
@click.option(
    "--format",
    type=click.Choice(["jsonl", "csv", "sqlite", "parquet", "manifests"]),
    default="jsonl",
    help="The format of its tables. [default: jsonl]",
)
@click.option("--with-log", is_flag=True, help="Pack the whole log in, for `verify --replay`.")
@click.option("--overwrite", is_flag=True, help="Replace the snapshot that is there.")
@click.option("--title", help="The title by which the snapshot is cited.")
@click.option(
    "--author",
    "authors",
    multiple=True,
    metavar="NAME",
    help="An author, as 'Family, Given' or an organisation's name. You can repeat it.",
)
@click.option("--doi", help="The DOI that you reserved for the snapshot.")
@options.witnesses
@options.filters
def export(
    shell: Shell,
    folder: str,
    format: Any,
    with_log: bool,
    overwrite: bool,
    title: str | None,
    authors: tuple[str, ...],
    doi: str | None,
    witnesses: str | None,
    **filters: Any,
) -> None:
    """Write a signed snapshot of one point in history.

    It holds kernel and serving runs alike, unless filters narrow it.

    \b
    kledger export snapshot/ --format sqlite --as-of 100 --gpu h100
    kledger export kernels.zip --with-log --title 'H100 kernels' --author 'Example Lab'
    """

    def show(snapshot: "Snapshot") -> None:
        say(f"Wrote {snapshot.folder}: {snapshot.origin} at tree size {snapshot.size}.")
        terminal.facts((table, f"{rows:,}") for table, rows in snapshot.rows.items())
        if snapshot.trust:
            say(words.trust(snapshot.trust))
        say(_dated(snapshot.existed_by, "export", witnesses))
        if snapshot.existed_by:
            return
        if said := shell.ledger.view(witnesses=witnesses).status().witnessed:
            say(f"Or export the part that is witnessed, with --as-of {said.size}.")

    chosen = options.filters_of(filters, kind=None)
    if chosen.words:
        terminal.warn(reading(shell.view.understand(chosen)))
    snapshot = shell.ledger.export(
        folder,
        format=format,
        as_of=shell.as_of,
        observed_before=shell.observed_before,
        trust=shell.trust,
        filters=chosen,
        with_log=with_log,
        overwrite=overwrite,
        witnesses=witnesses,
        title=title,
        authors=authors,
        doi=doi,
    )
    shell.answer(snapshot, show)
