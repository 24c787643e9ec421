"""What the maintainers did, as an audit, a diff and the site list it."""

import sys

import httpx
import pytest

from ledger import AuditFailed, Key, Ledger
from ledger.events.types import Type
from ledger.signing.note import Verifier
from tests.support import TRACES, as_key, granted, run_document, run_of, runs, write_lines
from tests.support.commands import serving
from tests.support.hosts import hosting


def brief(acts):
    return [(a.type, len(a.entries), a.ranks_changed, a.levels_changed) for a in acts]


def ladder(book, *values):
    """Runs of one group, by rank."""
    book.ingest(write_lines("runs.jsonl", map(run_document, values)))
    return [run.digest for run in runs(book)]


def test_each_act_says_how_many_ranks_it_changed(book):
    first, second, third, fourth, fifth = ladder(book, 10, 20, 30, 40, 50)
    book.retract(fifth, "Last")
    book.retract([first, second], "Both cheat")
    book.reinstate(second, "It does not")
    book.supersede(third, by=fourth, reason="Newer")
    acts = book.audit().governance
    assert brief(acts) == [
        ("run-retracted", 1, 1, 0),
        ("run-retracted", 2, 4, 0),
        ("run-reinstated", 1, 3, 0),
        ("run-superseded", 1, 2, 0),
    ]
    assert acts[1].reason == "Both cheat"
    assert book.view().diff(0).governance == book.view().governance() == acts


def test_policies_and_revocations_say_how_many_levels_they_changed(measured):
    with granted(measured, "runner", "a") as runner:
        since = measured.view().size
        runner.rerun(TRACES / "h100-card-a-pass-2.jsonl")
    measured.set_policy(tolerance=0.9)
    measured.set_policy(tolerance=0.05)
    measured.revoke("a", "Stolen", compromised_since=since)
    assert brief(measured.audit().governance) == [
        ("key-granted", 1, 0, 0),
        ("policy-set", 1, 0, 2),
        ("policy-set", 1, 0, 2),
        ("key-revoked", 1, 0, 14),
    ]


def test_silencing_a_dissenting_runner_changes_flags_and_is_a_finding(measured):
    run = measured.view().show(run_of(measured, "torch_fused"))
    with granted(measured, "runner", "a") as a, granted(measured, "runner", "b") as b:
        a.rerun(TRACES / "h100-card-a-pass-2.jsonl")
        since = measured.view().size
        b.rerun_typed(run.digest, gpu="H100", latency=f"{run.value * 1.8:.0f}ns")
    measured.set_policy(groups={run.group: 0.9})
    loose = measured.view().show(run.digest)
    assert (loose.flags, "loose_tolerance" in loose.caveats) == ([], True)
    measured.set_policy(groups={run.group: None})
    measured.revoke("b", "Stolen", compromised_since=since)
    assert [act.flags_changed for act in measured.view().governance(since)] == [1, 1, 1]


def test_resolving_a_dispute_changes_a_flag(book):
    [run] = ladder(book, 10)
    book.resolve(book.dispute(run, "other", "Odd").entry, "rejected", "It is fine")
    assert [act.flags_changed for act in book.view().governance()] == [1]


def test_an_erased_solution_or_reason_for_a_bar_is_in_the_runs_history(measured):
    run = measured.view().show(run_of(measured, "torch_fused"))
    [solution] = [each.digest for each in run.artifacts if each.role == "solution"]
    bar = measured.bar(run.manifest["spec"]["protocolDigest"], "Exploited").entry
    erasures = [measured.erase(target, "Private").entry for target in (solution, bar)]
    assert [moment.cause.index for moment in measured.view().history(run.digest)][-2:] == erasures


def test_voiding_an_importer_counts_its_runs_and_those_behind_them(book):
    ladder(book, 10, 30)
    with granted(book, "importer", "bot") as importer:
        ladder(importer, 20)
    book.revoke("bot", "Stolen", compromised_since=1)
    assert brief(book.view().governance())[-1] == ("key-revoked", 1, 2, 0)


def test_a_loose_tolerance_for_one_group_is_spelled_out(book):
    [run] = ladder(book, 10)
    book.set_policy(groups={book.view().show(run).group: 0.9})
    assert "tolerance 5% (90% for group " in book.view().governance()[0].summary


def test_a_correction_in_a_sources_name_is_listed_without_the_places_that_new_runs_took(book):
    _, _, third, fourth = ladder(book, 10, 20, 30, 40)
    later = [
        {"run": run_document(50, day=2), "supersedes": fourth},
        run_document(6),  # which moves every other run down
        {"run": run_document(60, day=2), "supersedes": third},
    ]
    book.ingest(write_lines("later.jsonl", later))
    [act] = book.view().governance()
    assert (act.type, act.source, len(act.entries)) == ("run-superseded", "local", 2)
    assert act.ranks_changed == 3  # the two that were superseded, and the first successor


