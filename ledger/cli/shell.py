"""What every command shares: the ledger and key that were named, and how to answer."""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, TypeVar

import click

import ledger
from ledger.base.errors import BadInput
from ledger.cli import tables, terminal
from ledger.cli.progress import ProgressMeter
from ledger.cli.terminal import TABLE_ROWS
from ledger.present import words

if TYPE_CHECKING:
    from ledger import Key, Ledger, LedgerView
    from ledger.api.signing import Signing
    from ledger.reports import Written

T = TypeVar("T")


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

    def most(self, limit: int | None, usual: int = TABLE_ROWS) -> int | None:
        """How many items to give for `--limit`, or None for all. Without that option, JSON has
        every item and a table has the first few."""
        if limit is None:
            return None if self.json else usual
        return limit or None

    def answer(self, value: T, show: Callable[[T], object]) -> None:
        """Print `value` as JSON, or for people through `show`."""
        self.meter.clear()
        if self.json:
            terminal.emit(value)
        else:
            show(value)
        self.answered = True
        if "view" in vars(self):  # it was opened, so the answer came from it
            self._warn_of_the_view()

    def _warn_of_the_view(self) -> None:
        if self.as_of or self.observed_before:
            before = self.observed_before
            observed = f", of what was observed before {before}" if before else ""
            terminal.warn(f"As of tree size {self.view.size}{observed}.")
        if self.view.trust:
            terminal.warn(words.trust(self.view.trust))

    def listing(
        self, items: Iterator[T], limit: int | None, show: Callable[[list[T]], object], noun: str
    ) -> None:
        """`noun` ends the sentence "No ...", for when there are no items."""

        def show_first(found: Iterator[T]) -> None:
            if rows := list(found):
                show(rows)
            else:
                terminal.warn(f"No {noun}.")
            if next(items, None):
                terminal.warn(f"These are the first {len(rows)}; --limit 0 shows all.")

        self.answer(islice(items, self.most(limit)), show_first)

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
