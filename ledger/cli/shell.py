"""What every command shares: the ledger and key that were named, and how to answer."""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeVar

import click

import ledger
from ledger.base.errors import BadInput
from ledger.cli import headings, tables, terminal
from ledger.cli.progress import ProgressMeter
from ledger.present import words

if TYPE_CHECKING:
    from ledger import Key, Ledger, LedgerView
    from ledger.api.signing import Signing
    from ledger.reports import Written

T = TypeVar("T")
TABLE_ROWS = 50


@dataclass
class Shell:
    """Options that are shared between commands land here, and not in their arguments."""

    location: str | None = None
    key: str | None = None
    json: bool = False
    as_of: str | None = None
    observed_before: str | None = None
    trust: str | None = None
    witnesses: str | None = None
    out: str | None = None
    ledger_id: str | None = None
    offline: bool = False
    confirm_clock: bool = False
    answered: bool = False
    meter: ProgressMeter = field(default_factory=ProgressMeter)

    @cached_property
    def ledger(self) -> "Ledger":
        return ledger.Ledger(
            self.location,
            key=self.key,
            passphrase=ask_passphrase,
            progress=self.meter,
            offline=self.offline,
            confirm_clock=self.confirm_clock,
        )

    @cached_property
    def view(self) -> "LedgerView":
        return self.ledger.view(
            self.as_of,
            observed_before=self.observed_before,
            trust=self.trust,
            witnesses=self.witnesses,
        )

    @property
    def signing(self) -> "Signing":
        """The ledger, or with --out a file."""
        if not self.out:
            if self.ledger_id:
                raise BadInput("--ledger-id is for signing into a file; add --out FILE")
            return self.ledger
        if not self.ledger_id:
            return ledger.Outbox(self.out, key=self.ledger.key, ledger=self.ledger)
        return ledger.Outbox(self.out, key=self.named_key(), ledger=self.ledger_id)

    def named_key(self) -> "Key":
        from ledger.opened.keyring import signing_key

        return signing_key(self.key, ask_passphrase, None)

    def answer(self, value: T, show: Callable[[T], object]) -> None:
        """Print `value` as JSON, or for people through `show`."""
        self.meter.clear()
        terminal.emit(value) if self.json else show(value)
        self.answered = True
        if "view" in vars(self) and (self.as_of or self.observed_before):
            observed = (
                self.observed_before and f", of what was observed before {self.observed_before}"
            )
            terminal.warn(f"As of tree size {self.view.size}{observed or ''}.")
        if "view" in vars(self) and self.view.trust:
            terminal.warn(words.trust(self.view.trust))

    def listing(
        self, items: Iterator[T], limit: int | None, show: Callable[[list[T]], object], noun: str
    ) -> None:
        """JSON has every item unless a limit is given; a table has the first few."""

        def some(found: Iterator[T]) -> None:
            most = TABLE_ROWS if limit is None else limit or None
            rows = list(islice(found, most))
            show(rows) if rows else terminal.warn(f"No {noun}.")
            if next(found, None):
                terminal.warn(f"These are the first {len(rows)}; --limit 0 shows all.")

        self.answer(islice(items, limit or None) if self.json else items, some)

    def wrote(self, written: "Written", done: str) -> None:
        """`done` says what happened, should the events have been appended."""

        def show(_: object) -> None:
            new = [r.index for r in written.receipts if r.outcome == "appended"]
            if written.file:
                terminal.say(
                    f"Signed into {written.file}. A maintainer appends it with `kledger ingest`."
                )
            elif new:
                where = f"entry {new[0]}" if len(new) == 1 else f"entries {new[0]} to {new[-1]}"
                terminal.say(f"{done} in {where}.")
            for receipt in [r for r in written.receipts if r.outcome != "appended"][:5]:
                terminal.say(f"Not appended: {receipt.note or f'it is entry {receipt.index}'}.")
            if written.unvoided:
                terminal.say(
                    "These entries by that key cannot be voided. Correct them with new events:"
                )
                tables.entries(map(self.ledger.view().entry, written.unvoided[:TABLE_ROWS]))

        self.answer(written, show)

    def close(self) -> None:
        self.meter.clear()
        if "ledger" in vars(self):
            self.ledger.close()


def ask_passphrase(confirm: bool = False) -> str:
    if not sys.stdin.isatty():
        return ""
    return str(click.prompt("Passphrase", hide_input=True, err=True, confirmation_prompt=confirm))


def keep(ctx: click.Context, parameter: click.Parameter, value: Any) -> None:
    if value not in (None, False):
        setattr(ctx.ensure_object(Shell), parameter.name or "", value)


def kept(*names: str, **settings: Any) -> click.Option:
    return click.Option(names, expose_value=False, callback=keep, **settings)


def common_options() -> list[click.Option]:
    return [
        kept(
            "--ledger",
            "location",
            metavar="WHERE",
            help="The ledger to use: a folder, a postgresql:// or https:// URL, or a published "
            "copy. [env: KLEDGER_LEDGER; default: .kledger]",
        ),
        kept("--key", metavar="FILE", help="The private key to sign with. [env: KLEDGER_KEY]"),
        kept("--json", is_flag=True, help="Print the answer as one JSON value."),
    ]


def writing_options(*, hidden: bool) -> list[click.Option]:
    """They are rarely needed, so only `kledger --help` lists them."""
    return [
        kept(
            "--offline",
            is_flag=True,
            hidden=hidden,
            help="Write without first checking the published copy for newer entries. [env: "
            "KLEDGER_OFFLINE=1]",
        ),
        kept(
            "--confirm-clock",
            is_flag=True,
            hidden=hidden,
            help="Write even if the clock is over a year past the last entry.",
        ),
    ]


class Command(click.Command):
    """Takes the common options too, and receives the Shell as its first argument."""

    def __init__(
        self, *args: Any, reads: bool = False, travels: bool = False, **kwargs: Any
    ) -> None:
        super().__init__(*args, **kwargs)
        if reads:
            self.params += [
                kept(
                    "--as-of",
                    metavar="POINT",
                    help="Answer as the ledger stood at this tree size or time.",
                ),
                kept(
                    "--observed-before",
                    metavar="TIME",
                    help="Count only what was measured before this time.",
                ),
                kept(
                    "--trust",
                    metavar="FILE",
                    help="A TOML file of the runners and tolerance that you accept.",
                ),
            ]
        if travels:
            self.params += [
                kept(
                    "--out",
                    metavar="FILE",
                    help="Sign into this file, which you send to a maintainer to ingest.",
                ),
                kept(
                    "--ledger-id",
                    metavar="ID",
                    help="The ledger's id, for --out when you cannot reach the ledger.",
                ),
            ]
        self.params += [*common_options(), *writing_options(hidden=True)]

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        headings.write_options(self.get_params(ctx), ctx, formatter)

    def invoke(self, ctx: click.Context) -> Any:
        assert self.callback
        return ctx.invoke(self.callback, ctx.ensure_object(Shell), **ctx.params)


def command(name: str | None = None, **settings: Any) -> Callable[[Callable[..., Any]], Command]:
    return click.command(name, **{"cls": Command} | settings)
