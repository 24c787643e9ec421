"""`audit --sources`: honest ingests match, and each way to depart from a file is seen."""

import gzip
import json
import shutil
from contextlib import contextmanager, nullcontext
from pathlib import Path

import pytest

from ledger import AuditFailed, BadInput, Declared, Ledger
from ledger.events.types import DECLARED, Type
from ledger.jobs.ingest import plan
from ledger.jobs.ingest.body import ingest_body
from ledger.manifests.kinds import parse_manifest
from ledger.sources import formats
from ledger.sources.bundles import result_of
from ledger.sources.items import Result
from ledger.sources.reading import ValueReader
from ledger.sources.recorded import NOTHING_DECLARED_DIGEST
from ledger.sources.tables.mapping import LIGER
from tests.ingest.test_leaderboard import DETAIL, board, listed
from tests.support import DATA, ROOT, TRACES, lines_of, run_document, runs, write_lines
from tests.support.claims import forge_claim, ingest_of
from tests.support.hosts import hosting

LIBRARY = [DATA / "rmsnorm/definition.json", DATA / "rmsnorm/solutions"]
LINES = lines_of(TRACES / "h100-card-a-pass-1.jsonl")
TABLE = "kernel,impl,n,median_us,status\nscale,fast,8,72.6,ok\nscale,slow,8,90.5,ok\n"
COLUMNS = {"operation": "kernel", "implementation": "impl", "axes": "n", "value": "median_us"}
CONSTANTS = {"unit": "us", "gpu": "NVIDIA H100", "observed_at": "2026-07-01"}
EVERYTHING = Declared(
    source="lab", timezone="Asia/Kolkata", harness_version="2", clocks="locked", gpu="H100"
)


def mapped(columns=None, constants=None, **more):
    columns = {name: column for name, column in (COLUMNS | (columns or {})).items() if column}
    return Declared(mapping={"columns": columns, "constants": CONSTANTS | (constants or {})} | more)


def saved(name, text):
    Path(name).write_text(text)
    return name


def trace(book, lines=(0, 1, 4), name="trace.jsonl", **options):
    """Two sizes of one solution, and one of another. Returns the runs in the file's order."""
    chosen = [LINES[n] if isinstance(n, int) else n for n in lines]
    book.ingest(write_lines(name, chosen), **{"library": LIBRARY} | options)
    return [entry.run for entry in book.view().log(type="run-ingested")]


def audited(ledger, **options):
    try:
        return ledger.audit(sources=True, **options)
    except AuditFailed as failure:
        return failure.report


def counts(ledger, **options):
    found = audited(ledger, **options).sources
    names = ("matched", "mismatched", "omitted", "unchecked")
    return {name: getattr(found, name) for name in names if getattr(found, name)}


def published(book):
    book.publish("copy")
    return Ledger("copy", home="auditor")


@contextmanager
def signing(edit):
    """Within it, an ingest signs what `edit` makes of each body."""

    def edited(*arguments):
        body = json.loads(json.dumps(ingest_body(*arguments)))
        edit(body)
        return body

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(plan, "ingest_body", edited)
        yield


def unrecord(body):
    del body["files"][DECLARED]


def as_release_1_0():
    return signing(unrecord)


@contextmanager
def leaving_out(place):
    read = formats.read
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(formats, "read", lambda *a: (each for each in read(*a) if each[0] != place))
        yield


def spec(**members):
    return lambda body: body["manifest"]["spec"].update(members)


def test_a_false_value_is_caught_with_only_a_url_and_a_key(book, kledger):
    book.ingest(saved("times.csv", TABLE), declared=mapped(), public=True)
    [honest] = runs(book, implementation="fast")
    entry = forge_claim(book, honest.digest, 50_000)
    book.publish("copy")
    with hosting("copy") as host:
        command = "audit", "--ledger", host.url, "--vkey", book.view().status().first_vkey
        kledger(*command)
        out, err = kledger(*command, "--sources", code=1)
        report = kledger.json(*command, "--sources", code=1)
    for text in (out, err):
        assert f"entry {entry}" in text
        assert "value as 50.0 µs, but times.csv, line 2, says 72.6 µs" in text
    assert (report["ok"], report["bad_entry"]) == (False, entry)
    assert [report["sources"][name] for name in ("matched", "mismatched")] == [2, 1]


