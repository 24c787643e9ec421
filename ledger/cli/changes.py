"""The command that says what changed: between two points, or commit by commit."""

from typing import TYPE_CHECKING, Any

import click

from ledger.base.canonical import short
from ledger.cli import options, terminal
from ledger.cli.command import command
from ledger.cli.governance import print_acts
from ledger.cli.shell import Shell
from ledger.present import words

if TYPE_CHECKING:
    from projections.answers import Diff, News


@command(reads=True)
@click.argument(
    "earlier", metavar="A", required=False, help="The earlier point: a tree size or a time."
)
@click.argument("later", metavar="[B]", required=False, help="The later point. The default is now.")
@click.option(
    "--news", is_flag=True, help="List each change as the site's feed does, the latest first."
)
@click.option(
    "--topic",
    "topics",
    multiple=True,
    metavar="TOPIC",
    help="With --news, show only records, firsts, levels, disputes, corrections or "
    "supersessions. You can repeat it.",
)
@options.filters
@options.limit
def diff(
    shell: Shell,
    earlier: str | None,
    later: str | None,
    news: bool,
    topics: tuple[str, ...],
    limit: int | None,
    **given: Any,
) -> None:
    """Show what changed between two points, and why.

    With --news, it lists each record taken or lost, level change, dispute and correction, even
    one that was undone again. A is then optional, and --limit applies to each topic.

    \b
    kledger diff 60 100
    kledger diff 1 --group 835b79dd
    kledger diff --news --entrant triton_8_warps
    """
    shell.as_of = later or shell.as_of
    filters = options.filters_of(given, kind=None)
    if news or topics:
        most: dict[str, Any] = {} if limit is None else {"limit": limit or None}
        found = shell.view.news(filters, since=earlier or 0, topics=topics, **most)
        shell.answer(found, lambda found: _print_news(found, filters.entrant))
    elif earlier is None:
        raise click.UsageError("Missing argument 'A'. Give a tree size or a time, or --news.")
    else:
        changed = shell.view.diff(earlier, filters=filters)
        shell.answer(changed, lambda found: _print_diff(found, limit))


def _print_diff(found: "Diff", limit: int | None) -> None:
    span = f"from tree size {found.from_size} to {found.to_size}"
    terminal.say(f"{words.count(len(found.changes), 'change')} {span}", bold=True)
    shown = found.changes[: terminal.REPORT_ROWS if limit is None else limit or None]
    terminal.table(
        [">entry", "change", "run", "how", "title"],
        ((c.entry, c.kind, short(c.run), words.change_detail(c), c.title) for c in shown),
    )
    if len(shown) < len(found.changes):
        terminal.warn(f"These are the first {len(shown)}; --limit 0 shows all.")
    if found.governance:
        terminal.heading("What the maintainers did")
        print_acts(found.governance)


def _print_news(found: "News", reader: str | None) -> None:
    from ledger.present import news

    for item in found.items:
        when = words.moment(item.recorded_at)
        terminal.say(f"{item.entry:>7}  {when}  {news.headline(item, reader)}", bold=True)
        for sentence in news.sentences(item):
            terminal.say(" " * 9 + sentence)
    if not found.items:
        terminal.warn("No news.")
    if found.more:
        terminal.warn(f"{news.left_out(found)} --limit 0 shows all.")
