"""Questions as people type and paste them."""

import pytest

from ledger import Filters, Ledger
from ledger.base.canonical import digest
from tests.support import granted
from tests.support.kernels import write_kernels

pytestmark = pytest.mark.xdist_group("typed questions")


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    return write_kernels(tmp_path_factory.mktemp("typed"))


@pytest.fixture(scope="module")
def view(written):
    with Ledger(written[0]) as opened:
        yield opened.view()


def found(view, words=None, **filters):
    return {run.digest for run in view.runs(Filters(words=words, **filters))}


def test_the_digest_of_an_implementations_code_finds_its_run(view, written):
    number, kernel = next(each for each in enumerate(written[1]) if each[1].has_source)
    assert found(view, digest(number)[7:19]) == {kernel.digest}


def test_the_digest_of_a_solutions_file_finds_its_runs(measured):
    view = measured.view()
    code = view.best(Filters(entrant="triton_8_warps")).exact[0].chosen.code
    assert found(view, code.digest[7:19]) == found(view, entrant="triton_8_warps")
    assert found(measured.view(1), code.digest[7:19]) == set()


def test_a_fingerprint_finds_the_runs_that_its_key_ingested_or_spoke_of(measured):
    first, *_ = every = sorted(found(measured.view()))
    [maintainer] = measured.view().keys()
    runner = granted(measured, "runner", "lab")
    before = measured.view()
    runner.attest(first, "reproduced", "It repeats")
    [_, lab] = measured.view().keys()
    assert found(measured.view(), maintainer.fingerprint) == set(every)
    assert found(measured.view(), lab.fingerprint[:19]) == {first}
    assert found(before, lab.fingerprint) == set()
