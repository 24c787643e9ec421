"""A standing ban on a protocol, and `reinstate` in bulk."""

import io
from pathlib import Path

import httpx
import pytest

from ledger import BadInput, Declared, Ledger, NotAllowed, NotFound, verify
from tests.support import TRACES, granted, lines_of, run_document, run_of, runs, write_lines
from tests.support.commands import serving

PROTOCOL, OTHER = "sha256:" + "a" * 64, "sha256:" + "b" * 64  # `run_document` names the first
SECOND_PASS = TRACES / "h100-card-a-pass-2.jsonl"
BETWEEN_PASSES = "2026-12-25T05:41:05Z"


def ingest(book, *documents, **options):
    return book.ingest(write_lines("runs.jsonl", documents), **options)


def ranks(book, as_of=None):
    return {run.value: run.rank for run in runs(book, as_of)}


def protocol_of(book):
    return book.view().show(runs(book)[0].digest).manifest["spec"]["protocolDigest"]


@pytest.fixture
def days(book):
    """Runs of 10, 20 and 30 ns, observed as January 1, 2 and 3 began."""
    ingest(book, *(run_document(10 * day, day=day) for day in (1, 2, 3)))
    return book


def test_a_bar_covers_present_and_future_runs_of_its_protocol_alone(days):
    before = days.view().size
    bar = days.bar(PROTOCOL, "Outputs can be cached").entry
    later = [run_document(5), run_document(6, protocolDigest=OTHER)]
    planned = ingest(days, *later, dry_run=True)
    assert {run.value: (run.rank, run.barred_by) for run in planned.runs} == {
        5: (None, bar),
        6: (1, None),
    }
    for report in (planned, ingest(days, *later)):
        [notice] = report.files[0].notices
        assert f"barred, and are not ranked: entry {bar}" in notice
    assert ingest(days, *later, run_document(7, protocolDigest=OTHER)).files[0].notices == []

    assert ranks(days) == {5: None, 10: None, 20: None, 30: None, 6: 1, 7: 2}
    assert ranks(days, before) == {10: 1, 20: 2, 30: 3}
    assert {run.value for run in runs(days, status="barred")} == {5, 10, 20, 30}
    assert {run.value for run in runs(days, status="eligible")} == {6, 7}
    assert [record.value for record in days.view().records()] == [6]
    shown = days.view().show(runs(days, status="barred")[0].digest)
    assert (shown.eligible, shown.reasons) == (False, ["BARRED"])
    assert shown.explanations[1].entries == [bar]
    assert shown.explanations[1].text.endswith("maintainer: Outputs can be cached")


def test_a_span_holds_its_start_and_not_its_end(days):
    days.bar(PROTOCOL, "Why", start="2026-01-01T01:00+01:00", until="2026-01-02")
    assert ranks(days) == {10: None, 20: 1, 30: 2}
    with pytest.raises(BadInput, match="is empty"):
        days.bar(PROTOCOL, "Why", start="2026-01-02", until="2026-01-02")


def test_bars_overlap_and_are_lifted_one_by_one_or_all_at_once(days):
    days.bar(PROTOCOL, "First", until="2026-01-03")
    days.bar(PROTOCOL, "Second", start="2026-01-02")
    days.bar(PROTOCOL, "Third", start="2026-01-03")
    assert days.bar(PROTOCOL, "Again", until="2026-01-03").receipts[0].outcome == "unchanged"
    with pytest.raises(NotFound, match=r"entry \d+: observed until 2026-01-03"):
        days.bar(PROTOCOL, "A part", until="2026-01-02", lift=True)

    preview = days.view().preview_bar(PROTOCOL, until="2026-01-03", lift=True)
    assert [run.value for run in preview.runs] == [10]
    days.bar(PROTOCOL, "Wrong", until="2026-01-03", lift=True)
    assert ranks(days) == {10: 1, 20: None, 30: None}
    assert days.view().policy().bars == preview.staying
    assert [bar.reason for bar in preview.staying] == ["Second", "Third"]

    days.retract(runs(days)[0].digest, "Its own fault")
    days.bar(PROTOCOL, "All wrong", lift=True)
    assert ranks(days) == {10: None, 20: 1, 30: 2}
    with pytest.raises(NotFound, match="is not barred"):
        days.bar(PROTOCOL, "Again", lift=True)


