"""Random actions on a small cast of keys and runs, chosen so that they often collide."""

from datetime import datetime, timedelta

from ledger import Key
from tests.support.model import CLOSES, PARTS, REMARKS, digest_of, group_of, roles_for, value_of


def manifest(kind, **spec):
    """A manifest's digest and document."""
    hashed = {"apiVersion": "kernelindex.dev/v1alpha1", "kind": kind, "spec": spec}
    return digest_of(hashed), hashed | {"metadata": {"name": "example"}}


ELSEWHERE = "sha256:" + "a" * 64
IMPLEMENTATION = manifest(
    "ImplementationRevision",
    projectRevision={"repository": "https://example.org/kernels"},
    operation={"specDigest": ELSEWHERE},
    callable={"language": "cuda"},
    support={"hardwareArchitectures": [], "dtypes": []},
    licensing={},
)
PROTOCOL = manifest(
    "BenchmarkProtocol",
    harness={"name": "harness"},
    measurement={"timer": "events", "primaryStatistic": "median"},
)
ENVIRONMENT = manifest(
    "ExecutionEnvironment",
    hardware={"vendor": "nvidia", "product": "H100", "architecture": "hopper"},
    software={},
)
SMALL, LARGE = WORKLOADS = [
    manifest(
        "WorkloadCase",
        operationSpecDigest=ELSEWHERE,
        axes={"rows": rows},
        tensors={},
        correctness={"comparator": "exact"},
    )
    for rows in (1, 2)
]


def run(workload, nanoseconds, day, status="passed", **more):
    parts = (IMPLEMENTATION[0], workload[0], PROTOCOL[0], ENVIRONMENT[0])
    if nanoseconds:
        more["timing"] = {"primaryStatistic": "median", "latencyNs": {"median": nanoseconds}}
    return manifest(
        "BenchmarkRun",
        **dict(zip(PARTS, parts, strict=True)),
        status=status,
        observedAt=f"2020-01-0{day}T00:00:00Z",
        **more,
    )


def rerun_of(run, spec, matched_by):
    digest, document = manifest("BenchmarkRun", **spec)
    traced = {"digest": digest, "manifest": document, "matchedBy": matched_by}
    return [("rerun-recorded", {"run": run, "traced": traced})]


LOGS = {"logs": {"uri": "logs.txt", "digest": ELSEWHERE}}
RUNS = dict(
    [
        run(SMALL, 1000, 1, evidence=LOGS),
        run(SMALL, 1000, 2),
        run(SMALL, 1100, 3),
        run(LARGE, 2000, 1),
        run(LARGE, 2100, 2, evidence=LOGS),
        run(LARGE, 1900, 3, "incorrect_numerical"),
        run(SMALL, None, 4, "timeout"),
    ]
)
GROUPS = [group_of(document["spec"]) for document in RUNS.values()]
THEMES = [
    ("supersede", "void_successor", "ingest"),
    ("rerun", "set_policy"),
    ("remark", "close", "void_closing"),
    ("correct_for_source", "retract", "reinstate"),
]
"""Each history does more of a few things, which gets it further with them."""
BARRING = ("bar", "lift", "rerun")
"""Only this theme has bars, which would leave the others few runs to rank."""
TRACING = ("trace", "set_policy")
"""Only this theme has new traces, and traces that are sent again."""

SOURCES = ["board", "board", "board", "vendor"]


