"""Options and argument types that several commands use."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import click

import ledger

if TYPE_CHECKING:
    from ledger import Declared, Filters

F = TypeVar("F", bound=Callable[..., Any])

LEVEL = click.Choice(["reported", "reproducible", "verified", "replicated"])
INDEX = click.IntRange(0, 2**53 - 1)
reason = click.option("--reason", required=True, metavar="TEXT", help="Why. It is published.")
limit = click.option("--limit", type=INDEX, metavar="N", help="At most N; 0 for all.")
vkey = click.option("--vkey", metavar="KEY", help="The log's public key, or a file that holds it.")
group = click.option("--group", metavar="KEY", help="The start of a comparison key or group id.")
witnesses = click.option(
    "--witnesses", metavar="FILE", help="A C2SP policy: the witnesses, and how many must cosign."
)
max_age = click.option(
    "--max-age", metavar="AGE", help="Fail unless the quorum cosigned within it, such as 2h or 7d."
)


def _all(*options: Callable[[F], F]) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        for option in reversed(options):
            function = option(function)
        return function

    return decorate


filters = _all(
    click.option("--source", help="Such as sol-execbench."),
    click.option("--gpu", help="Words of its name, such as h100, or an architecture."),
    click.option("--operation", help="Part of its name, or its digest."),
    click.option("--project", help="Part of its name."),
    click.option("--entrant", help="Its whole name, as rankings show it."),
    click.option("--dtype", help="Of any tensor, such as bf16."),
    click.option("--axis", multiple=True, metavar="NAME=VALUE", help="Such as M=128. Repeatable."),
    click.option("--license", help="The implementation's, such as apache."),
    click.option("--with-source", is_flag=True, help="Only where the code is known."),
    click.option("--level", type=LEVEL, help="Exactly this level."),
    click.option("--min-level", type=LEVEL, help="This level or a higher one."),
    click.option(
        "--status", help="A run's status, failed, eligible, retracted, superseded or barred."
    ),
    click.option("--submission", help="A source's id."),
    click.option("--implementation", help="Its name or digest."),
    click.option("--protocol", help="Part of its name, or its digest."),
    click.option(
        "--flag",
        type=click.Choice(["contested", "disputed", "faster_than_bound", "excessive_speedup"]),
    ),
    click.option("--file", help="The name or digest of the file that was ingested."),
    group,
    click.option("--serving", is_flag=True, help="Serving runs, in place of kernel runs."),
    click.option("--kernel", is_flag=True, help="Kernel runs only, where words would find both."),
)

declarations = _all(
    click.option("--definition", multiple=True, metavar="PATH", help="Where definitions are."),
    click.option("--solution", multiple=True, metavar="PATH", help="Where solutions are."),
    click.option("--timezone", metavar="ZONE", help="Of times that have none. [default: UTC]"),
    click.option(
        "--harness",
        type=click.Choice(["sol-execbench", "flashinfer-bench"]),
        help="Which wrote the traces, where they do not show it.",
    ),
    click.option("--harness-version", metavar="V", help="Traces do not record it."),
    click.option("--clocks", type=click.Choice(["locked", "unlocked"]), help="The GPU's clocks."),
    click.option("--gpu", metavar="NAME", help="The GPU's real name."),
    click.option("--encoding", metavar="NAME", help="Of the files, such as cp1251 or gbk."),
)


def filters_of(given: dict[str, Any], kind: str | None = "kernel") -> "Filters":
    words, serving = given.pop("words", None), given.pop("serving")
    if given.pop("kernel", False):
        if serving:
            raise click.UsageError("Give --kernel or --serving, not both.")
        kind = "kernel"
    words = " ".join(words) if isinstance(words, tuple) else words
    chosen = {name: value for name, value in given.items() if value not in ((), False)}
    return ledger.Filters(
        **chosen | {"words": words or None, "kind": "serving" if serving else kind}
    )


def search_of(given: dict[str, Any]) -> "Filters":
    """For a listing, where words and an entrant find serving runs too."""
    from projections.queries.filters import default_kind

    return filters_of(given, default_kind(given.get("words"), given.get("entrant")))


def declared_of(given: dict[str, Any]) -> tuple["Declared", list[str]]:
    """What was declared, and the paths of definitions and solutions."""
    library = [*given.pop("definition"), *given.pop("solution")]
    return ledger.Declared(**given), library


def vkey_of(given: str | None) -> str | None:
    from pathlib import Path

    from ledger.base.text import read_text

    if given is None or given.count("+") >= 2:
        return given
    if not Path(given[:4000]).is_file():
        return given or " "  # an empty variable must not pass for no key at all
    return read_text(Path(given), 4096).strip() or " "
