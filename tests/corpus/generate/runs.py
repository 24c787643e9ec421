"""Sources, manifests, bounds, ingests, reruns and corrections."""

from tests.corpus.generate import events as e
from tests.corpus.generate.cases import Cases
from tests.corpus.generate.events import A, B, C, D, E

cases = Cases()
rule, valid, invalid = cases.rule, cases.valid, cases.invalid

NO_RUN = "is not in the ledger"
VOID_C = e.void(e.OTHER_IMPORTER)  # the base history's one ingest of C is that key's
SECOND = e.grant(e.NEWCOMER, "maintainer")
VOID_SECOND = e.void(e.NEWCOMER)


def for_source(correction, source="alpha"):
    """The correction on a source's behalf, in the commit of the entry before it."""
    return correction.saying(source=source).but(step=0)


def replaced(old, new):
    """The source gives a new state of one result."""
    return e.ingest(new, supersedes=e.id_of(old)), for_source(e.supersede(old, new, e.IMPORTER))


def withdrawn(run, external_id="1"):
    """The source retracts its run."""
    return e.ingest(run, externalId=external_id), for_source(e.retract(run, e.IMPORTER))


rule("A description differs from that source's last description.")
valid(
    "description-changed-and-restored", e.describe(), e.describe().saying(credit="c"), e.describe()
)
invalid(
    "description-unchanged",
    "already described",
    e.describe(),
    e.describe().saying(source="beta"),
    e.describe(),
)

rule("A registered digest is new, or one of its names is.")
named = e.register().saying
valid("name-added", e.register(), named(names=["a"]), named(names=["a", "b"]))
invalid("registered-again", "already registered", e.register(), e.register())
invalid(
    "names-known", "already registered", named(names=["b"]), named(names=["a"]), named(names=["b"])
)

rule("No unvoided entry has a bound's body.")
valid("bound-changed", e.bound(), e.bound().saying(latencyNs=2))
valid("bound-after-voiding", e.bound(), e.void(e.IMPORTER), e.bound(e.MAINTAINER))
invalid("bound-repeated", "stated before", e.bound(), e.bound(e.MAINTAINER))

rule(
    "An ingest has a new source, or a new externalId, project, stated, disqualified or supersedes."
)
KNOWN = "already in the ledger"
CLAIMS = {
    "externalId": "1",
    "project": "1",
    "stated": {"by": "b"},
    "disqualified": True,
    "supersedes": e.NOWHERE,
}
ONE_BY_ONE = [e.ingest(A, **{name: value}) for name, value in CLAIMS.items()]
valid("ingest-from-new-source", e.ingest(A, source="beta"))
valid("ingest-with-each-new-claim", *ONE_BY_ONE, e.ingest(A, externalId="2"))
valid(
    "ingest-with-other-sources-claim",
    e.ingest(A, source="beta", project="1"),
    e.ingest(A, project="1"),
)
valid("ingest-with-mark-respelled", e.ingest(A, disqualified=True), e.ingest(A, disqualified=1))
valid("ingest-after-voiding", VOID_C, e.ingest(C), e.attest(C))
invalid("ingest-repeated", KNOWN, e.ingest(A, e.MAINTAINER))
invalid("ingest-with-known-claims", KNOWN, *ONE_BY_ONE, e.ingest(A, **CLAIMS))
invalid(
    "ingest-with-no-claim",
    KNOWN,
    e.ingest(A, solution="s", provisional=True, files={"log": e.NOWHERE}),
)

rule("An ingested digest is no unvoided rerun's.")
invalid("ingest-of-rerun", "as a rerun", e.traced(D), e.ingest(D))
valid("ingest-of-voided-rerun", e.traced(D), e.void(e.RUNNER), e.ingest(D))

rule("The run that an event names counts: an unvoided ingest names it.")
for make in (e.typed, e.attest, e.dispute, e.retract, e.supersede, e.reinstate):
    invalid(f"{make().type}-of-unknown-run", NO_RUN, make(D))
    invalid(f"{make().type}-of-voided-run", NO_RUN, VOID_C, make(C))
invalid("successor-unknown", NO_RUN, e.supersede(A, D))
invalid("rerun-is-no-run", NO_RUN, e.traced(D), e.attest(D))
invalid("corrected-run-voided", NO_RUN, e.retract(C), VOID_C, e.attest(C))
valid("run-with-one-ingest-left", e.ingest(C, source="beta"), VOID_C, e.attest(C))
valid("corrected-run-counts", e.retract(), e.supersede(), e.typed(), e.attest())