class Actions:
    """Each action is the events of one commit. The model is asked only to find likely targets."""

    def __init__(self, random, owner, theme):
        self.random, self.pick = random, random.choice
        self.keys = {owner.public: owner}
        self.visitor = self.new_key()
        self.model, self.theme = None, theme

    def next(self, model):
        """A signer's public key, and what it signs."""
        self.model = model
        weights = {
            self.grant: 15 if self.vacancies() else 1,
            self.revoke: 1.5,
            self.void: 2,
            self.void_successor: 1,
            self.void_closing: 1 if model.find(*CLOSES) else 0,
            self.set_policy: 1.5,
            self.register: 0.7,
            self.state_bound: 0.7,
            self.ingest: 3 if model.standings else 30,
            self.correct_for_source: 2,
            self.rerun: 3,
            self.trace: 7 if self.theme == TRACING else 0,
            self.remark: 3,
            self.close: 3,
            self.retract: 1,
            self.supersede: 2,
            self.reinstate: 2,
            self.bar: 1.5 if self.theme == BARRING else 0,
            self.lift: 2.5 if model.find("protocol-barred") else 0,
            self.void_bar: 2 if model.find("protocol-barred") else 0,
        }
        for name in self.theme:
            weights[getattr(self, name)] *= 4
        [action] = self.random.choices(list(weights), list(weights.values()))
        events = action()
        return self.signer(*events[0]), events

    def mostly(self, likely, others):
        return self.pick(likely if likely and self.random.random() < 0.88 else list(others))

    def signer(self, kind, body):
        if roles := roles_for(kind, body):
            fitting = self.model.holders(*roles)
            # The first maintainer is never voided, so the others do most of the work.
            likely = fitting[1:] or fitting if "maintainer" in roles else fitting
            if kind == "run-ingested":
                likely += self.model.holders("importer") * 2
        elif kind == "remark-withdrawn":
            authors = [e.signer for e in self.model.entries if e.index == body["entry"]]
            likely = [*authors, *authors, next(iter(self.keys))]
        else:
            likely = [self.visitor, *self.model.holders("importer")[:1]]
        return self.mostly(likely, self.keys)

    def new_key(self):
        key = Key(self.random.randbytes(32))
        self.keys[key.public] = key
        return key.public

    def run(self):
        return self.mostly([run for run in RUNS if self.model.counts(run)], RUNS)

    def vacancies(self):
        wanted = {"maintainer": 2, "importer": 2, "runner": 3}
        return [role for role, count in wanted.items() if len(self.model.holders(role)) < count]

    def grant(self):
        if not self.vacancies() or self.random.random() < 0.15:
            earlier = [entry.body for entry in self.model.find("key-granted")]
            for body in self.random.sample(earlier, min(1, len(earlier))):
                return [("key-granted", body | {"name": self.pick(["helper", "other"])})]
        role = self.pick(self.vacancies())
        body = {"key": self.new_key(), "role": role, "name": "helper"}
        if role == "runner":
            body |= {"operator": self.pick("abc"), "machine": self.pick("xyz")}
        return [("key-granted", body)]

    def revoke(self):
        owner, *others = self.keys
        if self.model.holders("maintainer") == [owner] and self.random.random() < 0.3:
            return [("key-revoked", {"key": owner})]
        size = self.model.size
        since = self.pick([{}, {"compromisedSince": size}, {"compromisedSince": size + 1}])
        revoked = [key for key in others if self.model.revoked(key)]
        key = self.pick(revoked * 2 + [key for key in others if key != self.visitor] or others)
        return [("key-revoked", {"key": key, **since})]

    def void(self):
        """Void a key from its latest entry of some type, or from just after that."""
        latest = {entry.type: entry for entry in self.model.unvoided}
        return self.void_one_of(latest.values(), after=self.pick([0, 0, 0, 1]))

    def void_successor(self):
        """Void an ingest of a successor, but not the supersession, which can then come back."""
        in_force = filter(None, map(self.model.supersession, RUNS))
        return self.void_one_of(
            ingest
            for entry in in_force
            for ingest in self.model.find("run-ingested", run=entry.body["by"])
            if ingest.signer != entry.signer
        )

    def void_closing(self):
        return self.void_one_of(self.model.find(*CLOSES))

    def void_bar(self):
        return self.void_one_of(self.model.find("protocol-barred", "bar-lifted"))

    def void_one_of(self, entries, after=0):
        owner = next(iter(self.keys))
        if not (entries := [entry for entry in entries if entry.signer != owner]):
            return self.revoke()
        entry = self.pick(entries)
        return [("key-revoked", {"key": entry.signer, "compromisedSince": entry.index + after})]

    def set_policy(self):
        tolerance = self.pick([0.1, 0.1, 0.05] if self.theme == TRACING else [0, 0.05, 0.1])
        change = self.pick(
            [
                {"tolerance": tolerance},
                {"protocolTolerances": self.pick([{}, {PROTOCOL[0]: tolerance}])},
                {"groupTolerances": {self.pick(GROUPS): tolerance}},
                {"attesters": "granted" if self.model.policy["attesters"] == "any" else "any"},
            ]
        )
        return [("policy-set", {"policy": self.model.policy | change})]

    def register(self):
        chosen = self.random.sample([IMPLEMENTATION, PROTOCOL, *WORKLOADS], 3)
        return [("manifest-registered", {"digest": d, "manifest": m}) for d, m in chosen]

    def state_bound(self):
        body = {"source": "board", "workload": SMALL[0], "gpu": "H100"}
        return [("bound-stated", body | {"latencyNs": self.pick([1000, 1050])})]

    def ingest(self, run=None, source=None):
        missing = [each for each in RUNS if not self.model.counts(each)]
        run = run or self.pick(missing * 6 + [*RUNS])
        body = {"run": run, "manifest": RUNS[run], "source": source or self.pick(SOURCES)}
        if source or self.random.random() < 0.3:
            body["project"] = self.pick("pqrstu" if source else "p")
        return [("run-ingested", body)]

    def correct_for_source(self):
        source = self.pick(SOURCES)
        [(kind, body)] = self.pick([self.retract, *[self.supersede] * 3])()
        named = [run for run in body.values() if self.random.random() < 0.85]
        ingests = [event for run in named for event in self.ingest(run, source)]
        return [*ingests, (kind, body | {"source": source})]

    def rerun(self):
        earlier = [entry.body for entry in self.model.find("rerun-recorded")]
        if earlier and self.random.random() < 0.2:
            return [("rerun-recorded", self.pick(earlier))]
        run = self.mostly([body["run"] for body in earlier[-2:]] + [self.run()], RUNS)
        if self.random.random() < 0.25:
            own = self.pick([run, *RUNS, *(each for each in RUNS if not self.model.counts(each))])
            traced = {"digest": own, "manifest": RUNS[own], "matchedBy": "source"}
            return [("rerun-recorded", {"run": run, "traced": traced})]
        typed = {"gpu": "H100", "observedAt": f"2020-02-0{self.pick('123')}T00:00:00.000Z"}
        timing = RUNS[run]["spec"].get("timing")
        if timing and (percent := self.pick([100, 100, 100, 105, 95, 94, 110, None])):
            value = timing["latencyNs"]["median"] * percent // 100
            typed |= {"status": "passed", "measured": {"value": value, "unit": "ns"}}
        return [("rerun-recorded", {"run": run, "typed": {"status": "timeout"} | typed})]

    def trace(self):
        """A new measurement of a run. Or an earlier one, or the claim, declared anew."""
        run = self.mostly([run for run in list(RUNS)[:3] if self.model.counts(run)], list(RUNS)[:3])
        claim = {name: v for name, v in RUNS[run]["spec"].items() if name != "evidence"}
        sent = [e.body["traced"] for e in self.model.entries if "traced" in e.body]
        if self.random.random() < 0.5:
            value = value_of(claim) * self.pick([100, 100, 103, 108, 108, 120]) // 100
            spec = claim | {
                "timing": claim["timing"] | {"latencyNs": {"median": value}},
                "observedAt": f"2020-03-01T00:00:07.{self.model.size:03}Z",
            }
        else:
            spec = self.pick([claim, *(each["manifest"]["spec"] for each in sent[-3:])])
            shift = timedelta(minutes=self.pick([0, 1, 60, 60, -345, 3 * 1440]))
            moved = datetime.fromisoformat(spec["observedAt"]) + shift
            spec = spec | {
                "observedAt": moved.isoformat(timespec="milliseconds").replace("+00:00", "Z"),
                "protocolDigest": self.pick([PROTOCOL[0]] * 3 + [ELSEWHERE]),
            }
        if self.random.random() < 0.1:
            spec = spec | {"protocolDigest": ELSEWHERE}
        return rerun_of(run, spec, self.pick(["source", "source", "name"]))

    def remark(self):
        attestation = "run-attested", {"run": self.run(), "type": "could_not_reproduce"}
        dispute = "dispute-opened", {"run": self.run(), "type": "other"}
        return [self.pick([attestation, dispute, dispute])]

    def close(self):
        kind, entries = self.pick(list(CLOSES)), self.model.entries
        remarks = [entry for entry in entries if entry.type in REMARKS] or entries
        target = self.mostly([entry for entry in remarks if entry.type in CLOSES[kind]], remarks)
        body = {"run": self.mostly([target.body.get("run") or self.run()], RUNS)}
        if kind == "dispute-resolved":
            body["outcome"] = self.pick(["upheld", "rejected"])
        return [(kind, body | {"entry": target.index})]

    def retract(self):
        replaced = [entry.body["run"] for entry in self.model.find("run-superseded")]
        return [("run-retracted", {"run": self.pick([*replaced[-2:], self.run()])})]

    def supersede(self):
        """Often the last run of a chain, which lengthens it or would close it."""
        by = self.run()
        others = [run for run in self.model.standings if run != by]
        run = self.mostly(others, RUNS)
        if self.random.random() < 0.4:
            run = self.model.chain(run)[-1]
        return [("run-superseded", {"run": run, "by": by})]

    def reinstate(self):
        undo = self.pick(["retraction", "supersession"])
        in_force = self.model.retractions if undo == "retraction" else self.model.supersession
        run = self.mostly([run for run in RUNS if in_force(run)], RUNS)
        return [("run-reinstated", {"run": run, "undo": undo})]

    def bar(self):
        """The spans begin and end just when some runs, and some typed reruns, were observed."""
        if (in_force := self.model.bars(PROTOCOL[0])) and self.random.random() < 0.25:
            return [("protocol-barred", self.pick(in_force).body)]
        days = sorted(self.random.sample(["01-01", "01-02", "01-03", "02-01", "02-02", "02-03"], 2))
        ends = zip(("from", "until"), (f"2020-{day}T00:00:00.000Z" for day in days), strict=True)
        span = {end: time for end, time in ends if self.random.random() < 0.7}
        return [("protocol-barred", {"protocol": self.mostly([PROTOCOL[0]], [ELSEWHERE]), **span})]

    def lift(self):
        ever = [entry for entry in self.model.entries if entry.type == "protocol-barred"]
        bar = self.pick([*self.model.bars(PROTOCOL[0]) * 4, *ever[-2:], self.model.entries[-1]])
        protocol = self.mostly([PROTOCOL[0]], [ELSEWHERE])
        return [("bar-lifted", {"protocol": protocol, "bar": bar.index})]
