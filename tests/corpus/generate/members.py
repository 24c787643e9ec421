"""What each member of a body may hold."""

from tests.corpus.generate import events as e
from tests.corpus.generate.cases import Cases
from tests.corpus.generate.log import b64

cases = Cases()
rule, valid, invalid = cases.rule, cases.valid, cases.invalid

LARGEST = 2**53 - 1
WEAK_KEY = b64(bytes(32))


def stated(**members):
    return e.ingest(stated={"by": "b"} | members)


def provenance(**members):
    return e.ingest(provenance={"file": e.NOWHERE, "row": "1", "parser": "p"} | members)


def measured(**members):
    return e.attest().saying(measured={"value": 1, "unit": "ns"} | members)


def runner(**members):
    return e.grant(role="runner").saying(**members)


def member(name, make, good=(), bad=()):
    """Cases for the member that `name` ends in. `make` takes it as a keyword and gives an event."""
    keyword = name.split(".")[-1]
    base = not name.startswith("created.")
    for number, value in enumerate(good, 1):
        valid(f"{name}-good-{number}", make(**{keyword: value}), base=base)
    for number, value in enumerate(bad, 1):
        invalid(f"{name}-bad-{number}", keyword, make(**{keyword: value}), base=base)


def longest(name, make, limit, start=""):
    rule(f"`{name}` has at most {limit:,} characters.")
    member(name, make, [start.ljust(limit, "a")], [start.ljust(limit + 1, "a")])


def label(name, make):
    rule(f"`{name}` has at most 200 characters, and is not blank.")
    member(name, make, ["é" * 200], ["a" * 201, " "])


rule("A body has no unknown member, and every member that is not optional.")
invalid("member-unknown", "more: unknown field", e.describe().saying(more=1))
invalid("member-missing", "name: this field is required", e.describe().saying(name=...))
invalid("member-in-snake-case", "external_id: unknown field", e.ingest(external_id="1"))
invalid("member-of-other-type", "latencyNs", e.bound().saying(latencyNs="1"))
for event in (e.revoke(), e.erase(), e.attest(), e.dispute(), e.hide(), e.retract(), e.reinstate()):
    invalid(f"{event.type}-without-text", "text: this field is required", event.saying(text=...))

label("created.name", e.create)
label("granted.name", e.grant().saying)
label("granted.operator", runner)
label("granted.machine", runner)
label("described.name", e.describe().saying)
label("bound.gpu", e.bound().saying)
label("stated.by", stated)
label("typed.gpu", e.typed)
longest("captured.name", e.capture().saying, 500)
longest("described.source", e.describe().saying, 100)
longest("described.url", e.describe().saying, 2000, "https://")
longest("described.licence", e.describe().saying, 500)
longest("described.credit", e.describe().saying, 500)
longest("described.terms", e.describe().saying, 2000)
longest("ingested.externalId", e.ingest, 500)
longest("ingested.project", e.ingest, 200)
longest("ingested.solution", e.ingest, 200)
longest("stated.id", stated, 200)
longest("provenance.row", provenance, 200)
longest("provenance.parser", provenance, 200)
longest("measured.unit", measured, 50)
longest("policy.url", e.set_policy, 500, "http://")

rule("An origin has 1 to 255 visible characters, with no `+`, `://` or final `/`.")
valid("origin-longest", e.create(origin="a" * 255), base=False, origin="a" * 255)
valid("origin-shortest", e.create(origin="a"), base=False, origin="a")
member("created.origin", e.create, bad=["", "a" * 256, "a b", "a+b", "https://a", "a/"])

rule("A link is `https://`, a host with no `@` or backslash, and only visible characters.")
BAD_LINKS = ["http://a", "https://", "https:///a", "https://u@a", "https://a\\b", "https://a/ b"]
member("link.url", e.describe().saying, ["https://a/@\\?q#f"], BAD_LINKS)

rule("A key is the padded base64 of a point of prime order.")
member("created.logKey", e.create, bad=[WEAK_KEY])
member("granted.key", e.grant().saying, bad=[WEAK_KEY, e.NEWCOMER.public[:-1], b64(bytes(31))])
member("revoked.key", e.revoke().saying, bad=[WEAK_KEY])
invalid(
    "rotated.key-weak",
    "weak Ed25519 key",
    e.rotate().but(body=lambda log: e.rotate().body(log) | {"key": WEAK_KEY}),
)

