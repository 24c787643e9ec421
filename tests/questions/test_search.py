"""Searches find what a plain filter over the list of kernels finds, and say how they were read."""

import html
import json
import random
import re
import shutil
from pathlib import Path

import httpx
import pytest

import ledger
from ledger import BadInput, Declared, Filters, Ledger
from projections.model.evidence_standard import Standard
from projections.queries import search
from projections.queries.searching import plan
from tests.support import run_document, runs, write_lines
from tests.support.commands import serving
from tests.support.kernels import OPERATIONS, write_kernels

pytestmark = pytest.mark.xdist_group("search")


def is_norm(kernel):
    return kernel.operation != "projection"


def n_of(kernel):
    return OPERATIONS[kernel.operation][2]


def is_bf16(kernel):
    return kernel.operation in ("rmsnorm_h512", "fused_rms_norm")


def is_hopper(kernel):
    return "B200" not in kernel.gpu


# What is typed, how it is read, and which kernels it means.
WORDS = [
    ("rmsnorm", "operation rmsnorm", is_norm),
    ("RMS Norm", "operation rmsnorm", is_norm),
    ("rms_norm", "operation rms_norm", is_norm),
    ("rmsnrom", "operation rmsnorm", is_norm),
    ("rmsnorm_h512", "operation rmsnorm_h512", lambda k: k.operation == "rmsnorm_h512"),
    ("rmsnorm_h51", "operation rmsnorm_h51", lambda k: k.operation.startswith("rmsnorm")),
    ("matmul", "operation matmul", lambda k: k.operation == "projection"),
    ("projectoin", "operation projection", lambda k: k.operation == "projection"),
    ("torch.bfloat16", "dtype bf16", is_bf16),
    ("f32", "dtype fp32", lambda k: k.operation == "rmsnorm_h5120"),
    ("float8", "dtype fp8", lambda k: k.operation == "projection"),
    ("double", "dtype fp64", lambda k: False),  # only a scalar is
    ("b200", "gpu B200", lambda k: k.gpu == "NVIDIA B200"),
    ("GB200", "gpu GB200", lambda k: k.gpu == "NVIDIA GB200"),
    ("h200", "gpu H200", lambda k: False),
    ("hopper", "architecture hopper", is_hopper),
    ("sm90a", "architecture sm_90", is_hopper),
    ("blakwell", "architecture blackwell", lambda k: not is_hopper(k)),
    ("M=128", "axis m=128", lambda k: k.m == 128),
    ("m = 32,768", "axis m=32768", lambda k: k.m == 32768),
    ("N=4096", "axis n=4096", lambda k: n_of(k) == 4096),
    ("32,768", "number 32768", lambda k: k.m == 32768),
    ("32769", "number 32769", lambda k: False),
    ("128x4096", "shape 128x4096", lambda k: (k.m, n_of(k)) == (128, 4096)),
    ("1,280 × 512", "shape 1280x512", lambda k: (k.m, n_of(k)) == (1280, 512)),
    ("4096x128", "shape 4096x128", lambda k: False),
    ("Triton", "language triton", lambda k: k.language == "triton"),
    ("apache", "license apache", lambda k: k.license == "Apache-2.0"),
    ("gpl", "license gpl", lambda k: k.license == "GPL-3.0"),
    ("zoe", "name zoe", lambda k: k.entrant == "Zoë Müller"),
    ("MÜLL", "name MÜLL", lambda k: k.entrant == "Zoë Müller"),
]
FILTERS = [
    ({"entrant": "entrant 1"}, lambda k: k.entrant == "entrant 1"),
    ({"project": "Entrant 1"}, lambda k: k.entrant.startswith("entrant")),
    ({"dtype": "bfloat16"}, is_bf16),
    ({"axis": ("M=1,280", "n=4096")}, lambda k: (k.m, n_of(k)) == (1280, 4096)),
    ({"gpu": "hopper"}, is_hopper),
    ({"license": "lgpl-2.1"}, lambda k: k.license == "LGPL-2.1"),
    ({"with_source": True}, lambda k: k.has_source),
    ({"operation": "NORM_H5"}, lambda k: k.operation.startswith("rmsnorm")),
]


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    return write_kernels(tmp_path_factory.mktemp("search"))


@pytest.fixture(scope="module")
def kernels(written):
    return written[1]


@pytest.fixture(scope="module")
def view(written):
    with Ledger(written[0]) as opened:
        yield opened.view()


