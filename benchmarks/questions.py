"""What `best`, searches, standings and the pages cost on a small and a large generated ledger.

    python -m benchmarks.questions SMALL LARGE

All figures are CPU time. Each ledger gains attestations, which are the commits between requests.
"""

import asyncio
import gc
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import median
from urllib.parse import quote, urlencode

import click
import httpx

from benchmarks.generate import BOARD
from benchmarks.measure import KLEDGER, cost, print_row
from benchmarks.subjects import Subjects
from ledger import Filters, Key, Ledger
from ledger.events.types import Type
from ledger.opened.writer import EventWriter, reasoned
from ledger.server import counting
from ledger.server.allowance import Allowance
from ledger.server.app import create_app
from ledger.server.host import Host

_TIMES = 3
_LONG_ENOUGH = 1.0  # seconds; what has taken this long in all is not tried again
_SITE = "http://localhost"
_GROUPS = 10  # of `best`, as the command prints

Asked = dict[str, str]  # a filter's value by its name, and perhaps `as_of`
Measure = Callable[[], float]  # it gives the seconds of one try


class Generated:
    """One of the two ledgers: its questions, by labels that both share, and what each costs."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        with Ledger(folder) as ledger:
            view = ledger._opened.view()
            self.size, self.subjects = view.size, Subjects.of(view)
        self._counted: dict[object, object] = {}

    def best_queries(self) -> dict[str, Asked]:
        operation, batch = self.subjects.operation, self.subjects.batch
        return {
            "one operation": {"words": operation},
            "with an axis": {"words": f"{operation} batch={batch}"},
            "a nearest size": {"words": f"{operation} batch={batch + 1}"},
            "`norm bf16 --gpu b200`": {"words": "norm bf16", "gpu": "b200"},
            "`--operation NAME`": {"operation": operation},
            "`--min-level verified`": {"min_level": "verified"},
            "no terms": {},
            "a word that matches nothing": {"words": "quaternion"},
            "a typo": {"words": operation.replace("fused", "fusde")},
            "`--as-of`": {"words": operation, "as_of": str(self.size * 9 // 10)},
            "the largest group": {"group": self.subjects.crowded.grp},
        }

    def pages(self) -> dict[str, str]:
        about, row = self.subjects, self.subjects.ingest
        ids = {
            "a run": row.run,
            "a group": row.grp,
            "a manifest": row.implementation,
            "a submission": f"{row.source}:{row.external_id}",
            "an entry": f"entry {row.entry}",
            "a comparison key": about.comparison_key,
            "an unknown digest": "0123456789abcdef",
        }
        return {
            "home": "/",
            "best, one operation": _url("/best", q=about.operation),
            "best, from an operation's page": _url("/best", operation=about.operation_digest),
            "best, broad words and a GPU": _url("/best", q="norm bf16", gpu="b200"),
            "best, no terms": "/best",
            "results, one operation": _url("/", q=about.operation),
            "results, broad words and a GPU": _url("/", q="norm bf16 b200"),
            **{f"search for {kind}": _url("/", q=word) for kind, word in ids.items()},
            "operation": f"/operations/{about.operation}",
            "GPU": "/gpus/B200",
            "entrant": f"/entrants/{quote(about.entrant)}",
            "standings, no source": "/standings",
            f"standings of `{BOARD}`": _url("/standings", source=BOARD),
            "feed": "/feed.xml",
            "feed of an entrant": _url("/feed.xml", entrant=about.entrant),
            "feed of a group": _url("/feed.xml", group=row.grp),
            "feed of an operation": _url("/feed.xml", operation=about.operation),
            "feed of a GPU": _url("/feed.xml", gpu="B200"),
            "group": f"/groups/{row.grp}",
            "the largest group": f"/groups/{about.crowded.grp}",
            "feed of the largest group": _url("/feed.xml", group=about.crowded.grp),
        }

    def command(self, *arguments: str) -> float:
        return cost([*KLEDGER, *arguments, "--ledger", self.folder]).cpu_seconds

    def best_command(self, label: str) -> float:
        asked = self.best_queries()[label]
        words = asked.pop("words", "").split()
        options = [f"--{name.replace('_', '-')}={value}" for name, value in asked.items()]
        return self.command("best", *words, *options)

    def best_in_process(self, label: str) -> float:
        """On a ledger just opened, so that nothing is kept from the try before."""
        asked = self.best_queries()[label]
        with Ledger(self.folder) as ledger:
            view = ledger.view(asked.pop("as_of", None))
            return _cpu_of(lambda: view.best(Filters.model_validate(asked), limit=_GROUPS))

    def count_as_a_server_starts(self) -> float:
        """It is slow, so it is done once, and each later server is handed the figures."""
        with Ledger(self.folder) as ledger:
            view = ledger._opened.view()
            seconds = _cpu_of(partial(counting.count, view))
            self._counted = dict(view.db.kept_figures)
        return seconds

    @contextmanager
    def server(self) -> Iterator["Server"]:
        with Ledger(self.folder) as ledger, asyncio.Runner() as runner:
            ledger._opened.projections.kept_figures.update(self._counted)
            yield Server(self, ledger, runner)


class Server:
    """The application inside this process, with no socket."""

    def __init__(self, generated: Generated, ledger: Ledger, runner: asyncio.Runner) -> None:
        self._ledger, self._runner = ledger, runner
        self._pages, self._run = generated.pages(), generated.subjects.ingest.run
        app = create_app(Host(ledger._opened), Allowance(hourly=1))
        self._web = httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url=_SITE)
        self._get("/log/0")  # which opens the connections

    def page(self, label: str) -> float:
        return _cpu_of(partial(self._get, self._pages[label]))

    def _get(self, url: str) -> None:
        self._runner.run(self._web.get(url)).raise_for_status()

    def commit(self) -> None:
        """It ends the life of every cached page and of the view that requests share."""
        writer = self._ledger._writer()
        note = reasoned(Type.ATTESTED, "The same here.", run=self._run, type="reproduced")
        EventWriter(Key(), writer.ledger_id, writer.target).commit([note])
        self._ledger.view()


def report(small_folder: Path, large_folder: Path) -> None:
    both = small, large = Generated(small_folder), Generated(large_folder)
    sizes = f"ms at {small.size:,}", f"ms at {large.size:,}", "Ratio"

    print_row("`best`", *_titled("Command", sizes), *_titled("In Python", sizes), head=True)
    for label in small.best_queries():
        commands = _medians([partial(each.best_command, label) for each in both], times=1)
        calls = _medians([partial(each.best_in_process, label) for each in both])
        print_row(label, *_compared(*commands), *_compared(*calls))

    print_row("Page", *_titled("First visit", sizes), *_titled("After a commit", sizes), head=True)
    counts = [each.count_as_a_server_starts() for each in both]
    print_row("the count at start-up, which first visits follow", *_compared(*counts), "", "", "")
    for label in small.pages():
        with small.server() as warm_up:
            warm_up.page(label)  # a process compiles each template once
        firsts, laters = zip(*(_visits(each, label) for each in both), strict=True)
        print_row(label, *_compared(*firsts), *_compared(*laters))

    print_row(f"At {large.size:,}", "`show`, ms", "`standings`, ms", "Ratio", head=True)
    show = partial(large.command, "show", large.subjects.crowded.run)
    standings = partial(large.command, "standings", "--source", BOARD)
    print_row(f"the source `{BOARD}`", *_compared(*_medians([show, standings])))


def _visits(generated: Generated, label: str) -> tuple[float, float]:
    """The page's seconds on a server that has just started, and again after a commit."""
    with generated.server() as server:

        def after_a_commit() -> float:
            server.commit()
            return server.page(label)

        first = server.page(label)
        [later] = _medians([after_a_commit])
        return first, later


def _medians(measures: list[Measure], times: int = _TIMES) -> list[float]:
    """The measures take turns, so that a slow spell of the machine falls on all alike."""
    rounds: list[list[float]] = []
    while len(rounds) < times and sum(map(sum, rounds)) < _LONG_ENOUGH * len(measures):
        rounds.append([measure() for measure in measures])
    return [median(tries) for tries in zip(*rounds, strict=True)]


def _cpu_of(work: Callable[[], object]) -> float:
    gc.freeze()  # as a server does; the collector would bill the work for what was here before
    started = time.process_time()
    work()
    return time.process_time() - started


def _compared(first: float, second: float) -> tuple[str, str, str]:
    return f"{first * 1e3:,.0f}", f"{second * 1e3:,.0f}", f"{second / first:.2f}"


def _titled(title: str, columns: tuple[str, ...]) -> tuple[str, ...]:
    return f"{title}, {columns[0]}", *columns[1:]


def _url(path: str, **parameters: str) -> str:
    return f"{path}?{urlencode(parameters)}"


@click.command(help=__doc__)
@click.argument("small", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("large", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(small: Path, large: Path) -> None:
    report(small, large)


if __name__ == "__main__":
    main()