@pytest.mark.parametrize("passes_for_old", [False, True])
def test_each_way_to_depart_from_a_trace_is_a_contradiction(book, passes_for_old):
    first, second, third = trace(book)
    other_size, other_code = (ingest_of(book, run)["manifest"]["spec"] for run in (second, third))
    rate = {"metric": "latency", "statistic": "median", "unit": "gb_s", "value": 112994}

    def as_a_rate(body):
        del body["manifest"]["spec"]["timing"]
        body["manifest"]["spec"]["measurements"] = [rate]

    def cite(row, **members):
        return lambda body: (body["provenance"].update(row=row), body.update(members))

    edits = [
        ("value", spec(timing={"primaryStatistic": "median", "latencyNs": {"median": 112993}})),
        ("value", as_a_rate),
        ("status", spec(status="timeout")),
        ("workload", spec(workloadDigest=other_size["workloadDigest"])),
        ("implementation", spec(implementationDigest=other_code["implementationDigest"])),
        ("environment", spec(environmentDigest="sha256:" + "e" * 64)),
        ("observedAt", spec(observedAt="2026-12-25T05:40:20.686Z")),
        ("project", lambda body: body.update(project="someone else")),
        ("value", cite("line 99", source="a")),
        ("value", cite("line 2", source="b")),
    ]
    expected = {}
    for field, edit in edits:

        def forged(body, edit=edit):
            edit(body)
            if passes_for_old:
                unrecord(body)

        expected[forge_claim(book, first, edit=forged)] = field
    found = audited(book).sources.mismatches
    assert {mismatch.entry: mismatch.field for mismatch in found} == expected
    assert (found[0].claimed, found[0].found) == ("112993 ns", "112994 ns")
    assert "rows=8" in found[3].found


def test_a_recorded_reading_allows_no_other_zone(book):
    [run] = trace(book, [0])
    forge_claim(book, run, edit=spec(observedAt="2026-12-25T04:40:19.686Z"))
    assert counts(book) == {"matched": 1, "mismatched": 1}


def test_a_claim_that_hides_from_the_check_is_seen_to(book):
    [run] = trace(book, [0])
    unknown = {"file": "sha256:" + "f" * 64}
    forge_claim(book, run, 1, edit=lambda body: body.pop("provenance"))
    forge_claim(book, run, 2, edit=lambda body: body["provenance"].update(unknown))

    def as_an_old_table(body):
        unrecord(body)
        body["provenance"]["parser"] = "table/1"

    def as_a_later_parser(body):
        body["provenance"]["parser"] = "sol-execbench-trace/9"

    forge_claim(book, run, 127_234, edit=as_an_old_table)  # the line's reference latency
    invented = [forge_claim(book, run, 3, edit=as_an_old_table)]
    invented.append(forge_claim(book, run, 4, edit=as_a_later_parser))
    found = audited(book).sources
    assert [mismatch.entry for mismatch in found.mismatches] == invented
    reasons = " ".join(each.reason for each in found.reasons)
    assert found.unchecked == 3
    for words in ("cites no file", "never captured", "not recorded", "earlier ones do"):
        assert words in reasons


