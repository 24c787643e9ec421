"""Listing what a search found, with how it was read."""

from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import TYPE_CHECKING, TypeVar

from ledger.cli import terminal
from ledger.cli.shell import Shell
from ledger.present import query as wording

if TYPE_CHECKING:
    from ledger import Filters

T = TypeVar("T")


def listing(
    shell: Shell,
    filters: "Filters",
    found: Iterator[T],
    limit: int | None,
    show: Callable[[list[T]], object],
    noun: str,
) -> None:
    """The reading goes to standard error, so that the output is only the list."""
    first = list(islice(found, 1))
    query = shell.view.understand(filters) if filters.words or not first else None
    if query and filters.words:
        shell.meter.clear()
        for line in (*wording.corrections(query), wording.reading(query)):
            terminal.warn(line)
    shell.listing(chain(first, found), limit, show, noun)
    if query and not first:
        for line in wording.emptied(query):
            terminal.warn(line)
        if any(
            each.term.kind == "kind" and each.term.value == "kernel" for each in query.emptied_by
        ):
            terminal.warn("--serving lists serving runs.")
