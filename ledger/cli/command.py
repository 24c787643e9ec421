"""The class of every command, and the shared options that it takes into the `Shell`."""

from collections.abc import Callable
from typing import Any

import click

from ledger.cli import headings
from ledger.cli.shell import Shell


def _put_in_shell(ctx: click.Context, parameter: click.Parameter, value: Any) -> None:
    if value not in (None, False):
        setattr(ctx.ensure_object(Shell), parameter.name or "", value)


def _shell_option(*names: str, **settings: Any) -> click.Option:
    """Its value goes into the Shell's field of that name, and not to the command."""
    return click.Option(names, expose_value=False, callback=_put_in_shell, **settings)


def common_options() -> list[click.Option]:
    return [
        _shell_option(
            "--ledger",
            "location",
            metavar="WHERE",
            help="The ledger to use: a folder, a postgresql:// or https:// URL, or a published "
            "copy. [env: KLEDGER_LEDGER; default: .kledger]",
        ),
        _shell_option(
            "--key", metavar="FILE", help="The private key to sign with. [env: KLEDGER_KEY]"
        ),
        _shell_option("--json", is_flag=True, help="Print the answer as one JSON value."),
    ]


def writing_options(*, hidden: bool) -> list[click.Option]:
    """They are rarely needed, so only `kledger --help` lists them."""
    return [
        _shell_option(
            "--offline",
            is_flag=True,
            hidden=hidden,
            help="Write without first checking the published copy for newer entries. [env: "
            "KLEDGER_OFFLINE=1]",
        ),
        _shell_option(
            "--confirm-clock",
            is_flag=True,
            hidden=hidden,
            help="Write even if the clock is over a year past the last entry.",
        ),
    ]


class Command(click.Command):
    """Takes the common options too, and receives the Shell as its first argument."""

    def __init__(
        self, *args: Any, reads: bool = False, signs_to_file: bool = False, **kwargs: Any
    ) -> None:
        """`reads` adds --as-of and its like, and `signs_to_file` adds --out."""
        super().__init__(*args, **kwargs)
        if reads:
            self.params += [
                _shell_option(
                    "--as-of",
                    metavar="POINT",
                    help="Answer as the ledger stood at this tree size or time.",
                ),
                _shell_option(
                    "--observed-before",
                    metavar="TIME",
                    help="Count only what was measured before this time.",
                ),
                _shell_option(
                    "--trust",
                    metavar="FILE",
                    help="A TOML file of the runners and tolerance that you accept.",
                ),
            ]
        if signs_to_file:
            self.params += [
                _shell_option(
                    "--out",
                    metavar="FILE",
                    help="Sign into this file, which you send to a maintainer to ingest.",
                ),
                _shell_option(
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
