"""Whatever the rules admit can be projected, shown, served, exported and audited.

An entry is there for good, so a reader that cannot cope with one stays broken. These ledgers hold
well-signed events at the edges of what their schemas allow. FUZZ_EXAMPLES makes more of them.
"""

import json
import os
import re
from collections import Counter, defaultdict
from contextlib import ExitStack, suppress
from functools import cache
from hashlib import sha256
from itertools import pairwise
from random import Random
from unittest import mock

import httpx
import pytest

from ledger import BadInput, Key, Ledger, NotAllowed, manifest_schema, verify
from ledger.events.types import Type
from ledger.manifests.kinds import KINDS, parse_manifest
from ledger.opened.writer import Draft, reasoned
from ledger.rules.event_types import EVENT_TYPES
from ledger.server.links import entrant_path, gpu_path
from tests.support import ORIGIN, as_key, granted, lines_of, run_of, runs
from tests.support.answers import every_answer
from tests.support.commands import serving
from tests.support.edges import LINKS, TIMES, Edges

pytestmark = pytest.mark.xdist_group("admitted")

LEDGERS = max(1, int(os.environ.get("FUZZ_EXAMPLES", "0")) // 250)
RUN_KINDS = ["BenchmarkRun", "BenchmarkRun", "BenchmarkRun", "ServingRun"]
OTHER_KINDS = [kind for kind in KINDS if kind not in RUN_KINDS]
# How many of each type a ledger gets, beside its creation and a rotation of its log key.
WANTED = dict.fromkeys(Type, 2) | {
    Type.CREATED: 0,
    Type.ROTATED: 0,
    Type.REGISTERED: 16,
    Type.INGESTED: 18,
    Type.RERUN: 18,
    Type.ATTESTED: 6,
    Type.DISPUTED: 6,
    Type.RETRACTED: 3,
    Type.SUPERSEDED: 3,
}
# What arithmetic that overflowed leaves in a quantity or in a chart's coordinates.
OVERFLOW = re.compile(r'\bnan\b|\binf [a-zµ]|"-?inf"')
schema_of_manifest = cache(manifest_schema)


@cache
def schema_of_body(kind):
    return EVENT_TYPES[kind].body.model_json_schema()


class Author(ExitStack):
    """Fills a ledger with odd events, which name each other so that their values meet."""

    def __init__(self, location, seed, sound):
        """`sound` has a real ledger's manifests and ingests, to start from."""
        super().__init__()
        self.random = Random(seed)
        self.pick, self.digests = self.random.choice, ["sha256:" + "0" * 64]
        self.edges, self.admitted = Edges(self.random, self.digests), defaultdict(list)
        origin = self.pick([ORIGIN, "é/<b>{%'\"|`", "x" * 255])
        name = self.edges.text(199) + "."
        self.book = self.enter_context(Ledger.create(location, origin=origin, name=name))
        self.runner = self.enter_context(granted(self.book, "runner", "runner"))
        self.visitor = self.enter_context(as_key(self.book, Key()))
        self.manifests = {}
        for entry in sound:
            self.append(Draft(Type(entry.type), entry.body))

    def write(self):
        self.write_extremes()
        self.write_scores()
        waiting = list(Counter(WANTED).elements())
        self.random.shuffle(waiting)
        for _ in range(40):
            waiting = [kind for kind in waiting if not self.attempt(kind)]
        self.book.rotate_log_key()

    def write_extremes(self):
        """The least and greatest values and times meet in one group, whatever the seed."""
        model = self.admitted[Type.INGESTED][-1][1]["manifest"]
        extremes = [(1.7e308, TIMES[0]), (5e-324, TIMES[-1])]
        for unit in ("s", "tflops"):
            for value, time in extremes:
                measured = {"metric": "speed", "statistic": "mean", "unit": unit, "value": value}
                spec = {name: v for name, v in model["spec"].items() if name != "timing"}
                spec |= {"measurements": [measured], "observedAt": time}
                digest, document = parse_manifest(model | {"spec": spec})
                body = {"run": digest, "manifest": document, "source": "local"}
                assert self.append(Draft(Type.INGESTED, body))
        for _, ingest in self.admitted[Type.INGESTED][-5:-2]:
            for value, time in extremes:
                typed = {"gpu": "H100", "status": "passed", "observedAt": time}
                typed["measured"] = {"value": value, "unit": "s"}
                assert self.append(Draft(Type.RERUN, {"run": ingest["run"], "typed": typed}))

    def write_scores(self):
        """A serving run's figures may be text, even where a number is expected."""
        document = self.edges.of(schema_of_manifest("ServingRun"))
        native = dict.fromkeys(("benchmark", "scenario", "division", "category", "externalId"), "a")
        for score in ("high", 0.5):
            native |= {"source": "local", "metrics": {"sol_score": score}}
            spec = document["spec"] | {"sourceNative": dict(native)}
            digest, manifest = parse_manifest(document | {"spec": spec})
            body = {"run": digest, "manifest": manifest, "source": "local"}
            assert self.append(Draft(Type.INGESTED, body))

    def attempt(self, kind):
        with suppress(BadInput, NotAllowed):
            return self.append(self.draft(kind))

    def append(self, draft):
        signers = {Type.RERUN: [self.runner], Type.DISPUTED: [self.visitor, self.book]}
        signer = self.pick(signers.get(draft.type, [self.book]))
        entry = signer._writer().commit([draft]).entry
        if entry is not None:
            body = draft.body
            self.admitted[draft.type].append((entry, body))
            if "manifest" in body:
                self.digests.append(digest := body.get("run") or body["digest"])
                self.manifests[digest] = body["manifest"]
            self.digests += draft.blobs
        return entry is not None

    def earlier(self, *kinds):
        found = [each for kind in kinds for each in self.admitted[kind]]
        if not found:
            raise BadInput("there is nothing to name yet")
        return self.pick(found)

    def manifest(self, kind, like=None):
        """Wholly odd, or an earlier one with some odd members, which keeps runs in one group."""
        document = self.edges.of(schema_of_manifest(kind))
        alike = [each for each in self.manifests.values() if each["kind"] == kind]
        if like or (alike and self.random.random() < 0.7):
            base = like or self.pick(alike)
            document = self.edges.blend(base, document, self.pick([0.2, 0.6]))
            spec = document["spec"]
            if self.random.random() < 0.75:
                spec |= {name: v for name, v in base["spec"].items() if name.endswith("Digest")}
            if "measurements" in spec and "measurements" in base["spec"]:
                pairs = zip(base["spec"]["measurements"], spec["measurements"], strict=False)
                revalued = [old | {"value": new["value"]} for old, new in pairs]
                spec["measurements"] = self.pick([revalued, revalued, spec["measurements"]])
        return parse_manifest(document)

    def draft(self, kind):
        body = self.edges.of(schema_of_body(kind))
        run = self.earlier(Type.INGESTED)[1]["run"]
        body |= {"run": run} if "run" in body else {}
        body |= {"key": Key(self.random.randbytes(32)).public} if "key" in body else {}
        data = self.edges.text(5000).encode()
        blob = {"digest": "sha256:" + sha256(data).hexdigest(), "size": len(data)}
        match kind:
            case Type.REGISTERED:
                body["digest"], body["manifest"] = self.manifest(self.pick(OTHER_KINDS))
            case Type.INGESTED:
                body["run"], body["manifest"] = self.manifest(self.pick(RUN_KINDS))
            case Type.RERUN:
                self.fit_rerun(body, self.manifests[run])
                body |= {"files": [blob | {"visibility": "private"}]} if "files" in body else {}
            case Type.CAPTURED:
                body["blob"] |= blob
            case Type.BOUND:
                body["workload"] = self.manifests[run]["spec"]["workloadDigest"]
                body["gpu"] = self.pick([body["gpu"], "H100"])
            case Type.WITHDRAWN | Type.HIDDEN | Type.RESOLVED:
                body["entry"], remark = self.earlier(Type.ATTESTED, Type.DISPUTED)
                body["run"] = remark["run"]
            case Type.SUPERSEDED:
                body["by"] = self.earlier(Type.INGESTED)[1]["run"]
            case Type.REINSTATED:
                body["run"] = self.earlier(Type.RETRACTED, Type.SUPERSEDED)[1]["run"]
            case Type.BARRED:
                body["protocol"] = self.manifests[run]["spec"].get("protocolDigest", run)
            case Type.LIFTED:
                body["bar"], barred = self.earlier(Type.BARRED)
                body["protocol"] = barred["protocol"]
            case Type.ERASED:
                named = self.earlier(Type.ATTESTED, Type.CAPTURED, Type.RETRACTED)[1]
                body["digest"] = (named.get("text") or named["blob"])["digest"]
        if body.pop("text", None) is None:
            return Draft(kind, body, {blob["digest"]: data})
        text = self.edges.text(2000), self.edges.text(200), self.pick([None, *LINKS])
        return reasoned(kind, *text, **body)

    def fit_rerun(self, body, run):
        """Most reruns must be comparable, or nothing would be computed from their values."""
        if "traced" in body and ("typed" not in body or self.random.random() < 0.5):
            body.pop("typed", None)
            like = run if run["kind"] == "BenchmarkRun" else None
            digest, document = self.manifest("BenchmarkRun", like)
            body["traced"] |= {"digest": digest, "manifest": document}
        elif "typed" in body:
            body.pop("traced", None)
            gpu = self.book.view().show(body["run"]).gpu
            body["typed"]["gpu"] = self.pick([gpu or "H100"] * 4 + [body["typed"]["gpu"]])


def admitting_any_value():
    """As release 1.0 did, whose ledgers must still be read."""
    return mock.patch("ledger.base.limits.MEASURED_VALUE", float("inf"))


@pytest.fixture(scope="module", params=range(LEDGERS))
def odd(request, story, tmp_path_factory):
    with Ledger(story.location) as told:
        entries = list(told.view().log())
    ingests = [entry for entry in entries if entry.type == Type.INGESTED]
    sound = [entry for entry in entries if entry.type == Type.REGISTERED] + ingests[:3]
    location = tmp_path_factory.mktemp("odd") / "ledger"
    with Author(location, request.param, sound) as author:
        with admitting_any_value():
            author.write()
        author.book.location = location
        yield author.book


def test_every_type_is_admitted(odd):
    assert {entry.type for entry in odd.view().log()} == set(Type)


def test_every_answer_can_be_given_and_survives_a_rebuild(odd):
    answers = every_answer(odd.view())
    odd.rebuild()
    assert every_answer(odd.view()) == answers


def test_the_audit_passes(odd):
    assert odd.audit(full=True).ok


@pytest.mark.parametrize("format", ["jsonl", "csv", "sqlite", "parquet", "manifests"])
def test_snapshots_replay(odd, format):
    snapshot = odd.export("snapshot", format=format, with_log=True)
    assert verify("snapshot", vkey=odd.view().status().first_vkey, replay=True).replayed
    assert format == "manifests" or snapshot.rows["runs"] == len(runs(odd))


def test_a_difference_beyond_all_numbers_is_left_empty(measured):
    with granted(measured, "runner", "runner") as runner:
        typed = {"gpu": "H100", "status": "passed", "observedAt": TIMES[0]}
        typed["measured"] = {"value": 1.7e308, "unit": "s"}
        body = {"run": run_of(measured, "torch_eager"), "typed": typed}
        with admitting_any_value():
            runner._writer().commit([Draft(Type.RERUN, body)])
    measured.export("snapshot")
    [rerun] = lines_of("snapshot/reruns.jsonl")
    assert (rerun["value"], rerun["difference"], rerun["verdict"]) == (1.7e308, None, "diverges")


def pairs_of(found):
    """Each run with the next, which is mostly of the same group."""
    digests = [run.digest for run in found]
    return pairwise(digests)


def figures_of(found):
    """Each group with no figure to order it by, and with a score if it has any."""
    scored = [run for run in found if isinstance(run.source_metrics.get("sol_score"), float)]
    return sorted({(run.group, "") for run in found} | {(run.group, "sol_score") for run in scored})


def test_every_command_prints(odd, kledger, monkeypatch):
    monkeypatch.setenv("KLEDGER_LEDGER", str(odd.location))
    found, everything = runs(odd), ("--limit", 1000)
    commands = [
        *(["status"], ["policy"], ["key", "list"], ["disputes"], ["diff", 1], ["queue"]),
        *(["runs", *everything], ["runs", "--serving"], ["log", *everything]),
        *(["records", *everything], ["records", "--retracted", *everything]),
        *([ask, run.digest] for run in found for ask in ("show", "history")),
        *(["cite", run.digest, "--format", "bibtex"] for run in found[::4]),
        *(["compare", *pair] for pair in pairs_of(found)),
        *(["rank", "--group", g, *(["--by", by] if by else [])] for g, by in figures_of(found)),
    ]
    for command in commands:
        printed = kledger(*command).out
        assert printed.strip(), command
        assert not {"\0", "\x1b", "\x07", "\r"} & set(printed), command
        assert not OVERFLOW.findall(printed), command


def test_every_page_and_route_answers(odd):
    found, view = runs(odd), odd.view()
    twice = [  # as a page, and in the API
        *("/keys", "/disputes?closed=true", "/records?history=true", "/log"),
        *(f"/runs/{run.digest}{part}" for run in found for part in ("", "/history")),
        *(f"/groups/{group}" + (by and f"?by={by}") for group, by in figures_of(found)),
        *(f"/compare?run={a}&run={b}" for a, b in pairs_of(found)),
        *(f"/log/{index}" for index in range(view.size)),
        *{f"/standings?source={run.source}" for run in found},
    ]
    pages = ["/", "/?skip=20", "/?kind=serving", *(f"/runs/{r.digest}/badge.svg" for r in found)]
    pages += {entrant_path(run.solution or run.project or run.title) for run in found}
    pages += ["/?kind=any", *{gpu_path(run.gpu) for run in found if run.gpu}]
    routes = ["/status", "/policy", "/sources", "/runs", "/runs?kind=serving"]
    routes += [f"/runs/{run.digest}/citation" for run in found]
    proofs = [f"/api/v1/runs/{found[0].digest}/proof", f"/api/v1/log/{view.size - 1}/proof"]
    files = ["/health", "/checkpoint", f"/tile/entries/000.p/{view.size}"]
    with serving(odd.location) as url, httpx.Client(base_url=url) as web:
        paths = [*twice, *pages, *proofs, *files]
        api = [f"/api/v1{path}" for path in twice + routes]
        for path in paths + api:
            response = web.get(path)
            assert response.status_code == 200, path
            assert path in files or not OVERFLOW.findall(response.text), path
            if path.startswith("/api/v1") and path not in proofs:
                json.loads(response.text, parse_constant=pytest.fail)
