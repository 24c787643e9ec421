import json
import re
import signal
from pathlib import Path

import pytest

import ledger
from ledger.home import Home
from tests.support import ORIGIN, ROOT, run_document, run_of, runs, write_lines
from tests.support.commands import commands, spawn

HOSTILE = "\x1b]0;owned\x07\x9b2J\u202e[bold]x[/bold]"


def reads(story):
    one = [[name, story.run] for name in ("show", "history", "rank", "cite", "prove")]
    bare = [
        [name]
        for name in (
            "status",
            "log",
            "best",
            "runs",
            "records",
            "disputes",
            "queue",
            "policy",
            "checkpoint",
        )
    ]
    return [
        *one,
        *bare,
        ["key", "list"],
        ["compare", story.run, story.retracted],
        ["standings", "--source", "sol-execbench"],
        ["diff", "9"],
        ["checkout", story.run, "work"],
        ["export", "out", "--overwrite"],
    ]


def test_every_command_has_an_example_and_a_place_in_the_docs():
    manual = (ROOT / "docs/commands.md").read_text()
    for path, command in commands():
        assert f"kledger {' '.join(path)}" in command.help
        assert f"`{' '.join(path)}" in manual


def test_every_read_speaks_to_people_and_programs_as_of_any_point(story, kledger, monkeypatch):
    monkeypatch.setenv("KLEDGER_LEDGER", story.location)
    takes_a_point = {
        path[0] for path, command in commands() if any(p.name == "as_of" for p in command.params)
    }
    assert takes_a_point == {arguments[0] for arguments in reads(story)}
    for arguments in reads(story):
        for point in ([], ["--as-of", story.note + 7, "--observed-before", "2999-01-01"]):
            assert kledger(*arguments, *point).out
            assert kledger.json(*arguments, *point)


def test_the_demo_tells_the_same_story_twice(kledger, monkeypatch):
    told = kledger("demo").out
    assert "1 verified, 13 replicated, 3 contested" in told
    assert "runners are made up" in told
    assert re.search(r"(?s)witness is made up.*witnessed +all \d+ entries", told)
    assert not list(Home().data.rglob("*made-up*"))
    assert "25 matched, 0 mismatched, 0 unchecked, 0 omitted" in told
    assert "No findings." in told
    assert re.search(r"50.0 µs, but .* says 90.7 µs", told)
    monkeypatch.setenv("KLEDGER_LEDGER", "kledger-demo")
    kledger("key", "revoke", "runner-b", "--reason", "Trying", "--compromised-since", 0)
    assert kledger("demo").out.partition("6.")[0] == told.partition("6.")[0]


def test_the_demo_leaves_a_real_ledger_alone(book, kledger):
    assert "holds something else" in kledger("demo", ".kledger", code=2).err
    assert book.view().size == 1


def test_show_holds_what_the_page_does(book, kledger, shared):
    book.ingest(shared / "samples/run-pages")
    shown = kledger("show", "submission/21578").out
    for fact in (
        "60.7 µs",
        "Rank 1 of 1 in this ledger; KernelIndex said 5",
        "SOL 0.7512 · 3.00× reference · 16/16 cases faster",
        "Proud Wren @ NVIDIA",
        "suite of 16 cases",
        "sha256:835b79dde233b4b1",
        "Correctness must pass on every case",
        "SOL-ExecBench evaluation stack v1.1",
        "NVIDIA B200 (sm_100)",
        "No artifacts",
        "No attestations yet",
        "2026-08-24",
        "Its manifest is not in this ledger",
        '"latencyNs"',
    ):
        assert fact in shown


