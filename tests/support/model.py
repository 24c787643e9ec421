"""A second rule book and ranking, written from docs/format.md and docs/evidence.md.

It imports nothing of the product and every answer is worked out again from a plain
list of entries. The docs say which entries are invalid. How each is turned down is stated here, in
`Invalid`, since programs rely on that too.
"""

import json
from datetime import datetime, timedelta
from enum import Enum
from fractions import Fraction
from functools import cached_property
from hashlib import sha256
from typing import NamedTuple

MAINTAINER, IMPORTER = {"maintainer"}, {"maintainer", "importer"}
REMARKS = ("run-attested", "dispute-opened")
CLOSES = {
    "remark-withdrawn": REMARKS,
    "attestation-hidden": ("run-attested",),
    "dispute-resolved": ("dispute-opened",),
}
NEVER_VOIDED = ("ledger-created", "key-granted", "key-revoked", "policy-set", "manifest-registered")
CLAIMS = ("externalId", "project", "stated", "disqualified", "supersedes")
LEVELS = ("reported", "reproducible", "verified", "replicated")
PARTS = ("implementationDigest", "workloadDigest", "protocolDigest", "environmentDigest")


class Invalid(Enum):
    """Why an event has no place in the log, and what its signer is told."""

    SIGNER_REVOKED = "NotAllowed", "its signer is revoked"
    WRONG_ROLE = "NotAllowed", "its signer lacks the role"
    NOT_GRANTED = "NotAllowed", "only granted keys may remark"
    KEY_USED = "NotAllowed", "the key was granted or revoked before"
    LAST_MAINTAINER = "NotAllowed", "the key is the last maintainer"
    NOT_OWN_REMARK = "NotAllowed", "the remark is another key's"
    WITHOUT_INGEST = "NotAllowed", "a source's correction comes without its ingest"
    REINSTATED = "NotAllowed", "a maintainer undid a source's correction of this kind"
    STRANGER = "NotAllowed", "a source's successor is no later state of the result"
    NO_RUN = "NotFound", "the run does not count"
    NO_REMARK = "NotFound", "the entry is no such remark"
    NO_BAR = "NotFound", "the entry is no bar on this protocol"
    FUTURE_ENTRY = "BadInput", "`compromisedSince` is beyond this entry"
    MEASUREMENT_IS_RUN = "BadInput", "the measurement is a run"
    OTHER_SUCCESSOR = "BadInput", "another run supersedes it"
    CYCLE = "BadInput", "a cycle would arise"
    SAME_GRANT = "unchanged", "the key has this grant"
    VOIDS_NO_MORE = "unchanged", "a second revocation voids no more"
    SAME_POLICY = "unchanged", "the policy is in force"
    SAME_MANIFEST = "unchanged", "the manifest is registered"
    SAME_BOUND = "unchanged", "the bound is stated"
    SAME_CLAIMS = "unchanged", "the ingest says nothing new"
    RUN_IS_RERUN = "unchanged", "the run is a rerun"
    SAME_MEASUREMENT = "unchanged", "the measurement counts already"
    CLOSED = "unchanged", "the remark is closed"
    RETRACTED = "unchanged", "the run is retracted"
    SUPERSEDED = "unchanged", "the run is superseded"
    NOTHING_TO_UNDO = "unchanged", "no such correction is in force"
    SAME_BAR = "unchanged", "a bar with this span is in force"
    LIFTED = "unchanged", "the bar is lifted"
    SOURCE_REPEATS = "unchanged", "the source made this correction before"
    SOURCE_CYCLE = "unchanged", "a source's supersession would make a cycle"

    @property
    def outcome(self):
        return self.value[0]


class Entry(NamedTuple):
    index: int
    commit: int  # stands for `recordedAt`, which the entries of one commit share
    signer: str
    type: str
    body: dict


class Standing(NamedTuple):
    rank: int | None
    level: str
    flags: list[str]
    reasons: list[str]


class Evidence(NamedTuple):
    level: str
    flags: list[str]
    tally: tuple[int, int] | None
    caveats: list[str]


