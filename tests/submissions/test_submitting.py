"""An author signs results into a file, and a maintainer accepts it."""

import gzip
import json
from pathlib import Path
from urllib.request import urlopen

import pytest

from ledger import BadInput, Declared, Key, Ledger, NotAllowed
from ledger.base.canonical import digest_bytes
from tests.history.test_audit_sources import TABLE, counts, mapped, published
from tests.ingest.test_leaderboard import DETAIL, listed
from tests.ingest.test_nvbench import MINE, with_samples
from tests.support import ORIGIN, TRACES, as_key, gpumode, run_document, runs, write_lines
from tests.support.commands import serving
from tests.support.problems import CLAIM, SOLUTION, measured_again, problem
from tests.support.submissions import AUTHOR, payload_of, submit

OTHER_CARD = TRACES / "h100-card-b-pass-1.jsonl"


def test_from_a_published_copy_to_a_named_key(measured, kledger):
    AUTHOR.save("my.key")
    measured.publish("copy")
    as_author = ("--ledger", "copy", "--key", "my.key")
    made = kledger.json("submit", OTHER_CARD, "--out", "mine.json", *as_author)
    assert (made["submitted_by"], made["signed"], made["new"]) == (AUTHOR.fingerprint, 20, 20)
    assert {each["kind"] for each in made["packed"]} == {"results", "definition", "solution"}
    assert str(TRACES.parent) not in json.dumps(payload_of())

    size = measured.view().size
    assert AUTHOR.fingerprint in kledger("ingest", "mine.json", "--dry-run").out
    assert measured.view().size == size
    assert kledger.json("ingest", "mine.json")["private_files"] == []
    assert kledger.json("ingest", "mine.json")["appended"] == 0

    for planned in made["runs"]:
        shown = measured.view().show(planned["digest"])
        assert (shown.rank, shown.submitted_by) == (planned["rank"], AUTHOR.fingerprint)
    assert shown.ingests[0].file == digest_bytes(Path("mine.json").read_bytes()) == made["digest"]
    assert AUTHOR.fingerprint in kledger("show", shown.digest).out
    assert kledger.json("show", runs(measured, source="local")[0].digest)["submitted_by"] is None
    assert f"mine.json was submitted by {AUTHOR.fingerprint}" in kledger("audit", "--sources").out
    with published(measured) as copy:
        assert counts(copy) == {"matched": 20, "unchecked": 20}  # the first file is private
        assert copy.view().show(shown.digest).submitted_by == AUTHOR.fingerprint


def test_a_server_takes_it_and_its_page_names_the_key(book):
    with serving(".kledger") as url, Ledger(url, key=book.key) as remote:
        [run] = submit(remote, problem("lab")).runs
        remote.ingest("mine.json")
        with urlopen(f"{url}/runs/{run.digest}") as page:
            assert AUTHOR.fingerprint in page.read().decode()


def test_it_gives_the_runs_and_levels_of_a_plain_ingest(book):
    declared = Declared(clocks="locked", timezone="Asia/Kolkata", harness_version="2")
    submit(book, OTHER_CARD, declared=declared)
    book.ingest("mine.json")
    with Ledger.create("plain", origin=ORIGIN) as plain:
        plain.ingest(OTHER_CARD, declared=declared, public=True)
        ours, theirs = (
            [(r.digest, r.evidence, r.rank) for r in runs(each)] for each in (book, plain)
        )
    assert ours == theirs


def test_a_label_that_is_too_long_is_told_its_own_limit(book):
    with pytest.raises(BadInput, match=r"label: .* at most 60 characters"):
        submit(book, OTHER_CARD, declared=Declared(source="a" * 110))


def test_with_only_an_id_there_are_no_ranks(book, kledger):
    AUTHOR.save("my.key")
    arguments = ("--ledger-id", book.view().status().id, "--key", "my.key", "--ledger", "nowhere")
    said = kledger("submit", problem("lab"), "--out", "mine.json", *arguments).out
    assert "not known" in said
    assert "becomes public" in said
    assert book.ingest("mine.json").new == 1


def test_side_files_travel_and_namesakes_stay_apart(book):
    for second, folder in enumerate(("one", "two")):
        problem(folder, measured_again(second=second), sources=[{"path": "main.py"}])
        Path(folder, "main.py").write_text(f"# the code of {folder}")
    made = submit(book, ["one/traces.jsonl", "two/traces.jsonl"])
    for folder in ("one", "two"):
        Path(folder).rename(f".{folder}")
    book.ingest("mine.json")
    code = set()
    with published(book) as copy:
        for number, run in enumerate(made.runs):
            copy.view().checkout(run.digest, f"out{number}")
            code |= {
                json.loads(Path(f"out{number}/solution.json").read_text())["sources"][0]["content"]
            }
        assert counts(copy) == {"matched": 2}
    assert code == {"# the code of one", "# the code of two"}


