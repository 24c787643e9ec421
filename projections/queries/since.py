"""What has happened to a run since an earlier point, which a link to that point must not hide."""

from ledger.events.types import Type
from projections.answers import Explanation
from projections.model import reach
from projections.model.run import Run
from projections.model.view import View
from projections.queries import explain
from projections.queries.diff import run_changes
from projections.queries.scope import Scope
from projections.queries.search import Filters

_UNDONE = {
    "reinstated": "reinstated, so it is no longer retracted",
    "restored": "it is no longer superseded",
    "unbarred": "it is no longer barred",
}


def since(then: Run, view: View) -> list[Explanation]:
    """The exclusions and flags that the run has in `view` and lacked then, and those undone."""
    if not (now := Run.find(view, then.digest)):
        return [_voided(then, view)]
    known = {why.code: set(why.entries) for why in explain.warnings(then)}
    new = [why for why in explain.warnings(now) if set(why.entries) - known.get(why.code, set())]
    undone = run_changes(then.view, view, then, now, Scope(view, Filters()), _UNDONE)
    return new + [
        Explanation(code=change.kind, text=_UNDONE[change.kind], entries=[change.entry])
        for change in undone
    ]


def _voided(then: Run, view: View) -> Explanation:
    signers, compromises = {row.signer for row in then.ingests}, reach.compromises(view)
    return Explanation(
        code="VOIDED",
        text="voided, since the key that ingested it was revoked as compromised",
        entries=[
            event.entry
            for event in view.of_type(Type.REVOKED)
            if event.subject in signers and event.entry in compromises
        ],
    )
