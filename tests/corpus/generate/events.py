"""The keys and runs of the corpus, a sound event of each type, and the base history."""

import rfc8785

from tests.corpus.generate.log import ORIGIN, Event, Key, b64, digest, merged, tree_root

LOG_KEY, NEXT_LOG_KEY = Key("log"), Key("next-log")
MAINTAINER, IMPORTER, RUNNER = Key("maintainer"), Key("importer"), Key("runner")
CONTRIBUTOR, OTHER_IMPORTER = Key("contributor"), Key("other-importer")
STRANGER, NEWCOMER = Key("stranger"), Key("newcomer")  # the base history grants neither

POLICY = {
    "rules": 1,
    "ranking": "ranking-v1",
    "tolerance": 0.05,
    "protocolTolerances": {},
    "groupTolerances": {},
    "attesters": "any",
}
NOWHERE = "sha256:" + "0" * 64  # a digest of nothing that the ledger has
ORIGIN_SUBJECT = {"subject": [{"digest": {"sha256": digest(ORIGIN.encode())[7:]}}]}
TIME = "2026-01-01T00:00:00Z"
CONTENTS = {}  # of every blob, by digest


def blob(data, visibility="public"):
    CONTENTS[digest(data)] = data
    return {"digest": digest(data), "size": len(data), "visibility": visibility}


def text_bytes(**members):
    return rfc8785.dumps(merged({"salt": "0" * 32, "note": "a note"}, members))


def reason(key):
    """A key may name its own text again, so each key needs only one."""
    return blob(text_bytes(note=f"by {key.name}"))


def manifest(kind, spec):
    frame = {"apiVersion": "kernelindex.dev/v1alpha1", "kind": kind}
    return frame | {"metadata": {"name": "m"}, "spec": spec}


def id_of(document):
    return digest({member: document[member] for member in ("apiVersion", "kind", "spec")})


def run(nanoseconds, **spec):
    parts = ("implementation", "workload", "protocol", "environment")
    timing = {"primaryStatistic": "median", "latencyNs": {"median": nanoseconds}}
    sound = {f"{part}Digest": NOWHERE for part in parts}
    sound |= {"status": "passed", "timing": timing, "observedAt": TIME}
    return manifest("BenchmarkRun", merged(sound, spec))


A, B, C, D, E = (run(nanoseconds) for nanoseconds in range(1, 6))  # D and E are not in the base
PROJECT = manifest("SoftwareProject", {"name": "project"})
PUBLIC_FILE, PRIVATE_FILE = blob(b"public"), blob(b"private", "private")


def create(**members):
    body = {"origin": ORIGIN, "logKey": LOG_KEY.public, "name": "maintainer", "policy": POLICY}
    return Event("ledger-created", MAINTAINER, merged(body, members))


def grant(whom=NEWCOMER, role="contributor", key=MAINTAINER):
    place = {"operator": "lab", "machine": "node"} if role == "runner" else {}
    return Event("key-granted", key, {"key": whom.public, "role": role, "name": whom.name} | place)


def revoke(whom=NEWCOMER, since=..., key=MAINTAINER):
    return _reasoned("key-revoked", key, {"key": whom.public, "compromisedSince": since})


def void(whom):
    """Voids all that a key has signed."""
    return revoke(whom, since=0)


def set_policy(key=MAINTAINER, **members):
    return Event("policy-set", key, {"policy": merged(POLICY | {"tolerance": 0.1}, members)})


def rotate(new=NEXT_LOG_KEY, old=LOG_KEY, key=MAINTAINER, origin=ORIGIN, **members):
    def body(log):
        said = {"key": new.public, "size": len(log.entries), "root": b64(tree_root(log.entries))}
        said |= members
        lines = (
            "kernel-ledger log key rotation v1",
            origin,
            said["size"],
            said["root"],
            said["key"],
        )
        return {"signature": b64(old.sign("".join(f"{line}\n" for line in lines).encode()))} | said

    return Event("log-key-rotated", key, body)


