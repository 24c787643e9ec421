"""Holding the stored facts to a second source before a commit relies on them.

The rules decide from stored facts, so one flipped bit there could admit an entry that every audit
refuses, for good. The projections are made from the same log by other code, and kept in another
file. Where the two disagree about something that a commit touches, nothing is written.
"""

from collections.abc import Callable, Iterator, Sequence

from ledger.base.errors import VerificationFailed
from ledger.base.strict import unb64
from ledger.events.types import Type, named_runs
from ledger.log import PAGE, leaves
from ledger.rules import bars
from ledger.rules.event_types import EVENT_TYPES, Affects
from ledger.rules.fact_values import RemarkFact
from ledger.rules.facts import Facts
from ledger.rules.proposal import Place, Proposal, what_rules_read
from projections.model.view import View
from projections.queries import held

_GOVERNING = [
    kind
    for kind, row in EVENT_TYPES.items()
    if row.affects in (Affects.KEYS, Affects.POLICY, Affects.EVERYTHING)
]


class FactCheck:
    def __init__(self, latest_view: Callable[[], View]) -> None:
        self._latest_view = latest_view
        self._view: View | None = None
        self._in_bulk_at = 0

    def __call__(self, facts: Facts, events: Sequence[Proposal], size: int) -> None:
        """`facts` are those of the first `size` entries. Raises VerificationFailed."""
        # Between the commits of a large ingest the projections are left behind, since they are
        # built much faster in one go. Only what was there before it began is compared.
        if not self._view or size != self._in_bulk_at:
            self._view = self._latest_view()
            if not facts.agree_with(_governance(self._view)):
                raise _damaged("the keys or the policy")
        is_bulk = len(events) >= PAGE and not any(event.type in _GOVERNING for event in events)
        self._in_bulk_at = size + len(events) if is_bulk else 0
        if what := next(_disagreements(self._view, facts, events), None):
            raise _damaged(what)


def _governance(view: View) -> Facts:
    """The facts about keys and the policy, from their entries by the rules themselves."""
    facts = Facts(lambda _: {})
    for event in sorted(each for kind in _GOVERNING for each in view.of_type(kind)):
        leaf = leaves(view.log, 0, 1)[0] if event.type is Type.CREATED else b""
        root = unb64(event.body["root"]) if event.type is Type.ROTATED else b""
        proposal = Proposal("", event.type, None, event.signer, event.body, ())
        place = Place(event.entry, event.at, leaf, root)
        facts.changes.update(EVENT_TYPES[event.type].rule(facts, proposal, place))
    return facts


def _disagreements(view: View, facts: Facts, events: Sequence[Proposal]) -> Iterator[str]:
    runs, measurements, manifests, blobs = (set[str]() for _ in range(4))
    for event in events:
        body = event.body
        if event.type is Type.REGISTERED:
            manifests.add(body["digest"])
            continue
        runs.update(named_runs(body))
        if event.type is Type.RERUN:
            measurements.add(body["measurement"])
        if event.type is Type.CAPTURED:
            blobs.add(body["blob"]["digest"])
        if "entry" in body and not _remark_agrees(view, facts, body["run"], body["entry"]):
            yield f"entry {body['entry']}"
        if event.type in (Type.BARRED, Type.LIFTED) and not _bars_agree(
            view, facts, body["protocol"]
        ):
            yield f"the bars on protocol {body['protocol']}"
    # The projections do not hold the id of a typed measurement, so only they can show a lack.
    marked = {run for run in runs if facts.marks(run)}
    for run in marked | held.runs_among(view, runs | measurements):
        if not _run_agrees(view, facts, run):
            yield f"run {run}"
    for manifest, names in held.names_among(view, manifests).items():
        stored = facts.names(manifest)
        if stored is None or not names.issubset(stored):
            yield f"manifest {manifest}"
    for blob in blobs:
        known = facts.blob(blob)
        is_named = any(EVENT_TYPES[e.type].affects is Affects.BLOBS for e in view.events(blob))
        if is_named and not (known and known.erased == view.erasure(blob)):
            yield f"blob {blob}"


def _run_agrees(view: View, facts: Facts, run: str) -> bool:
    stored = [mark for mark in facts.marks(run) if mark.entry < view.size]
    expected = [(m.entry, m.signer, m.kind, m.source, m.other) for m in view.marks(run)]
    expected += [(e.entry, e.signer, "rerun", None, e.subject) for e in held.reruns_by(view, run)]
    found = [
        (m.entry, m.signer, m.kind, None if m.kind == "ingest" else m.source, m.other)
        for m in stored
    ]
    return found == sorted(expected) and all(
        list(mark.claims) == what_rules_read(Type.INGESTED, "", view.body(mark.entry))["claims"]
        for mark in stored
        if mark.kind == "ingest"
    )


def _remark_agrees(view: View, facts: Facts, run: str, entry: int) -> bool:
    remarks = [e for e in view.events(run) if e.type in (Type.ATTESTED, Type.DISPUTED)]
    if not (remark := next((each for each in remarks if each.entry == entry), None)):
        return True  # the rules refuse to close what is no remark
    known = facts.remark(entry)
    if not known or known._replace(closings=()) != RemarkFact(remark.type, remark.signer, run):
        return False
    is_closed = any(not facts.voided(*closing) for closing in known.closings)
    return is_closed or not view.closing(remark)


def _bars_agree(view: View, facts: Facts, protocol: str) -> bool:
    stored = [(bar.entry, bar.start, bar.until) for bar in bars.in_force(facts, protocol)]
    bodies = {bar.entry: view.body(bar.entry) for bar in view.bars.on(protocol)}
    return stored == [
        (entry, body.get("from"), body.get("until")) for entry, body in bodies.items()
    ]


def _damaged(what: str) -> VerificationFailed:
    return VerificationFailed(
        f"the stored facts and the projections disagree about {what}, so nothing was written. "
        "`kledger audit` says which is damaged, and how to mend it"
    )
