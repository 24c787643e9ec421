"""The speed-of-light bounds that a source has changed.

The rules take each bound once, so the latest in the log need not be the one that the source stated
last. The listing therefore keeps each change.
"""

from collections.abc import Iterable, Mapping

from ledger.base.canonical import Json
from ledger.base.units import format_quantity
from ledger.events.types import Type
from ledger.reports import BoundChange
from ledger.sources.items import Bound
from projections.model.view import View


class BoundChanges:
    def __init__(self, view: View, recorded: Mapping[str, int], stated: Iterable[Bound]) -> None:
        """`view` is the ledger before the ingest, and `recorded` what the listings kept."""
        self.changed: dict[str, BoundChange] = {}  # by subject
        self.notices: list[str] = []
        for subject, bound in {_subject(each.body): each.body for each in stated}.items():
            events = (event for event in view.events(bound["workload"]) if event.type is Type.BOUND)
            held = [event.body["latencyNs"] for event in events if _subject(event.body) == subject]
            if held and (old := recorded.get(subject, held[-1])) != bound["latencyNs"]:
                change = self.changed[subject] = _change(view, old, bound)
                if change.new_ns in held[:-1]:
                    self.notices.append(
                        f"the bound of {change.title} went back to an earlier value, but runs are "
                        f"still compared with {format_quantity(held[-1], 'ns')}"
                    )


def _subject(bound: Json) -> str:
    members = ("source", "workload", "protocol", "gpu")
    return " ".join(bound[member] for member in members if member in bound)


def _change(view: View, old: int, bound: Json) -> BoundChange:
    workload = view.registration(bound["workload"])
    return BoundChange(
        workload=bound["workload"],
        title=workload.title if workload else bound["workload"],
        gpu=bound["gpu"],
        protocol=bound.get("protocol"),
        old_ns=old,
        new_ns=bound["latencyNs"],
    )
