"""What format 1 stored must open in every release. Never regenerate `tests/format1`."""

import gzip
import json
import shutil
from pathlib import Path

import pytest

from ledger import Ledger, verify
from ledger.events.types import Type
from tests.support import ROOT
from tests.support.answers import assert_holds, every_answer

FROZEN = ROOT / "tests/format1"
VKEY = (FROZEN / "log.vkey").read_text().strip()


def without_erasures(answers):
    """Release 1.0 wrongly left an erasure out of the history of its run."""
    histories = [[m for m in moments if not m["cause"]["erases"]] for moments in answers["history"]]
    return answers | {"history": histories}


def with_closed_attestations(answers):
    """Release 1.0 wrongly counted the attestations that were hidden or withdrawn."""
    attested = [entry for entry in answers["log"] if entry["type"] == Type.ATTESTED]
    shown = sum(len(run["attestations"]) for run in answers["show"])
    assert answers["status"]["attestations"] == shown
    return answers | {"status": answers["status"] | {"attestations": len(attested)}}


@pytest.mark.parametrize("kept_as", ["ledger", "published"])
def test_it_opens_audits_and_gives_the_same_answers(kept_as):
    answers = json.loads(gzip.decompress((FROZEN / "answers.json.gz").read_bytes()))
    with Ledger(shutil.copytree(FROZEN / kept_as, Path("copy"))) as frozen:
        assert frozen.audit(vkey=VKEY).checked == max(map(int, answers))
        assert len({Type(entry.type) for entry in frozen.view().log()}) == 20
        for size, then in answers.items():
            now = json.loads(every_answer(frozen.view(size)))
            assert_holds(with_closed_attestations(without_erasures(now)), then)


@pytest.mark.parametrize("name", ["snapshot", "snapshot-csv", "snapshot-manifests"])
def test_its_snapshots_replay(name):
    assert verify(FROZEN / name, vkey=VKEY, replay=True, ledger=FROZEN / "published").replayed


def test_its_proof_verifies():
    assert verify(FROZEN / "run.tlog-proof", vkey=VKEY).manifest["kind"] == "BenchmarkRun"