rule("A rerun's measurement is no run that counts, and is in no unvoided rerun of this run.")
SECOND_RUNNER = e.grant(e.NEWCOMER, "runner")
invalid("measurement-is-a-run", "ingested as a run", e.traced(B))
valid("measurement-is-a-voided-run", VOID_C, e.traced(C))
valid("measurement-is-a-voided-successor", e.supersede(A, C), VOID_C, e.traced(C, of=A))
invalid("traced-repeated", "already counts", SECOND_RUNNER, e.traced(), e.traced(key=e.NEWCOMER))
valid("traced-for-two-runs", e.traced(of=A), e.traced(of=B))
valid("traced-after-voiding", SECOND_RUNNER, e.traced(), e.void(e.RUNNER), e.traced(key=e.NEWCOMER))
invalid("typed-repeated", "already counts", e.typed(), e.typed())
valid("typed-by-two-runners", SECOND_RUNNER, e.typed(), e.typed(key=e.NEWCOMER))
valid("typed-with-other-members", e.typed(), e.typed(gpu="H200"))

rule("Without `source`, a retracted run is not retracted again.")
RETRACTED = "already retracted"
invalid("retract-twice", RETRACTED, e.retract(), e.retract())
invalid("retract-after-source", RETRACTED, *withdrawn(A), e.retract())
valid("source-retracts-after-maintainer", e.retract(), *withdrawn(A))
valid("retract-after-reinstating", e.retract(), e.reinstate(), e.retract())
valid("retract-after-voiding", SECOND, e.retract(key=e.NEWCOMER), VOID_SECOND, e.retract())

rule("A run that is superseded is not superseded already.")
SUPERSEDED = "already superseded"
UNDONE = e.reinstate(undo="supersession")
invalid("supersede-twice", SUPERSEDED, e.supersede(), e.supersede())
invalid("supersede-by-another", SUPERSEDED, e.supersede(), e.supersede(A, C))
invalid("source-supersedes-superseded", SUPERSEDED, e.supersede(), *replaced(A, D))
valid("one-successor-of-two", e.supersede(A, C), e.supersede(B, C))
valid("supersede-after-reinstating", e.supersede(), UNDONE, e.supersede(A, C))
valid("supersede-after-successor-voided", e.supersede(A, C), VOID_C, e.supersede(A, B))
valid("supersede-after-voiding", SECOND, e.supersede(key=e.NEWCOMER), VOID_SECOND, e.supersede())
invalid("successor-counts-again", SUPERSEDED, e.supersede(A, C), VOID_C, e.ingest(C), e.supersede())

rule("A supersession makes no cycle.")
invalid("cycle-of-one", "cycle", e.supersede(A, A))
invalid("cycle-of-two", "cycle", e.supersede(A, B), e.supersede(B, A))
invalid("cycle-of-three", "cycle", e.supersede(A, B), e.supersede(B, C), e.supersede(C, A))
invalid("cycle-by-source", "cycle", e.supersede(A, B), *replaced(B, A))
valid("reversed-after-reinstating", e.supersede(A, B), UNDONE, e.supersede(B, A))

rule("A cycle can close when a voided run counts again. Following a chain stops where it repeats.")
RING = (
    e.ingest(A, project="1"),
    for_source(e.supersede(A, C, e.IMPORTER)),
    *replaced(C, B),
    VOID_C,
    *replaced(B, A),
    e.ingest(C),
)
valid("ring", *RING, e.ingest(D), e.supersede(D, A), e.ingest(E), e.supersede(E, D), e.retract(A))

rule("The retraction or supersession that a reinstatement undoes is in force.")
NOT_RETRACTED, NOT_SUPERSEDED = "is not retracted", "is not superseded"
invalid("reinstate-unretracted", NOT_RETRACTED, e.supersede(), e.reinstate())
invalid("reinstate-unsuperseded", NOT_SUPERSEDED, e.retract(), UNDONE)
invalid("reinstate-twice", NOT_RETRACTED, e.retract(), e.reinstate(), e.reinstate())
invalid("unsupersede-twice", NOT_SUPERSEDED, e.supersede(), UNDONE, UNDONE)
invalid("unsupersede-successor", NOT_SUPERSEDED, e.supersede(B, A), UNDONE)
valid("reinstate-each-kind", e.retract(), e.supersede(), e.reinstate(), UNDONE)
valid("reinstate-each-kind-reversed", e.retract(), e.supersede(), UNDONE, e.reinstate())
valid(
    "reinstate-after-voiding",
    SECOND,
    e.retract(),
    e.reinstate(key=e.NEWCOMER),
    VOID_SECOND,
    e.reinstate(),
)

