"""The `manifest` commands, which need no ledger."""

from typing import TYPE_CHECKING

import click

import ledger
from ledger.cli import terminal
from ledger.cli.command import command
from ledger.cli.shell import Shell
from ledger.cli.terminal import say
from ledger.present.words import count

if TYPE_CHECKING:
    from ledger.reports import ManifestDigest

_manifest_paths = click.argument(
    "paths",
    nargs=-1,
    required=True,
    metavar="PATH...",
    help="JSON or YAML files, or folders of them.",
)


@command()
@_manifest_paths
def validate(shell: Shell, paths: tuple[str, ...]) -> None:
    """Check manifests and bundles, in JSON or YAML.

    \b
    kledger manifest validate run.yaml bundle.json
    """
    found = ledger.manifest_digests(paths)
    shell.answer(found, lambda _: say(f"{count(len(found), 'manifest')}, all valid."))


@command()
@_manifest_paths
def digest(shell: Shell, paths: tuple[str, ...]) -> None:
    """Print each manifest's digest.

    \b
    kledger manifest digest workload.yaml
    """

    def show(found: list["ManifestDigest"]) -> None:
        for each in found:
            say(each.digest if len(found) == 1 else f"{each.digest}  {each.kind}  {each.title}")

    shell.answer(ledger.manifest_digests(paths), show)


@command()
@click.argument(
    "kind", default="BenchmarkRun", help="The kind of manifest. The default is BenchmarkRun."
)
def schema(shell: Shell, kind: str) -> None:
    """Print the JSON Schema of one kind of manifest.

    \b
    kledger manifest schema WorkloadCase
    """
    shell.answer(ledger.manifest_schema(kind), terminal.emit)


manifest = click.Group(
    "manifest", [validate, digest, schema], help="Check manifests; print digests and schemas."
)
