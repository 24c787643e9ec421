"""Damaged GPU MODE files may be refused, but only with the ledger's own errors."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ledger import Ledger
from tests.faults.test_fuzz import damaged, reshaped, try_to_ingest
from tests.ingest.test_gpumode_text import OUTPUT, REPORT
from tests.support import ORIGIN
from tests.support import gpumode as made

DOCUMENTS = [made.page(made.LISTING, made.flat_row(), made.per_case_row()), made.live_board(8)]


@pytest.fixture(scope="module")
def with_problem(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gpumode")
    with Ledger.create(folder / "ledger", origin=ORIGIN) as ledger:
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(folder)
            ledger.ingest(made.problem_file())
        yield ledger


@given(documents=reshaped(DOCUMENTS))
def test_rows_and_boards(with_problem, documents):
    try_to_ingest(with_problem, "\n".join(map(json.dumps, documents)).encode())


@given(data=st.sampled_from([OUTPUT.encode(), REPORT.encode()]).flatmap(damaged))
def test_output_and_reports(with_problem, data):
    try_to_ingest(with_problem, data, made.declared(mode="leaderboard"))
