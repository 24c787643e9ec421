"""Random histories. A model predicts what becomes of each action, and then every run's standing.

FUZZ_EXAMPLES makes more of them, and longer ones.
"""

import multiprocessing
import os
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import cache
from random import Random
from unittest.mock import patch

import pytest

from ledger import BadInput, Key, Ledger, NotAllowed, NotFound
from ledger.events.types import Type
from ledger.opened.writer import Draft, blobs_of, reasoned, sign_all
from projections.model import group_ranks
from tests.support import ORIGIN, runs, write_lines
from tests.support.histories import (
    BARRING,
    ENVIRONMENT,
    PROTOCOL,
    RUNS,
    SMALL,
    THEMES,
    TRACING,
    Actions,
    rerun_of,
)
from tests.support.histories import run as new_run
from tests.support.model import CLOSES, REMARKS, RULES, Evidence, Invalid, Model, Standing, group_of

# The steps of each seed's history. There is one for each theme, and together they are about as
# short as they can be and still bring about all that is EXPECTED. Lengthen one if that changes.
STEPS = {0: 60, 1: 105, 2: 130, 3: 135, 5: 70, 6: 150}
if examples := int(os.environ.get("FUZZ_EXAMPLES", "0")):
    STEPS = dict.fromkeys(range(max(7, examples // 50)), 150)
REFUSALS = (NotAllowed, NotFound, BadInput)  # a NotFound is also a BadInput
FIRST_POLICY = {
    "rules": 1,
    "ranking": "ranking-v1",
    "tolerance": 0.05,
    "protocolTolerances": {},
    "groupTolerances": {},
    "attesters": "any",
}
BARS = ("protocol-barred", "bar-lifted")
WITH_TEXT = (
    *REMARKS,
    *CLOSES,
    *BARS,
    "key-revoked",
    "run-retracted",
    "run-superseded",
    "run-reinstated",
)


def standings(ledger, size=None):
    found = runs(ledger, size)
    assert len({run.digest for run in found}) == len(found)
    return {run.digest: Standing(run.rank, run.evidence, run.flags, run.reasons) for run in found}


def evidence(view):
    return {
        run.digest: Evidence(
            run.evidence, run.flags, run.tally and (run.tally.agree, run.tally.of), run.caveats
        )
        for run in view.runs()
    }


kept_open = cache(Ledger)


def read_as_large_groups(location, size):
    """Runs in the reading process, which keeps its ledgers open and caches every group."""
    with patch.object(group_ranks, "_SMALL", 0):
        return standings(kept_open(location), size)


@pytest.fixture(scope="module")
def reading_process():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        yield process


class History(ExitStack):
    """A real ledger and the model, side by side."""

    def __init__(self, folder, seed, reading_process):
        super().__init__()
        self.location, self.reading_process = folder / f"ledger-{seed}", reading_process
        self.random, self.seen = Random(seed), Counter()
        owner = Key(b"o" * 32)
        theme = BARRING if seed % 6 == 5 else THEMES[seed % len(THEMES)]
        self.actions = Actions(Random(seed), owner, TRACING if seed % 7 == 6 else theme)
        self.reader = self.enter_context(Ledger.create(self.location, origin=ORIGIN, key=owner))
        self.writers, self.model = {}, Model.created(owner.public, FIRST_POLICY)
        digest, document = ENVIRONMENT
        self.act(owner.public, [("manifest-registered", {"digest": digest, "manifest": document})])

    def act(self, signer, events):
        before = self.model
        after, verdicts = before.commit(signer, events)
        predicted = [invalid.outcome if invalid else "appended" for invalid in verdicts]
        print(before.size, signer[:6], *map(brief, events), verdicts)  # shown if the test fails
        try:
            outcomes = self.send(signer, events)
        except REFUSALS as error:
            print(error)
            outcomes = [next(kind.__name__ for kind in REFUSALS if isinstance(error, kind))]
        assert outcomes == predicted

        size = self.reader.view().size
        if size > after.size > before.size:  # `ingest` first captures its file and names its source
            extra = self.reader.view().log(start=before.size, stop=size - 1)
            assert {entry.type for entry in extra} <= {"file-captured", "source-described"}
            after, _ = before.at(size - 1).commit(signer, events)
        assert size == after.size
        self.model = after
        self.seen.update(filter(None, verdicts))
        if size > before.size:
            self.seen.update(situations(before, after))
            self.compare(size)

    def compare(self, size):
        elsewhere = self.reading_process.submit(read_as_large_groups, self.location, size)
        predicted = self.model.at(size).standings
        assert standings(self.reader, size) == predicted
        assert elsewhere.result() == predicted
        if self.model.at(size).find("rerun-recorded"):
            self.compare_evidence(size)

    def compare_evidence(self, size):
        model, trust = self.model.at(size), self.trust_file()
        predicted = model.evidence(trust)
        assert evidence(self.reader.view(size, trust=trust)) == predicted, trust
        for run, (level, _, _, caveats) in predicted.items():
            self.seen.update([" and ".join(caveats)])
            if len(trust) == 1 and level != model.standings[run].level:
                self.seen.update([f"trust in {next(iter(trust))} changed a level"])

    def trust_file(self):
        random = self.random
        runners = [e.body["key"] for e in self.model.find("key-granted", role="runner")]
        choices = {
            "runners": [key for key in runners if random.random() < 0.6],
            "tolerance": random.choice([0, 0.04, 0.09, 0.5]),
            "typed": False,
        }
        return {key: value for key, value in choices.items() if random.random() < 0.3}

    def compare_histories(self):
        """A history adds each rerun to the last state. The model starts afresh at each size."""
        trust = self.trust_file()
        view, at = self.reader.view(trust=trust), cache(lambda n: self.model.at(n).evidence(trust))
        for run in self.model.standings:
            state = {}
            for moment in view.history(run):
                state |= {change.field: change.after for change in moment.changes}
                if then := at(moment.cause.index + 1).get(run):
                    said = state["level"], state.get("caveats") or ""
                    assert said == (then.level, ", ".join(then.caveats)), trust

    def send(self, signer, events):
        """Each event's outcome. Where the public call is sure to sign just this event, use it."""
        if signer not in self.writers:
            ledger = Ledger(self.location, key=self.actions.keys[signer])
            self.writers[signer] = self.enter_context(ledger)
        ledger = self.writers[signer]
        if len(events) == 1 and (outcome := self.send_publicly(ledger, *events[0])):
            return [outcome]
        drafts = [
            reasoned(Type(kind), "Why", **body) if kind in WITH_TEXT else Draft(Type(kind), body)
            for kind, body in events
        ]
        return [receipt.outcome for receipt in ledger._writer().commit(drafts).receipts]

    def send_publicly(self, ledger, kind, body):
        """None if a public call cannot say this, or would stop it before the rules see it."""
        model, run = self.model, body.get("run")
        if kind == "run-ingested":
            if model.commit(ledger.key.public, [(kind, body)])[1] != [None]:
                return None
            claims = {member: body[member] for member in ("source", "project") if member in body}
            ledger.ingest(write_lines("run.json", [{"run": body["manifest"], **claims}]))
            return "appended" if ledger.view().size > model.size else "unchanged"
        if run and (not model.counts(run) or "source" in body):
            return None
        if kind in CLOSES and body["entry"] not in [
            remark.index for remark in model.find(*CLOSES[kind], run=run)
        ]:
            return None
        match kind, body:
            case "rerun-recorded", {"typed": typed}:
                after, [invalid] = model.commit(ledger.key.public, [(kind, body)])
                if not invalid and after.repeats(after.entries[-1]):
                    return None
                [line] = ledger.rerun_typed(
                    run,
                    gpu=typed["gpu"],
                    latency=f"{typed['measured']['value']}ns" if "measured" in typed else None,
                    status=typed["status"],
                    observed_at=typed["observedAt"],
                ).lines
                return {"known": "unchanged"}.get(line.outcome, line.outcome)
            case "key-granted", _:
                written = ledger.grant(**body)
            case "key-revoked", {"key": key}:
                written = ledger.revoke(key, "Why", compromised_since=body.get("compromisedSince"))
            case "run-attested", _:
                written = ledger.attest(run, body["type"], "Why")
            case "dispute-opened", _:
                written = ledger.dispute(run, body["type"], "Why")
            case "remark-withdrawn", _:
                written = ledger.withdraw(body["entry"], "Why")
            case "attestation-hidden", _:
                written = ledger.hide(body["entry"], "Why")
            case "dispute-resolved", _:
                written = ledger.resolve(body["entry"], body["outcome"], "Why")
            case "run-retracted", _:
                written = ledger.retract(run, "Why")
            case "run-reinstated", _:
                written = ledger.reinstate(run, "Why", undo=body["undo"])
            case "protocol-barred", {"protocol": protocol}:
                written = ledger.bar(
                    protocol, "Why", start=body.get("from"), until=body.get("until")
                )
            case "run-superseded", {"by": by} if can_succeed(model, by):
                written = ledger.supersede(run, by=by, reason="Why")
            case _:
                return None
        return written.receipts[0].outcome

    def let_every_role_correct(self):
        """Chance seldom has an importer try a maintainer's correction, which looks like its own."""
        for signer in self.model.holders("importer", "runner", "maintainer"):
            self.act(signer, self.actions.retract())
            self.act(signer, self.actions.supersede())

    def overrule_a_source(self):
        """Nor does chance often have a source retract a reinstated run again."""
        owner, run = next(iter(self.actions.keys)), next(iter(RUNS))
        self.retract_for_a_source(owner, run, "vendor")
        self.act(owner, [("run-reinstated", {"run": run, "undo": "retraction"})])
        self.retract_for_a_source(owner, run, "renamed")

    def retract_for_a_source(self, signer, run, source):
        retraction = "run-retracted", {"run": run, "source": source}
        self.act(signer, [*self.actions.ingest(run, source), retraction])

    def retract_a_replaced_run(self):
        """Nor a maintainer retract a run that its source has replaced."""
        owner, (*_, run, successor, _, _) = next(iter(self.actions.keys)), RUNS
        ingests = [*self.actions.ingest(run, "board"), *self.actions.ingest(successor, "board")]
        replaced = "run-superseded", {"run": run, "by": successor, "source": "board"}
        self.act(owner, [*ingests, replaced])
        self.act(owner, [("run-retracted", {"run": run})])

    def steal_a_key_that_bars(self):
        """Nor have one key lift a bar and set another, and then void both."""
        owner, thief = next(iter(self.actions.keys)), self.actions.new_key()
        self.act(owner, [("key-granted", {"key": thief, "role": "maintainer", "name": "thief"})])
        self.lift_all_bars_and_verify_a_run(owner)
        whole = {"protocol": PROTOCOL[0]}
        self.act(owner, [("protocol-barred", whole)] * 2)
        lifting = "bar-lifted", whole | {"bar": self.model.bars(PROTOCOL[0])[-1].index}
        self.act(thief, [lifting] * 2)
        self.act(thief, [("protocol-barred", whole | {"from": "2020-02-01T00:00:00.000Z"})])
        self.act(owner, [("key-revoked", {"key": thief, "compromisedSince": 0})])

    def lift_all_bars_and_verify_a_run(self, owner):
        """It leaves a level that a bar from February on takes away."""
        for bar in self.model.bars(PROTOCOL[0]):
            self.act(owner, [("bar-lifted", {"protocol": PROTOCOL[0], "bar": bar.index})])
        runner, (digest, document) = self.actions.new_key(), new_run(SMALL, 900, 5)
        grant = {"key": runner, "role": "runner", "name": "new", "operator": "d", "machine": "w"}
        self.act(owner, [("key-granted", grant)])
        self.act(owner, [("run-ingested", {"run": digest, "manifest": document, "source": "new"})])
        typed = {"gpu": "H100", "status": "passed", "observedAt": "2020-02-01T00:00:00.000Z"}
        typed["measured"] = {"value": 900, "unit": "ns"}
        self.act(runner, [("rerun-recorded", {"run": digest, "typed": typed})])

    def finish(self):
        """A rebuild changes no earlier answer, and the auditor admits what the writers did."""
        self.reader.rebuild()
        for size in self.random.sample(range(1, self.model.size), 5):
            self.compare(size)
        self.compare_histories()
        assert self.reader.audit().ok


def can_succeed(model, run):
    return model.counts(run) and not {"RETRACTED", "BARRED"} & set(model.standings[run].reasons)


def brief(event):
    kind, body = event
    return kind, {
        m: v[7:13] if m in ("run", "by") else v for m, v in body.items() if m != "manifest"
    }


def situations(before, after):
    """The names of what a commit brought about, for counting."""
    appended = after.entries[len(before.entries) :]
    yield from (entry.type for entry in appended)
    yield from (
        f"{entry.type} for a source"
        for entry in appended
        if entry.type in WITH_SOURCE and "source" in entry.body
    )
    for rerun in after.find("rerun-recorded"):
        if rerun in appended:
            yield after.repeats(rerun) or "a new measurement"
        elif appended[-1].type == "key-revoked" and before.repeats(rerun):
            yield after.repeats(rerun) or "a compromise freed a measurement"
    for entry in before.unvoided:
        if entry not in after.unvoided:
            yield f"voided {entry.type}"
            yield f"voided {before.grant(entry.signer).get('role')}"
    for run, standing in after.standings.items():
        yield from (standing.level, f"rank {standing.rank}", *standing.flags, *standing.reasons)
        if not before.counts(run) and any(e.body.get("run") == run for e in before.entries):
            yield "ingested again"
        if any(entry.body["run"] != run for entry in after.retractions(run)):
            yield "inherited retraction"
        if appended[-1].type in BARS and run in before.standings:
            is_ranked = standing.rank and before.standings[run].rank
            if is_ranked and standing.level != before.standings[run].level:
                yield "a bar changed the level of a run that it does not cover"
        if len(after.chain(run)) > 2:
            yield "chain"
        if entry := after.supersession(run):
            own, other = (group_of(RUNS[each]["spec"]) for each in (run, entry.body["by"]))
            if own != other and entry in before.entries and not before.counts(entry.body["by"]):
                yield "successor in another group came back"


WITH_SOURCE = ("run-retracted", "run-superseded")
VOIDABLE = (*REMARKS, *CLOSES, *WITH_SOURCE, "run-reinstated", "run-ingested", "rerun-recorded")
EXPECTED = [
    *Invalid,
    *RULES,
    *(f"{kind} for a source" for kind in WITH_SOURCE),
    *(f"voided {what}" for what in (*VOIDABLE, "bound-stated", "maintainer", "importer", "runner")),
    *("reported", "reproducible", "verified", "replicated", "rank 1", "rank 2", "rank None"),
    *("contested", "disputed", "faster_than_bound"),
    *("a new measurement", "repeats a claim", "repeats another runner"),
    "repeats under other declarations",
    *("loose_tolerance", "typed_or_named", "loose_tolerance and typed_or_named"),
    *(f"trust in {key} changed a level" for key in ("runners", "tolerance", "typed")),
    *(f"voided {kind}" for kind in BARS),
    *("BARRED", "a bar changed the level of a run that it does not cover"),
    *("RETRACTED", "SUPERSEDED", "STATUS_TIMEOUT", "MISSING_PRIMARY_METRIC"),
    *("ingested again", "inherited retraction", "chain", "successor in another group came back"),
]


def test_random_histories(tmp_path, reading_process):
    seen = Counter()
    for seed, steps in STEPS.items():
        with History(tmp_path, seed, reading_process) as history:
            for step in range(steps):
                history.act(*history.actions.next(history.model))
                if step % 10 == 0:
                    history.compare(history.random.randint(1, history.model.size))
            history.let_every_role_correct()
            history.overrule_a_source()
            history.retract_a_replaced_run()
            history.steal_a_key_that_bars()
            history.finish()
        seen += history.seen
    print({name: seen[name] for name in EXPECTED})
    assert [name for name in EXPECTED if not seen[name]] == []


def test_a_successor_in_another_group_that_comes_back_unseats_the_leader(tmp_path, reading_process):
    """The last entry changes the ranks of a group of which it names no run."""
    leader, _, runner_up, successor, *_ = RUNS
    with History(tmp_path, 0, reading_process) as history:
        actions, [owner] = history.actions, history.model.holders("maintainer")
        actions.model, importer = history.model, actions.new_key()
        history.act(owner, [("key-granted", {"key": importer, "role": "importer", "name": "bot"})])
        for signer, run in ((owner, leader), (owner, runner_up), (importer, successor)):
            history.act(signer, actions.ingest(run))
        history.act(owner, [("run-superseded", {"run": leader, "by": successor})])
        history.act(owner, [("key-revoked", {"key": importer, "compromisedSince": 0})])
        assert standings(history.reader)[leader].rank == 1
        history.act(owner, actions.ingest(successor))
        assert standings(history.reader)[leader] == (None, "reported", [], ["SUPERSEDED"])


def test_a_trace_that_is_sent_again_and_again(tmp_path, reading_process):
    """Chance seldom has one runner repeat itself, or voids an original and not its copy."""
    first, second, *_ = RUNS
    with History(tmp_path, 0, reading_process) as history:
        actions, [owner] = history.actions, history.model.holders("maintainer")
        actions.model, runners = history.model, {name: actions.new_key() for name in "ab"}
        for name, key in runners.items():
            grant = {"key": key, "role": "runner", "name": name, "operator": name, "machine": name}
            history.act(owner, [("key-granted", grant)])
        history.act(owner, [*actions.ingest(first), *actions.ingest(second)])
        sendings = [("a", first), ("b", first), ("a", first), ("b", second), ("a", second)]
        for hour, (name, run) in enumerate(sendings):
            spec = RUNS[second]["spec"] | {"observedAt": f"2020-03-01T0{hour}:00:07.123Z"}
            history.act(runners[name], rerun_of(run, spec, "source"))
        history.act(owner, [("key-revoked", {"key": runners["a"], "compromisedSince": 0})])
        history.compare_histories()
        assert {standing.level for standing in history.model.standings.values()} == {"verified"}
    assert history.seen["repeats itself"] and history.seen["a compromise freed a measurement"]


def test_an_event_counts_once_and_only_in_its_own_ledger(measured):
    opened = measured._opened
    drafts = [reasoned(Type.ATTESTED, "Note", run=runs(measured)[0].digest, type="reproduced")]
    events = sign_all(key := Key(), opened.id, drafts)
    [first], [second] = (opened.sink.append(events, blobs_of(drafts)) for _ in range(2))
    assert (first.outcome, second.outcome, second.index) == ("appended", "known", first.index)
    with pytest.raises(BadInput, match="was signed for ledger"):
        opened.sink.append(sign_all(key, "sha256:" + "0" * 64, drafts), blobs_of(drafts))