rule(
    "A correction with `source` shares signer and time with that source's ingest of a run it names."
)
NO_INGEST = "must concern its own runs"
BY_SOURCE = for_source(e.retract(D, e.IMPORTER))
valid("source-retracts", e.ingest(D), BY_SOURCE)
valid("source-supersedes", *replaced(A, D))
valid("source-supersedes-new-by-old", e.ingest(D), for_source(e.supersede(D, A, e.IMPORTER)))
valid(
    "maintainer-for-source",
    e.ingest(D, e.MAINTAINER),
    for_source(e.retract(D)),
    e.ingest(E, e.MAINTAINER),
    for_source(e.supersede(A, E)),
)
invalid("source-retracts-later", NO_INGEST, e.ingest(D), BY_SOURCE.but(step=1))
invalid("source-supersedes-later", NO_INGEST, e.supersede(key=e.IMPORTER).saying(source="alpha"))
invalid("source-with-other-signer", NO_INGEST, e.ingest(D, e.OTHER_IMPORTER), BY_SOURCE)
invalid("source-with-other-run", NO_INGEST, e.ingest(D), for_source(e.retract(A, e.IMPORTER)))
invalid(
    "source-retracts-by-runner", "needs the role", e.ingest(D), for_source(e.retract(D, e.RUNNER))
)
invalid(
    "source-supersedes-by-runner",
    "needs the role",
    e.ingest(D),
    for_source(e.supersede(A, D, e.RUNNER)),
)

rule("Each run that a correction with `source` names has an unvoided ingest from that source.")
FROM_BETA = e.ingest(D, source="beta")
invalid("source-of-no-ingest", NO_INGEST, FROM_BETA, BY_SOURCE)
invalid("source-lacks-run", NO_INGEST, FROM_BETA, for_source(e.supersede(A, D, e.IMPORTER), "beta"))
invalid(
    "source-lacks-successor",
    NO_INGEST,
    FROM_BETA,
    for_source(e.supersede(D, A, e.IMPORTER), "beta"),
)
invalid(
    "source-has-only-a-correction",
    NO_INGEST,
    *replaced(C, D),
    e.ingest(C, source="beta"),
    VOID_C,
    e.ingest(E),
    for_source(e.supersede(E, C, e.IMPORTER)),
)

rule("A run has no unvoided correction of the same type from the same source.")
ONCE = "made this correction before"
invalid("source-retracts-twice", ONCE, *withdrawn(A), e.reinstate(), *withdrawn(A, "2"))
invalid("source-supersedes-twice", ONCE, *replaced(A, D), UNDONE, *replaced(A, E))
valid("source-makes-both-corrections", *withdrawn(A), *replaced(A, D))
valid("two-sources-retract", *withdrawn(D), FROM_BETA, for_source(e.retract(D, e.IMPORTER), "beta"))
valid(
    "source-retracts-after-voiding",
    e.ingest(D, e.OTHER_IMPORTER),
    for_source(e.retract(D, e.OTHER_IMPORTER)),
    VOID_C,
    *withdrawn(D),
)

rule("A run inherits a retraction without `source` from each run that it supersedes with `source`.")
invalid("inherited", RETRACTED, e.retract(A), *replaced(A, D), e.retract(D))
invalid("inherited-afterwards", RETRACTED, *replaced(A, D), e.retract(A), e.retract(D))
invalid(
    "inherited-in-a-chain", RETRACTED, e.retract(A), *replaced(A, D), *replaced(D, E), e.retract(E)
)
valid("not-inherited-from-source", *withdrawn(A), *replaced(A, D), e.retract(D))
valid("not-inherited-without-source", e.retract(A), e.supersede(A, B), e.retract(B))
valid("not-inherited-backwards", *replaced(A, D), e.retract(D), e.retract(A))
valid("not-inherited-once-undone", e.retract(A), *replaced(A, D), UNDONE, e.retract(D))
valid(
    "not-inherited-once-redone",
    e.retract(A),
    *replaced(A, D),
    UNDONE,
    e.supersede(A, D),
    e.retract(D),
)

rule("A retraction is not inherited if a run along the chain was reinstated later.")
CHAIN = (*replaced(A, D), *replaced(D, E))
for name, run in (("first", A), ("middle", D), ("last", E)):
    valid(f"chain-reinstated-{name}", e.retract(A), *CHAIN, e.reinstate(run), e.retract(E))
invalid(
    "chain-reinstated-earlier",
    RETRACTED,
    *CHAIN,
    e.retract(D),
    e.reinstate(D),
    e.retract(A),
    e.retract(E),
)