@pytest.fixture
def here(written):
    """A copy at the default location."""
    shutil.copytree(written[0], ".kledger")


@pytest.fixture(scope="module")
def site(written):
    with serving(written[0], "--read-only") as url, httpx.Client(base_url=url) as client:
        yield client


def found(view, words=None, **filters):
    return [run.digest for run in view.runs(Filters(words=words, **filters))]


def meant(kernels, *tests):
    return {kernel.digest for kernel in kernels if all(test(kernel) for test in tests)}


@pytest.mark.parametrize(("typed", "reading", "test"), WORDS, ids=[each[0] for each in WORDS])
def test_a_word_is_read_and_finds_its_kernels(view, kernels, typed, reading, test):
    [term] = view.understand(Filters(words=typed)).terms
    assert (f"{term.kind} {term.value}", term.typed) == (reading, typed)
    assert term.corrected == (typed in ("rmsnrom", "projectoin", "blakwell"))
    assert set(found(view, typed)) == meant(kernels, test)


def test_terms_combine_alike_whether_rows_are_looked_up_or_scanned(view, kernels, monkeypatch):
    chance, not_empty = random.Random(2), 0
    for number in range(40):
        words = chance.sample(WORDS, number % 3)
        filters, test = FILTERS[number % len(FILTERS)]
        typed = " ".join(each[0] for each in words)
        looked_up = found(view, typed, **filters)
        assert set(looked_up) == meant(kernels, test, *(each[2] for each in words)), typed
        with monkeypatch.context() as patch:
            patch.setattr(plan, "FEW", 1 + number % 4)
            assert found(view, typed, **filters) == looked_up, typed
        not_empty += bool(looked_up)
    assert not_empty > 20


def test_a_selective_term_decides_how_many_rows_are_read(view, kernels, monkeypatch):
    read, holds = set(), search.Search._holds
    monkeypatch.setattr(plan, "FEW", 5)
    monkeypatch.setattr(search.Search, "_holds", lambda s, row: read.add(row) or holds(s, row))
    assert len(found(view, "rmsnorm 1280x512 bf16", gpu="nvidia")) == len(read) == 4


def test_any_id_that_a_page_shows_finds_its_runs(view, kernels):
    run = view.show(kernels[0].digest)
    group = {kernel.digest for kernel in kernels[:6]}
    spec = run.manifest["spec"]
    operation = run.manifests["workload"]["spec"]["operationSpecDigest"]
    for name, expected in {
        run.digest[7:19]: {run.digest},
        f"https://example.org/runs/{run.digest}?as_of=9": {run.digest},
        f"entry {run.entry}": {run.digest},
        f"#{run.entry}": {run.digest},
        spec["implementationDigest"]: {run.digest},
        run.group[7:19]: group,
        run.comparison_key[7:19]: group,
        spec["workloadDigest"][7:19]: meant(kernels, lambda k: k[1:3] == kernels[0][1:3]),
        operation[7:19]: meant(kernels, lambda k: k.operation == kernels[0].operation),
        spec["protocolDigest"][7:19]: meant(kernels),
        run.ingests[0].file[7:19]: meant(kernels),
    }.items():
        assert set(found(view, name)) == expected, name


def test_an_empty_search_names_the_term_and_what_dropping_it_gives(view, kernels):
    def obstacles(words):
        emptied = view.understand(Filters(words=words)).emptied_by
        return [(each.term.typed, each.matches_alone, each.runs_without) for each in emptied]

    assert obstacles("rmsnorm hopper") == []
    assert obstacles("gemm M=129 hopper") == [("M=129", False, 6)]
    assert obstacles("gemm bf16 gb200") == [("gemm", True, 6), ("bf16", True, 3)]


def test_explaining_an_empty_search_examines_few_rows(view, monkeypatch):
    monkeypatch.setattr(search, "_EXAMINED", 20)
    [flag, name] = reversed(view.understand(Filters(words="gemm", flag="disputed")).emptied_by)
    assert (flag.term.kind, flag.runs_without, flag.more) == ("flag", 12, False)
    assert (name.term.kind, name.runs_without, name.more) == ("operation", 0, True)


def test_a_word_that_came_later_is_no_correction_for_an_earlier_point(written, view, kernels):
    first = next(kernel for kernel in kernels if kernel.operation == "projection")
    with Ledger(written[0]) as opened:
        earlier = opened.view(view.show(kernels[0].digest).entry + 1)
        assert view.show(first.digest).entry > earlier.size
        assert not earlier.understand(Filters(words="projectoin")).terms[0].corrected


