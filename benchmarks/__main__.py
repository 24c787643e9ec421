"""`make bench`: each figure as a ratio to a baseline from the same run, as Markdown tables."""

import os
import shutil
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from benchmarks import generate, load
from benchmarks.measure import IMPORTS, KLEDGER, cost, git_rates, medians, signature_rates
from ledger import Ledger
from ledger.base.sqlite import connect

_TARGETS = {
    "ingest": "≥ 0.2 S",
    "audit, log only": "≥ 1.8 V",
    "audit": "≥ 1.1 V",
    "rebuild": "≥ 2 V",
}
Rates = dict[str, float]  # each command's events a second, as a ratio to its baseline


@click.command()
@click.option("--full", is_flag=True, help="1,000,000 events; needs half an hour and 8 GB of disk.")
@click.option(
    "--catalog", type=click.Path(exists=True, path_type=Path), help="A KernelIndex export."
)
def main(full: bool, catalog: Path | None) -> None:
    sizes = (20_000, 100_000, 1_000_000) if full else (20_000, 100_000)
    with TemporaryDirectory() as name:
        work = Path(name)
        os.environ["KLEDGER_HOME"] = str(work / "home")
        for setting in ("KLEDGER_KEY", "PYTHONDONTWRITEBYTECODE"):  # an install has its bytecode
            os.environ.pop(setting, None)
        _row(
            "Ledger", "Command", "Seconds", "Events/s", "Ratio", "Target", "S or V", "MB", head=True
        )
        if catalog:
            _bulk("catalog", catalog, work / "ingested", work)
        built, rates = {}, {}
        for size in sizes:
            built[size] = generate.build(work / str(size), size)
            generate.write_input(work / "input.jsonl", size)
            rates[size] = _bulk(f"{size:,}", work / "input.jsonl", work / str(size), work)
        small, middle, large = sizes[0], sizes[-2], sizes[-1]
        _row(f"Cost an event, {large:,} to {middle:,}", "Ratio (target ≤ 1.3)", head=True)
        for command, rate in rates[large].items():
            _row(command, f"{rates[middle][command] / rate:.2f}")
        _lookups({size: (work / str(size), built[size]) for size in (small, large)})
        found = load.rates(work / str(large), built[large], 10 if full else 3)
        _row(f"HTTP, {large:,} events", "Requests/s", "Ratio (target ≥ 0.1)", head=True)
        for kind, label in (
            ("empty", "an empty route"),
            ("page", "a run page in the largest group"),
            ("pages", "1,000 different run pages"),
            ("attest", "attesting"),
        ):
            _row(label, f"{found[kind]:,.0f}", f"{found[kind] / found['empty']:.2f}")
    if shutil.which("git") and shutil.which("ssh-keygen"):
        _row("One SSH-signed git commit a result", "Results/s", head=True)
        for label, rate in zip(
            ("writing", "verifying"), git_rates(300 if full else 100), strict=True
        ):
            _row(label, f"{rate:,.0f}")


def _bulk(label: str, source: Path, folder: Path, work: Path) -> Rates:
    """Ingest `source` into an empty ledger; run the other commands on the ledger in `folder`."""
    fresh = work / "ingested"
    Ledger.create(fresh, origin="bench.example.org/ingest").close()
    commands: dict[str, list[object]] = {
        "ingest": ["ingest", source],
        "audit, log only": ["audit", "--full", "--log-only"],
        "audit": ["audit", "--full"],
        "rebuild": ["rebuild"],
        "export": ["export", work / "snapshot", "--overwrite"],
    }
    rates = {}
    for command, arguments in commands.items():
        where = fresh if command == "ingest" else folder
        spent, size = cost([*KLEDGER, *arguments, "--ledger", where]), _size(where)
        signing, verifying = signature_rates(where, size)
        baseline, unit = (signing, "S") if command == "ingest" else (verifying, "V")
        rate = size / spent.seconds
        rates[command] = rate / baseline
        cells = f"{spent.seconds:.1f}", f"{rate:,.0f}", f"{rates[command]:.2f} {unit}"
        _row(
            label,
            command,
            *cells,
            _TARGETS.get(command, ""),
            f"{baseline:,.0f}",
            f"{spent.megabytes:.0f}",
        )
    with closing(connect(folder / "log.db", "mode=ro")) as db:
        [(blobs,)] = db.execute("SELECT sum(length(data)) FROM blobs")
    stored = ((folder / "log.db").stat().st_size - blobs) / size
    _row(label, "log on disk", "", "", f"{stored:,.0f} B an event", "≤ 2 KB", "", "")
    shutil.rmtree(fresh)
    return rates


def _lookups(ledgers: dict[int, tuple[Path, generate.Built]]) -> None:
    commands: dict[str, dict[int, list[object]]] = {}
    for size, (folder, built) in ledgers.items():
        earlier = ["--as-of", (built.crowded_since + built.size * 9) // 10]
        options: dict[str, list[object]] = {
            "show": [],
            "rank": [],
            "prove": ["--out", folder / "proof"],
            "attest": ["--type", "reproduced", "--note", "The same here."],
        }
        for command, rest in options.items():
            line = [*KLEDGER, command, built.crowded, "--ledger", folder, *rest]
            commands.setdefault(command, {})[size] = line
            if command != "attest":
                commands.setdefault(f"{command} --as-of", {})[size] = [*line, *earlier]
    lines = {
        f"{name} {size}": line for name, both in commands.items() for size, line in both.items()
    }
    seconds = medians({**lines, "imports": IMPORTS}, 7)
    small, large = ledgers
    _row("In the largest group", f"ms at {small:,}", f"ms at {large:,}", "Ratio (≤ 1.5)", head=True)
    for name in commands:
        before, after = seconds[f"{name} {small}"], seconds[f"{name} {large}"]
        _row(name, f"{before * 1e3:.0f}", f"{after * 1e3:.0f}", f"{after / before:.2f}")
    imports, show = seconds["imports"], seconds[f"show {large}"]
    _row(
        f"show, to importing the libraries ({imports * 1e3:.0f} ms)",
        "",
        "",
        f"{show / imports:.2f}",
    )


def _size(folder: Path) -> int:
    with Ledger(folder) as ledger:
        return ledger.view().size


def _row(*cells: str, head: bool = False) -> None:
    line = f"| {' | '.join(cells)} |"
    click.echo(f"\n{line}\n|{'---|' * len(cells)}" if head else line)


if __name__ == "__main__":
    main()
