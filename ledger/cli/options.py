"""Options and argument types that several commands use."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import click

import ledger
from ledger.cli.headings import under

if TYPE_CHECKING:
    from ledger import Declared, Filters

F = TypeVar("F", bound=Callable[..., Any])

_GROUP = "Only this group. Give the start of its id or comparison key."
LEVEL = click.Choice(["reported", "reproducible", "verified", "replicated"])
_filter = under("Filters")
_declaration = under("What the files leave out")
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


def _all(*options: Callable[[F], F]) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        for option in reversed(options):
            function = option(function)
        return function

    return decorate


filters = _all(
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

declarations = _all(
    _declaration(
        "--definition",
        multiple=True,
        metavar="PATH",
        help="A file or folder of problem definitions that are not near the traces.",
    ),
    _declaration(
        "--solution",
        multiple=True,
        metavar="PATH",
        help="A file or folder of solutions that are not near the traces.",
    ),
    _declaration(
        "--timezone",
        metavar="ZONE",
        help="The zone of times that have none, such as Europe/Berlin. [default: UTC]",
    ),
    _declaration(
        "--harness",
        type=click.Choice(["sol-execbench", "flashinfer-bench"]),
        help="The harness that wrote the traces, if they do not show it.",
    ),
    _declaration(
        "--harness-version", metavar="V", help="The harness's version, which traces do not record."
    ),
    _declaration(
        "--clocks",
        type=click.Choice(["locked", "unlocked"]),
        help="Whether the GPU's clocks were locked.",
    ),
    _declaration(
        "--gpu", metavar="NAME", help="The GPU's name, if the files give none or a vague one."
    ),
    _declaration(
        "--encoding", metavar="NAME", help="The files' text encoding, such as cp1251 or gbk."
    ),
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
