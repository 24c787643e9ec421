"""Questions as people type and paste them."""

from pathlib import Path
from urllib.parse import quote

import pytest

from ledger import BadInput, Declared, Filters, Ledger
from ledger.base.canonical import digest
from tests.support import granted
from tests.support.kernels import write_kernels
from tests.support.sized import add_table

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


def reading(view, words):
    terms = view.understand(Filters(words=words)).terms
    return ", ".join(f"{term.kind} {term.value}" for term in terms)


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        ("fp8 gemm 128x4096 on h100", "fp8 gemm 128x4096 h100"),
        ("Which is the fastest rmsnorm kernel for a B200 GPU?", "rmsnorm B200"),
        ("gemm M=32k", "gemm M=32768"),
        ("gemm 32K", "gemm 32768"),
        ("gemm 32kx4k", "gemm 32768x4096"),
        ("gemm (M=128, N=4096)", "gemm M=128 N=4096"),
        ("gemm M=128?", "gemm M=128"),
        ("gemm 4096?", "gemm 4096"),
        ("m: 128; n: 4096", "m=128 n=4096"),
        ("gemm M 128 n 4096", "gemm M=128 N=4096"),
        ("gemm [128,4096]", "gemm 128x4096"),
        ("(1280, 512)", "1280x512"),
        ("dtype=bfloat16 gpu:b200", "bf16 b200"),
    ],
)
def test_a_question_is_read_as_its_plain_form(view, typed, plain):
    assert reading(view, typed) == reading(view, plain)
    assert found(view, typed) == found(view, plain) != set()


def test_the_words_that_were_left_out_are_named(written, kledger):
    asked = "best", "fastest", "gemm", "on", "b200", "--ledger", written[0]
    assert kledger.json(*asked)["query"]["ignored"] == ["fastest", "on"]
    assert "Read as: operation gemm · GPU B200. Left out: fastest, on." in kledger(*asked).out


def test_a_filler_counts_where_it_is_all_or_names_an_entrant(book):
    names = ["best", "the kernel shop", "shop", "card a", "card b", "kernelbot"]
    add_table(book, "a.csv", [("scan", name, 1, 1, 1) for name in names])

    def entrants(words):
        return sorted(run.solution for run in book.view().runs(Filters(words=words)))

    assert entrants("scan best") == ["best"]
    assert entrants("the kernel shop") == entrants("the") == ["the kernel shop"]
    assert entrants("card a") == ["card a"]
    assert entrants("kernel bot") == ["kernelbot"]
    assert entrants('scan "the"') == ["the kernel shop"]


def test_an_axis_may_be_named_in_two_words(book):
    Path("a.csv").write_text("batch_size,len,us\n8,64,1\n64,8,1\n")
    columns = {"axes": ["batch_size", "len"], "value": "us"}
    named = {"operation": "scan", "implementation": "a", "gpu": "H100"}
    constants = named | {"unit": "us", "observed_at": "2026-01-01"}
    book.ingest("a.csv", declared=Declared(mapping={"columns": columns, "constants": constants}))
    assert reading(book.view(), "scan batch size 64") == "operation scan, axis batch_size=64"
    assert found(book.view(), "batch size 64") == found(book.view(), axis="len=8") != set()
    assert reading(book.view(), "scan size 64") == "operation scan, number 64"


def test_a_filter_takes_a_size_in_k(view):
    assert found(view, axis="M=32k n=4K") == found(view, axis="M=32768 n=4096") != set()


def test_a_size_in_k_still_finds_the_names_that_spell_it_so(book):
    add_table(book, "a.csv", [("scan", "a", "32k", 1, 1), ("scan", "a", "64k", 1, 1)])
    assert len(found(book.view(), "M=32k")) == len(found(book.view(), "32k")) == 1


@pytest.mark.parametrize("asked", [{"words": "M>=128"}, {"words": "M != 1"}, {"axis": "M<=128"}])
def test_a_range_is_refused_and_not_taken_for_a_size(view, asked):
    with pytest.raises(BadInput, match="one size, not a range"):
        found(view, **asked)


def test_a_gpu_of_several_words_is_a_gpu_and_no_size(book):
    for gpu in ("NVIDIA RTX 6000", "NVIDIA GeForce RTX 4090", "NVIDIA A100-SXM4-80GB"):
        add_table(book, "a.csv", [("scan", "a", 4096, 1, 1)], gpu=gpu)
    view = book.view()
    assert reading(view, "rtx 4090") == reading(view, "RTX4090") == "gpu RTX 4090"
    assert found(view, "rtx 4090") == found(view, gpu="4090")
    assert found(view, "A100-80GB") == found(view, gpu="a100")
    assert found(view, "A100-40GB") == set()
    assert view.best(Filters(words="scan N=1 rtx 5090")).nearest == []


def test_a_level_is_read_as_the_least_that_will_do(story):
    with Ledger(story.location) as opened:
        view = opened.view()
        assert found(view, "verified") == found(view, min_level="verified") != set()


def test_the_address_of_a_page_finds_what_the_page_shows(view, written):
    run = view.show(written[1][0].digest)
    for path, expected in {
        f"runs/{quote(run.digest)}/history": {run.digest},
        f"log/{run.entry}": {run.digest},
        f"groups/{run.comparison_key}": found(view, group=run.group),
        "operations/rmsnorm_h512?as_of=9": found(view, "rmsnorm_h512"),
        "gpus/NVIDIA%20B200": found(view, gpu="b200"),
        "entrants/entrant%201#runs": found(view, entrant="entrant 1"),
        "elsewhere?page=2": set(),
        "gpus/%20": set(),
    }.items():
        assert found(view, f"https://example.org/kernels/{path}") == expected, path
    assert reading(view, "https://example.org/?page=2") == "name https://example.org/?page=2"


def test_a_runs_address_may_end_in_its_sources_id(story):
    with Ledger(story.location) as opened:
        view = opened.view()
        address = "https://example.org/runs/submission/21578"
        assert found(view, address) == found(view, submission="21578") != set()


def test_a_correction_takes_no_run_that_its_words_do_not_name(book, kledger):
    """Release 1.0 took none, so a script that retracts the entrant `ada` must spare the L40S."""
    add_table(book, "a.csv", [("scan", "ada", 1, 1, 1)])
    add_table(book, "b.csv", [("scan", "bob", 1, 1, 1), ("scan", "cy", 1, 1, 2)], gpu="NVIDIA L40S")
    assert len(found(book.view(), "ada")) == 3
    said = kledger("retract", "--search", "ada", "--reason", "It cheats", "--yes").err
    assert found(book.view(), status="retracted") == found(book.view(), entrant="ada")
    assert "Left out: 2 runs" in said


def test_an_export_says_how_it_read_its_words(book, kledger):
    add_table(book, "a.csv", [("scan", "bob", 1, 1, 1)], gpu="NVIDIA L40S")
    assert "Read as: architecture ada." in kledger("export", "snapshot", "ada").err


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
