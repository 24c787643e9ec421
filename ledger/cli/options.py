"""Options and argument types that several commands use."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

import ledger
from ledger.base.text import read_text
from ledger.cli.headings import under

if TYPE_CHECKING:
    from ledger import Filters

F = TypeVar("F", bound=Callable[..., Any])

_GROUP = "Only this group. Give the start of its id or comparison key."
LEVEL = click.Choice(["reported", "reproducible", "verified", "replicated"])
_filter = under("Filters")
INDEX = click.IntRange(0, 2**53 - 1)
run = click.argument(
    "run", help="The run: its digest or the start of that, or its source's id (submission/21578)."
)
words = click.argument(
    "words", nargs=-1, help="What to search for, such as an operation, a size, a dtype or a GPU."
)
reason = click.option(
    "--reason", required=True, metavar="TEXT", help="Why you do this. The text is published."
)
limit = click.option("--limit", type=INDEX, metavar="N", help="Show at most N, or all if N is 0.")
vkey = click.option(
    "--vkey",
    metavar="KEY",
    help="The log's public key, or a file that holds it. `kledger status` prints it.",
)
group = click.option("--group", metavar="KEY", help=_GROUP)
witnesses = click.option(
    "--witnesses",
    metavar="FILE",
    help="A C2SP policy file, which lists the witnesses and how many must cosign.",
)
max_age = click.option(
    "--max-age",
    metavar="AGE",
    help="Fail unless the witnesses cosigned this recently, such as 2h or 7d.",
)


def together(*options: Callable[[F], F]) -> Callable[[F], F]:
    """Several options as one decorator. The help lists them in this order."""

    def decorate(function: F) -> F:
        for option in reversed(options):
            function = option(function)
        return function

    return decorate


def address(default_port: int) -> Callable[[F], F]:
    """Where a server listens."""
    return together(
        click.option(
            "--host", default="127.0.0.1", show_default=True, help="The address to listen on."
        ),
        click.option(
            "--port",
            type=click.IntRange(0, 65535),
            default=default_port,
            show_default=True,
            help="The port to listen on, or 0 for any free one.",
        ),
    )


filters = together(
    _filter("--source", help="Only this source, such as sol-execbench."),
    _filter("--gpu", help="Only this GPU or architecture, such as h100 or hopper."),
    _filter("--operation", help="Only this operation. Give part of its name, or its digest."),
    _filter("--project", help="Only this project. Give part of its name."),
    _filter("--entrant", help="Only this entrant. Give its whole name, as rankings show it."),
    _filter("--dtype", help="Only runs with a tensor of this type, such as bf16."),
    _filter(
        "--axis",
        multiple=True,
        metavar="NAME=VALUE",
        help="Only this size, such as M=128. You can repeat it.",
    ),
    _filter("--license", help="Only implementations under this licence, such as apache."),
    _filter("--with-source", is_flag=True, help="Only runs whose source code is known."),
    _filter("--level", type=LEVEL, help="Only runs with exactly this evidence level."),
    _filter("--min-level", type=LEVEL, help="Only runs with this evidence level or a higher one."),
    _filter(
        "--status",
        help="Only runs in this state: passed, failed, eligible, retracted, superseded, "
        "barred, or one kind of failure such as timeout.",
    ),
    _filter("--submission", help="Only runs that have this id at their source, such as 21578."),
    _filter("--implementation", help="Only this implementation. Give its name or digest."),
    _filter("--protocol", help="Only this protocol. Give part of its name, or its digest."),
    _filter(
        "--flag",
        type=click.Choice(["contested", "disputed", "faster_than_bound", "excessive_speedup"]),
        help="Only runs that have this flag.",
    ),
    _filter("--file", help="Only runs ingested from this file. Give its name or digest."),
    _filter("--group", metavar="KEY", help=_GROUP),
    _filter("--serving", is_flag=True, help="Only model-serving runs, in place of kernel runs."),
    _filter(
        "--kernel",
        is_flag=True,
        help="Only kernel runs. A search by words finds both kinds otherwise.",
    ),
)


def filters_of(given: dict[str, Any], kind: str | None = "kernel") -> "Filters":
    """From the values of `filters` and `words`. `kind` holds unless an option names one."""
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


def vkey_of(given: str | None) -> str | None:
    """The key that `--vkey` gives, as text or as the name of a file."""
    if given is None or given.count("+") >= 2:
        return given
    if not Path(given[:4000]).is_file():
        return given or " "  # an empty variable must not pass for no key at all
    return read_text(Path(given), 4096).strip() or " "
