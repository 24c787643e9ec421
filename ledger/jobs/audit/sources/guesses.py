"""A better way to read a row, worked out from the run that cites it.

Release 1.0 did not record what was declared. But whatever an importer declared went into the run,
so it can be read off the run: the harness's version and the clocks from its protocol, the GPU from
its environment, and the time zone from how far its time lies from the file's. The row is then read
again with those, and must give the run exactly. So an ingest gains nothing by passing for an old
one: it is allowed only what it could have declared openly.
"""

from dataclasses import replace
from typing import Any

from ledger.base import times
from ledger.base.canonical import Json
from ledger.jobs.audit.sources.attempts import Attempt
from ledger.sources.traces.lines import FLASHINFER, SOL
from projections.model.setup import spec_of
from projections.model.view import View

_LARGEST_OFFSET = 20 * 60  # minutes; `--timezone` takes nothing from here on


def next_attempt(view: View, attempt: Attempt, claimed: Json, found: Json | None) -> Attempt:
    """`claimed` is the run's spec, and `found` that of its row, if the row gave a run at all.

    The attempt comes back unchanged when there is nothing more to try.
    """

    def differs(member: str) -> bool:
        return found is None or claimed.get(member) != found.get(member)

    citation = attempt.citation
    guessed: dict[str, Any] = {}
    if differs("sourceNative"):
        guessed["source"] = citation.source
    if not attempt.is_recorded:
        if differs("protocolDigest"):
            guessed |= _of_protocol(spec_of(view, claimed.get("protocolDigest")), citation.parser)
        if differs("environmentDigest"):
            hardware = spec_of(view, claimed.get("environmentDigest")).get("hardware", {})
            guessed["gpu"] = hardware.get("product")
        if found and differs("observedAt") and attempt.declared.timezone is None:
            guessed["timezone"] = _zone(claimed["observedAt"], in_utc=found["observedAt"])
    # Which problem a row gets also depends on what the ledger held when it was ingested.
    workload = view.registration(citation.workload)
    is_suite = workload is not None and workload.kind == "WorkloadSuite"
    problem = claimed.get("modelDigest") or (workload.operation if workload else None)
    is_other_problem = differs("workloadDigest") or differs("modelDigest")
    may_be_its_own = attempt.is_recorded and not citation.names_a_table and is_other_problem
    return attempt._replace(
        only_problem=problem if may_be_its_own else attempt.only_problem,
        declared=replace(attempt.declared, **guessed),
        with_own_workload=attempt.with_own_workload or (is_suite and differs("workloadDigest")),
    )


def _of_protocol(protocol: Json, parser: str) -> Json:
    locked = protocol.get("devicePolicy", {}).get("clocksLocked")
    return {
        "harness": next((name for name in (SOL, FLASHINFER) if parser.startswith(name)), None),
        "harness_version": protocol.get("harness", {}).get("version"),
        "clocks": None if locked is None else "locked" if locked else "unlocked",
    }


def _zone(claimed: str, in_utc: str) -> str | None:
    """The offset under which the file's local time is the claimed one, if there is such a zone."""
    minutes, rest = divmod(times.instant_of(in_utc) - times.instant_of(claimed), times.MINUTE)
    if rest or abs(minutes) >= _LARGEST_OFFSET:
        return None
    return f"{'-' if minutes < 0 else '+'}{abs(minutes) // 60:02}:{abs(minutes) % 60:02}"
