"""The entries that may be news, the latest first, each with a run or group that it may change.

As in `model.reach`, they may be too many. `diff` decides what did change.

Where the filters choose few runs, the search starts from those. Otherwise it reads backwards.
"""

from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from heapq import merge
from typing import NamedTuple

from ledger.events.types import Type
from projections.model import reach
from projections.model.view import Event
from projections.queries.news import sieves
from projections.queries.scope import Scope
from projections.tables.lists import AMONG, json_list

_CHUNK = 500  # ingests that one query sifts
_WORTH_SIFTING = 1500  # chosen ingests; to sift more would cost more than it saves


class Suspect(NamedTuple):
    """One with no run is never news. It keeps an entry's place in a stream, and counts as a try."""

    entry: int
    run: str
    group: str


def latest_first(*streams: Iterable[Suspect]) -> Iterator[Suspect]:
    return merge(*streams, key=lambda suspect: suspect.entry, reverse=True)


class Suspects:
    """Those from entry `start` on. Of the ingests, only the last `look_back` are looked at.

    `rivals` widens a search from the chosen runs to their rivals.
    """

    def __init__(self, scope: Scope, start: int, look_back: int | None) -> None:
        self._scope, self._view = scope, scope.view
        self._start, self._look_back = start, look_back
        self._events_near: dict[bool, list[tuple[int, str]]] = {}

    def challengers(self) -> Iterator[Suspect]:
        """The ingests that may have taken the record of a group from an earlier commit."""
        return self._sifted(sieves.CHALLENGERS, *self._who_counts)

    def corrected_contenders(self) -> Iterator[Suspect]:
        """The corrections that may have moved a record. The others come with no run."""
        for suspect in self.corrected(*reach.CORRECTIONS, rivals=True):
            asked = suspect.run, *self._who_counts
            [(is_beaten,)] = self._view.query(sieves.IS_SURELY_BEATEN, asked)
            yield Suspect(suspect.entry, "", "") if is_beaten else suspect

    def openers(self) -> Iterator[Suspect]:
        """The first ingest of each group."""
        return self._sifted(sieves.OPENERS)

    def late_manifests(self) -> list[Suspect]:
        """A run becomes reproducible when the last manifest that it names is registered."""
        named = self._view.query(sieves.LATE_MANIFESTS, [json_list(self._latest_ingests)])
        found = [Suspect._make(row) for row in named if self._start <= row[0] < self._view.size]
        return sorted(found, reverse=True)

    def reruns(self) -> Iterator[Suspect]:
        for event in self.events(Type.RERUN):
            yield from self._with_groups(event.entry, [event.subject])

    def corrected(self, *kinds: Type, rivals: bool = False) -> Iterator[Suspect]:
        """The runs that corrections of these types reach."""
        entries = self._entries(kinds, rivals=rivals)
        if Type.SUPERSEDED in kinds:  # one takes effect again if its successor is ingested again
            entries = merge(entries, self._successors, reverse=True)
        for entry in entries:
            runs = reach.runs_affected(self._view.at(entry + 1), entry)
            yield from self._with_groups(entry, sorted(runs))

    def swept(self, *, levels: bool = False, rivals: bool = False) -> Iterator[Iterator[Suspect]]:
        """For each bar, lifting and compromise, the runs whose standing it may have changed.

        With `levels`, for each policy too, the runs whose level it may have changed.
        """
        kinds = [Type.BARRED, Type.LIFTED, Type.REVOKED, *([Type.POLICY] if levels else [])]
        where = f"type {AMONG} AND subject IS NOT NULL AND +entry >= ?"
        for event in self._view.select_events(where, (json_list(kinds), self._start), voided=True):
            if event.type is not Type.REVOKED or "compromisedSince" in event.body:
                yield self._swept_by(event, levels=levels, rivals=rivals)

    def events(self, *kinds: Type) -> Iterator[Event]:
        """The events of these types that may be about chosen runs, voided ones too."""
        for entry in self._entries(kinds, rivals=False):
            yield from self._view.select_events("entry = ?", (entry,), voided=True)

    @property
    def left_ingests_out(self) -> bool:
        return len(self._ingests) == self._look_back

    def _chosen(self, *, rivals: bool) -> tuple[str, list[str]]:
        """The start of a WHERE clause on `ingests`, and its parameters. Empty for all of them."""
        scope = self._scope
        if scope.ingests is None:
            return "", []
        chosen = json_list(scope.ingests)
        if not rivals:
            return f"entry {AMONG} AND", [chosen]
        if len(scope.ingests) > _WORTH_SIFTING:
            return f"grp {AMONG} AND", [json_list(scope.groups or ())]
        return f"(entry {AMONG} OR grp {AMONG}) AND", [chosen, json_list(self._groups_at_stake)]

    @cached_property
    def _groups_at_stake(self) -> list[str]:
        """The groups whose other runs can make news for a chosen run."""
        asked = json_list(self._scope.ingests or ()), *self._who_counts
        return [group for (group,) in self._view.query(sieves.GROUPS_AT_STAKE, asked)]

    @cached_property
    def _who_counts(self) -> tuple[int, str]:
        """What the sieves need to know of a faster run: the cut-off, and the compromised keys."""
        return self._view.observed_limit, json_list(self._view.compromised)

    @cached_property
    def _latest_ingests(self) -> list[int]:
        chosen, parameters = self._chosen(rivals=True)
        sql = f"SELECT entry FROM ingests WHERE {chosen} {_backwards(chosen)} LIMIT ?"
        found = self._view.query(sql, (*parameters, self._view.size, self._look_back or -1))
        return [entry for (entry,) in found]

    @cached_property
    def _ingests(self) -> list[int]:
        return [entry for entry in self._latest_ingests if entry >= self._start]

    @cached_property
    def _successors(self) -> list[int]:
        found = self._view.query(sieves.SUCCESSORS, [json_list(self._ingests)])
        return sorted({entry for (entry,) in found}, reverse=True)

    def _sifted(self, sql: str, *parameters: object) -> Iterator[Suspect]:
        for start in range(0, len(self._ingests), _CHUNK):
            chunk = json_list(self._ingests[start : start + _CHUNK])
            found = self._view.query(sql, (chunk, *parameters))
            yield from sorted(map(Suspect._make, found), reverse=True)

    def _entries(self, kinds: Collection[Type], *, rivals: bool) -> Iterator[int]:
        view = self._view
        chosen, parameters = self._chosen(rivals=rivals)
        if not chosen:
            span = self._start, view.size
            streams = [view.db.stream(sieves.OF_TYPE, (kind, *span)) for kind in kinds]
            return (entry for (entry,) in merge(*streams, reverse=True))
        if rivals not in self._events_near:
            found = view.query(sieves.ABOUT_CHOSEN.format(chosen), (*parameters, view.size))
            self._events_near[rivals] = sorted(found, reverse=True)
        return (
            entry
            for entry, kind in self._events_near[rivals]
            if kind in kinds and self._start <= entry < view.size
        )

    def _swept_by(self, event: Event, *, levels: bool, rivals: bool) -> Iterator[Suspect]:
        """The entry itself comes first, with no run, so that its runs are read only if need be."""
        yield Suspect(event.entry, "", "")
        if levels:
            reached, subject = sieves.RERUN, []
        elif event.type is Type.REVOKED:
            reached, subject = sieves.COMPROMISED, [event.subject]
        else:
            reached, subject = "protocol = ?", [event.subject]
        chosen, parameters = self._chosen(rivals=rivals)
        sql = f"SELECT run, grp FROM ingests WHERE {chosen} +({reached}) AND {_backwards(chosen)}"
        for run, group in self._view.db.stream(sql, (*parameters, *subject, event.entry)):
            yield Suspect(event.entry, run, group)

    def _with_groups(self, entry: int, runs: Iterable[str]) -> Iterator[Suspect]:
        for run in runs:
            sql = "SELECT grp FROM ingests WHERE run = ? LIMIT 1"
            for (group,) in self._view.query(sql, (run,)):
                yield Suspect(entry, run, group)


def _backwards(chosen: str) -> str:
    """The `+` has SQLite look the chosen ingests up and sort them, and not walk the table."""
    entry = "+entry" if chosen else "entry"
    return f"{entry} < ? ORDER BY {entry} DESC"
