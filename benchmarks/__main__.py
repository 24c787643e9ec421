"""`make bench`: each figure as a ratio to a baseline from the same run, as Markdown tables."""

import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from benchmarks import bulk, generate, load, questions, shapes
from benchmarks.measure import IMPORTS, KLEDGER, git_rates, medians, print_row

_MILLION = 1_000_000  # measured once; smaller ledgers are measured three times


@click.command()
@click.option("--full", is_flag=True, help="1,000,000 events; needs 45 minutes and 8 GB of disk.")
@click.option(
    "--catalog", type=click.Path(exists=True, path_type=Path), help="A KernelIndex export."
)
def main(full: bool, catalog: Path | None) -> None:
    sizes = (20_000, 100_000, _MILLION) if full else (20_000, 100_000)
    with TemporaryDirectory() as name:
        work = Path(name)
        os.environ["KLEDGER_HOME"] = str(work / "home")
        for setting in ("KLEDGER_KEY", "PYTHONDONTWRITEBYTECODE"):  # an install has its bytecode
            os.environ.pop(setting, None)
        columns = "Seconds", "Events/s", "Ratio", "S or V", "MB", "Main process"
        print_row("Ledger", "Command", *columns, head=True)
        if catalog:
            _bulk("catalog", bulk.measure(catalog, None, work, 3), work / "ingested")
        built = {size: generate.build(work / str(size), size) for size in sizes}
        figures = {}
        for size in sizes[1:]:
            generate.write_input(source := work / "input.jsonl", size)
            figures[size] = bulk.measure(
                source, work / str(size), work, 1 if size == _MILLION else 3
            )
            _bulk(f"{size:,}", figures[size], work / str(size))
        small, large = sizes[0], sizes[-1]
        if full:
            print_row("Cost per event, 1,000,000 events to 100,000", "Ratio", head=True)
            for command, at_large in figures[large].items():
                print_row(command, f"{figures[100_000][command].ratio / at_large.ratio:.2f}")
        _lookups({size: (work / str(size), built[size]) for size in (small, large)})
        questions.report(work / str(small), work / str(large))
        print_row("Shape", "Command", "CPU ms at a tenth", "CPU ms", "Ratio", head=True)
        for shape, command, tenth, whole in shapes.measure(work):
            print_row(
                shape, command, f"{tenth * 1e3:.0f}", f"{whole * 1e3:.0f}", f"{whole / tenth:.1f}"
            )
        for size in sizes[1:]:
            _served(size, load.rates(work / str(size), built[size], 10 if size == _MILLION else 3))
    if shutil.which("git") and shutil.which("ssh-keygen"):
        print_row("One SSH-signed git commit a result", "Results/s", head=True)
        for label, rate in zip(
            ("writing", "verifying"), git_rates(300 if full else 100), strict=True
        ):
            print_row(label, f"{rate:,.0f}")


def _bulk(label: str, figures: dict[str, bulk.Figures], folder: Path) -> None:
    for command, found in figures.items():
        print_row(
            label,
            command,
            f"{found.seconds:.1f}",
            f"{found.rate:,.0f}",
            f"{found.ratio:.3f} {'S' if command.startswith('ingest') else 'V'}",
            f"{found.baseline:,.0f}",
            f"{found.megabytes:.0f}",
            f"{found.main_share:.0%}",
        )
    print_row(
        label, "log on disk", "", "", f"{bulk.bytes_an_event(folder):,.0f} B an event", "", "", ""
    )


def _served(size: int, rates: dict[str, float]) -> None:
    print_row(f"HTTP, {size:,} events", "Requests/s", "Ratio", head=True)
    for kind, label in (
        ("empty", "an empty route"),
        ("page", "a run page in the largest group"),
        ("pages", "1,000 different run pages"),
        ("attest", "attesting"),
    ):
        print_row(label, f"{rates[kind]:,.0f}", f"{rates[kind] / rates['empty']:.2f}")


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
    print_row("In the largest group", f"ms at {small:,}", f"ms at {large:,}", "Ratio", head=True)
    for name in commands:
        before, after = seconds[f"{name} {small}"], seconds[f"{name} {large}"]
        print_row(name, f"{before * 1e3:.0f}", f"{after * 1e3:.0f}", f"{after / before:.2f}")
    imports, show = seconds["imports"], seconds[f"show {large}"]
    print_row(
        f"show, to importing the libraries ({imports * 1e3:.0f} ms)",
        "",
        "",
        f"{show / imports:.2f}",
    )


if __name__ == "__main__":
    main()
