"""Commands for attestations and disputes, and for closing or erasing them."""

from typing import TYPE_CHECKING, Any, get_args

import click

from ledger.base.canonical import short
from ledger.cli import options, terminal
from ledger.cli.command import command
from ledger.cli.shell import Shell
from ledger.events.types import AttestationType, DisputeType, Outcome
from ledger.present import words

if TYPE_CHECKING:
    from projections.answers import Dispute

_entry = click.argument(
    "entry", type=options.INDEX, help="The index of the remark's entry, as `kledger show` lists it."
)


@command(signs_to_file=True)
@options.run
@click.option(
    "--type",
    required=True,
    type=click.Choice(get_args(AttestationType)),
    help="What kind of note this is.",
)
@click.option(
    "--note", required=True, metavar="TEXT", help="What you found, in up to 2,000 characters."
)
@click.option("--measured", metavar="61us", help="The value that you measured, with its unit.")
@click.option(
    "--environment", metavar="TEXT", help="Where you measured it, in up to 200 characters."
)
@click.option("--url", help="An https link to logs or code.")
def attest(shell: Shell, run: str, **given: Any) -> None:
    """Add a signed reproduction or note to a run.

    Any key may attest, unless the policy admits only granted ones. An attestation never changes a
    level or a rank.

    \b
    kledger attest submission/21578 --type reproduced --note "Same on our B200" --measured 61us
    """
    shell.wrote(shell.signing.attest(run, **given), "Attested")


@command(signs_to_file=True)
@options.run
@click.option(
    "--type",
    required=True,
    type=click.Choice(get_args(DisputeType)),
    help="What kind of problem this is.",
)
@options.reason
@click.option("--url", help="An https link to the evidence.")
def dispute(shell: Shell, run: str, **given: Any) -> None:
    """Report a problem with a run, for a maintainer to resolve.

    \b
    kledger dispute ec6977c0 --type incorrect_result --reason "It returns a cached output"
    """
    shell.wrote(shell.signing.dispute(run, **given), "Opened a dispute")


@command(signs_to_file=True)
@_entry
@click.option(
    "--reason",
    default="Withdrawn by its author.",
    metavar="TEXT",
    help="Why you take it back. The text is published.",
)
def withdraw(shell: Shell, entry: int, reason: str) -> None:
    """Take back your own attestation or dispute.

    \b
    kledger withdraw 105 --reason "I measured the wrong build"
    """
    shell.wrote(shell.signing.withdraw(entry, reason), "Withdrawn")


@command(reads=True)
@click.option("--all", "closed", is_flag=True, help="Include the closed disputes.")
@options.filters
@options.limit
def disputes(shell: Shell, closed: bool, limit: int | None, **filters: Any) -> None:
    """List the open disputes.

    \b
    kledger disputes --all
    kledger disputes --gpu b200
    """

    def show(found: list["Dispute"]) -> None:
        terminal.table(
            [">entry", "state", "run", "type", "by", "reason"],
            (
                (d.entry, d.state, short(d.run), d.type, words.who(d.signer), words.note(d))
                for d in found
            ),
        )

    found = iter(shell.view.disputes(options.filters_of(filters, kind=None), closed=closed))
    shell.listing(found, limit, show, "disputes" if closed else "open disputes")


@command()
@_entry
@click.option(
    "--outcome",
    required=True,
    type=click.Choice(get_args(Outcome)),
    help="Whether the dispute is upheld or rejected.",
)
@options.reason
@click.option("--retract", is_flag=True, help="Also retract the disputed run, in the same commit.")
def resolve(shell: Shell, entry: int, outcome: Outcome, reason: str, retract: bool) -> None:
    """Close a dispute, as upheld or rejected.

    \b
    kledger resolve 105 --outcome upheld --reason "Confirmed" --retract
    """
    written = shell.ledger.resolve(entry, outcome, reason, retract=retract)
    shell.wrote(written, "Resolved and retracted" if retract else "Resolved")


@command()
@_entry
@options.reason
def hide(shell: Shell, entry: int, reason: str) -> None:
    """Take an attestation off its run's page.

    Its text stays in the log; `erase` removes that.

    \b
    kledger hide 101 --reason Spam
    """
    shell.wrote(shell.ledger.hide(entry, reason), "Hidden")


@command()
@click.argument(
    "targets",
    nargs=-1,
    required=True,
    metavar="ENTRY|FIRST-LAST|DIGEST...",
    help="What to erase: an entry's index, a range such as 12-40, or a file's digest.",
)
@options.reason
@click.option(
    "--copies",
    is_flag=True,
    help="Also erase the same signer's other entries that have the same text.",
)
def erase(shell: Shell, targets: tuple[str, ...], reason: str, copies: bool) -> None:
    """Erase an entry's text or files, for good.

    It is removed from the ledger and from every --as-of answer. Copies lose it at their next
    update. Signatures, proofs, levels and ranks still hold.

    \b
    kledger erase 101 --reason "It held a private address"
    """
    written = shell.ledger.erase(targets, reason, copies=copies)
    shell.wrote(written, "Erased")
    if written.copies:
        terminal.warn(
            f"The same text is still in {words.count(len(written.copies), 'other entry')}. "
            f"To erase it there too: kledger erase {words.ranges(written.copies)} --reason TEXT"
        )