@pytest.mark.parametrize(
    ("table", "declared", "reason"),
    [
        (TABLE, mapped(constants={"value": "50"}), "value as a constant"),
        (TABLE.replace("ok", "fail"), mapped(), "column 'status'"),
        (TABLE.replace("ok", "fail"), mapped({"figures": "status"}), "column 'status'"),
        (TABLE, mapped(constants={"implementation": "ours"}), "column 'impl'"),
        (TABLE, mapped(constants={"unit": "GB/s"}), "as GB/s"),
        (
            "kernel,a,b\nscale,1.5,2.5\n",
            mapped(dict.fromkeys(("implementation", "axes", "value")), values={"a": "b", "b": "a"}),
            "under the name of the column",
        ),
    ],
)
def test_a_mapping_that_overrules_its_table_vouches_for_nothing(book, table, declared, reason):
    added = book.ingest(saved("t.csv", table), declared=declared).new
    found = audited(book).sources
    assert (found.matched, found.unchecked) == (0, added)
    assert all(reason in each.reason for each in found.reasons)


def test_a_trace_that_is_declared_to_be_something_else_is_unchecked(book):
    value = "evaluation.performance.reference_latency_ms"
    columns = {"operation": "definition", "implementation": "solution", "value": value}
    mapping = {"columns": columns, "constants": CONSTANTS | {"unit": "ms"}}
    trace(book, [0], declared=Declared(format="table", mapping=mapping))
    trace(book, [1], "other.jsonl", declared=Declared(harness="flashinfer-bench"))
    table, harness = (each.reason for each in audited(book).sources.reasons)
    assert "then gives another value" in table
    assert "was written by sol-execbench" in harness


def test_one_row_vouches_for_one_run_of_a_group(book):
    trace(book, [0])
    trace(book, [0], declared=Declared(timezone="Europe/Berlin"))
    trace(book, [0], declared=Declared(clocks="locked"))
    assert counts(book) == {"matched": 2, "unchecked": 1}


def ingest_every_format(book):
    """Returns how many runs that adds."""
    trace(book, declared=EVERYTHING, public=True)
    trace(book, [2, 5], "bare.jsonl", library=(), public=True)
    winter = json.loads(json.dumps(LINES[3]).replace("2026-12-25T", "2026-01-05T"))
    summer = json.loads(json.dumps(LINES[6]).replace("2026-12-25T", "2026-07-05T"))
    berlin = Declared(timezone="Europe/Berlin")
    trace(book, [winter, summer], "zones.jsonl", declared=berlin, public=True)
    Path("runs.gz").write_bytes(gzip.compress(json.dumps(run_document(5)).encode("utf-16")))
    bundle = {"runs": [{"run": run_document(value, day=2)} for value in (6, 7)]}
    saved("bundle.yaml", "---\n" + json.dumps(bundle))
    book.ingest(["runs.gz", "bundle.yaml", DATA / "kernelindex"], public=True)
    for number, response in enumerate([DETAIL, board(7, 8), listed(is_disqualified=True)]):
        book.ingest(write_lines(f"{number}.json", [{"data": response}]), public=True)
    # The ledger now knows two problems by this name, and the board must be read with the first.
    changed = DETAIL | {"workloads": DETAIL["workloads"][:1]}
    book.ingest(write_lines("later.json", [{"data": changed}]))
    return 3 + 2 + 2 + 1 + 2 + 5 + 3


@pytest.mark.parametrize("release", [as_release_1_0, nullcontext], ids=["1.0", "today"])
def test_honest_ingests_of_every_format_match(book, release):
    with release():
        added = ingest_every_format(book)
    with published(book) as copy:
        assert counts(copy) == {"matched": added}
        assert copy.audit(sources=True).findings == []


def test_a_mapping_and_an_encoding_are_recorded_once(book):
    Path("t.csv").write_bytes(TABLE.replace("fast", "быстро").encode("cp1251"))
    declared = Declared(mapping=mapped().mapping, encoding="cp1251", source="lab")
    assert book.ingest("t.csv", declared=declared).events[Type.CAPTURED] == 2
    shutil.copy("t.csv", "same.csv")
    assert book.ingest("same.csv", declared=declared).appended == 0
    with published(book) as copy:
        found = audited(copy, files="t.csv").sources
    assert (found.matched, found.files[0].declared[0]["encoding"]) == (2, "cp1251")