def test_a_stolen_keys_bars_and_liftings_are_void(days):
    days.bar(PROTOCOL, "Real", until="2026-01-02")
    with granted(days, "maintainer", "thief") as thief:
        since = thief.bar(PROTOCOL, "False", lift=True).entry
        thief.bar(PROTOCOL, "False", start="2026-01-02")
    assert ranks(days) == {10: 1, 20: None, 30: None}
    assert days.revoke("thief", "Stolen", compromised_since=since).unvoided == []
    assert ranks(days) == {10: None, 20: 1, 30: 2}
    assert days.audit(full=True).ok


def test_a_rerun_is_barred_by_when_it_was_itself_observed(measured, kledger):
    best, protocol = run_of(measured, "triton_8_warps"), protocol_of(measured)
    assert measured.view().queue()
    bar = measured.bar(protocol, "An update broke it", start=BETWEEN_PASSES).entry
    assert measured.view().queue() == []
    with granted(measured, "runner", "lab") as runner:
        runner.key.save(Path("lab.key"))
        said = kledger("rerun", SECOND_PASS, "--key", "lab.key").out
        assert said.count(f"does not count: barred in entry {bar}") == 20
        [slow] = runner.rerun_typed(best, gpu="H100", latency="1s").lines
    assert (slow.verdict, slow.barred_by, slow.level_after) == ("diverges", bar, "reported")
    shown = measured.view().show(best)
    assert (shown.rank, shown.evidence, shown.flags) == (1, "reported", [])
    assert [(each.current, each.barred_by) for each in shown.reruns] == [(False, bar)] * 2
    assert shown.next_level.entries == [bar]

    measured.bar(protocol, "Only later", start=shown.reruns[1].observed_at)
    lifting = measured.bar(protocol, "Too wide", start=BETWEEN_PASSES, lift=True).entry
    *_, last = measured.view().history(best)
    assert (last.cause.index, last.changes[0].after) == (lifting, "verified")


def test_a_rerun_after_the_span_verifies_a_run_that_stays_barred(measured):
    with granted(measured, "runner", "lab") as runner:
        runner.rerun(SECOND_PASS)
    measured.bar(protocol_of(measured), "Since mended", until=BETWEEN_PASSES)
    shown = measured.view().show(run_of(measured, "triton_8_warps"))
    assert (shown.reasons, shown.evidence) == (["BARRED"], "verified")


def test_the_reason_can_be_erased(days, kledger):
    days.erase(days.bar(PROTOCOL, "Ask Sam").entry, "It names a person")
    for command in (["policy"], ["show", runs(days)[0].digest], ["log"]):
        said = kledger(*command).out
        assert "(erased)" in said
        assert "Sam" not in said
    assert ranks(days) == {10: None, 20: None, 30: None}


def test_snapshots_and_what_is_ingested_from_them_keep_barred_runs_out(days):
    bar = days.bar(PROTOCOL, "Why", until="2026-01-02").entry
    days.export("rows", with_log=True)
    assert verify("rows", vkey=days.view().status().vkey, replay=True).replayed
    assert [row["reasons"] for row in lines_of("rows/runs.jsonl")] == [[], [], ["BARRED"]]
    days.export("documents", format="manifests")
    with Ledger.create("other", origin="example.org/other") as other:
        other.ingest("documents/manifests.jsonl")
        assert ranks(other) == ranks(days)
        [retraction] = other.view().log(type="retracted")
        assert f"Barred in entry {bar} of" in retraction.text["note"]


def test_a_protocol_is_named_by_title_or_digest_and_never_guessed(measured):
    protocol, run = protocol_of(measured), runs(measured)[0].digest
    measured.ingest(TRACES / "h200-pass-1.jsonl", declared=Declared(clocks="locked"))
    ingest(measured, run_document(5))
    view = measured.view()
    assert view.preview_bar(protocol[7:15]).protocol == protocol
    assert view.preview_bar("aaaaaaaa").protocol == PROTOCOL
    assert view.preview_bar(OTHER).runs == []
    for name, cause in (("sol-exec", "ambiguous"), (run, "no protocol"), (" ", "empty")):
        with pytest.raises(BadInput, match=cause):
            measured.bar(name, "Why")