def capture(file=None, key=IMPORTER, **reference):
    file = merged(file or blob(b"new"), reference)
    return Event("file-captured", key, {"blob": file, "name": "file", "kind": "input"})


def erase(file=PUBLIC_FILE, key=MAINTAINER):
    return _reasoned("blob-erased", key, {"digest": file["digest"]})


def describe(key=IMPORTER):
    return Event("source-described", key, {"source": "alpha", "name": "Alpha"})


def register(document=PROJECT, key=IMPORTER):
    return Event("manifest-registered", key, {"digest": id_of(document), "manifest": document})


def bound(key=IMPORTER):
    body = {"source": "alpha", "workload": NOWHERE, "gpu": "H100", "latencyNs": 1}
    return Event("bound-stated", key, body)


def ingest(document=D, key=IMPORTER, **members):
    body = {"run": id_of(document), "manifest": document, "source": "alpha"}
    return Event("run-ingested", key, merged(body, members))


def typed(of=A, key=RUNNER, **members):
    measured = {"value": 1, "unit": "ns"}
    said = {"gpu": "H100", "status": "passed", "measured": measured, "observedAt": TIME}
    return Event("rerun-recorded", key, {"run": id_of(of), "typed": merged(said, members)})


def traced(measurement=D, of=A, key=RUNNER, **members):
    said = {"digest": id_of(measurement), "manifest": measurement, "matchedBy": "source"}
    return Event("rerun-recorded", key, {"run": id_of(of), "traced": merged(said, members)})


def attest(of=A, key=STRANGER):
    return _reasoned("run-attested", key, {"run": id_of(of), "type": "reproduced"})


def dispute(of=A, key=CONTRIBUTOR):
    return _reasoned("dispute-opened", key, {"run": id_of(of), "type": "other"})


ATTESTATION, DISPUTE = 8, 9  # their entries in the base history


def withdraw(entry=ATTESTATION, of=A, key=STRANGER):
    return _reasoned("remark-withdrawn", key, {"run": id_of(of), "entry": entry})


def hide(entry=ATTESTATION, of=A, key=MAINTAINER):
    return _reasoned("attestation-hidden", key, {"run": id_of(of), "entry": entry})


def resolve(entry=DISPUTE, of=A, key=MAINTAINER):
    body = {"run": id_of(of), "entry": entry, "outcome": "upheld"}
    return _reasoned("dispute-resolved", key, body)


def retract(of=A, key=MAINTAINER):
    return _reasoned("run-retracted", key, {"run": id_of(of)})


def supersede(of=A, by=B, key=MAINTAINER):
    return _reasoned("run-superseded", key, {"run": id_of(of), "by": id_of(by)})


def reinstate(of=A, undo="retraction", key=MAINTAINER):
    return _reasoned("run-reinstated", key, {"run": id_of(of), "undo": undo})


def _reasoned(kind, key, body):
    return Event(kind, key, merged(body, {"text": reason(key)}))


BASE = (
    create(),
    grant(IMPORTER, "importer"),
    grant(OTHER_IMPORTER, "importer"),
    grant(RUNNER, "runner"),
    grant(CONTRIBUTOR, "contributor"),
    ingest(A),
    ingest(B),
    ingest(C, OTHER_IMPORTER),
    attest(A),
    dispute(A),
    capture(PUBLIC_FILE),
    capture(PRIVATE_FILE),
)
NEXT = len(BASE)  # the index of a case's first entry


def bar(start=..., until=..., protocol=NOWHERE, key=MAINTAINER):
    return _reasoned("protocol-barred", key, {"protocol": protocol, "from": start, "until": until})


def lift(entry=NEXT, protocol=NOWHERE, key=MAINTAINER):
    return _reasoned("bar-lifted", key, {"protocol": protocol, "bar": entry})
