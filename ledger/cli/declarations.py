"""The options with which `ingest`, `submit` and `rerun` are told what their files leave out."""

from typing import Any

import click

import ledger
from ledger.cli import mappings
from ledger.cli.headings import under
from ledger.cli.options import together

_declaration = under("What the files leave out")

options = together(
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
    *mappings.OPTIONS,
)


def declared_of(given: dict[str, Any]) -> tuple["ledger.Declared", list[str]]:
    """From the values of `options`: what was declared, and paths of definitions and solutions."""
    mappings.gather(given)
    library = [*given.pop("definition"), *given.pop("solution")]
    return ledger.Declared(**given), library