@pytest.mark.parametrize("published", [False, True])
def test_an_audit_lists_what_came_since_the_last_one_that_listed(book, published):
    def audit(**options):
        book.publish("site")
        with Ledger("site" if published else ".kledger") as audited:
            return audited.audit(**options)

    first, second = ladder(book, 10, 20)
    earlier = book.retract(first, "One").entry
    assert [act.entry for act in audit().governance] == [earlier]
    later = book.retract(second, "Two").entry
    assert audit(projections=False).governance_since is None
    report = audit()
    assert ([act.entry for act in report.governance], report.governance_since) == ([later], later)
    assert audit().governance == []
    assert [act.entry for act in audit(full=True).governance] == [earlier, later]


def test_an_auditor_with_no_home_is_told_the_same(book, tmp_path):
    book.retract(ladder(book, 10), "One")
    book.publish("site")
    (tmp_path / "file").touch()
    with Ledger("site", home=tmp_path / "file/home") as audited:
        assert brief(audited.audit().governance) == [("run-retracted", 1, 1, 0)]


def test_a_diff_of_one_group_leaves_out_the_corrections_of_others(book):
    book.ingest(write_lines("runs.jsonl", [run_document(1, workload=n) for n in (1, 2)]))
    one, other = runs(book)
    book.retract([one.digest, other.digest], "Both")
    book.set_policy(tolerance=0.1)
    acts = book.view().diff(1, group=one.group).governance
    assert brief(acts) == [("run-retracted", 1, 1, 0), ("policy-set", 1, 0, 0)]


def test_an_erasure_names_what_it_removed_and_is_in_the_runs_history(book, kledger):
    run, other = ladder(book, 10, 20)
    with as_key(book, Key()) as critic:
        dispute = critic.dispute(run, "incorrect_result", "It caches its outputs").entry
    erasure = book.erase(dispute, "Rude").entry
    [act] = book.audit().governance
    assert (act.entry, act.erases) == (erasure, [dispute])
    assert f"erased the text of entry {dispute} (disputed" in kledger("history", run).out
    assert erasure not in [moment.cause.index for moment in book.view().history(other)]
    assert book.view(erasure).history(run)[-1].cause.index == dispute

    file = book.view().show(run).ingests[0].file
    erasure = book.erase(file, "Private").entry
    last = book.view().history(other)[-1].cause
    assert (last.index, book.view().entry(*last.erases).type) == (erasure, Type.CAPTURED)


def test_an_erased_log_is_in_the_history_of_the_run_that_was_rerun(measured):
    trace = TRACES / "h100-card-a-pass-2.jsonl"
    script = f"import sys; print(open({str(trace)!r}).read()); print('a log', file=sys.stderr)"
    with granted(measured, "runner", "a") as runner:
        context = [TRACES.parent / name for name in ("definition.json", "solutions")]
        lines = runner.rerun_command([sys.executable, "-c", script], library=context).lines
    measured.erase(lines[0].entry, "Private")
    *_, erasure = measured.view().log(type="erased")
    assert erasure.erases == [line.entry for line in lines]
    assert measured.view().history(lines[-1].run)[-1].cause == erasure


def test_the_command_line_and_the_site_show_the_same(book, kledger):
    first, _ = ladder(book, 10, 20)
    book.set_policy(tolerance=0.1)
    book.retract(first, "<b>It cheats</b>\x1b[2J")
    for command in (["audit"], ["diff", 1]):
        printed = kledger(*command).out
        assert "2 ranks  retracted" in printed
        assert "<b>It cheats</b>" in printed
        assert "\x1b" not in printed
    with serving(".kledger") as url:
        page = httpx.get(f"{url}/governance").text
        newest = httpx.get(f"{url}/api/v1/governance?limit=1").json()
        older = httpx.get(f"{url}/api/v1/governance", params={"cursor": newest["next"]}).json()
    assert "2 ranks" in page
    assert "&lt;b&gt;It cheats" in page
    assert older["items"] + newest["items"] == kledger.json("diff", 1)["governance"]


def test_the_first_audit_of_a_host_reads_each_entry_once_and_fills_the_mirror(story_copy):
    with Ledger(story_copy) as book:
        book.publish("site")
        expected = book.view().governance(), runs(book)
    with hosting("site") as host, Ledger(host.url) as remote:
        with pytest.raises(AuditFailed, match="not the trusted"):
            remote.audit(vkey=str(Verifier("example.org/other", Key().public)))
        host.requests.clear()
        assert (remote.audit().governance, runs(remote)) == expected
        assert sum("tile/entries" in request.path for request in host.requests) == 1
        with Ledger(story_copy) as book:
            assert remote._opened.store.facts_after(b"", 999) == book._opened.store.facts_after(
                b"", 999
            )
