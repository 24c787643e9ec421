"""The entry point: the commands by user, and every failure as a message and an exit code."""

import errno
import gc
import logging
import os
import sqlite3
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from typing import Any

import click

from ledger.base.errors import BadInput, LedgerError, Unavailable
from ledger.cli import terminal
from ledger.cli.command import common_options, writing_options
from ledger.cli.shell import Shell
from ledger.signing.key_text import refuse_private_key

SECTIONS = {
    "To start": {"demo": "demo", "keys": "init", "overview": "status"},
    "For everyone": {
        "best": "best",
        "standings": "standings",
        "runs": "runs show history rank records compare cite",
        "changes": "diff",
        "overview": "log",
    },
    "For kernel authors": {
        "submit": "submit",
        "remarks": "attest dispute withdraw",
        "manifests": "manifest",
    },
    "For runners, who repeat measurements": {"reruns": "queue checkout rerun"},
    "For maintainers": {
        "ingest": "ingest",
        "sync": "sync",
        "corrections": "retract reinstate supersede bar",
        "remarks": "disputes resolve hide erase",
        "keys": "key",
        "policy": "policy",
        "hosting": "serve publish clone rebuild",
    },
    "For researchers": {"proofs": "export"},
    "For auditors and witnesses": {
        "audit": "audit checkpoint",
        "proofs": "prove verify",
        "witness": "witness",
    },
}
"""Each section's commands, by the module that defines them."""

_MODULE_OF = {
    name: module
    for section in SECTIONS.values()
    for module, names in section.items()
    for name in names.split()
}


class _Root(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULE_OF)

    def get_command(self, ctx: click.Context, name: str) -> Any:
        module = _MODULE_OF.get(name)
        return getattr(import_module(f"ledger.cli.{module}"), name) if module else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, section in SECTIONS.items():
            names = " ".join(section.values()).split()
            with formatter.section(title):
                formatter.write_dl(
                    [(n.ljust(10), self.get_command(ctx, n).get_short_help_str(64)) for n in names]
                )


@click.group(
    cls=_Root,
    params=[*common_options(), *writing_options(hidden=False)],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="kernel-ledger")
def kledger() -> None:
    """A signed, append-only ledger of GPU-kernel benchmark results.

    Start with `kledger demo`. `kledger COMMAND --help` gives a command's options and examples.

    To name a run, give its digest or the start of that, its KernelIndex id, or its source's id
    such as submission/21578. The tree size is the number of entries in the log.

    Exit codes: 0 done, 1 verification failed, 2 bad input, 3 not allowed, 4 unavailable.
    """


class _Warnings(logging.Handler):
    """Prints warnings to standard error, but not one twice in a row."""

    def __init__(self, shell: Shell) -> None:
        super().__init__()
        self._shell, self._last = shell, ""

    def emit(self, record: logging.LogRecord) -> None:
        if (text := record.getMessage()) != self._last:
            self._last = text
            self._shell.meter.clear()
            terminal.warn(f"{record.levelname.lower()}: {text}")


def run(arguments: Sequence[str]) -> int:
    shell = Shell()
    logging.getLogger("kledger").addHandler(warnings := _Warnings(shell))
    try:
        try:
            _refuse_key_text(shell, arguments)
            code = kledger.main(list(arguments), "kledger", obj=shell, standalone_mode=False)
            sys.stdout.flush()
            return int(code or 0)
        finally:
            logging.getLogger("kledger").removeHandler(warnings)
            shell.close()
    except (BrokenPipeError, SystemExit):  # click turns the one into the other
        return _pipe_closed()
    except click.Abort as error:
        return _interrupted(error.__cause__ or error)
    except KeyboardInterrupt as error:
        return _interrupted(error)
    except click.UsageError as error:
        if isinstance(error, click.exceptions.NoArgsIsHelpError):
            click.echo(error.format_message())
            return 0 if error.ctx.parent is None else 2
        path = error.ctx.command_path if error.ctx else "kledger"
        shell.json |= "--json" in arguments
        return _failed(shell, BadInput(f"{error.format_message()}\nSee `{path} --help`."))
    except Exception as error:
        return _failed(shell, _explained(error))


def _refuse_key_text(shell: Shell, arguments: Sequence[str]) -> None:
    """Before any parser can quote it. A key without quotes is spread over many arguments."""
    try:
        refuse_private_key(" ".join(arguments), "the command line")
    except BadInput:
        shell.json = "--json" in arguments
        raise


def main() -> None:
    gc.set_threshold(200_000)  # most objects here live briefly and hold no cycles
    sqlite3.register_adapter(bytes, bytes)  # or it searches for one, for every value that is bound
    for stream in (sys.stdout, sys.stderr):
        with suppress(AttributeError):
            stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    code = run(sys.argv[1:])
    gc.freeze()  # spares the collector a last pass over everything
    sys.exit(code)


def _explained(error: Exception) -> LedgerError:
    if isinstance(error, LedgerError):
        return error
    if isinstance(error, UnicodeEncodeError):
        return BadInput("an argument is not UTF-8 text")
    if isinstance(error, OSError) and error.errno == errno.ENOSPC and not error.filename:
        return Unavailable(  # a failed write does not say which file it was to
            f"{error.strerror}, either where this command writes or in the temporary folder, "
            "which TMPDIR can move"
        )
    if isinstance(error, OSError):
        cause = ": ".join(str(part) for part in (error.filename, error.strerror or error) if part)
        misnamed = isinstance(error, (NotADirectoryError, IsADirectoryError, FileExistsError))
        return BadInput(cause) if misnamed else Unavailable(cause)
    if getattr(error, "sqlite_errorname", None):
        return Unavailable(f"a temporary database: {error}")
    if os.environ.get("KLEDGER_DEBUG"):
        raise error
    return Unavailable(
        f"a fault in kernel-ledger ({type(error).__name__}: {error}); "
        "please report it, with the output of the same command under KLEDGER_DEBUG=1"
    )


def _failed(shell: Shell, error: LedgerError) -> int:
    with suppress(OSError):
        terminal.warn("\n".join([f"error: {error}", *getattr(error, "__notes__", ())]))
        if shell.json and not shell.answered:
            message = str(error).encode(errors="replace").decode()
            terminal.emit({"ok": False, "error": message, "exit_code": error.exit_code})
    return error.exit_code


def _interrupted(error: BaseException) -> int:
    """A job that commits in steps notes on the error how far it came."""
    said = "Interrupted. Whatever was committed stays, and no commit is half done."
    terminal.warn("\n".join([said, *getattr(error, "__notes__", ())]))
    return 130


def _pipe_closed() -> int:
    """The reader has seen enough. Python would complain at exit of what it could not flush."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    return 141