@pytest.mark.parametrize("axis", ["M", "M=", "M=1.5", "=3", "M=12,5", "M=1 N", f"M={10**30}"])
def test_a_malformed_axis_is_refused(view, axis):
    with pytest.raises(BadInput, match="axis: expected NAME=VALUE"):
        found(view, axis=axis)


def test_odd_text_is_searched_for_and_breaks_nothing(view):
    chance = random.Random(3)
    pieces = [*"\"'*=,;:#×x_-()\0\u0301İ😀 ", "NEAR", "m", "128", "entry ", "9" * 30, "批量", "://"]
    for _ in range(150):
        words = "".join(chance.choices(pieces, k=chance.randint(1, 6)))
        query = search.understand(view._view, Filters(words=words))
        assert all(term.typed in words for term in query.terms)
        assert len(query.axes) <= len(query.terms)
        assert all(map(query.matches, query.runs()))


def test_a_table_is_searched_by_axes_in_any_script(book, kledger):
    Path("t.csv").write_text("kernel,批量,宽度,ms\nslow,8,64,2.5\nslow,16,8,3.5\n", "utf-8")
    fields = ["implementation=kernel", "value=ms", "axes=批量,宽度"]
    constants = ["unit=ms", "gpu=H100", "operation=scan", "observed_at=2026-01-01"]
    kledger(
        *("ingest", "t.csv", "--source", "lab"),
        *(part for field in fields for part in ("--column", field)),
        *(part for constant in constants for part in ("--constant", constant)),
    )
    for asked in (["--axis", "批量=8"], ["批量=8"], ["8x64"], ["lab", "宽度=64"]):
        assert [run["value"] for run in kledger.json("runs", *asked)] == [2_500_000], asked


def test_a_size_is_found_in_a_name_where_no_workload_is_known(book):
    book.ingest(write_lines("a.jsonl", [run_document(5, title="seq_len=8 top_k=2")]))
    asked = ["seq_len=8", "len=8", "k=2", "seq_len=80"]
    assert [len(runs(book, words=words)) for words in asked] == [1, 1, 0, 0]
    assert not runs(book, axis="len=8")


def test_the_first_ingest_that_names_a_solution_or_project_gives_the_entrant(book):
    run = run_document(5, title="bare")
    book.ingest(write_lines("a.jsonl", [run]), declared=Declared(source="first"))
    before = book.view().size
    book.ingest(
        write_lines("b.jsonl", [{"run": run, "project": "named"}]),
        declared=Declared(source="second"),
    )
    assert [len(runs(book, before, entrant=name)) for name in ("bare", "named")] == [1, 0]
    assert [len(runs(book, entrant=name)) for name in ("bare", "named")] == [0, 1]
    assert len(runs(book, entrant="named", source="first")) == 1


def test_min_level_keeps_the_higher_levels(story):
    levels = ["reported", "reproducible", "verified", "replicated"]
    with Ledger(story.location) as book:
        size = next(
            entry.index + 1
            for entry in book.view().log(type="rerun")
            if runs(book, entry.index + 1, level="replicated")
        )
        every = runs(book, size)
        for at, level in enumerate(levels):
            enough = [run for run in every if run.evidence in levels[at:]]
            assert runs(book, size, min_level=level) == enough != []


def test_a_repeated_type_means_any_of_them(here, view, kledger, site):
    expected = [0, *(entry.index for entry in view.log(type="captured"))]
    assert [entry.index for entry in view.log(type=["captured", "created"])] == expected != [0]
    listed = kledger.json("log", "--type", "created", "--type", "captured")
    assert [entry["index"] for entry in listed] == expected
    asked = {"type": ["ledger-created", "file-captured"]}
    items = site.get("/api/v1/log", params=asked).json()["items"]
    assert [entry["index"] for entry in items] == expected[::-1]
    assert re.findall(r'"([a-z-]+)" selected', site.get("/log", params=asked).text) == asked["type"]


def test_show_gives_the_licence_and_names_scalars(here, kernels, kledger, site):
    run = next(kernel.digest for kernel in kernels if kernel.license == "GPL-3.0")
    shown = kledger.json("show", run)
    assert shown["license"] == "GPL-3.0"
    assert shown["scalars"] == {"eps": {"dtype": "fp64", "value": 0.25}}
    for text in (kledger("show", run).out, re.sub("<[^>]+>", " ", site.get(f"/runs/{run}").text)):
        assert re.search(r"licence\s+GPL-3.0", text)
        assert re.search(r"eps\s+fp64 scalar = 0.25", text)


