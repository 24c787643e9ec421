"""A frozen ledger with bars must open in every release. Never regenerate `tests/format1-bars`.

Its runs are of 100, 200 and 300 ns, observed on January 1, 2 and 3. The last was rerun on
February 1. The answers below were worked out from the specification.
"""

import shutil
from pathlib import Path

import pytest

from ledger import Ledger, verify
from tests.support import ROOT, runs

FROZEN = ROOT / "tests/format1-bars"
VKEY = (FROZEN / "log.vkey").read_text().strip()
BARRED = ["BARRED"]

# After each entry: the bars in force, each run's rank or reasons, and the level of the last run.
AFTER = {
    8: ([], {100: 1, 200: 2, 300: 3}, "verified"),
    9: ([9], {100: BARRED, 200: 1, 300: 2}, "verified"),  # bars January 1
    10: ([9, 10], {100: BARRED, 200: 1, 300: 2}, "reported"),  # bars from February 1 on
    12: ([9, 10], {50: BARRED, 100: BARRED, 200: 1, 300: 2}, "reported"),  # a run of January 1
    13: ([9], {50: BARRED, 100: BARRED, 200: 1, 300: 2}, "verified"),  # lifts 10
    15: ([], {50: 1, 100: 2, 200: 3, 300: 4}, "verified"),  # a thief lifts 9
    16: ([16], dict.fromkeys((50, 100, 200, 300), BARRED), "reported"),  # and bars all
    17: ([9], {50: BARRED, 100: BARRED, 200: 1, 300: 2}, "verified"),  # voids 15 and 16
}


@pytest.mark.parametrize("kept_as", ["ledger", "published"])
def test_it_opens_audits_and_gives_the_same_answers(kept_as):
    with Ledger(shutil.copytree(FROZEN / kept_as, Path("copy"))) as frozen:
        assert frozen.audit(vkey=VKEY).checked == 19
        for entry, expected in AFTER.items():
            found = {run.value: run for run in runs(frozen, entry + 1)}
            bars = [bar.entry for bar in frozen.view(entry + 1).policy().bars]
            ranks = {value: run.rank or run.reasons for value, run in found.items()}
            assert (bars, ranks, found[300].evidence) == expected, entry
        assert [bar.reason for bar in frozen.view(11).policy().bars] == [
            "(erased)",
            "An update lets a solution read the expected outputs",
        ]


def test_its_snapshot_replays():
    assert verify(FROZEN / "snapshot", vkey=VKEY, replay=True, ledger=FROZEN / "published").replayed