def test_raw_samples_travel(book):
    made = submit(book, with_samples(), declared=MINE)
    assert [each.name for each in made.packed] == ["out.json", "out.json-bin/0.bin"]
    Path("results").rename(".results")
    book.ingest("mine.json")
    artifacts = book.view().show(made.runs[0].digest).artifacts
    assert [(each.role, each.held) for each in artifacts] == [("raw samples", "public")]
    assert counts(book) == {"matched": 1}


def test_the_maintainers_options_change_nothing(book):
    Path("times.csv.gz").write_bytes(
        gzip.compress(TABLE.replace("fast", "быстро").encode("cp1251"))
    )
    declared = Declared(mapping=mapped().mapping, encoding="cp1251", source="our-lab")
    made = submit(book, "times.csv.gz", declared=declared)
    theirs = Declared(mapping=mapped(constants={"unit": "ms"}).mapping, source="liger", gpu="B200")
    [file] = book.ingest("mine.json", declared=theirs).files
    assert "without your gpu, mapping, source" in "".join(file.notices)
    assert {(run.solution or run.project, run.value) for run in runs(book)} == {
        ("быстро", 72_600),
        ("slow", 90_500),
    }
    assert {run.source for run in runs(book)} == {made.source}
    assert made.source.endswith("-our-lab")
    assert counts(book) == {"matched": 2}


def test_a_problem_from_the_ledger_travels_with_it(book):
    book.ingest(write_lines("detail.json", [{"data": DETAIL}]))
    [run] = submit(book, write_lines("list.json", [{"data": listed()}])).runs
    book.ingest("mine.json")
    assert book.view().show(run.digest).comparison_key
    assert counts(book) == {"matched": 1}


@pytest.mark.parametrize("held", ["nothing", "the problem", "its listing", "a row"])
def test_a_boards_rows_read_alike_whatever_the_ledger_holds(book, held):
    steps = {
        "nothing": [],
        "the problem": [gpumode.problem_file()],
        "its listing": [gpumode.problem_file(), gpumode.saved("a.json", gpumode.LISTING)],
        "a row": [gpumode.problem_file(), gpumode.saved("b.json", gpumode.flat_row(score=9e-6))],
    }
    for path in steps[held]:
        book.ingest(path, public=True)
    rows = gpumode.saved("rows.json", gpumode.page(gpumode.per_case_row()))
    plain = book.ingest(rows, dry_run=True).runs
    assert {run.digest for run in submit(book, rows).runs} == {run.digest for run in plain}
    assert book.ingest("mine.json").new == len(plain) > 0
    assert counts(book).keys() == {"matched"}


RESPELLINGS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "fence": lambda text: f"```json\n{text}```\n".encode(),
    "compact": lambda text: json.dumps(json.loads(text), sort_keys=True).encode(),
    "unsigned member": lambda text: json.dumps(json.loads(text) | {"note": "hello"}).encode(),
}


@pytest.mark.parametrize("how", RESPELLINGS)
def test_however_it_is_spelled_the_ledger_keeps_the_same_file(book, how):
    made = submit(book, problem("lab"))
    Path("pasted.txt").write_bytes(RESPELLINGS[how](Path("mine.json").read_text()))
    assert book.ingest("pasted.txt").private_files == []
    shown = book.view().show(made.runs[0].digest)
    assert (shown.ingests[0].file, shown.submitted_by) == (made.digest, AUTHOR.fingerprint)
    assert book.ingest("mine.json").appended == 0


def test_bad_rows_stop_it_unless_the_author_skips_them(book):
    trace = problem("lab")
    trace.write_text(trace.read_text() + "{broken\n")
    with pytest.raises(BadInput, match=r"(?s)line 2.*--skip-invalid"):
        submit(book, trace)
    assert not Path("mine.json").exists()
    assert "line 2" in submit(book, trace, skip_invalid=True).notices[0]
    [file] = book.ingest("mine.json").files
    assert (file.new, sum(file.skipped.values())) == (1, 1)


def test_the_author_is_kept_from_publishing_too_much(book):
    made = submit(book, problem("lab", measured_again(log="in /home/someone/work/main.py")))
    assert "/home/someone" in made.notices[0]
    AUTHOR.save("my.key")
    sources = [SOLUTION["sources"][0] | {"content": Path("my.key").read_text()}]
    with pytest.raises(BadInput, match="holds a private key"):
        submit(book, problem("leak", CLAIM, sources=sources), "leak.json")


def test_what_cannot_be_submitted(book, kledger):
    submit(book, write_lines("run.json", [run_document(5)]))
    assert "exists already" in kledger("submit", "run.json", "--out", "mine.json", code=2).err
    assert "--out" in kledger("submit", "run.json", code=2).err
    assert "submission already" in kledger("submit", "mine.json", "--out", "x", code=2).err
    assert (
        "no run"
        in kledger("submit", problem("a").with_name("solution.json"), "--out", "x", code=2).err
    )


def test_a_refused_ingest_points_to_submit(book):
    book.publish("copy")
    for refused in (as_key(book, Key()), Ledger("copy", key=book.key), Ledger(home="elsewhere")):
        with refused, pytest.raises(NotAllowed, match="kledger submit"):
            refused.ingest(problem("lab"))