rule("A rotation's size is above 0, its root has at most 44 characters, and its signature 88.")
invalid("rotated.size-zero", "size: ", e.rotate(size=0))
invalid("rotated.root-long", "root: ", e.rotate(root="A" * 45))
invalid("rotated.signature-long", "signature: ", e.rotate(signature="A" * 89))

rule("A digest is `sha256:` and 64 lowercase hex digits.")
member("ingested.supersedes", e.ingest, [e.NOWHERE], ["sha256:" + "A" * 64, e.NOWHERE + "\n"])
for name, make in (
    ("bound.workload", e.bound().saying),
    ("bound.protocol", e.bound().saying),
    ("provenance.file", provenance),
    ("blob.digest", e.capture),
    ("registered.digest", e.register().saying),
    ("ingested.run", e.ingest),
    ("traced.digest", e.traced),
    ("erased.digest", e.erase().saying),
    ("superseded.by", e.supersede().saying),
    *(
        (f"{event.type}.run", event.saying)
        for event in (e.typed(), e.attest(), e.dispute(), e.hide(), e.retract(), e.reinstate())
    ),
):
    keyword = name.split(".")[-1]
    invalid(f"{name}-short", f"{keyword}: expected", make(**{keyword: e.NOWHERE[:-1]}))

rule("A source is lowercase letters, digits and `-`, and does not start with `-`.")
member("slug.source", e.describe().saying, ["0-a"], ["", "-a", "Alpha"])
for event in (e.bound(), e.ingest(), e.retract()):
    invalid(f"{event.type}.source-empty", "source: expected", event.saying(source=""))

rule("A count is a whole number from 1 to 2^53 - 1. A size or an index may also be 0.")
member("bound.latencyNs", e.bound().saying, [LARGEST], [0, 1.5, True, float(LARGEST + 1)])
member("stated.rank", stated, [1], [0])
member("blob.size", e.capture, bad=[-1])
valid("blob-empty", e.capture(e.blob(b"")))
member("revoked.compromisedSince", e.revoke().saying, [0], [-1])
invalid("closed.entry-negative", "entry: ", e.hide(-1))

rule("A measured value is above 0, and its unit is a lowercase token.")
member("measured.value", measured, [5e-324], [0, -1])
member("token.unit", measured, ["gb_s"], ["GB/s"])

rule("A tolerance is from 0 to 1, and is set for a digest.")
member("policy.tolerance", e.set_policy, [0, 1], [-0.001, 1.001])
for name in ("protocolTolerances", "groupTolerances"):
    member(f"policy.{name}", e.set_policy, [{e.NOWHERE: 1}], [{e.NOWHERE: 2}, {"x": 1}])

rule("A policy's url is http or https, with no query, fragment or user.")
member("site.url", e.set_policy, ["https://[::1]:80/a%20~_-."], ["ftp://a", "https://a?b"])

rule("A member with a list of values holds one of them.")
member("granted.role", e.grant().saying, bad=["log"])
member("policy.attesters", e.set_policy, bad=["none"])
member("blob.visibility", e.capture, bad=["secret"])
member(
    "captured.kind",
    e.capture().saying,
    ["log", "definition", "solution", "source", "workload"],
    ["other"],
)
member(
    "attested.type",
    e.attest().saying,
    ["could_not_reproduce", "environment_note", "regression_observed"],
    ["other"],
)
member(
    "disputed.type",
    e.dispute().saying,
    ["incorrect_result", "wrong_attribution", "license_issue", "comparability"],
    ["reproduced"],
)
member("resolved.outcome", e.resolve().saying, ["rejected"], ["open"])
member("reinstated.undo", e.reinstate().saying, bad=["erasure"])
member("traced.matchedBy", e.traced, ["name"], ["digest"])
member("typed.status", e.typed, ["timeout"], ["valid"])
member("ingested.provisional", e.ingest, [True, 1], [False])
member("ingested.disqualified", e.ingest, [True, 1], [False])

rule("A stated comparison key has 8 to 64 hex digits, and `published` starts with a date.")
member(
    "stated.comparisonKey",
    stated,
    ["sha256:" + "0" * 8, e.NOWHERE],
    ["sha256:" + "0" * 7, e.NOWHERE + "0"],
)
member("stated.published", stated, ["2026-01-01", e.TIME], ["2026-01", "2026-01-01" + "0" * 31])

