"""One line that says what an event did."""

from ledger.base.canonical import Json, short
from ledger.base.units import format_quantity
from ledger.events.types import Type
from ledger.manifests.identity import title_of
from ledger.signing.public import fingerprint
from projections.model.bars import BarInForce
from projections.model.run import Run
from projections.model.view import View
from projections.tables.rows import measurement


def summary(view: View, kind: Type, body: Json) -> str:
    run = short(body.get("run", ""))
    match kind:
        case Type.CREATED:
            return f"created {body['origin']}"
        case Type.GRANTED:
            place = f" ({body['operator']} on {body['machine']})" if "operator" in body else ""
            return f"granted {body['name']} the role {body['role']}{place}"
        case Type.REVOKED:
            since = body.get("compromisedSince")
            void = "" if since is None else f", compromised since entry {since}"
            return f"revoked {fingerprint(body['key'])[:19]}{void}"
        case Type.POLICY:
            return f"set policy: {_policy(body['policy'])}"
        case Type.ROTATED:
            return f"handed the log to key {fingerprint(body['key'])[:19]}"
        case Type.CAPTURED:
            blob = body["blob"]
            return f"captured {body['name']} ({blob['size']:,} bytes, {blob['visibility']})"
        case Type.SOURCE:
            return f"described the source {body['name']}"
        case Type.REGISTERED:
            return f"registered {body['manifest']['kind']} {title_of(body['manifest'])}"
        case Type.BOUND:
            return f"stated a bound of {format_quantity(body['latencyNs'], 'ns')} on {body['gpu']}"
        case Type.INGESTED:
            return f"ingested {run} {title_of(body['manifest'])}"
        case Type.RERUN:
            found = measurement(body)
            value = format_quantity(found.get("value"), found.get("unit"))
            repeated = Run.find(view, body["run"])
            matched = repeated.how_matched(found["how"]) if repeated else found["how"]
            how = {"typed": " (typed in)", "name": " (matched by name)"}.get(matched, "")
            return f"reran {run}: {value if found['status'] == 'passed' else found['status']}{how}"
        case Type.ATTESTED:
            return f"attested {run}: {body['type']}"
        case Type.DISPUTED:
            return f"disputed {run}: {body['type']}"
        case Type.RESOLVED:
            return f"resolved dispute {body['entry']} on {run}: {body['outcome']}"
        case Type.WITHDRAWN:
            return f"withdrew entry {body['entry']} on {run}"
        case Type.HIDDEN:
            return f"hid attestation {body['entry']} on {run}"
        case Type.RETRACTED:
            return f"retracted {run}"
        case Type.REINSTATED:
            return f"reinstated {run} after its {body['undo']}"
        case Type.SUPERSEDED:
            return f"superseded {run} by {short(body['by'])}"
        case Type.ERASED:
            return f"erased blob {short(body['digest'])}"
        case Type.BARRED:
            span = BarInForce.of(0, body).span_in_words()
            return f"barred protocol {short(body['protocol'])} for runs {span}"
        case Type.LIFTED:
            return f"lifted bar {body['bar']} on protocol {short(body['protocol'])}"


def _policy(policy: Json) -> str:
    """With its loosest exception, which would otherwise go unseen."""
    exceptions = [
        (tolerance, f"{kind} {short(digest)}")
        for kind in ("protocol", "group")
        for digest, tolerance in policy[f"{kind}Tolerances"].items()
    ]
    tolerances = f"tolerance {policy['tolerance'] * 100:g}%"
    if exceptions:
        loosest, where = max(exceptions)
        others = f", the loosest of {len(exceptions)} exceptions" if exceptions[1:] else ""
        tolerances += f" ({loosest * 100:g}% for {where}{others})"
    return f"{tolerances}, attesters {policy['attesters']}"
