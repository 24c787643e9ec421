"""The command that says which kernel is fastest."""

import shlex
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from ledger.base.canonical import short
from ledger.cli import options, terminal
from ledger.cli.command import command
from ledger.cli.shell import Shell
from ledger.cli.terminal import say
from ledger.present import best as best_words
from ledger.present import passes, query, words

if TYPE_CHECKING:
    from projections.answers import Best, BestGroup, Choices, Pick

_GROUPS = 10


@command(reads=True)
@options.words
@options.filters
@options.limit
def best(shell: Shell, limit: int | None, **filters: Any) -> None:
    """Find the fastest kernel for an operation, size and GPU.

    For each matching group, it shows the fastest run, the fastest verified one, and the fastest
    whose source code and licence are known. If your size was not measured, it shows the nearest
    sizes that were.

    \b
    kledger best rmsnorm bf16 rows=4096 --gpu h100
    kledger best gemm --axis M=128 --axis N=4096 --license apache
    """
    most = shell.most(limit, _GROUPS)
    shell.answer(shell.view.best(options.filters_of(filters, kind=None), limit=most), _print)


def _print(found: "Best") -> None:
    if found.query.terms:
        for line in (*query.corrections(found.query), query.reading(found.query)):
            say(line)
    for sentence in best_words.verdict(found):
        say(sentence)
    if best_words.is_unexplained(found):
        for line in ("No run matches.", *query.emptied(found.query)):
            say(line)
    if found.differ_in:
        say(best_words.why_several(found.differ_in))
    for group in (*found.exact, *found.nearest):
        _print_group(group)
    if found.next_offset is not None:
        terminal.warn(f"\n{best_words.how_many_more(found)} --limit 0 shows all.")
        if found.narrow_by:
            terminal.warn("\n  ".join(["To narrow it:", *map(_option, found.narrow_by)]))


def _print_group(group: "BestGroup") -> None:
    terminal.heading(best_words.title(group))
    if group.near:
        say(f"  {best_words.near(group.near)}")
    name = f"group {short(group.group)}"
    say(f"  {best_words.joined(best_words.about(group), name)}", dim=True)
    for title, pick in best_words.rows(group):
        run = pick.run
        figure = " ".join(filter(None, (words.value(run), best_words.gap(pick))))
        said = best_words.joined(figure, words.entrant(run), words.level(run), *words.notes(run))
        say(f"  {title}: {said}")
        terminal.facts(_details(pick), indent=4)
    if lacking := best_words.lacking(group):
        say(f"  {lacking}", dim=True)


def _details(pick: "Pick") -> Iterator[tuple[str, str]]:
    code = pick.code
    yield "run", short(pick.run.digest)
    if pick.passes:
        yield "best of", passes.count_and_range(pick.passes, pick.run.unit)
    yield "code", best_words.about_code(code)
    if code.checkout:
        yield "get it", code.checkout
    elif code.download:
        yield "download", code.download
    if code.repository:
        yield "repository", " at ".join(filter(None, (code.repository, (code.commit or "")[:12])))
    if code.published_at:
        yield "from", code.published_at


def _option(choices: "Choices") -> str:
    first, *others = map(str, choices.values)
    first = f"{choices.axis}={first}" if choices.axis else first
    unlisted = choices.total - len(choices.values)
    rest = ", ".join(others) + (f" and {unlisted:,} more" if unlisted else "")
    return f"--{choices.filter} {shlex.quote(first)}, or {rest}"
