"""`--help` and the docstrings are the reference: they are complete, and their examples work."""

import inspect
import re
import shlex
import shutil
from pathlib import Path

import click
import pytest

import ledger
from ledger import Key, Ledger
from ledger.cli.main import kledger as root
from ledger.cli.main import run
from tests.support import TRACES
from tests.support.commands import commands

EXAMPLES = [
    line.strip()
    for _, command in commands()
    for line in command.help.partition("\b")[2].splitlines()
    if line.strip()
]
# These wait for ever, or need a server, a GPU or files of the user's own. They are only parsed.
NOT_RUN = re.compile(
    r"https://| serve | --follow| -- | sync | manifest (validate|digest) |results\.csv|--witnesses"
)
# What an example takes for granted, by the start of its command.
GRANT = "key grant runner.key.pub --role runner --name lab --operator lab --machine node"
BEFORE = {
    "bar 'stack v1.0' --lift": "bar 'stack v1.0' --reason Broken --yes",
    "reinstate --submission": "retract ec6977c0 --reason Broken",
    "disputes --gpu": "dispute ec6977c0 --type other --reason Broken",
    "resolve": "dispute ec6977c0 --type other --reason Broken",
    "withdraw": "attest ec6977c0 --type reproduced --note Same",
    "key retire": "key rotate --log",
    "rerun": GRANT,
    "verify": "export snapshot/",
}


def test_every_option_and_argument_has_help():
    for path, command in [((), root), *commands()]:
        for parameter in command.params:
            assert parameter.help, f"{' '.join(path)}: {parameter.name}"


def test_no_summary_is_cut_short_in_a_list_of_commands(kledger):
    groups = {path[:-1] for path, _ in commands()}
    for group in groups:
        assert "...\n" not in kledger(*group, "--help").out.partition("\n")[2]


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    """A folder with the demo's ledger, its keys, and the files that the examples name."""
    folder = tmp_path_factory.mktemp("examples")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KLEDGER_HOME", str(folder / "home"))
        assert run(["demo", str(folder / ".kledger"), "--json"]) == 0
        with Ledger(folder / ".kledger") as demo:
            (folder / "log.vkey").write_text(demo.view().status().vkey)
    Key().save(folder / "runner.key")
    Key().save(folder / "new.key")
    (folder / "traces").mkdir()
    shutil.copy(TRACES / "h200-pass-1.jsonl", folder / "traces")
    shutil.copy(TRACES / "h100-card-a-pass-3.jsonl", folder / "traces.jsonl")
    shutil.copy(TRACES.parent / "definition.json", folder)
    shutil.copytree(TRACES.parent / "solutions", folder / "solutions")
    return folder


@pytest.mark.parametrize("example", [each for each in EXAMPLES if not NOT_RUN.search(each)])
def test_an_example_works_on_the_demo(example, prepared, kledger, monkeypatch):
    arguments = arguments_of(example)
    if arguments[0] != "init" and arguments[:2] != ["key", "new"]:
        shutil.copytree(prepared, ".", dirs_exist_ok=True)
    if arguments[0] == "demo":
        Path(".kledger").rename("kledger-demo")
    monkeypatch.setenv("KLEDGER_HOME", "home")
    for start, earlier in BEFORE.items():
        if shlex.join(arguments).startswith(start):
            kledger(*shlex.split(earlier))
    if arguments[0] == "rerun":
        monkeypatch.setenv("KLEDGER_KEY", "runner.key")
    confirmed = ["--yes"] if arguments[0] in ("retract", "reinstate", "bar") else []
    outcome = kledger(*arguments, *confirmed)
    assert outcome.out, outcome.err


def test_every_example_parses():
    for example in EXAMPLES:
        command, arguments = root, arguments_of(example)
        while isinstance(command, click.Group):
            command = command.get_command(None, arguments.pop(0))
        assert command.make_context("kledger", arguments).command is command


def arguments_of(example):
    program, *arguments = shlex.split(example.partition(" > ")[0])
    assert program == "kledger"
    return arguments


def public_callables():
    """Each with its name, its parameters and its docstring. A class has its constructor's too."""
    for name in ledger.__all__:
        thing = getattr(ledger, name)
        if not inspect.isclass(thing):
            yield name, inspect.signature(thing).parameters, thing.__doc__
            continue
        ours = [c for c in thing.__mro__ if c.__module__.startswith(("ledger", "projections"))]
        members = {key: value for each in reversed(ours) for key, value in vars(each).items()}
        yield name, (), thing.__doc__
        if fields := getattr(thing, "model_fields", None):
            yield name, fields, thing.__doc__
        elif "__init__" in members and name != "LedgerView":  # which only `Ledger.view` makes
            both = f"{thing.__doc__}\n{thing.__init__.__doc__}"
            yield name, inspect.signature(thing).parameters, both
        for key in members:
            member = getattr(thing, key, None)
            if not key.startswith("_") and (inspect.isfunction(member) or inspect.ismethod(member)):
                yield f"{name}.{key}", inspect.signature(member).parameters, member.__doc__


def test_every_public_callable_has_a_docstring_that_describes_each_parameter():
    lacking = []
    for name, parameters, docstring in public_callables():
        described = {"self", *re.findall(r"^ +(\w+): \S", docstring or "", re.MULTILINE)}
        if not docstring:
            lacking.append(name)
        lacking += [f"{name}({each})" for each in parameters if each not in described]
    assert lacking == []
