"""What release 1.1 stored must open in every release. Never regenerate `tests/format1-release1.1`.

Its ledger has every type of event, two syncs of one table, a submission, and the cosignatures of
three witnesses. Its DOI and its lab are made up.
"""

import gzip
import json
import shutil
from pathlib import Path

import pytest

from ledger import Ledger, cite_snapshot, verify
from tests.releases.answers import every_answer_of_1_1
from tests.support import ROOT, runs
from tests.support.answers import assert_holds
from tests.support.submissions import AUTHOR

FROZEN = ROOT / "tests/format1-release1.1"
VKEY = (FROZEN / "log.vkey").read_text().strip()
WITNESSES = FROZEN / "witnesses.policy"
ANSWERS = json.loads(gzip.decompress((FROZEN / "answers.json.gz").read_bytes()))
SIZE = max(map(int, ANSWERS))


def opened(kept_as):
    return Ledger(shutil.copytree(FROZEN / kept_as, Path("copy")))


@pytest.mark.parametrize("kept_as", ["ledger", "published"])
def test_it_opens_audits_and_gives_the_same_answers(kept_as):
    with opened(kept_as) as frozen:
        report = frozen.audit(vkey=VKEY, witnesses=WITNESSES, sources=True)
        assert (report.checked, report.witnessed.size) == (SIZE, SIZE)
        assert report.sources.matched
        assert len({entry.type for entry in frozen.view().log()}) == 22
        for size, then in ANSWERS.items():
            assert_holds(json.loads(every_answer_of_1_1(frozen.view(size))), then)


def test_it_still_knows_who_submitted_and_what_vanished():
    with opened("published") as frozen:
        shown = [frozen.view().show(run.digest) for run in runs(frozen)]
    assert [run.submitted_by for run in shown if run.submitted_by] == [AUTHOR.fingerprint] * 2
    assert sorted(run.value for run in shown if run.unlisted) == [1000, 2000]


@pytest.mark.parametrize("name", ["snapshot", "snapshot-sqlite.zip"])
def test_its_snapshots_replay(name):
    assert verify(FROZEN / name, vkey=VKEY, replay=True, ledger=FROZEN / "published").replayed


def test_its_deposit_replays_from_its_own_log_and_is_cited_by_its_doi():
    assert verify(FROZEN / "snapshot.zip", vkey=VKEY, replay=True, witnesses=WITNESSES).replayed
    assert "10.5555/example" in cite_snapshot(FROZEN / "snapshot.zip").bibtex


def test_its_proof_meets_the_witnesses_quorum():
    proved = verify(FROZEN / "run.tlog-proof", vkey=VKEY, witnesses=WITNESSES)
    assert (proved.manifest["kind"], len(proved.existed_by.cosignatures)) == ("BenchmarkRun", 3)