class Model:
    """A ledger at one size. It never changes: `commit` and `at` give another."""

    def __init__(self, entries, size):
        self.entries, self.size = entries, size
        self._of_types = {}
        revocations = [entry.body for entry in entries if entry.type == "key-revoked"]
        self.unvoided = [
            entry
            for entry in entries
            if entry.type in NEVER_VOIDED
            or not any(
                body["key"] == entry.signer and body.get("compromisedSince", size) <= entry.index
                for body in revocations
            )
        ]

    @classmethod
    def created(cls, maintainer, policy):
        return cls([Entry(0, 0, maintainer, "ledger-created", {"policy": policy})], 1)

    def at(self, size):
        """The same ledger at an earlier size, or grown by entries that bear on no answer."""
        if size == self.size:
            return self
        return Model([entry for entry in self.entries if entry.index < size], size)

    def commit(self, signer, events):
        """The ledger afterwards, and for each event None if it is appended, or why it is not.

        An event that is refused takes the whole commit with it, and is the only one reported.
        """
        after, verdicts = self, []
        for kind, body in events:
            entry = Entry(after.size, self.size, signer, kind, body)
            invalid = after.check_signer(entry) or RULES[kind](after, entry)
            invalid = invalid or after.check_admission(entry)
            if invalid and invalid.outcome != "unchanged":
                return self, [invalid]
            if not invalid:
                after = Model([*after.entries, entry], after.size + 1)
            verdicts.append(invalid)
        return after, verdicts

    def find(self, *kinds, **members):
        """The unvoided entries of these types whose bodies have these members, oldest first."""
        if kinds not in self._of_types:
            self._of_types[kinds] = [entry for entry in self.unvoided if entry.type in kinds]
        wanted = members.items()
        return [entry for entry in self._of_types[kinds] if wanted <= entry.body.items()]

    # Keys and policy

    @property
    def policy(self):
        return self.find("ledger-created", "policy-set")[-1].body["policy"]

    def grant(self, key):
        if key == self.entries[0].signer:
            return {"role": "maintainer"}
        return next((entry.body for entry in self.find("key-granted", key=key)), {})

    def revoked(self, key):
        return bool(self.find("key-revoked", key=key))

    def holders(self, *roles):
        """The keys that have one of these roles and are not revoked."""
        keys = [self.entries[0].signer, *(entry.body["key"] for entry in self.find("key-granted"))]
        return [key for key in keys if self.grant(key)["role"] in roles and not self.revoked(key)]

    # Standing

    def counts(self, run):
        return bool(self.find("run-ingested", run=run))

    def reinstated_after(self, entry, run, undo):
        return any(e.index > entry.index for e in self.find("run-reinstated", run=run, undo=undo))

    def supersession(self, run):
        """The entry that supersedes the run, or None."""
        found = [e for e in self.find("run-superseded", run=run) if self.counts(e.body["by"])]
        if found and not self.reinstated_after(found[-1], run, "supersession"):
            return found[-1]
        return None

    def chain(self, run, *, by_source=False):
        """The run, its successor, that one's successor, and so on."""
        runs = [run]
        while (entry := self.supersession(runs[-1])) and entry.body["by"] not in runs:
            if by_source and "source" not in entry.body:
                break
            runs.append(entry.body["by"])
        return runs

    def retractions(self, run):
        """The retractions in force: the run's own, and those that it inherits."""
        found = []
        for entry in self.find("run-retracted"):
            inherited = "source" not in entry.body
            heirs = self.chain(entry.body["run"], by_source=True)[: None if inherited else 1]
            if run in heirs:
                along = heirs[: heirs.index(run) + 1]
                if not any(self.reinstated_after(entry, each, "retraction") for each in along):
                    found.append(entry)
        return found

    def closed(self, remark):
        return bool(self.find(*CLOSES, entry=remark.index))

    def bars(self, protocol):
        """Those in force."""
        barring = self.find("protocol-barred", protocol=protocol)
        return [entry for entry in barring if not self.find("bar-lifted", bar=entry.index)]

    def barred(self, protocol, observed_at):
        observed = datetime.fromisoformat(observed_at)
        spans = [span_of(entry.body) for entry in self.bars(protocol)]
        return any(start <= observed < until for start, until in spans)

    # The rules. Each returns why the entry is invalid, or None.

    def check_signer(self, entry):
        role = self.grant(entry.signer).get("role")
        needed = roles_for(entry.type, entry.body)
        if self.revoked(entry.signer):
            return Invalid.SIGNER_REVOKED
        if needed and role not in needed:
            return Invalid.WRONG_ROLE
        if entry.type in REMARKS and self.policy["attesters"] == "granted" and not role:
            return Invalid.NOT_GRANTED
        return None

    def check_grant(self, entry):
        key = entry.body["key"]
        if self.grant(key) == entry.body and not self.revoked(key):
            return Invalid.SAME_GRANT
        return Invalid.KEY_USED if self.grant(key) or self.revoked(key) else None

    def check_revocation(self, entry):
        key, never = entry.body["key"], float("inf")
        since = entry.body.get("compromisedSince", never)
        if entry.index < since < never:
            return Invalid.FUTURE_ENTRY
        earlier = self.find("key-revoked", key=key)
        if any(each.body.get("compromisedSince", never) <= since for each in earlier):
            return Invalid.VOIDS_NO_MORE
        return Invalid.LAST_MAINTAINER if self.holders("maintainer") == [key] else None

    def check_policy(self, entry):
        return Invalid.SAME_POLICY if entry.body["policy"] == self.policy else None

    def check_manifest(self, entry):
        known = self.find(entry.type, digest=entry.body["digest"])
        return Invalid.SAME_MANIFEST if known else None

    def check_bound(self, entry):
        stated = [each.body for each in self.find(entry.type)]
        return Invalid.SAME_BOUND if entry.body in stated else None

    def check_ingest(self, entry):
        body = entry.body
        if any(measurement_of(rerun) == body["run"] for rerun in self.find("rerun-recorded")):
            return Invalid.RUN_IS_RERUN
        earlier = self.find(entry.type, run=body["run"], source=body["source"])
        new = [c for c in CLAIMS if c in body and all(e.body.get(c) != body[c] for e in earlier)]
        return Invalid.SAME_CLAIMS if earlier and not new else None

    def check_rerun(self, entry):
        run, measurement = entry.body["run"], measurement_of(entry)
        if not self.counts(run):
            return Invalid.NO_RUN
        if self.counts(measurement):
            return Invalid.MEASUREMENT_IS_RUN
        counted = map(measurement_of, self.find(entry.type, run=run))
        return Invalid.SAME_MEASUREMENT if measurement in counted else None

    def check_remark(self, entry):
        return None if self.counts(entry.body["run"]) else Invalid.NO_RUN

    def check_closing(self, entry):
        remarks = self.find(*CLOSES[entry.type], run=entry.body["run"])
        remark = next((each for each in remarks if each.index == entry.body["entry"]), None)
        if not remark:
            return Invalid.NO_REMARK
        if entry.type == "remark-withdrawn" and remark.signer != entry.signer:
            return Invalid.NOT_OWN_REMARK
        return Invalid.CLOSED if self.closed(remark) else None

    def check_retraction(self, entry):
        run = entry.body["run"]
        if not self.counts(run):
            return Invalid.NO_RUN
        if "source" in entry.body:
            return self.check_source(entry, [run])
        return Invalid.RETRACTED if self.retractions(run) else None

    def check_supersession(self, entry):
        run, by, by_source = entry.body["run"], entry.body["by"], "source" in entry.body
        if not (self.counts(run) and self.counts(by)):
            return Invalid.NO_RUN
        if by_source and (invalid := self.check_source(entry, [run, by])):
            return invalid
        if current := self.supersession(run):
            harmless = by_source or current.body["by"] == by
            return Invalid.SUPERSEDED if harmless else Invalid.OTHER_SUCCESSOR
        if run in self.chain(by):
            return Invalid.SOURCE_CYCLE if by_source else Invalid.CYCLE
        return None

    def check_source(self, entry, runs):
        source = entry.body["source"]
        if self.find(entry.type, run=entry.body["run"], source=source):
            return Invalid.SOURCE_REPEATS
        ingests = [self.find("run-ingested", run=run, source=source) for run in runs]
        commits = {(each.signer, each.commit) for found in ingests for each in found}
        if not all(ingests) or (entry.signer, entry.commit) not in commits:
            return Invalid.WITHOUT_INGEST
        return None

    def check_admission(self, entry):
        """What the rules allow in a source's name, and an append still refuses."""
        body = entry.body
        if entry.type not in ("run-retracted", "run-superseded") or "source" not in body:
            return None
        undo = "retraction" if entry.type == "run-retracted" else "supersession"
        earlier = [each for each in self.find(entry.type, run=body["run"]) if "source" in each.body]
        if any(self.reinstated_after(each, body["run"], undo) for each in earlier):
            return Invalid.REINSTATED
        if undo == "retraction":
            return None
        old, new = (self.find("run-ingested", run=body[member])[0] for member in ("run", "by"))
        came_for_it = new.commit == entry.commit or new.body.get("supersedes") == body["run"]
        specs = [each.body["manifest"]["spec"] for each in (old, new)]
        same_workload = len({spec["workloadDigest"] for spec in specs}) == 1
        results = {
            (each.body["source"], each.body.get("externalId", spec["observedAt"]))
            for each, spec in zip((old, new), specs, strict=True)
        }
        if any("source" not in each.body for each in self.retractions(body["run"])):
            allowed = same_workload and (came_for_it or len(results) == 1)
        else:
            allowed = same_workload or came_for_it
        return None if allowed else Invalid.STRANGER

    def check_reinstatement(self, entry):
        run = entry.body["run"]
        if not self.counts(run):
            return Invalid.NO_RUN
        in_force = self.retractions if entry.body["undo"] == "retraction" else self.supersession
        return None if in_force(run) else Invalid.NOTHING_TO_UNDO

    def check_bar(self, entry):
        spans = [span_of(each.body) for each in self.bars(entry.body["protocol"])]
        return Invalid.SAME_BAR if span_of(entry.body) in spans else None

    def check_lifting(self, entry):
        barring = self.find("protocol-barred", protocol=entry.body["protocol"])
        if entry.body["bar"] not in [each.index for each in barring]:
            return Invalid.NO_BAR
        return Invalid.LIFTED if self.find(entry.type, bar=entry.body["bar"]) else None

    # Ranks and evidence. All values are latencies without intervals, and all GPUs are alike.

    @cached_property
    def standings(self):
        """What `runs` must say of each run that counts."""
        specs = {e.body["run"]: e.body["manifest"]["spec"] for e in self.find("run-ingested")}
        reasons = {run: self.reasons(run, spec) for run, spec in specs.items()}
        eligible = [spec for run, spec in specs.items() if not reasons[run]]
        found = {}
        for run, spec in specs.items():
            rivals = {value_of(other) for other in eligible if group_of(other) == group_of(spec)}
            rank = None if reasons[run] else sorted(rivals).index(value_of(spec)) + 1
            level, flags = self.level(run, spec, {}), self.flags(run, spec, {})
            found[run] = Standing(rank, level, flags, reasons[run])
        return found

    def reasons(self, run, spec):
        holds = {
            f"STATUS_{spec['status'].upper()}": spec["status"] != "passed",
            "RETRACTED": self.retractions(run),
            "SUPERSEDED": self.supersession(run),
            "BARRED": self.barred(spec["protocolDigest"], spec["observedAt"]),
            "MISSING_PRIMARY_METRIC": not value_of(spec),
        }
        return [reason for reason, so in holds.items() if so]

    def level(self, run, spec, trust):
        agreeing = [runner for runner, agrees in self.words(run, spec, trust).items() if agrees]
        if any(a[0] != b[0] and a[1] != b[1] for a in agreeing for b in agreeing):
            return "replicated"
        if agreeing:
            return "verified"
        known = all(self.find("manifest-registered", digest=spec[part]) for part in PARTS)
        return "reproducible" if known and "evidence" in spec else "reported"

    def flags(self, run, spec, trust):
        disputes = [each for each in self.find("dispute-opened") if not self.closed(each)]
        bounds = self.find("bound-stated", workload=spec["workloadDigest"])
        bound = bounds[-1].body["latencyNs"] if bounds else 0
        holds = {
            "contested": not all(self.words(run, spec, trust).values()),
            "disputed": any(run in self.chain(d.body["run"], by_source=True) for d in disputes),
            "faster_than_bound": value_of(spec) and value_of(spec) < bound,
        }
        return [flag for flag, so in holds.items() if so]

    def words(self, run, spec, trust):
        """Whether each runner's latest rerun that counts agrees."""
        return {runner: agrees for _, _, runner, agrees in sorted(self.counted(run, spec, trust))}

    def counted(self, run, spec, trust):
        """The time, entry, runner and agreement of each. Only a run that passed has any."""
        if spec["status"] != "passed":
            return []
        said = []
        for rerun in self.find("rerun-recorded", run=run):
            measured = measured_in(rerun)
            agrees = self.agrees(spec, measured, trust)
            barred = self.barred(spec["protocolDigest"], measured["observedAt"])
            if (
                agrees is not None
                and not barred
                and trusts(trust, rerun)
                and not self.repeats(rerun, trust.get("runners"))
            ):
                said.append((measured["observedAt"], rerun.index, self.runner(rerun), agrees))
        return said

    def runner(self, rerun):
        grant = self.grant(rerun.signer)
        return grant["operator"], grant["machine"]

    def repeats(self, rerun, runners=None):
        """Why a rerun is no new measurement, or None. All manifests here have one title."""
        run = rerun.body["run"]
        same = [
            entry
            for entry in self.find("run-ingested", "rerun-recorded")
            if entry.index < rerun.index or (entry.type, entry.body["run"]) == ("run-ingested", run)
            if entry.type == "run-ingested" or runners is None or entry.signer in runners
            if self.same_measurement(entry, rerun)
        ]
        if any(entry.type == "run-ingested" for entry in same):
            return "repeats a claim"
        if same and self.runner(same[0]) != self.runner(rerun):
            return "repeats another runner"
        if same and declared_in(same[0]) != declared_in(rerun):
            return "repeats under other declarations"
        sender = run, self.runner(rerun), declared_in(rerun)
        if sender in [(each.body["run"], self.runner(each), declared_in(each)) for each in same]:
            return "repeats itself"
        return None

    def same_measurement(self, earlier, rerun):
        """No typed time here has a fraction of a second. No trace has other figures, or a file."""
        a, b = measured_in(earlier), measured_in(rerun)
        if (a["status"], value_of(a)) != (b["status"], value_of(b)):
            return False
        times = [datetime.fromisoformat(each["observedAt"]) for each in (a, b)]
        if "typed" in earlier.body or "typed" in rerun.body:
            by_another = earlier.type == rerun.type and self.runner(earlier) != self.runner(rerun)
            on_one_run = earlier.body["run"] == rerun.body["run"]
            return on_one_run and times[0] == times[1] and not by_another
        if all(time.microsecond for time in times):
            shift = abs(times[0] - times[1])
            return not shift % timedelta(minutes=1) and shift < timedelta(days=2)
        shift = abs(times[0].replace(microsecond=0) - times[1].replace(microsecond=0))
        return not shift % timedelta(minutes=15) and shift < timedelta(days=1)

    def evidence(self, trust):
        """What `runs` must say of each run's evidence, to a reader with this trust file."""
        found = {}
        for entry in self.find("run-ingested"):
            run, spec = entry.body["run"], entry.body["manifest"]["spec"]
            said = [agrees for *_, agrees in self.counted(run, spec, trust)]
            found[run] = Evidence(
                self.level(run, spec, trust),
                self.flags(run, spec, trust),
                (sum(said), len(said)) if said else None,
                self.caveats(run, spec, trust),
            )
        return found

    def caveats(self, run, spec, trust):
        def falls(stricter):
            levels = self.level(run, spec, trust | stricter), self.level(run, spec, trust)
            return LEVELS.index(levels[0]) < LEVELS.index(levels[1])

        tight = {"tolerance": min(0.05, trust.get("tolerance", 1))}
        limits = {"loose_tolerance": tight, "typed_or_named": {"typed": False}}
        alone = [kind for kind, limit in limits.items() if falls(limit)]
        found = alone or ([*limits] if falls(tight | {"typed": False}) else [])
        hidden = set(self.flags(run, spec, trust | tight)) - set(self.flags(run, spec, trust))
        return sorted({*found, *["loose_tolerance"] * ("contested" in hidden)})

    def agrees(self, spec, measured, trust):
        """None if the measurement is not comparable."""
        if any(measured.get(part, spec[part]) != spec[part] for part in PARTS):
            return None
        if measured["status"] != "passed":
            return False
        policy = self.policy
        tolerance = policy["protocolTolerances"].get(spec["protocolDigest"], policy["tolerance"])
        tolerance = policy["groupTolerances"].get(group_of(spec), tolerance)
        tolerance = min(tolerance, trust.get("tolerance", 1))
        return abs(value_of(measured) - value_of(spec)) <= Fraction(str(tolerance)) * value_of(spec)