rule("Stated details have names of at most 200 characters, and values of at most 2,000.")
member("stated.details", stated, [{"a" * 200: "a" * 2000}], [{"a" * 201: ""}, {"": "a" * 2001}])

rule("A manifest is registered under at most 64 names, none blank.")
member("registered.names", e.register().saying, [["a"] * 64], [["a"] * 65, [" "]])

rule("An ingest's files are digests by token. A rerun's are up to 8 private blob references.")
member("ingested.files", e.ingest, [{"log": e.NOWHERE}], [{"Log": e.NOWHERE}, {"log": "x"}])
member(
    "rerun.files", e.typed().saying, [[e.PRIVATE_FILE] * 8], [[e.PRIVATE_FILE] * 9, [e.PUBLIC_FILE]]
)

rule("A runner's grant must have `operator` and `machine`. Other grants must have neither.")
for name in ("operator", "machine"):
    invalid(f"runner-without-{name}", "must name its operator", runner(**{name: ...}))
    invalid(f"contributor-with-{name}", "only a runner's", e.grant().saying(**{name: "a"}))

rule("A rerun is either traced or typed. A typed one that passed has its measured value.")
invalid("rerun-neither", "either traced or typed", e.typed().saying(typed=...))
invalid("rerun-both", "either traced or typed", e.typed().saying(**e.traced().body))
invalid("typed-pass-without-value", "needs its measured value", e.typed(measured=...))
valid("typed-failure-without-value", e.typed(measured=..., status="compile_error"))

rule("A manifest fits its kind's schema, is in normal form, and has the digest that is stated.")
NOT_NORMAL = "not in normal form, or its digest"
invalid("manifest-of-unknown-kind", "kind: expected", e.register(e.manifest("Other", {})))
invalid("manifest-of-other-version", "apiVersion", e.register(e.PROJECT | {"apiVersion": "v2"}))
invalid("manifest-with-unknown-member", "more: unknown field", e.ingest(e.run(9, more=1)))
invalid("manifest-without-member", "status: this field", e.ingest(e.run(9, status=...)))
invalid("manifest-with-fractional-duration", "median", e.ingest(e.run(9.5)))
invalid(
    "manifest-with-duration-as-text", NOT_NORMAL, e.ingest(e.run("9 ns"), run=e.id_of(e.run(9)))
)
invalid("registered-under-other-digest", NOT_NORMAL, e.register().saying(digest=e.NOWHERE))
invalid("ingested-under-other-digest", NOT_NORMAL, e.ingest(run=e.NOWHERE))
invalid("traced-under-other-digest", NOT_NORMAL, e.traced(digest=e.NOWHERE))
valid("manifest-metadata-outside-digest", e.ingest(manifest=e.D | {"metadata": {"name": "other"}}))


def implementation(*axes):
    spec = {
        "projectRevision": {},
        "operation": {"specDigest": e.NOWHERE},
        "callable": {"language": "cuda"},
        "support": {"hardwareArchitectures": [], "dtypes": [], "axes": list(axes)},
        "licensing": {},
    }
    return e.manifest("ImplementationRevision", spec)


rule("The lists under `support` are sets, sorted by UTF-16 code units.")
SORTED = e.register(implementation("\U00010000", "\uffff"))
valid("support-sorted", SORTED)
invalid(
    "support-unsorted", NOT_NORMAL, SORTED.saying(manifest=implementation("\uffff", "\U00010000"))
)
invalid("support-repeated", NOT_NORMAL, e.register(implementation("a", "a")))

rule("An ingest carries a run, a traced rerun a BenchmarkRun, and a registration no run.")
SERVING_RUN = e.manifest(
    "ServingRun",
    {f"{part}Digest": e.NOWHERE for part in ("model", "configuration", "workload")}
    | {
        "topology": {"acceleratorModel": "H100", "acceleratorsPerNode": 1, "nodeCount": 1},
        "harness": {"name": "h", "version": "1"},
        "qualityPolicy": "none",
        "status": "valid",
        "measurements": [{"metric": "rate", "unit": "tps", "statistic": "mean", "value": 1}],
        "observedAt": e.TIME,
    },
)
valid("serving-run-ingested", e.ingest(SERVING_RUN))
invalid("serving-run-traced", "cannot carry", e.traced(SERVING_RUN))
invalid("serving-run-registered", "cannot carry", e.register(SERVING_RUN))
invalid("run-registered", "cannot carry", e.register(e.D))
invalid("project-ingested", "cannot carry", e.ingest(e.PROJECT))
