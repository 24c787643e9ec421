"""All that a program can rely on, as lines of text. A later release only adds lines.

`released.txt` has the lines of the last release. `python -m tests.releases.surface` prints today's.
"""

import inspect
import tempfile
from pathlib import Path

import click

import ledger
from ledger import reports
from ledger.cli.main import kledger
from ledger.server.allowance import Allowance
from ledger.server.app import create_app
from ledger.server.host import Host
from projections import answers


def lines():
    return sorted({*python_names(), *command_lines(), *routes(), *json_fields()})


def python_names():
    for name in ledger.__all__:
        public = getattr(ledger, name)
        yield f"python {name}"
        if fields := getattr(public, "model_fields", None):
            yield from (f"python {name}.{field}" for field in fields)
            continue
        if inspect.isclass(public) and issubclass(public, Exception):
            yield from (f"python {name} is a {base.__name__}" for base in public.__mro__[1:])
            continue
        if public is not ledger.LedgerView:  # only `Ledger.view` can make one
            yield from arguments(name, public)
        for member, value in inspect.getmembers(public) if inspect.isclass(public) else ():
            if not member.startswith("_"):
                yield f"python {name}.{member}"
                if inspect.isfunction(value) or inspect.ismethod(value):
                    yield from arguments(f"{name}.{member}", value)


def arguments(name, function):
    """A caller may give each by its name, some by their place, and may leave some out."""
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        yield f"python {name}({each.name})"
        if each.kind is each.POSITIONAL_OR_KEYWORD:
            yield f"python {name}({each.name}) is argument {place}"
        if each.default is not each.empty:
            yield f"python {name}({each.name}) is optional"


def command_lines(command=kledger, words="kledger"):
    yield words
    for option in command.params:
        if isinstance(option, click.Option):
            for flag in (*option.opts, *option.secondary_opts):
                yield f"{words} {flag}"
                yield from (f"{words} {flag} {c}" for c in getattr(option.type, "choices", ()))
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from command_lines(command.get_command(context, name), f"{words} {name}")


def routes():
    for path, methods in openapi()["paths"].items():
        for method, operation in methods.items():
            route = f"{method.upper()} {path}"
            yield route
            yield from (f"{route} ?{each['name']}" for each in operation.get("parameters", ()))


def json_fields():
    for module in (answers, reports):
        for name, model in inspect.getmembers(module, inspect.isclass):
            yield from (f"json {name}.{field}" for field in getattr(model, "model_fields", ()))


def openapi():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with ledger.Ledger.create(folder / "ledger", origin="example.org", home=folder) as empty:
            return create_app(Host(empty._opened), Allowance(1))._app.openapi()


if __name__ == "__main__":
    print(*lines(), sep="\n")
