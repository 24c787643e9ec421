"""Keys, and what their holders have said about runs."""

from typing import Any

from ledger.base import times
from ledger.events.types import Type
from ledger.signing.public import fingerprint
from projections.answers import Attestation, Dispute, KeyInfo, Rerun, Signer
from projections.model.run import Run
from projections.model.texts import is_erased, text_of
from projections.model.view import Event, View


def signer(view: View, key: str) -> Signer:
    grant = view.grant(key)
    return Signer(
        key=key, fingerprint=fingerprint(key), name=grant.get("name"), role=grant.get("role")
    )


def keys(view: View) -> list[KeyInfo]:
    """Every key that was ever granted or revoked."""
    granted = {event.subject: event.entry for event in (view.created, *view.of_type(Type.GRANTED))}
    revoked = {event.subject: event.entry for event in reversed(view.of_type(Type.REVOKED))}
    return [
        KeyInfo(
            **dict(signer(view, key)),
            operator=view.grant(key).get("operator"),
            machine=view.grant(key).get("machine"),
            granted=granted.get(key),
            revoked=revoked.get(key),
            compromised_since=view.compromised.get(key),
        )
        for key in granted | revoked
    ]


def attestation(view: View, event: Event) -> Attestation:
    text, measured = text_of(view, event.body), event.body.get("measured", {})
    return Attestation(
        **_remark(view, event, text),
        environment=text.get("environment"),
        value=measured.get("value"),
        unit=measured.get("unit"),
    )


def dispute(view: View, event: Event) -> Dispute:
    closed = view.closing(event)
    return Dispute(
        **_remark(view, event, text_of(view, event.body)),
        state=closed.body.get("outcome", "withdrawn") if closed else "open",
        closed_by=closed.entry if closed else None,
        resolution=text_of(view, closed.body).get("note") if closed else None,
    )


def dispute_events(view: View, *, closed: bool = False) -> list[Event]:
    return [
        event
        for event in view.of_type(Type.DISPUTED)
        if (closed or not view.closing(event)) and Run.find(view, event.subject)
    ]


def reruns(run: Run) -> list[Rerun]:
    latest = {rerun.entry for rerun in run.latest_reruns}
    return [
        Rerun(
            entry=event.entry,
            run=run.digest,
            signer=signer(run.view, event.signer),
            operator=rerun.named.operator,
            machine=rerun.named.machine,
            observed_at=times.iso(rerun.observed),
            status=event.body["status"],
            value=event.body.get("value"),
            unit=event.body.get("unit"),
            matched_by=rerun.measured["how"],
            repeats=rerun.repeats,
            trusted=rerun.accepted,
            current=rerun.entry in latest,
            barred_by=rerun.barred_by,
            **rerun.judgement._asdict(),
        )
        for event, rerun in run.reruns
    ]


def _remark(view: View, event: Event, text: dict[str, str]) -> dict[str, Any]:
    return {
        "entry": event.entry,
        "run": event.subject,
        "recorded_at": times.iso(event.at),
        "signer": signer(view, event.signer),
        "type": event.body["type"],
        "note": text.get("note"),
        "erased": not text and is_erased(view, event.body),
        "url": text["url"] if text.get("url", "").startswith("https://") else None,
    }