def test_an_old_table_is_searched_for_each_value(book):
    with as_release_1_0():
        book.ingest(saved("t.csv", TABLE), declared=mapped())
    assert counts(book) == {"unchecked": 2}
    assert book.ingest("t.csv", declared=mapped({"status": "status"})).appended == 0
    run = runs(book, implementation="fast")[0].digest
    forge_claim(book, run, 50_000)
    forge_claim(book, run, 73)  # 72.6 of another unit than the header's
    forge_claim(book, run, 90_500, edit=lambda body: body["provenance"].update(row="line 9"))
    found = [mismatch.found for mismatch in audited(book).sources.mismatches]
    assert found == ["n 8, median_us 72.6", "n 8, median_us 72.6", "no such row"]


@pytest.mark.parametrize("kept_as", ["ledger", "published"])
def test_the_frozen_ledger_raises_no_alarm(kept_as):
    with Ledger(shutil.copytree(ROOT / "tests/format1" / kept_as, "frozen")) as frozen:
        private = {"matched": 5, "unchecked": 1}
        assert counts(frozen) == ({"matched": 6} if kept_as == "ledger" else private)


def test_a_row_that_was_left_out_is_a_finding_until_some_file_brings_it(book):
    with leaving_out("line 3"):
        trace(book)
    report = book.audit(sources=True)
    [finding] = report.findings
    assert (report.ok, report.sources.omitted, finding.kind) == (True, 1, "omitted_rows")
    assert finding.text.endswith("lacks: line 3")
    trace(book, [4], "rest.jsonl")
    assert counts(book) == {"matched": 3}


def test_rows_that_an_ingest_rightly_passed_over_are_not_omitted(book):
    trace(book, [4], "first.jsonl")
    trace(book, [4, 0])
    later = listed(finished_at="2026-08-02T10:05:00")["submissions"]
    for name, rows in {
        "a": listed()["submissions"],
        "b": later + listed(id=9)["submissions"],
    }.items():
        book.ingest(write_lines(f"{name}.json", [DETAIL, {"submissions": rows}]))
    assert counts(book) == {"matched": 4}


def test_the_same_value_on_another_day_is_another_result(book):
    with leaving_out("line 2"):
        book.ingest(write_lines("days.jsonl", [run_document(5), run_document(5, day=2)]))
    assert counts(book) == {"matched": 1, "omitted": 1}


def test_a_disqualification_cannot_be_dropped(book):
    book.ingest(write_lines("a.json", [DETAIL, listed()]))
    rows = listed(is_disqualified=True)["submissions"] + listed(id=9)["submissions"]
    with leaving_out("submissions[0]"):
        book.ingest(write_lines("b.json", [{"submissions": rows}]))
    assert counts(book) == {"matched": 2, "omitted": 1}


def test_private_files_are_checked_with_the_auditors_own_copies(book, kledger):
    first, _, third = trace(book)
    Path("mine").mkdir()
    shutil.copy("trace.jsonl", "mine/renamed.out")
    saved("mine/notes.txt", "nothing")
    with published(book) as copy:
        assert counts(copy) == {"unchecked": 3}
        found = copy.audit(files="mine").sources
        assert (found.matched, found.unused_files) == (3, ["mine/notes.txt"])
        assert found.files[0].solutions_by_name
        assert not copy.audit(files=["mine", *LIBRARY]).sources.files[0].solutions_by_name
        with pytest.raises(BadInput, match="no such file"):
            copy.audit(files="absent")
    other = ingest_of(book, third)["manifest"]["spec"]["implementationDigest"]
    forge_claim(book, first, edit=spec(implementationDigest=other))
    forge_claim(book, first, edit=spec(workloadDigest=runs(book)[0].digest))
    book.publish("copy")
    out = kledger("audit", "--ledger", "copy", "--sources", "--file", "mine", code=1).out
    assert "3 matched, 1 mismatched, 1 unchecked" in out
    assert "mine/notes.txt matches no file" in out


