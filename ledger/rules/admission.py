"""Checks that are stricter than the rules. Every `Sink` runs them before it appends.

The rules for a released event type never change, so whatever is learnt later goes here. An old
entry that fails one of these checks is still valid, and an audit reports it as a finding.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import orjson

from ledger.base import limits, times
from ledger.base.canonical import Json, short
from ledger.base.characters import is_assigned
from ledger.base.errors import BadInput, NotAllowed, Outdated
from ledger.events.entry import Entry
from ledger.events.text import Text
from ledger.events.types import Type
from ledger.rules import marks
from ledger.rules.event_types import EVENT_TYPES, Affects, plain_event
from ledger.rules.facts import Facts
from ledger.rules.proposal import Checked, Proposal

_SOURCES_CORRECTIONS = (Type.RETRACTED, Type.SUPERSEDED)
_RESULTS = frozenset({Affects.RESULT, Affects.STANDING, Affects.CONTEXT, Affects.EVERYTHING})


class Overreach(NotAllowed):
    """A correction that a source's name does not justify."""


class Origin(NamedTuple):
    """How a run first came. A later ingest can claim anything of it, but cannot change this."""

    is_new: bool  # whether that was in the request at hand
    workload: str
    result: tuple[str, str]  # its source, and its id there or else its time
    supersedes: str | None

    @classmethod
    def of(cls, ingest: Json, *, is_new: bool) -> "Origin":
        spec = ingest["manifest"]["spec"]
        result = ingest["source"], ingest.get("externalId") or spec["observedAt"]
        return cls(is_new, spec["workloadDigest"], result, ingest.get("supersedes"))


def first_ingest(facts: Facts, run: str) -> int:
    """The entry that holds a run's `Origin`."""
    return next(mark.entry for mark in facts.marks(run) if mark.kind == "ingest")


def check_event(event: Checked) -> None:
    """The checks that need no ledger. Raises BadInput.

    Release 1.0 accepts some characters and times only on a Python later than 3.11, and cannot
    export some values. One such entry would spoil the whole ledger for it.
    """
    payload, proposal = event.envelope.payload, event.proposal
    if proposal.type in (Type.RERUN, Type.ATTESTED):
        _check_values(orjson.loads(payload)["predicate"]["body"])
    _check_characters(proposal.body.get("origin", "") + proposal.body.get("url", ""))
    if b"T24:" in payload:  # a proposal holds no time, and few events are worth parsing again
        match orjson.loads(payload)["predicate"]["body"]:
            case (
                {"manifest": {"spec": {"observedAt": observed}}}
                | {"traced": {"manifest": {"spec": {"observedAt": observed}}}}
                | {"typed": {"observedAt": observed}}
            ):
                check_time(observed)


def check_text(text: Text) -> None:
    """Raises BadInput unless release 1.0 accepts it on Python 3.11."""
    _check_characters(text.url or "")


def check_time(observed: str) -> None:
    if times.is_end_of_day(observed):
        raise BadInput(f"observedAt: write {observed[:40]!r} as 00:00 of the next day")


def _check_values(body: Json) -> None:
    spec = body.get("traced", {}).get("manifest", {}).get("spec", {})
    for quantity in (
        body.get("measured"),
        body.get("typed", {}).get("measured"),
        *spec.get("measurements", ()),
    ):
        if quantity and abs(quantity["value"]) > limits.MEASURED_VALUE:
            raise BadInput(
                f"{quantity['value']:g} {quantity['unit']} is no measurement; "
                f"the limit is {limits.MEASURED_VALUE:g}"
            )


def _check_characters(link: str) -> None:
    for character in link:
        if not is_assigned(character):
            raise BadInput(
                f"a link or origin cannot hold U+{ord(character):04X}, which older readers "
                "do not know; percent-encode it"
            )


def check_disclosure(facts: Facts, event: Proposal, *, sent: bool) -> None:
    """A digest is public, so knowing one shows no right to publish the file behind it."""
    if event.type is not Type.CAPTURED or sent or facts.key(event.signer).role == "maintainer":
        return
    if facts.blob(digest := event.body["blob"]["digest"]):
        raise NotAllowed(
            f"blob {short(digest)} is private. Only a maintainer, or someone who sends the file "
            "itself, may make it public"
        )


def is_sources_correction(event: Proposal) -> bool:
    return event.type in _SOURCES_CORRECTIONS and "source" in event.body


def check_correction(facts: Facts, event: Proposal, origin_of: Callable[[str], Origin]) -> None:
    """Raises Overreach for a correction in a source's name that only a maintainer may make.

    An importer chooses the source's name freely, so the rules' "once for each source" is no limit.
    """
    if not is_sources_correction(event):
        return
    run, is_retraction = event.body["run"], event.type is Type.RETRACTED
    done, undone = ("retract", "reinstate") if is_retraction else ("supersede", "unsupersede")
    by_source = False
    for mark in facts.marks(run):
        by_source |= mark.kind == done and mark.source is not None
        if by_source and mark.kind == undone:
            raise Overreach(
                f"a maintainer reinstated run {short(run)} in entry {mark.entry}, so only a "
                f"maintainer may {done} it again"
            )
    if not is_retraction:
        _check_successor(facts, run, event.body["by"], origin_of)


def _check_successor(facts: Facts, run: str, by: str, origin_of: Callable[[str], Origin]) -> None:
    """A successor inherits a maintainer's retraction and open disputes, now or later. So a run that
    stood on its own must not be made the successor of a stranger."""
    old, new = origin_of(run), origin_of(by)
    came_as_successor = new.is_new or new.supersedes == run
    if old.workload == new.workload and (came_as_successor or old.result == new.result):
        return
    is_accused = any(mark.source is None for mark in marks.retractions(run, facts.marks))
    if is_accused or not (came_as_successor or old.workload == new.workload):
        raise Overreach(
            f"run {short(by)} is not a later state of the result {short(run)}. Only a maintainer "
            "may replace it, with `kledger supersede`"
        )


def check_clock(now: int, latest: int) -> None:
    """Times in the log never go back, so one wrong clock would date every later entry."""
    if now - latest > limits.CLOCK_JUMP_DAYS * times.DAY:
        raise NotAllowed(
            f"this host's clock says {times.iso(now)}, over a year after the last entry's "
            f"{times.iso(latest)}. Times in the log never go back, so a wrong date would affect "
            "every later entry. If the clock is right, repeat the command with --confirm-clock"
        )


def check_plan(kinds: Iterable[Type], since: Iterable[Entry]) -> None:
    """Raises Outdated if an entry that came after a plan was made could have changed it.

    The rules judge each event alone, so they cannot see this. Two ingests may each bring a state
    of one result, and neither supersede the other. Two whole policies may each lack the other's
    change. `kinds` are the planned events' types.
    """
    watched = {affects for kind in set(kinds) for affects in _rests_on(kind)}
    for entry in since if watched else ():
        kind = plain_event(entry).type
        if EVENT_TYPES[kind].affects in watched:
            raise Outdated(
                f"entry {entry.position} ({kind}) was appended while this write was being "
                "prepared; try again"
            )


def _rests_on(kind: Type) -> frozenset[Affects]:
    """What a writer must read from the ledger to plan an event of this type."""
    if kind is Type.POLICY:
        return frozenset({Affects.POLICY})
    is_imported = "importer" in (EVENT_TYPES[kind].roles or ())
    return _RESULTS if is_imported else frozenset()