def test_the_command_line_gives_the_reading_beside_the_json(here, kledger):
    out, err = kledger("runs", "matmull", "--axis", "M=128", "--gpu", "b200", "--json")
    assert len(json.loads(out)) == 1
    assert "Nothing matches “matmull”, so it was read as operation matmul." in err
    assert "Read as: operation matmul · GPU b200 · axis m=128." in err
    emptied = kledger("records", "gemm", "h200").err
    assert "No run has GPU H200. Dropping it gives 12 runs." in emptied


def test_a_retraction_takes_one_entrant_and_no_guess(here, kernels, kledger):
    retract = "retract", "--reason", "It cheats", "--yes"
    assert "did you mean 'rmsnorm'?" in kledger(*retract, "--search", "rmsnrom", code=2).err
    kledger(*retract, "--entrant", "entrant 1")
    retracted = {run["digest"] for run in kledger.json("runs", "--status", "retracted")}
    assert retracted == meant(kernels, lambda k: k.entrant == "entrant 1")


def test_a_snapshot_records_the_filters_and_replays(here, kernels):
    with Ledger() as book:
        filters = Filters(words="rms norm", axis={"M": 128, "n": 512}, with_source=True)
        book.export("snapshot", filters=filters, with_log=True)
        with pytest.raises(BadInput, match="did you mean"):
            book.export("guessed", filters=Filters(words="rmsnrom"))
    expected = meant(kernels, lambda k: (k.m, n_of(k)) == (128, 512) and k.has_source)
    lines = Path("snapshot/runs.jsonl").read_text().splitlines()
    assert {json.loads(line)["digest"] for line in lines} == expected
    assert ledger.verify("snapshot")


def test_a_snapshot_of_release_1_0_is_replayed_with_its_reading_of_words(view, kernels):
    def then(**filters):
        old = view._view.under(Standard(as_release_1_0=True))
        return {run.digest for run in search.understand(old, Filters(**filters)).runs()}

    assert then(words="b200") == meant(kernels)  # by the title of each environment
    assert then(words="rmsnorm_h512") == meant(kernels, lambda k: "h512" in k.operation)
    assert then(words="bf16") == then(words="rmsnrom") == then(gpu="hopper") == set()


def test_the_api_gives_the_reading(site, kernels):
    asked = {"q": "gemm hoper", "axis": ["M=128", "N=4,096"], "dtype": "e4m3"}
    page = site.get("/api/v1/runs", params=asked).json()
    expected = meant(kernels, is_hopper, lambda k: not is_norm(k) and k.m == 128)
    assert {run["digest"] for run in page["items"]} == expected
    read = [term["value"] for term in page["query"]["terms"]]
    assert read == ["gemm", "hopper", "fp8_e4m3", "m=128", "n=4096"]
    [obstacle] = site.get("/api/v1/records?q=gemm+h200").json()["query"]["emptied_by"]
    assert (obstacle["term"]["typed"], obstacle["runs_without"]) == ("h200", 12)


def follow(site, page, text):
    [link] = re.findall(rf'href="([^"]*)"[^>]*>{text}<', page.text)
    return site.get("/" + html.unescape(link).removeprefix("/"))


def runs_on(page):
    return set(re.findall(r'href="/runs/(sha256:[0-9a-f]+)', page.text))


def test_the_pages_links_show_what_they_promise(site, kernels):
    page = site.get("/", params={"q": "rmsnorm_h512 b200", "axis": "M=128"})
    assert len(runs_on(page)) == 3
    assert runs_on(follow(site, page, "3 more runs match")) == {k.digest for k in kernels[:6]}
    assert 'href="/best?q=rmsnorm_h512+b200&amp;axis=M%3D128"' in page.text
    empty = site.get("/", params={"q": "gemm h200 fp8", "axis": "M=128"})
    assert len(runs_on(follow(site, empty, "Drop it, and see 4 runs"))) == 4


def test_a_mistyped_filter_keeps_the_form(site):
    page = site.get("/", params={"q": "<gemm>", "axis": "M=big"})
    assert page.status_code == 400
    assert 'value="&lt;gemm&gt;"' in page.text
    assert "Sizes: expected NAME=VALUE" in page.text