def test_a_maintainers_day(kledger):
    kledger("init", "--origin", ORIGIN)
    assert "there is a ledger here already" in kledger("init", "--origin", ORIGIN, code=2).err
    kledger("ingest", write_lines("runs.jsonl", map(run_document, (5, 6))))
    a, b = (run["digest"][7:15] for run in kledger.json("runs"))
    note = kledger.json("attest", a, "--type", "reproduced", "--note", "Same")["entry"]
    first, second = (
        kledger.json("dispute", a, "--type", "other", "--reason", "Why")["entry"] for _ in range(2)
    )
    kledger("key", "new", "next")
    for arguments in (
        ["withdraw", first],
        ["resolve", second, "--outcome", "rejected", "--reason", "No"],
        ["hide", note, "--reason", "Spam"],
        ["erase", note, "--reason", "Spam"],
        ["supersede", a, "--by", b, "--reason", "Newer"],
        ["reinstate", a, "--reason", "Both"],
        ["retract", a, b, "--reason", "Neither"],
        ["policy", "--tolerance", "7.5%"],
        ["key", "rotate", "--log"],
        ["key", "rotate", "next.pub"],
    ):
        assert re.search(r" in entr(y|ies) \d+", kledger(*arguments).out), arguments
    assert kledger.json("policy")["tolerance"] == 0.075
    assert "Not appended" in kledger("retract", a, "--reason", "Again", "--key", "next").out
    for arguments in (["publish", "site"], ["clone", "site", "copy"], ["rebuild"], ["audit"]):
        assert kledger(*arguments).out


def test_text_from_others_cannot_drive_a_terminal(book, kledger):
    book.ingest(write_lines("run.json", [run_document(5, title=HOSTILE)]))
    run = runs(book)[0].digest
    book.attest(run, "reproduced", HOSTILE, environment=HOSTILE)
    book.dispute(run, "other", HOSTILE)
    for arguments in (
        ["runs"],
        ["log"],
        ["disputes"],
        ["queue"],
        ["show", run],
        ["history", run],
        ["cite", run],
    ):
        for said in (kledger(*arguments).out, kledger(*arguments, "--json").out):
            assert "[bold]x[/bold]" in said
            assert not re.search("[\x1b\x07\x9b\u202e]", said)
    assert kledger.json("show", run)["title"] == HOSTILE


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        (["show", "nothing"], 2, "no run matches"),
        (["show", "\udcff"], 2, "not UTF-8"),
        (["runs", "--status", "great"], 2, "expected one of"),
        (["runs", "--colour"], 2, "kledger runs --help"),
        (["policy", "--tolerance", "5"], 2, "like 5%"),
        (["audit", "--vkey", ""], 2, "not an Ed25519 verifier key"),
        (["status", "--ledger", "absent"], 4, "there is no ledger at absent"),
        (["init", "--ledger", "new", "--origin", "https://a.org"], 2, "without scheme"),
    ],
)
def test_a_failure_names_its_cause_for_people_and_programs(
    book, kledger, monkeypatch, arguments, code, cause
):
    monkeypatch.delenv("KLEDGER_DEBUG")
    assert cause in kledger(*arguments, code=code).err
    assert cause in kledger.json(*arguments, code=code)["error"]


def test_log_filters_and_follows(measured, kledger):
    run = run_of(measured, "torch_eager")
    with spawn("log", "--follow", "--json", "--run", run) as follower:
        assert json.loads(follower.stdout.readline())["type"] == "run-ingested"
        measured.attest(run_of(measured, "torch_fused"), "reproduced", "Other")
        measured.attest(run, "reproduced", "This")
        assert json.loads(follower.stdout.readline())["text"] == {"note": "This"}
        follower.send_signal(signal.SIGINT)
    assert len(kledger.json("log", "--type", "attested", "--signer", "maintainer")) == 2


def test_the_example_in_the_docs_runs(capsys):
    manual = (ROOT / "docs/python.md").read_text()
    Path("data").symlink_to(ROOT / "data")
    exec(re.search(r"(?s)```python\n(.*?)```", manual)[1], {})
    assert capsys.readouterr().out == re.search(r"(?s)```text\n(.*?)```", manual)[1]
    for name in ledger.__all__:
        assert getattr(ledger, name).__name__ in manual
