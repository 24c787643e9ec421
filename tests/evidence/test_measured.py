"""What the runners measured, beside the claims in a ranking."""

from contextlib import ExitStack
from itertools import count
from unittest.mock import patch

import httpx
import pytest

from ledger import Ledger
from projections.model.run import Run
from tests.support import ORIGIN, TRACES, granted, run_document, run_of, runs, write_lines
from tests.support.commands import serving
from tests.support.histories import ENVIRONMENT

HOLDS = (
    "The 0.5% lead of triton_8_warps over triton_4_warps holds in all 6 passes: "
    "the claims, and 5 reruns of both by 2 runners."
)


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    """All six H100 passes: the first as the claims, and each card as a runner."""
    location = tmp_path_factory.mktemp("sample") / "ledger"
    first, *later = sorted(TRACES.glob("h100-*"))
    with Ledger.create(location, origin=ORIGIN) as book:
        book.ingest(first)
        for card in ("card-a", "card-b"):
            with granted(book, "runner", card) as runner:
                runner.rerun([path for path in later if card in path.name])
        return location, run_of(book, "triton_8_warps")


def test_the_samples_lead_holds_in_all_six_passes(sample, kledger):
    location, best = sample
    said = kledger("rank", best, "--ledger", location).out
    assert HOLDS in said
    assert "0.1% in 5 reruns" in said
    ranking = kledger.json("rank", best, "--by", "measured", "--ledger", location)
    found = ranking["runs"][0]["measured"]
    assert (found["low"], found["high"]) == pytest.approx((90_660, 90_750), abs=5)
    assert (found["reruns"], found["runners"], found["failed"]) == (5, 2, 0)
    with serving(location, "--read-only") as url, httpx.Client(base_url=url) as web:
        answer = web.get(f"/api/v1/groups/{ranking['group']}?by=measured").json()
        assert answer == ranking | {"next": None}
        page = web.get(f"/groups/{ranking['group']}").text
        assert all(part in page for part in (HOLDS, "0.1% in 5 reruns", "?by=measured"))
        assert "Ranking by measured" in web.get(f"/groups/{ranking['group']}?by=measured").text


def test_a_trust_file_decides_whose_measurements_are_shown(sample):
    location, best = sample
    with Ledger(location) as book:
        grants = book.view().keys()
        [card_b] = [grant.key for grant in grants if grant.name == "card-b"]
        ranking = book.view(trust={"runners": [card_b]}).rank(best)
    assert ranking.runs[0].measured.reruns == 2
    assert (ranking.lead.rerun_passes, ranking.lead.runners) == (2, 1)


class Race(ExitStack):
    """Runs of one group, which are named by their claims, and runners that type reruns in."""

    def __init__(self, book):
        super().__init__()
        self.book, self.runners, self.minutes = book, {}, count()

    def claim(self, *values, unit="ns"):
        self.unit, (environment, manifest) = unit, ENVIRONMENT
        documents = [run_document(value, environmentDigest=environment) for value in values]
        for value, document in zip(values, documents, strict=True) if unit != "ns" else ():
            del document["spec"]["timing"]
            figure = {"metric": "speed", "statistic": "mean", "unit": unit, "value": value}
            document["spec"]["measurements"] = [figure]
        self.book.ingest(write_lines("runs.jsonl", [manifest, *documents]))
        self.digests = {run.value: run.digest for run in runs(self.book)}

    def rerun(self, runner, claim, *values):
        """None is a failure."""
        if runner not in self.runners:
            self.runners[runner] = self.enter_context(granted(self.book, "runner", runner))
        for value in values:
            result = {"latency": f"{value}{self.unit}"} if value else {"status": "timeout"}
            when = f"2026-02-01T00:{next(self.minutes):02}Z"
            typed = self.runners[runner].rerun_typed
            assert typed(self.digests[claim], gpu="H100", observed_at=when, **result).appended

    def ranking(self, **options):
        return self.book.view().rank(next(iter(self.digests.values())), **options)


@pytest.fixture
def race(book):
    with Race(book) as started:
        yield started


@pytest.mark.parametrize(
    ("reruns", "verdict", "passes"),
    [
        ({"a": ([100, 101], [102]), "b": ([103], [104])}, "holds", 2),  # b's machine is slower
        ({"a": ([103, 100], [102, 104])}, "within_spread", 2),  # though a's latest words hold
        ({"a": ([101], [101])}, "within_spread", 1),
        ({"a": ([100], [101]), "b": ([101], [100])}, "within_spread", 2),
        ({"a": ([150], [101])}, "reversed", 1),
        ({"a": ([None, 100], [101])}, "leader_failed", 1),
        ({"a": ([100], []), "b": ([], [101])}, "unmeasured", 0),
    ],
)
def test_a_lead_is_judged_within_each_runners_own_measurements(race, reruns, verdict, passes):
    race.claim(100, 101)
    assert race.ranking().lead is None
    for runner, (first, second) in reruns.items():
        race.rerun(runner, 100, *first)
        race.rerun(runner, 101, *second)
    lead = race.ranking().lead
    assert (lead.verdict, lead.rerun_passes, lead.margin) == (verdict, passes, pytest.approx(0.01))


@pytest.mark.parametrize(
    ("unit", "order"),
    [
        ("ns", [(200, 2), (100, 1), (50, None)]),
        ("tflops", [(100, 2), (200, 1), (50, None)]),
    ],
)
def test_ordering_by_measured_changes_no_rank(race, unit, order):
    race.claim(100, 200, 50, unit=unit)
    race.rerun("a", 100, 300)
    race.rerun("a", 200, 200)
    race.rerun("a", 50, 1 if unit == "ns" else 999)
    race.book.retract(race.digests[50], "Why")
    ranking = race.ranking(by="measured")
    assert [(run.value, run.rank) for run in ranking.runs] == order
    assert ranking.lead.verdict == "reversed"
    assert race.ranking(by="measured", offset=1, limit=1).runs == ranking.runs[1:2]
    assert [run.rank for run in race.ranking().runs] == [1, 2, None]


def test_no_runner_outvotes_the_others_and_only_reruns_that_count_are_used(race):
    race.claim(100)
    race.rerun("busy", 100, 50, 51, 52, 53, None)
    race.rerun("b", 100, 100)
    race.rerun("c", 100, 104)

    def measured():
        return tuple(race.ranking().runs[0].measured.model_dump().values())

    assert measured() == (100, 50, 104, 6, 3, 1, 7)
    race.book.bar("sha256:" + "a" * 64, "Why", start="2026-02-01", until="2026-02-01T00:05")
    assert measured() == (102, 100, 104, 2, 2, 0, 2)
    race.book.revoke("c", "Stolen", compromised_since=0)
    assert measured() == (100, 100, 100, 1, 1, 0, 1)


def test_a_page_of_a_large_ranking_reads_only_its_own_runs_and_those_with_reruns(race):
    race.claim(*range(1000, 1400))
    race.rerun("a", 1399, 1399)
    with patch.object(Run, "__init__", autospec=True, side_effect=Run.__init__) as reading:
        ranking = race.ranking(by="measured", limit=3)
    assert [run.value for run in ranking.runs] == [1399, 1000, 1001]
    assert reading.call_count < 10
