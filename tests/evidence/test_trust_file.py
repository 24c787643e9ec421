"""Levels and flags by the reader's own choice of runners and tolerance."""

import json
from collections import Counter
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import httpx
import pytest

from ledger import BadInput, Filters, Key, Ledger, VerificationFailed, cite_snapshot, verify
from ledger.signing.public import fingerprint, openssh_line
from projections.model import beside_level
from tests.support import ORIGIN, TRACES, as_key, granted, lines_of, run_of
from tests.support.commands import serving

pytestmark = pytest.mark.xdist_group("trust_file")
STRICT = 'tolerance = "5%"\ntyped = false\n'


@pytest.fixture(scope="module")
def rigged(tmp_path_factory):
    """One honest lab. Then a maintainer's own two runners type in what a 90% tolerance passes."""
    location = tmp_path_factory.mktemp("rigged") / "ledger"
    with Ledger.create(location, origin=ORIGIN) as book:
        book.ingest(TRACES / "h100-card-a-pass-1.jsonl")
        with granted(book, "runner", "lab") as lab:
            lab.rerun(TRACES / "h100-card-a-pass-2.jsonl")
            honest = book.view().size
        run = next(book.view().runs(Filters(flag="contested")))
        book.set_policy(tolerance=0.9)
        for name in "xy":
            with granted(book, "runner", name) as puppet:
                for factor in (3, 4, 1.8):
                    puppet.rerun_typed(run.digest, gpu="H100", latency=f"{run.value * factor}ns")
        yield SimpleNamespace(
            book=book, location=location, lab=lab.key.public, run=run.digest, honest=honest
        )


@pytest.fixture(scope="module")
def web(rigged):
    with serving(rigged.location, "--read-only") as url, httpx.Client(base_url=url) as client:
        yield client


@pytest.fixture
def ask(rigged, kledger):
    Path("strict.toml").write_text(STRICT)
    return lambda *arguments, **how: kledger("--ledger", rigged.location, *arguments, **how)


def counts(view):
    words = Counter(word for run in view.runs() for word in (run.evidence, *run.flags))
    return words["verified"], words["replicated"], words["contested"]


def test_each_key_takes_away_what_it_should(rigged):
    book, lab = rigged.book, rigged.lab
    assert counts(book.view()) == counts(book.view(trust={})) == (15, 1, 0)
    for spelling in (lab, fingerprint(lab), openssh_line(lab) + " lab@node"):
        assert counts(book.view(trust={"runners": [spelling]})) == (16, 0, 0)
    assert counts(book.view(trust={"runners": []})) == (0, 0, 0)
    assert counts(book.view(trust={"typed": False})) == (16, 0, 0)
    assert counts(book.view(trust={"tolerance": 0.05})) == (14, 0, 2)
    assert counts(book.view(rigged.honest, trust={"tolerance": "90%"})) == (14, 0, 2)
    # Three of the lab's timings equal their claims to the nanosecond.
    assert counts(book.view(rigged.honest, trust={"tolerance": "0%"})) == (3, 0, 13)


def test_filters_histories_and_diffs_follow_it(rigged):
    view = rigged.book.view(trust={"tolerance": "5%"})
    assert list(view.runs(Filters(level="replicated"))) == []
    assert view.diff(rigged.honest).changes == []
    levels = [c.after for m in view.history(rigged.run) for c in m.changes if c.field == "level"]
    assert levels == ["reported"]


@pytest.mark.parametrize(
    "command", ["status", "runs", "records", "show", "history", "rank", "cite", "diff"]
)
def test_answers_say_that_it_was_used(rigged, ask, command):
    named = {"diff": [1], **dict.fromkeys(("show", "history", "rank", "cite"), (rigged.run,))}
    arguments = command, *named.get(command, ())
    plain, trusting = ask(*arguments), ask(*arguments, "--trust", "strict.toml")
    assert "trust file" not in plain.out + plain.err
    assert "at most 5%; no typed or name-matched reruns" in trusting.err
    answer = json.loads(ask(*arguments, "--trust", "strict.toml", "--json").out)
    said = (answer[0] if isinstance(answer, list) else answer)["trust"]
    assert said == {"runners": None, "tolerance": 0.05, "typed": False}


def test_a_level_says_what_it_rests_on_wherever_it_is_shown(rigged, ask, web):
    run, other = rigged.run, run_of(rigged.book, "torch_fused")
    group = rigged.book.view().show(run).group
    doubts = "loose tolerance", "typed or name-matched", "3 of 7 reruns agree"
    commands = ["show", run], ["runs"], ["rank", run], ["cite", run], ["compare", run, other]
    for command in (*commands, ["diff", rigged.honest]):
        assert f"replicated ({', '.join(doubts)})" in ask(*command).out, command
    assert "caveats none → loose tolerance" in ask("history", run).out
    assert "verified → replicated (2 of 4 reruns agree)" in ask("history", run).out
    assert "at the default of 5% it is reported" in ask("show", run).out
    pages = f"/runs/{run}", f"/runs/{run}/badge.svg", f"/groups/{group}", "/?level=replicated"
    for page in (*pages, f"/compare?run={run}&run={other}"):
        assert all(doubt in web.get(page).text for doubt in doubts), page
    answer = web.get(f"/api/v1/runs/{run}").json()
    assert answer["tally"] == {"agree": 3, "of": 7}
    assert answer["caveats"] == ["loose_tolerance", "typed_or_named"]
    assert "<title>kernel-ledger: verified</title>" in web.get(f"/runs/{other}/badge.svg").text