RULES = {
    "key-granted": Model.check_grant,
    "key-revoked": Model.check_revocation,
    "policy-set": Model.check_policy,
    "manifest-registered": Model.check_manifest,
    "bound-stated": Model.check_bound,
    "run-ingested": Model.check_ingest,
    "rerun-recorded": Model.check_rerun,
    "run-retracted": Model.check_retraction,
    "run-superseded": Model.check_supersession,
    "run-reinstated": Model.check_reinstatement,
    "protocol-barred": Model.check_bar,
    "bar-lifted": Model.check_lifting,
    **dict.fromkeys(REMARKS, Model.check_remark),
    **dict.fromkeys(CLOSES, Model.check_closing),
}


def roles_for(kind, body):
    """The roles that may sign an event, or None if any key may."""
    if kind in (*REMARKS, "remark-withdrawn"):
        return None
    if kind == "rerun-recorded":
        return {"runner"}
    return IMPORTER if kind == "manifest-registered" or "source" in body else MAINTAINER


def span_of(bar):
    ends = bar.get("from", "0001-01-01T00:00Z"), bar.get("until", "9999-01-01T00:00Z")
    return tuple(map(datetime.fromisoformat, ends))


def measurement_of(rerun):
    body = rerun.body
    return body["traced"]["digest"] if "traced" in body else (rerun.signer, body["typed"])


def measured_in(entry):
    """The spec of an ingest or a traced rerun, or what was typed in."""
    return entry.body.get("typed") or entry.body.get("traced", entry.body)["manifest"]["spec"]


def declared_in(rerun):
    return [measured_in(rerun).get(part) for part in ("protocolDigest", "environmentDigest")]


def trusts(trust, rerun):
    by_source = rerun.body.get("traced", {}).get("matchedBy") == "source"
    listed = rerun.signer in trust.get("runners", [rerun.signer])
    return listed and (by_source or trust.get("typed", True))


def value_of(measured):
    """The nanoseconds of a run's spec or of a typed rerun, or None."""
    if "timing" in measured:
        return measured["timing"]["latencyNs"]["median"]
    return measured.get("measured", {}).get("value")


def group_of(spec):
    metric = "latency:median:ns" if "timing" in spec else "none"
    terms = [spec["workloadDigest"], spec["protocolDigest"], spec["environmentDigest"], metric]
    return digest_of(terms)


def digest_of(value):
    """For ASCII text and whole numbers, this is RFC 8785."""
    text = json.dumps(value, sort_keys=True, separators=(",", ":"))
    return "sha256:" + sha256(text.encode()).hexdigest()