def test_the_command_previews_and_asks(days, kledger, monkeypatch):
    bar, size = ("bar", "aaaaaaaa", "--reason", "Why", "--from", "2026-01-02"), days.view().size
    assert [run["value"] for run in kledger.json(*bar, "--dry-run")] == [20, 30]
    monkeypatch.setattr("sys.stdin", io.StringIO("n\ny\n"))
    refused = kledger(*bar, code=2).err
    assert "takes out 2 runs and 0 reruns" in refused
    assert "nothing was barred" in refused
    assert days.view().size == size
    assert kledger.json(*bar)["entry"] == size
    assert "Lifted 1 bar" in kledger(*bar, "--lift", "--yes").out
    assert ranks(days) == {10: 1, 20: 2, 30: 3}


def test_a_server_takes_a_maintainers_bar_and_shows_it(days):
    run = runs(days)[0]
    with (
        granted(days, "importer", "bot") as bot,
        serving(".kledger") as url,
        Ledger(url, key=days.key) as maintainer,
        Ledger(url, key=bot.key) as importer,
        httpx.Client(base_url=url) as web,
    ):
        with pytest.raises(NotAllowed, match="needs the role maintainer"):
            importer.bar(PROTOCOL, "Why")
        maintainer.bar(PROTOCOL, "<b>Leaks</b>")
        for page in (f"/runs/{run.digest}", "/keys"):
            assert "&lt;b&gt;Leaks" in web.get(page).text
        for page in (f"/runs/{run.digest}/badge.svg", f"/groups/{run.group}"):
            assert ">barred<" in web.get(page).text
        assert len(web.get("/api/v1/runs?status=barred").json()["items"]) == 3
        maintainer.bar(PROTOCOL, "It does not", lift=True)
        assert web.get(f"/api/v1/runs/{run.digest}").json()["rank"] == 1


def test_reinstating_by_filter_undoes_retractions_unless_told_otherwise(days, kledger):
    first, second, third = (run.digest for run in runs(days))
    ingest(days, {"run": run_document(40), "retracted": "It cheats"})
    days.supersede(third, by=second, reason="Why")
    days.retract([first, second], "Why")
    days.bar(PROTOCOL, "Why", start="2026-01-02", until="2026-01-03")
    reinstate, size = ("reinstate", "--protocol", "aaaaaaaa", "--reason", "No"), days.view().size
    assert {run["value"] for run in kledger.json(*reinstate, "--dry-run")} == {10, 20, 40}
    assert days.view().size == size
    said = kledger(*reinstate, "--yes")
    assert "Reinstated 3 runs" in said.out
    assert "retracted by their own source: 1" in said.err
    assert "stay barred: 1" in said.err
    assert ranks(days) == {10: 1, 20: None, 30: None, 40: 2}
    assert "no retracted run matches" in kledger(*reinstate, "--yes", code=2).err
    kledger(*reinstate, "--undo", "supersession", "--yes")
    assert ranks(days)[30] == 2
    kledger(*reinstate, first, code=2)


def test_the_preview_names_standing_runs_and_the_levels_at_stake(measured, kledger):
    with granted(measured, "runner", "a") as runner:
        runner.rerun(SECOND_PASS)
    protocol, run = protocol_of(measured), run_of(measured, "torch_fused")
    measured.retract(run, "Wrong")
    assert len(measured.view().preview_bar(protocol).runs) == 19
    later = measured.view().preview_bar(protocol, start=BETWEEN_PASSES)
    assert (later.runs, len(later.levels_at_stake)) == ([], 19)
    bar = ["bar", protocol, "--from", BETWEEN_PASSES, "--reason", "Why", "--dry-run"]
    assert kledger(*bar).err.count("Its level may change") == 19


def test_reinstating_a_barred_run_points_to_the_bar(days, kledger):
    days.bar(PROTOCOL, "Exploited")
    assert "--lift" in kledger("reinstate", runs(days)[0].digest, "--reason", "It is honest").err