def test_an_erased_file_or_record_is_no_contradiction(book):
    book.ingest(saved("t.csv", TABLE), declared=mapped())
    body = ingest_of(book, runs(book)[0].digest)
    book.erase(body["files"][DECLARED], "It named a person.")
    assert "not recorded" in audited(book).sources.reasons[0].reason
    book.erase(body["provenance"]["file"], "So did this.")
    assert "erased" in audited(book).sources.reasons[0].reason


def test_a_solution_that_is_at_hand_must_be_the_one_that_the_line_names(book):
    first, _, third = trace(book)
    other = ingest_of(book, third)["files"]["solution"]

    def credit_another(body):
        body["files"]["solution"], body["project"] = other, "someone else"

    forge_claim(book, first, edit=credit_another)
    assert [mismatch.field for mismatch in audited(book).sources.mismatches] == ["solution"]


@pytest.mark.parametrize("release", [as_release_1_0, nullcontext], ids=["1.0", "today"])
def test_a_solution_with_side_files_is_checked_without_them(book, release):
    solution = json.loads((LIBRARY[1] / "torch_eager.json").read_text())
    [source] = solution["sources"]
    saved(source["path"], source["content"])
    saved("solution.json", json.dumps(solution | {"sources": [source | {"content": ""}]}))
    with release():
        trace(book, [0], library=LIBRARY[:1], public=True)
    Path(source["path"]).unlink()
    with published(book) as copy:
        [file] = audited(copy).sources.files
    assert (file.matched, file.solutions_by_name) == (1, False)


def test_a_record_that_does_not_fit_its_table_excuses_no_value(book):
    book.ingest(saved("t.csv", TABLE), declared=mapped())
    nothing = {DECLARED: NOTHING_DECLARED_DIGEST}
    forge_claim(book, runs(book)[0].digest, 50_000, edit=lambda body: body.update(files=nothing))
    assert counts(book) == {"matched": 2, "mismatched": 1}


def test_invalid_rows_are_listed_and_are_no_finding(book):
    book.ingest(
        saved("t.csv", TABLE + "scale,odd,8,1x2,ok\n"), declared=mapped(), skip_invalid=True
    )
    report = book.audit(sources=True)
    assert (report.sources.files[0].invalid_rows, report.findings) == (["line 4"], [])


def test_an_old_mapping_of_a_known_table_omits_nothing(book):
    header = ",".join(dict.fromkeys(c for c in LIGER["columns"].values() if isinstance(c, str)))
    row = "scale,ours,full,speed,ms,n,8,{},1.5,H100,2026-07-01,1"
    saved("liger.csv", f"{header},y_value_20,y_value_80\n{row},1.4,1.6\n")
    columns = {"operation": "kernel_name", "implementation": None, "axes": None, "value": None}
    with as_release_1_0():
        book.ingest("liger.csv", declared=mapped(columns, values={"y_value_20": "ours"}))
    assert counts(book) == {"unchecked": 1}


def test_a_new_reader_is_checked_with_no_further_code(book, monkeypatch):
    def read(value, reading) -> list[Result]:
        return [result_of(parse_manifest(run_document(value["took"])), "stopwatch/1")]

    reader = ValueReader("stopwatch", lambda value: "took" in value, read)
    monkeypatch.setattr(formats, "READERS", (reader, *formats.READERS))
    book.ingest(write_lines("laps.jsonl", [{"took": 70}]))
    forge_claim(book, runs(book)[0].digest, 50)
    assert counts(book) == {"matched": 1, "mismatched": 1}


def test_ingest_and_show_say_whether_others_can_check_a_run(book, kledger):
    file = write_lines("run.json", [run_document(5)])
    assert "run.json is private" in kledger("ingest", file).out
    [run] = runs(book)
    assert "private, so only someone with a copy" in kledger("show", run.digest).out
    assert "private" not in kledger("ingest", file, "--public").out
    [ingest] = kledger.json("show", run.digest)["ingests"]
    assert ingest["file_url"] in kledger("show", run.digest).out
    book.publish("copy")
    assert Path(f"copy{ingest['file_url']}").read_bytes() == file.read_bytes()