def test_over_http_it_is_one_visitors_alone(rigged, ask, web):
    route, trust = f"/api/v1/runs/{rigged.run}", {"trust": STRICT}
    for _ in range(2):
        assert web.get(route).json()["evidence"] == "replicated"
        expected = json.loads(ask("show", rigged.run, "--trust", "strict.toml", "--json").out)
        assert web.get(route, params=trust).json() == expected
    assert expected["evidence"] == "reported"
    assert [rerun["trusted"] for rerun in expected["reruns"]] == [True] + [False] * 6
    page = web.get(f"/runs/{rigged.run}", params=trust).text
    assert "follow a trust file" in page
    assert "/records?trust=tolerance+%3D+0.05%0Atyped+%3D+false" in page
    badge = web.get(f"/runs/{rigged.run}/badge.svg", params=trust).text
    assert "reported, contested, by a trust file" in badge
    none = web.get("/api/v1/runs", params=trust | {"level": "replicated"}).json()
    assert (none["items"], none["trust"]) == ([], expected["trust"])
    refused = web.get(route, params={"trust": "typed = 0"})
    assert (refused.status_code, "typed" in refused.json()["detail"]) == (400, True)


def test_a_snapshot_records_it_and_a_replay_honours_that(rigged, ask):
    assert "trust file" in ask("export", "out", "--trust", "strict.toml", "--level", "verified").out
    assert len(lines_of("out/runs.jsonl")) == 14
    recorded = json.loads(Path("out/manifest.json").read_text())["trust"]
    assert recorded == {"tolerance": 0.05, "typed": False}
    assert "at most 5%" in Path("out/README.md").read_text()
    assert "at most 5%" in cite_snapshot("out").text
    assert "at most 5%" in ask("verify", "out", "--replay").out

    with patch.object(beside_level, "trust", return_value=None):
        rigged.book.export("unrecorded", trust="strict.toml")
    strict = rigged.book.view(trust="strict.toml").trust
    with patch.object(beside_level, "trust", return_value=strict):
        rigged.book.export("pretended")
    for lie in ("unrecorded", "pretended"):
        with pytest.raises(VerificationFailed, match="where the log gives"):
            verify(lie, replay=True, ledger=rigged.location)


def test_a_rotated_key_counts_only_once_the_reader_lists_it(measured, caplog):
    run, new = run_of(measured, "torch_fused"), Key()
    with granted(measured, "runner", "a") as old:
        old.rerun_typed(run, gpu="H100", latency="900us")
    measured.rotate_key("a", new.public)
    with as_key(measured, new) as successor:
        successor.rerun_typed(run, gpu="H100", latency="100us")
    both = {"runners": [old.key.public, new.public]}
    assert (counts(measured.view(trust=both)), caplog.text) == ((1, 0, 0), "")
    assert counts(measured.view(trust={"runners": [old.key.public]})) == (0, 0, 1)
    assert f"now has the key {fingerprint(new.public)}" in caplog.text
    measured.view(trust={"runners": [Key().public]})
    assert "not a runner's key in this ledger" in caplog.text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("runner = []", "runner: unknown key"),
        ('runners = "lab"', "runners: input should be a valid list"),
        ('runners = ["lab"]', "runners[0]: expected a whole fingerprint"),
        ('runners = ["SHA256:abc"]', "runners[0]: expected a whole fingerprint"),
        ('runners = ["lab.pub"]', "runners[0]: expected a whole fingerprint"),
        ("tolerance = 5", "tolerance: '5' is not a tolerance"),
        ("tolerance = nan", "tolerance: 'nan' is not a tolerance"),
        ('tolerance = "-1%"', "tolerance: '-1%' is not a tolerance"),
        ("tolerance = 5%", "(at line 1, column 14); a trust file is TOML"),
        ('typed = "no"', "typed: input should be a valid boolean"),
    ],
)
def test_a_malformed_file_is_refused(rigged, ask, text, cause):
    Path("lab.pub").write_text(openssh_line(rigged.lab))
    Path("bad.toml").write_text(text)
    said = ask("runs", "--trust", "bad.toml", code=2).err
    assert said.startswith("error: bad.toml: ")
    assert cause in said


def test_no_file_is_not_an_empty_one(rigged):
    for name in ("", "absent.toml"):
        with pytest.raises(BadInput):
            rigged.book.view(trust=name)
